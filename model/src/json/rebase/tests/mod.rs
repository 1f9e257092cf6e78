mod cases;
mod laws;
mod limits;
mod simulation;
mod syntax;

use super::Rebase;
use crate::buffer::Buffer;
use crate::error::Result;
use crate::json::document::Document;
use crate::settings::Settings;
use crate::work::Work;

fn merged_within(stored: &str, base: &str, payload: &str, work: &Work) -> Result<String> {
    let [stored, base, payload] =
        [stored, base, payload].map(|text| Document::past_leftover_frame(text.as_bytes()));
    let rewrite = Rebase::parse(payload, base, work)?.apply(stored, work)?;
    Ok(format!("{{{}", String::from_utf8(Vec::joined(rewrite.pieces(stored.body)?)).unwrap()))
}

fn merged(stored: &str, base: &str, payload: &str) -> Result<String> {
    merged_within(stored, base, payload, &Work::within(&Settings::DEFAULT))
}

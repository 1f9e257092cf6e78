//! What the fuzz targets share.

/// The two parts of an input, on either side of its first `|`.
pub fn halves(input: &[u8]) -> (&[u8], &[u8]) {
    let mut parts = input.splitn(2, |&byte| byte == b'|');
    (parts.next().unwrap_or_default(), parts.next().unwrap_or_default())
}

pub fn tree(text: &[u8]) -> Option<serde_json::Value> {
    serde_json::from_slice(text).ok()
}

/// Valid by the grammar, which allows numbers, depths and escapes that a tree can't hold.
pub fn is_valid(text: &[u8]) -> bool {
    let text = str::from_utf8(text)
        .map(|text| text.trim_start_matches(['\u{feff}', ' ', '\t', '\r', '\n']));
    text.is_ok_and(|text| serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok())
}

/// An error must fit one line of the protocol, and must not be the one for bugs.
pub fn check_error(error: &model::error::Error) {
    let text = error.to_string();
    assert!(
        text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) && !text.contains("internal"),
        "{text}"
    );
}

//! The transaction step `ONCE`, in its two forms.

use crate::entry::expiry::Expiry;
use crate::error::Result;
use crate::request::fingerprint::Fingerprint;
use crate::request::parser::Parser;
use crate::request::txn::TxnStep;

/// `ONCE ms [AS operation]`: the key holds the receipt of one operation.
#[derive(Debug)]
pub struct Once {
    /// `None` for 0 ms, which only looks for a receipt.
    pub expiry: Option<Expiry>,
    /// Of the text after `AS`.
    pub operation: Option<Fingerprint>,
    /// Of the transaction's arguments, without its [`Call`] if it has one.
    pub fingerprint: Fingerprint,
}

/// `ONCE ms CALL number deadline`: the key holds the receipt of the latest of many calls.
#[derive(Debug)]
pub struct Call {
    /// When `ms` will have passed.
    pub lives_until_ms: i64,
    pub number: i64,
    /// In Unix milliseconds. With 0 the caller asks for the time.
    pub deadline_ms: i64,
    /// Of all the transaction's arguments.
    pub fingerprint: Fingerprint,
}

impl<'a, A: AsRef<[u8]>> Parser<'a, A> {
    /// After the word `ONCE`. The fingerprint of the arguments is left to be filled in.
    pub(super) fn once_step(&mut self) -> Result<TxnStep<'a>> {
        let (lifetime, fingerprint) = (self.operand("a number of milliseconds")?, Fingerprint(0));
        let expiry = Expiry::parse(lifetime, 1, self.now_ms);
        if self.accept("AS") {
            let operation = self.operand("a text after AS, which names the operation")?;
            let expiry = if lifetime == b"0" { None } else { Some(expiry?) };
            let operation = Some(Fingerprint::of([operation]));
            return Ok(TxnStep::Once(Once { expiry, operation, fingerprint }));
        }
        match expiry? {
            Expiry::At(lives_until_ms) if self.accept("CALL") => {
                let number = self.integer_from(1, "a number from 1 up after CALL")?;
                let deadline_ms = self.integer_from(
                    0,
                    "a deadline in Unix milliseconds, or 0, after CALL's number",
                )?;
                Ok(TxnStep::Call(Call { lives_until_ms, number, deadline_ms, fingerprint }))
            }
            expiry => {
                Ok(TxnStep::Once(Once { expiry: Some(expiry), operation: None, fingerprint }))
            }
        }
    }
}

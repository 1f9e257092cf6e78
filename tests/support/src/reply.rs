use redis::Value;
use std::fmt;

/// The statuses of an outcome other than `OK`.
const REFUSALS: [&str; 6] = ["STALE", "MISSING", "EXISTS", "MALFORMED", "UNMET", "REFUSED"];

/// Compares with its display form: `+simple`, `:1`, `!ERR text`, `nil`, `bulk`, `[a b]`.
#[derive(Clone, PartialEq, Eq)]
#[must_use = "a failure would go unnoticed: check the reply, or send the command with `must!`"]
pub enum Reply {
    Nil,
    Simple(String),
    Error(String),
    Int(i64),
    Bulk(Vec<u8>),
    /// Also a set, or a map as its keys and values in turn.
    Array(Vec<Reply>),
    Push(Vec<Reply>),
}

impl From<Value> for Reply {
    fn from(value: Value) -> Self {
        let all = |values: Vec<Value>| values.into_iter().map(Self::from).collect();
        match value {
            Value::Nil => Self::Nil,
            Value::Okay => Self::Simple("OK".into()),
            Value::SimpleString(text) => Self::Simple(text),
            Value::ServerError(error) => {
                Self::Error(format!("{} {}", error.code(), error.details().unwrap_or("")))
            }
            Value::Int(number) => Self::Int(number),
            Value::BulkString(bytes) => Self::Bulk(bytes),
            Value::VerbatimString { text, .. } => Self::Bulk(text.into()),
            Value::Array(items) | Value::Set(items) => Self::Array(all(items)),
            Value::Map(pairs) => {
                Self::Array(all(pairs.into_iter().flat_map(|(k, v)| [k, v]).collect()))
            }
            Value::Push { data, .. } => Self::Push(all(data)),
            other => Self::Simple(format!("{other:?}")),
        }
    }
}

impl Reply {
    #[track_caller]
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Bulk(bytes) => bytes,
            Self::Simple(text) => text.as_bytes(),
            other => panic!("expected a string, got {other}"),
        }
    }

    #[track_caller]
    pub fn text(&self) -> &str {
        str::from_utf8(self.bytes()).unwrap()
    }

    #[track_caller]
    pub fn int(&self) -> i64 {
        match self {
            Self::Int(number) => *number,
            other => panic!("expected an integer, got {other}"),
        }
    }

    /// A version or a count, which come as strings.
    #[track_caller]
    pub fn number(&self) -> i64 {
        self.text().parse().unwrap()
    }

    #[track_caller]
    pub fn items(&self) -> &[Reply] {
        match self {
            Self::Array(items) | Self::Push(items) => items,
            other => panic!("expected an array, got {other}"),
        }
    }

    /// The version in an outcome, which must be `OK`.
    #[track_caller]
    pub fn ok_version(&self) -> i64 {
        assert_eq!(self[0], "OK", "in {self}");
        self[1].number()
    }

    /// The value of `name` in a map.
    #[track_caller]
    pub fn field(&self, name: &str) -> Option<&Reply> {
        self.items().chunks(2).find(|pair| pair[0].text() == name).map(|pair| &pair[1])
    }

    /// Whether it is an error or a refusal, or holds one as the reply to `EXEC` can.
    pub fn is_failure(&self) -> bool {
        match self {
            Self::Error(_) => true,
            Self::Array(items) => {
                items.first().is_some_and(|status| REFUSALS.iter().any(|refusal| status == refusal))
                    || items.iter().any(Self::is_failure)
            }
            _ => false,
        }
    }

    pub fn is_error(&self, start: &str) -> bool {
        matches!(self, Self::Error(text) if text.starts_with(start))
    }

    #[track_caller]
    pub fn assert_error(&self, start: &str) {
        assert!(self.is_error(start), "expected the error `{start}`, got {self}");
    }

    /// For an error that the servers word differently: it must contain one of `wordings`.
    #[track_caller]
    pub fn assert_error_among(&self, wordings: &[&str]) {
        let found =
            matches!(self, Self::Error(text) if wordings.iter().any(|part| text.contains(part)));
        assert!(found, "expected an error with one of {wordings:?}, got {self}");
    }
}

impl std::ops::Index<usize> for Reply {
    type Output = Reply;

    #[track_caller]
    fn index(&self, index: usize) -> &Reply {
        &self.items()[index]
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list =
            |items: &[Reply]| items.iter().map(Reply::to_string).collect::<Vec<_>>().join(" ");
        match self {
            Self::Nil => write!(f, "nil"),
            Self::Simple(text) => write!(f, "+{text}"),
            Self::Error(text) => write!(f, "!{text}"),
            Self::Int(number) => write!(f, ":{number}"),
            Self::Bulk(bytes) => write!(f, "{}", String::from_utf8_lossy(bytes)),
            Self::Array(items) => write!(f, "[{}]", list(items)),
            Self::Push(items) => write!(f, ">[{}]", list(items)),
        }
    }
}

impl fmt::Debug for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.2000}", self.to_string())
    }
}

impl PartialEq<&str> for Reply {
    fn eq(&self, other: &&str) -> bool {
        let shown = self.to_string();
        shown == *other
    }
}

impl PartialEq<String> for Reply {
    fn eq(&self, other: &String) -> bool {
        *self == other.as_str()
    }
}

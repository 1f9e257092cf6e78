//! The value of `vstate.feeds`.

use crate::integer;
use thiserror::Error;

/// In a cluster, each costs a question to the server ten times a second.
const MAX_RULES: usize = 256;
/// As in the server's own configs.
const UNITS: [(&str, usize); 8] = [
    ("", 1),
    ("b", 1),
    ("k", 1_000),
    ("kb", 1 << 10),
    ("m", 1_000_000),
    ("mb", 1 << 20),
    ("g", 1_000_000_000),
    ("gb", 1 << 30),
];

#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// In the order of their prefixes, of which none begins with another.
    rules: Vec<Rule>,
    /// In the order of their names. Rules may share one.
    streams: Vec<Stream>,
}

#[derive(Clone, Debug)]
pub struct Rule {
    prefix: Vec<u8>,
    /// Its stream's place in [`Rules::streams`].
    pub stream: usize,
    pub has_changes: bool,
}

#[derive(Clone, Debug)]
pub struct Stream {
    pub name: Vec<u8>,
    pub max_bytes: usize,
}

/// Rules count from 1.
#[derive(Debug, Error, PartialEq, Eq)]
#[error("rule {0}: {1}")]
pub struct BadRule(pub usize, pub Flaw);

#[derive(Debug, Error, PartialEq, Eq)]
pub enum Flaw {
    #[error("expected four words: a key prefix, a stream, the stream's size, and new or changes")]
    Incomplete,
    #[error("its prefix ends in *, but a prefix is not a pattern: leave the * out")]
    Pattern,
    /// Valkey 8.1.1 also can't start after a `CONFIG REWRITE` of those.
    #[error("its words can't be quoted or escaped, so they can hold no \" and no \\")]
    Quoted,
    #[error("its third word must be the stream's size, such as 64mb")]
    Size,
    #[error("its fourth word must be new or changes")]
    Mode,
    #[error("its prefix overlaps that of rule {0}")]
    Overlap(usize),
    #[error("it has the stream of rule {0}, but another size")]
    OtherSize(usize),
    #[error(
        "in a cluster its prefix must hold its stream's whole hash tag, as in {{svc}}: {{svc}}:feed"
    )]
    HashTag,
    #[error("there can be {MAX_RULES} rules at most")]
    TooMany,
    /// This server can keep no rule, for this reason.
    #[error("{0}")]
    Server(&'static str),
}

impl Rules {
    /// An `obstacle` is a reason to refuse any rule.
    pub fn parse(
        text: &[u8],
        in_cluster: bool,
        obstacle: Option<&'static str>,
    ) -> Result<Self, BadRule> {
        let mut words = text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        let mut parsed: Vec<(Rule, Stream)> = Vec::new();
        while let Some(prefix) = words.next() {
            let rule = match [words.next(), words.next(), words.next()] {
                _ if parsed.len() == MAX_RULES => Err(Flaw::TooMany),
                [Some(stream), Some(size), Some(mode)] => {
                    parse_rule([prefix, stream, size, mode], in_cluster, &parsed)
                }
                _ => Err(Flaw::Incomplete),
            };
            let rule = obstacle.map_or(rule, |reason| Err(Flaw::Server(reason)));
            parsed.push(rule.map_err(|flaw| BadRule(parsed.len() + 1, flaw))?);
        }
        parsed.sort_by(|(_, a), (_, b)| a.name.cmp(&b.name));
        let mut all = Self::default();
        for (rule, stream) in parsed {
            if all.stream_named(&stream.name).is_none() {
                all.streams.push(stream);
            }
            all.rules.push(Rule { stream: all.streams.len() - 1, ..rule });
        }
        all.rules.sort_by(|a, b| a.prefix.cmp(&b.prefix));
        Ok(all)
    }

    pub fn streams(&self) -> &[Stream] {
        &self.streams
    }

    #[inline]
    pub fn rule_for(&self, key: &[u8]) -> Option<&Rule> {
        let last = self.rules.partition_point(|rule| *rule.prefix <= *key).checked_sub(1)?;
        self.rules.get(last).filter(|rule| key.starts_with(&rule.prefix))
    }

    #[inline]
    pub fn stream_named(&self, name: &[u8]) -> Option<usize> {
        self.streams.binary_search_by(|stream| (*stream.name).cmp(name)).ok()
    }

    pub(super) fn prefixes_of(&self, stream: usize) -> impl Iterator<Item = &[u8]> {
        self.rules.iter().filter(move |rule| rule.stream == stream).map(|rule| &*rule.prefix)
    }
}

impl Stream {
    /// Two keys in its cluster slot that nobody makes. Only a node that has the whole slot serves a
    /// command on both.
    pub fn probes(&self) -> [Vec<u8>; 2] {
        let tag = hash_tag(&self.name).unwrap_or(&self.name);
        [b"1", b"2"].map(|number| [b"{", tag, b"}:vstate-probe:", number].concat())
    }
}

fn parse_rule(
    [prefix, name, size, mode]: [&[u8]; 4],
    in_cluster: bool,
    earlier: &[(Rule, Stream)],
) -> Result<(Rule, Stream), Flaw> {
    if [prefix, name].iter().any(|word| memchr::memchr2(b'"', b'\\', word).is_some()) {
        return Err(Flaw::Quoted);
    }
    let max_bytes = parse_size(size).ok_or(Flaw::Size)?;
    let has_changes = mode.eq_ignore_ascii_case(b"changes");
    if !has_changes && !mode.eq_ignore_ascii_case(b"new") {
        return Err(Flaw::Mode);
    }
    if prefix.ends_with(b"*") {
        return Err(Flaw::Pattern);
    }
    if in_cluster && hash_tag(prefix) != Some(hash_tag(name).unwrap_or(name)) {
        return Err(Flaw::HashTag);
    }
    for (number, (rule, stream)) in (1..).zip(earlier) {
        if rule.prefix.starts_with(prefix) || prefix.starts_with(&rule.prefix) {
            return Err(Flaw::Overlap(number));
        }
        if stream.name == name && stream.max_bytes != max_bytes {
            return Err(Flaw::OtherSize(number));
        }
    }
    let rule = Rule { prefix: prefix.to_vec(), stream: 0, has_changes };
    Ok((rule, Stream { name: name.to_vec(), max_bytes }))
}

fn parse_size(word: &[u8]) -> Option<usize> {
    let (number, unit) = integer::leading(word)?;
    let (_, factor) = UNITS.iter().find(|(name, _)| unit.eq_ignore_ascii_case(name.as_bytes()))?;
    usize::try_from(number).ok()?.checked_mul(*factor).filter(|&size| size > 0)
}

fn hash_tag(key: &[u8]) -> Option<&[u8]> {
    let rest = key.get(memchr::memchr(b'{', key)? + 1..)?;
    rest.get(..memchr::memchr(b'}', rest)?).filter(|tag| !tag.is_empty())
}

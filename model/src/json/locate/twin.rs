//! The locator's rules, one byte and one pointer at a time. It shares no code with the locator.

use std::ops::Range;

#[derive(Debug, PartialEq, Eq)]
pub struct Unsearchable;

type Result<T> = std::result::Result<T, Unsearchable>;

fn require(holds: bool) -> Result<()> {
    holds.then_some(()).ok_or(Unsearchable)
}

/// `text` opens an object or an array.
pub fn find<'t>(text: &'t [u8], path: &[&[u8]]) -> Result<Option<&'t [u8]>> {
    let tokens = tokens(text)?;
    let count = |mark| tokens.iter().filter(|token| text[token.start] == mark).count();
    require(count(b'[') == count(b']') && value_end(text, &tokens, 0)? == tokens.len())?;
    let mut value = &tokens[..];
    for name in path {
        let items =
            if b"{[".contains(&text[value[0].start]) { items(text, value)? } else { vec![] };
        let mut named = items.into_iter().filter(|(own, _)| own == name);
        let Some((_, found)) = named.next() else { return Ok(None) };
        require(named.next().is_none())?;
        value = found;
    }
    let found = &text[value[0].start..value[value.len() - 1].end];
    let utf8 = str::from_utf8(found).map_err(|_| Unsearchable)?;
    require(serde_json::from_str::<serde::de::IgnoredAny>(utf8).is_ok()).map(|()| Some(found))
}

fn tokens(text: &[u8]) -> Result<Vec<Range<usize>>> {
    let (mut tokens, mut at) = (Vec::new(), 0);
    while let Some(&first) = text.get(at) {
        let start = at;
        at += 1;
        match first {
            b' ' | b'\t' | b'\r' | b'\n' => continue,
            b'{' | b'}' | b'[' | b']' | b',' | b':' => {}
            b'"' => loop {
                let byte = *text.get(at).ok_or(Unsearchable)?;
                at += 1 + usize::from(byte == b'\\');
                if byte == b'"' {
                    break;
                }
            },
            _ => at += text[at..].iter().take_while(|b| !b" \t\r\n{}[],:\"".contains(b)).count(),
        }
        tokens.push(start..at);
    }
    Ok(tokens)
}

/// The index after the value that begins with the token at `at`.
fn value_end(text: &[u8], tokens: &[Range<usize>], mut at: usize) -> Result<usize> {
    let mut depth = 0;
    loop {
        match text[tokens.get(at).ok_or(Unsearchable)?.start] {
            b'{' | b'[' => depth += 1,
            b'}' | b']' | b',' | b':' if depth == 0 => return Err(Unsearchable),
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
        if depth == 0 {
            return Ok(at);
        }
    }
}

/// A name or an index, and the tokens of its value.
type Item<'k> = (Vec<u8>, &'k [Range<usize>]);

fn items<'k>(text: &[u8], list: &'k [Range<usize>]) -> Result<Vec<Item<'k>>> {
    let mark = |at: usize| list.get(at).map(|token| text[token.start]);
    let (is_object, last) = (mark(0) == Some(b'{'), list.len() - 1);
    require(mark(last) == Some(if is_object { b'}' } else { b']' }))?;
    let (mut items, mut at) = (Vec::new(), 1);
    while at < last {
        let mut name = items.len().to_string().into_bytes();
        if is_object {
            require(mark(at) == Some(b'"') && mark(at + 1) == Some(b':'))?;
            let decoded = serde_json::from_slice::<serde_bytes::ByteBuf>(&text[list[at].clone()]);
            name = decoded.map_err(|_| Unsearchable)?.into_vec();
            at += 2;
        }
        let end = value_end(text, list, at)?;
        items.push((name, &list[at..end]));
        require(end == last || mark(end) == Some(b',') && end + 1 < last)?;
        at = end + 1;
    }
    Ok(items)
}

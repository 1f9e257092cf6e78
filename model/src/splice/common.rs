//! How many bytes two texts have in common at their start, or at their end.
//!
//! Each function compares ever smaller chunks: the largest by `memcmp`, the others in registers.

pub fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    fn extend<const N: usize>(a: &[u8], b: &[u8], same: usize) -> usize {
        let chunks = |text| <[u8]>::split_at(text, same).1.as_chunks::<N>().0.iter();
        same + N * chunks(a).zip(chunks(b)).take_while(|(a, b)| a == b).count()
    }
    if a.first() != b.first() {
        return 0;
    }
    extend::<1>(a, b, extend::<8>(a, b, extend::<32>(a, b, extend::<512>(a, b, 0))))
}

pub fn common_suffix(a: &[u8], b: &[u8]) -> usize {
    fn extend<const N: usize>(a: &[u8], b: &[u8], same: usize) -> usize {
        let chunks = |text| without_last(text, same).as_rchunks::<N>().1.iter().rev();
        same + N * chunks(a).zip(chunks(b)).take_while(|(a, b)| a == b).count()
    }
    if a.last() != b.last() {
        return 0;
    }
    extend::<1>(a, b, extend::<8>(a, b, extend::<32>(a, b, extend::<512>(a, b, 0))))
}

pub fn without_last(text: &[u8], count: usize) -> &[u8] {
    text.split_at(text.len() - count).0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_is_found_in_every_place() {
        let text = [b'a'; 1100];
        for place in 0..text.len() {
            let mut other = text;
            other[place] = b'b';
            assert_eq!(common_prefix(&text, &other), place);
            assert_eq!(common_suffix(&text, &other), text.len() - 1 - place);
            assert_eq!(common_prefix(&text, &text[..place]), place);
            assert_eq!(common_suffix(&text[..place], &text), place);
        }
    }
}

//! Matches brackets, and notes where each object and array ends.

use crate::json::locate::blocks::{Block, Brackets, lowest, through};
use fearless_simd::Simd;

/// Stands for the parent of the root.
const OUTSIDE: u32 = u32::MAX;

/// While a list is open, `end` is 1 if its parent is an object, and `next` is its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// Just after the closing bracket.
    pub end: u32,
    /// The first list that isn't inside this one.
    pub next: u32,
}

pub struct OpenLists<'l> {
    /// The root, and then all other lists in the order in which they open.
    pub lists: &'l mut Vec<Extent>,
    innermost: u32,
    is_object: bool,
    /// Of the list that was closed last.
    pub last_end: Option<u32>,
}

impl<'l> OpenLists<'l> {
    pub fn new(lists: &'l mut Vec<Extent>) -> Self {
        lists.clear();
        Self { lists, innermost: OUTSIDE, is_object: false, last_end: None }
    }

    pub fn is_done(&self) -> bool {
        self.innermost == OUTSIDE
    }

    #[inline(always)]
    pub fn open(&mut self, is_object: bool) {
        let index = self.lists.len() as u32;
        self.lists.push(Extent { end: self.is_object.into(), next: self.innermost });
        (self.innermost, self.is_object) = (index, is_object);
    }

    /// `None` if the innermost list is of the other type, or if there is none.
    #[inline(always)]
    pub fn close(&mut self, is_object: bool, extent: Extent) -> Option<()> {
        let list =
            self.lists.get_mut(self.innermost as usize).filter(|_| is_object == self.is_object)?;
        let parent = std::mem::replace(list, extent);
        (self.innermost, self.is_object) = (parent.next, parent.end == 1);
        self.last_end = Some(extent.end);
        Some(())
    }

    /// Matches the brackets of a block, and gives the bytes that stand directly in an object.
    #[inline(always)]
    pub fn follow<S: Simd>(&mut self, block: &Block<S>, brackets: &Brackets) -> Option<u64> {
        let all_if = |holds: bool| u64::from(holds).wrapping_neg();
        let mut in_object = all_if(self.is_object);
        let mut rest = brackets.openers | brackets.closers;
        while rest != 0 {
            let bit = lowest(rest);
            let (was_object, is_curly) = (self.is_object, brackets.square & bit == 0);
            if brackets.openers & bit == 0 {
                let end = block.offset_of(bit) as u32 + 1;
                self.close(is_curly, Extent { end, next: self.lists.len() as u32 })?;
            } else {
                self.open(is_curly);
            }
            in_object ^= all_if(was_object != self.is_object) & !through(bit);
            rest ^= bit;
        }
        Some(in_object)
    }
}

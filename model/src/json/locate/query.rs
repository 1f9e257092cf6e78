//! The pointers to look for, merged into a tree, and the filters to apply on the way.

use super::blocks::through;
use super::members::Wanted;
use crate::integer;
use crate::json::path::{Filter, Path};
use crate::json::pointer::Pointer;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use smallvec::{SmallVec, smallvec};
use std::hash::BuildHasher;
use std::sync::Arc;

pub(super) type NodeId = usize;

pub(super) const ROOT: NodeId = 0;

/// So many of a node's children, and of its filters, are in no table, since comparing them is quicker.
const FEW: usize = 4;

#[derive(Default)]
pub(super) struct Node {
    /// The parent, and the name or index in it.
    edge: Option<(NodeId, SmallVec<[u8; 16]>)>,
    pub children: SmallVec<[NodeId; 2]>,
    /// The pass looks inside, if this is an object or an array.
    pub entered: bool,
    /// The children that can be elements, by rising index.
    pub elements: Vec<(usize, NodeId)>,
    /// The bytes that stand before the closing quotes of its children's names, each once.
    pub last_bytes: SmallVec<[u8; 8]>,
    /// Those that paths apply to this list, each once.
    pub filters: Vec<SharedFilter>,
}

pub(super) struct SharedFilter {
    pub filter: Arc<Filter>,
    /// After so many items have passed, the paths probably need no more.
    pub wanted: usize,
}

pub struct Query {
    pub(super) nodes: Vec<Node>,
    by_edge: HashTable<NodeId>,
    /// Each filter's node, and its place there.
    by_spelling: HashTable<(NodeId, usize)>,
    /// The filters are those of many waiters, of whom none must pay for the others.
    pub is_for_many: bool,
    /// The filters may not be needed, so they are applied only when the first of a list's is asked for.
    /// That takes one more run through the list.
    pub sifts_late: bool,
    hasher: RandomState,
    names: NameFilter,
}

impl Query {
    /// `values` are to be read or replaced. Of `lists`, only the ends are needed.
    pub fn new<'p>(
        values: impl IntoIterator<Item = &'p Pointer>,
        lists: impl IntoIterator<Item = &'p Pointer>,
    ) -> Self {
        Self::with_filters(values, lists, [])
    }

    /// The same, and the leading filter of each path that has one, with how many items that path is
    /// likely to need.
    pub fn with_filters<'p>(
        values: impl IntoIterator<Item = &'p Pointer>,
        lists: impl IntoIterator<Item = &'p Pointer>,
        paths: impl IntoIterator<Item = (&'p Path, usize)>,
    ) -> Self {
        let mut query = Self {
            nodes: Vec::with_capacity(4),
            by_edge: HashTable::new(),
            by_spelling: HashTable::new(),
            is_for_many: false,
            sifts_late: false,
            hasher: RandomState::default(),
            names: NameFilter(SmallVec::new()),
        };
        query.nodes.push(Node::default());
        values.into_iter().for_each(|pointer| _ = query.add(pointer));
        for pointer in lists {
            let id = query.add(pointer);
            query.nodes.get_mut(id).into_iter().for_each(|node| node.entered = true);
        }
        let mut filters = paths
            .into_iter()
            .filter_map(|(path, wanted)| Some((path.leading_filter()?, wanted)))
            .peekable();
        // A filter that has nothing to share the pass with is quicker on a walk of its own.
        let first = filters.next().filter(|_| filters.peek().is_some() || query.nodes.len() > 1);
        for ((list, filter), wanted) in first.into_iter().chain(filters) {
            query.add_filter(list, filter, wanted);
        }
        query.names = NameFilter::with_room_for(query.nodes.len());
        for node in &mut query.nodes {
            node.elements.sort_unstable();
            node.edge().into_iter().for_each(|(_, name)| query.names.insert(name));
        }
        query
    }

    #[inline]
    pub(super) fn child(&self, parent: NodeId, name: &[u8]) -> Option<NodeId> {
        let edge = Some((parent, name));
        let same = |&id: &NodeId| self.nodes.get(id).and_then(Node::edge) == edge;
        let children = &self.nodes.get(parent)?.children;
        let found = children.iter().take(FEW).copied().find(same);
        if found.is_some() || children.len() <= FEW {
            return found;
        }
        self.by_edge.find(self.hasher.hash_one(edge), same).copied()
    }

    /// The node of the list, and the filter's place there, if the query has it.
    pub(super) fn filter(&self, list: &Pointer, filter: &Filter) -> Option<(NodeId, usize)> {
        let node = list.tokens().try_fold(ROOT, |id, name| self.child(id, name))?;
        let filters = &self.nodes.get(node)?.filters;
        let found = filters.iter().take(FEW).position(|known| *known.filter == *filter);
        if found.is_some() || filters.len() <= FEW {
            return found.map(|place| (node, place));
        }
        let own = Some((node, &filter.spelling[..]));
        self.by_spelling
            .find(self.hasher.hash_one(own), |&known| spelling(&self.nodes, known) == own)
            .copied()
    }

    fn add_filter(&mut self, list: &Pointer, filter: &Arc<Filter>, wanted: usize) -> Option<()> {
        if let Some((node, place)) = self.filter(list, filter) {
            let known = self.nodes.get_mut(node)?.filters.get_mut(place)?;
            known.wanted = known.wanted.max(wanted);
            return Some(());
        }
        let id = self.add(list);
        let node = self.nodes.get_mut(id)?;
        node.entered = true;
        node.filters.push(SharedFilter { filter: filter.clone(), wanted });
        let new = (id, node.filters.len() - 1);
        let hash = |&known: &(NodeId, usize)| self.hasher.hash_one(spelling(&self.nodes, known));
        if new.1 >= FEW {
            self.by_spelling.insert_unique(hash(&new), new, hash);
        }
        Some(())
    }

    fn add(&mut self, pointer: &Pointer) -> NodeId {
        pointer
            .tokens()
            .fold(ROOT, |id, name| self.child(id, name).unwrap_or_else(|| self.add_child(id, name)))
    }

    fn add_child(&mut self, parent: NodeId, name: &[u8]) -> NodeId {
        let (id, mut is_among_few) = (self.nodes.len(), false);
        if let Some(parent) = self.nodes.get_mut(parent) {
            let index = integer::parse(name).and_then(|index| usize::try_from(index).ok());
            let last = name.last().copied().unwrap_or(b'"');
            parent.last_bytes.extend((!parent.last_bytes.contains(&last)).then_some(last));
            parent.entered = true;
            parent.children.push(id);
            is_among_few = parent.children.len() <= FEW;
            parent.elements.extend(index.map(|index| (index, id)));
        }
        self.nodes
            .push(Node { edge: Some((parent, SmallVec::from_slice(name))), ..Node::default() });
        let hash = |&id: &NodeId| self.hasher.hash_one(self.nodes.get(id).and_then(Node::edge));
        if !is_among_few {
            self.by_edge.insert_unique(hash(&id), id, hash);
        }
        id
    }
}

fn spelling(nodes: &[Node], (node, place): (NodeId, usize)) -> Option<(NodeId, &[u8])> {
    Some((node, &nodes.get(node)?.filters.get(place)?.filter.spelling))
}

impl Node {
    fn edge(&self) -> Option<(NodeId, &[u8])> {
        self.edge.as_ref().map(|(parent, name)| (*parent, &name[..]))
    }
}

/// Rules out nearly every name that no pointer has, by its last eight bytes.
struct NameFilter(SmallVec<[u64; 8]>);

impl NameFilter {
    fn with_room_for(names: usize) -> Self {
        Self(smallvec![0; names.next_power_of_two().max(8)])
    }

    fn insert(&mut self, name: &[u8]) {
        let mut last = [0; 8];
        let quoted = b"\"".iter().chain(name);
        last.iter_mut().rev().zip(quoted.rev()).for_each(|(to, from)| *to = *from);
        let (word, bit) = place(last, self.0.len());
        self.0.get_mut(word).into_iter().for_each(|word| *word |= bit);
    }
}

/// The names that a query has below one node.
pub(super) struct Children<'q> {
    query: &'q Query,
    parent: NodeId,
    filter: &'q [u64],
}

impl<'q> Children<'q> {
    pub fn of(query: &'q Query, parent: NodeId) -> Self {
        Self { query, parent, filter: &query.names.0 }
    }
}

impl Wanted for Children<'_> {
    /// The node, and where its name begins.
    type Found = (NodeId, usize);

    fn last_bytes(&self) -> Option<[u8; 3]> {
        match self.query.nodes.get(self.parent)?.last_bytes[..] {
            [a] => Some([a; 3]),
            [a, b] => Some([a, b, b]),
            [a, b, c] => Some([a, b, c]),
            _ => None,
        }
    }

    #[inline(always)]
    fn may_be(&self, last: [u8; 8]) -> bool {
        let (word, bit) = place(last, self.filter.len());
        self.filter.get(word).is_none_or(|word| word & bit != 0)
    }

    #[inline(always)]
    fn take(&mut self, name: &[u8], start: usize, _: usize) -> Option<Self::Found> {
        Some((child(self.query, self.parent, name)?, start))
    }
}

/// Kept out of the loop over blocks, which would otherwise run short of registers.
#[cold]
#[inline(never)]
fn child(query: &Query, parent: NodeId, name: &[u8]) -> Option<NodeId> {
    query.child(parent, name)
}

#[inline(always)]
fn place(last: [u8; 8], words: usize) -> (usize, u64) {
    const EACH_BYTE: u64 = u64::MAX / 0xFF;
    let backwards = u64::from_be_bytes(last);
    // Marks the opening quote of a short name, so that the bytes before it can be dropped.
    let zero_at_quotes = backwards ^ (EACH_BYTE * u64::from(b'"'));
    let quotes = zero_at_quotes.wrapping_sub(EACH_BYTE) & !zero_at_quotes & (EACH_BYTE << 7);
    let hash = (backwards & through(quotes)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((hash >> 40) as usize & words.wrapping_sub(1), 1 << (hash >> 58))
}

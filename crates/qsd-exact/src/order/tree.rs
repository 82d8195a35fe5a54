//! The result of an ordering: a permutation of the states, partitioned into a tree of fronts.

use std::ops::Range;

/// An elimination order, partitioned into fronts that form a tree in postorder. No transition
/// connects states in different branches.
#[derive(Clone, Debug)]
pub(crate) struct EliminationTree {
    /// The states, in the order of elimination.
    pub(crate) order: Vec<u32>,
    /// For each front, the index in `order` that follows its last pivot.
    pub(crate) pivot_ends: Vec<u32>,
    /// The parent of each front. The last front is the root, and is its own parent.
    pub(crate) parents: Vec<u32>,
}

impl EliminationTree {
    /// Returns the indices in `order` of the pivots of `front`.
    pub(crate) fn get_pivot_range(&self, front: usize) -> Range<usize> {
        let start = front.checked_sub(1).map_or(0, |previous| self.pivot_ends[previous] as usize);
        start..self.pivot_ends[front] as usize
    }
}

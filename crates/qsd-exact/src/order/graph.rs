//! The transitions of a communicating class as an undirected graph.

use qsd_core::SparseMatrix;

use super::level_structure::LevelStructure;

/// A transition matrix, with an index of the transitions into each state.
#[derive(Debug)]
pub(crate) struct Graph<'a> {
    pub(crate) transitions: &'a SparseMatrix,
    /// For each state, the index in `sources` and `entry_indices` of its first incoming transition.
    incoming_starts: Vec<u32>,
    /// The source state of each incoming transition.
    sources: Vec<u32>,
    /// The index of each incoming transition among the entries of `transitions`.
    entry_indices: Vec<u32>,
    is_symmetric: bool,
}

impl<'a> Graph<'a> {
    /// Indexes `transitions`, which must have fewer than 2^32 entries.
    pub(crate) fn new(transitions: &'a SparseMatrix) -> Graph<'a> {
        let state_count = transitions.get_row_count();
        let targets = transitions.get_column_indices();
        // This is a counting sort. The counts are offset by two, so that the entry `state + 1` is
        // first the write cursor of `state` and finally the start of `state + 1`.
        let mut incoming_starts = vec![0u32; state_count + 2];
        for &target in targets {
            incoming_starts[target as usize + 2] += 1;
        }
        for index in 2..state_count + 2 {
            incoming_starts[index] += incoming_starts[index - 1];
        }
        let mut sources = vec![0; targets.len()];
        let mut entry_indices = vec![0; targets.len()];
        for source in 0..state_count {
            let (row_targets, _) = transitions.get_row_slices(source);
            for (&target, entry_index) in row_targets.iter().zip(transitions.get_row_range(source))
            {
                let cursor = &mut incoming_starts[target as usize + 1];
                sources[*cursor as usize] = source as u32;
                entry_indices[*cursor as usize] = entry_index as u32;
                *cursor += 1;
            }
        }
        let is_symmetric = sources == targets
            && (0..state_count).all(|state| {
                incoming_starts[state] as usize == transitions.get_row_range(state).start
            });
        Graph { transitions, incoming_starts, sources, entry_indices, is_symmetric }
    }

    /// Returns the source state and the entry index of each transition into `state`.
    #[inline]
    pub(crate) fn iter_incoming(&self, state: usize) -> impl Iterator<Item = (u32, u32)> {
        let entry_indices = &self.entry_indices[self.incoming_starts[state] as usize..];
        self.get_sources(state).iter().copied().zip(entry_indices.iter().copied())
    }

    /// Returns the neighbors of `state` as two lists, which may overlap.
    #[inline(always)]
    pub(crate) fn get_neighbors(&self, state: usize) -> [&[u32]; 2] {
        let sources = self.get_sources(state);
        let targets: &[u32] = if self.is_symmetric {
            &[]
        } else {
            &self.transitions.get_column_indices()[self.transitions.get_row_range(state)]
        };
        [sources, targets]
    }

    /// Searches breadth first from `root`, along transitions in both directions.
    pub(crate) fn search_from(&self, root: u32) -> LevelStructure {
        LevelStructure::search_breadth_first(
            self.transitions.get_row_count(),
            &[root],
            |state| self.get_neighbors(state),
            |_| true,
        )
    }

    /// Returns whether every transition has a reverse transition. A forward search then finds the
    /// same levels as [`Self::search_from`].
    pub(crate) fn is_symmetric(&self) -> bool {
        self.is_symmetric
    }

    fn get_sources(&self, state: usize) -> &[u32] {
        let start = self.incoming_starts[state] as usize;
        let end = self.incoming_starts[state + 1] as usize;
        &self.sources[start..end]
    }
}

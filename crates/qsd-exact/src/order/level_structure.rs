//! Breadth-first search, and the partition of the states into levels by distance.

use qsd_core::SparseMatrix;

/// The distance of a state that a search did not reach.
pub(super) const UNREACHED: u32 = u32::MAX;
/// The largest number of states with an exit that are used as the roots of a search.
const MAX_EXIT_ROOTS: usize = 32;
/// The number of states for each word of a bit set.
const WORD_BITS: usize = u64::BITS as usize;

/// The result of a breadth-first search.
#[derive(Debug)]
pub(crate) struct LevelStructure {
    /// The states that were reached, in order of increasing distance.
    pub(crate) order: Vec<u32>,
    /// The distance of each state from the roots.
    pub(crate) distances: Vec<u32>,
}

impl LevelStructure {
    /// Searches forwards along `transitions`. The roots are the states with a positive entry in
    /// `exits`, which preserves any symmetry of the chain. If there is none, or more than
    /// [`MAX_EXIT_ROOTS`], the root is state 0.
    pub(crate) fn from_transitions(transitions: &SparseMatrix, exits: &[f64]) -> LevelStructure {
        let exit_states: Vec<u32> = (0..exits.len() as u32)
            .filter(|&state| exits[state as usize] > 0.0)
            .take(MAX_EXIT_ROOTS + 1)
            .collect();
        let roots: &[u32] =
            if (1..=MAX_EXIT_ROOTS).contains(&exit_states.len()) { &exit_states } else { &[0] };
        LevelStructure::search_breadth_first(
            transitions.get_row_count(),
            roots,
            |state| [&transitions.get_column_indices()[transitions.get_row_range(state)]],
            |_| true,
        )
    }

    /// Searches from `roots` through the states that satisfy `is_allowed`. `get_neighbors` returns
    /// the adjacency lists of a state.
    pub(super) fn search_breadth_first<'a, const LIST_COUNT: usize>(
        state_count: usize,
        roots: &[u32],
        get_neighbors: impl Fn(usize) -> [&'a [u32]; LIST_COUNT],
        is_allowed: impl Fn(u32) -> bool,
    ) -> LevelStructure {
        let mut order = vec![0; state_count];
        // A bit set stays in the cache at sizes where the distances would not.
        let mut visited = vec![0u64; state_count.div_ceil(WORD_BITS)];
        order[..roots.len()].copy_from_slice(roots);
        for &root in roots {
            visited[root as usize / WORD_BITS] |= 1 << (root % u64::BITS);
        }
        let mut level_bounds = vec![0, roots.len()];
        while let [.., level_start, level_end] = level_bounds[..]
            && level_start < level_end
            && level_end < state_count
        {
            let mut visited_count = level_end;
            for index in level_start..level_end {
                for neighbors in get_neighbors(order[index] as usize) {
                    for &neighbor in neighbors {
                        let word = &mut visited[neighbor as usize / WORD_BITS];
                        let mask = 1 << (neighbor % u64::BITS);
                        if *word & mask == 0 && is_allowed(neighbor) {
                            *word |= mask;
                            order[visited_count] = neighbor;
                            visited_count += 1;
                        }
                    }
                }
            }
            level_bounds.push(visited_count);
        }
        order.truncate(level_bounds[level_bounds.len() - 1]);
        let mut distances = vec![UNREACHED; state_count];
        for (bounds, distance) in level_bounds.windows(2).zip(0..) {
            for &state in &order[bounds[0]..bounds[1]] {
                distances[state as usize] = distance;
            }
        }
        LevelStructure { order, distances }
    }

    /// Returns the last state that the search reached.
    pub(crate) fn get_farthest_state(&self) -> u32 {
        self.order[self.order.len() - 1]
    }

    /// Returns the largest distance of a reached state.
    pub(crate) fn get_depth(&self) -> usize {
        self.distances[self.get_farthest_state() as usize] as usize
    }

    /// Returns the states at the median distance.
    pub(crate) fn get_middle_level(&self) -> &[u32] {
        let get_distance = |state: &u32| self.distances[*state as usize];
        let median_distance = get_distance(&self.order[self.order.len() / 2]);
        let start = self.order.partition_point(|state| get_distance(state) < median_distance);
        let end = self.order.partition_point(|state| get_distance(state) <= median_distance);
        &self.order[start..end]
    }
}

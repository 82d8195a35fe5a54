//! Communicating classes and their periods, in time linear in the number of transitions.

mod tarjan;

use self::tarjan::{Components, find_components};
use crate::chain::Chain;
use crate::sparse::SparseMatrix;
use crate::time::Time;

/// The depth of a state that the breadth-first search has not visited.
const UNVISITED_DEPTH: u32 = u32::MAX;
/// The number of forward transitions per state that [`is_trivially_irreducible`] examines. The
/// limit keeps its cost on a dense matrix linear in the state count.
const MAX_EXAMINED_SUCCESSORS: usize = 32;

/// The communicating classes of a chain in topological order: no transition leads to a class with
/// a smaller index.
#[derive(Clone, Debug)]
pub struct CommunicatingClasses {
    /// The class index of each state.
    class_indices: Vec<u32>,
    /// The states, sorted by class and then by index.
    members: Vec<u32>,
    /// The index in `members` of each class's first state, followed by the state count.
    member_offsets: Vec<usize>,
}

impl CommunicatingClasses {
    /// Finds the classes of the directed graph whose edges are the entries of `transitions`.
    pub fn from_transitions(transitions: &SparseMatrix) -> CommunicatingClasses {
        let state_count = transitions.get_row_count();
        let Components { indices: mut class_indices, count: class_count } =
            if is_trivially_irreducible(transitions) {
                Components { indices: vec![0; state_count], count: 1 }
            } else {
                find_components(transitions)
            };
        if class_count == 1 {
            return CommunicatingClasses {
                class_indices,
                members: (0..state_count as u32).collect(),
                member_offsets: vec![0, state_count],
            };
        }
        // Tarjan's algorithm numbers the components in reverse topological order.
        for class in &mut class_indices {
            *class = class_count as u32 - 1 - *class;
        }
        // A counting sort, in which `member_offsets[class + 1]` is the write index of `class`.
        let mut member_offsets = vec![0; class_count + 2];
        for &class in &class_indices {
            member_offsets[class as usize + 2] += 1;
        }
        for class in 2..class_count + 2 {
            member_offsets[class] += member_offsets[class - 1];
        }
        let mut members = vec![0; state_count];
        for (state, &class) in class_indices.iter().enumerate() {
            let write_index = &mut member_offsets[class as usize + 1];
            members[*write_index] = state as u32;
            *write_index += 1;
        }
        member_offsets.pop();
        CommunicatingClasses { class_indices, members, member_offsets }
    }

    /// Returns the number of classes.
    pub fn get_class_count(&self) -> usize {
        self.member_offsets.len() - 1
    }

    /// Returns the index of the class that contains `state`.
    #[inline]
    pub fn get_class_index(&self, state: usize) -> usize {
        self.class_indices[state] as usize
    }

    /// Returns the states of `class`, in increasing order.
    #[inline]
    pub fn iter_members(&self, class: usize) -> impl ExactSizeIterator<Item = usize> + Clone + '_ {
        self.get_members(class).iter().map(|&state| state as usize)
    }

    /// Returns the `(from, to, weight)` entries of `transitions` that lead from `class` to another.
    pub fn iter_outgoing_transitions<'a>(
        &'a self,
        transitions: &'a SparseMatrix,
        class: usize,
    ) -> impl Iterator<Item = (usize, usize, f64)> + 'a {
        // An irreducible chain has no such transition, so its rows need not be read.
        let max_source_count = if self.get_class_count() == 1 { 0 } else { usize::MAX };
        self.iter_members(class)
            .take(max_source_count)
            .flat_map(|from| transitions.iter_row(from).map(move |(to, weight)| (from, to, weight)))
            .filter(move |&(_, to, _)| self.get_class_index(to) != class)
    }

    /// Returns whether `class` has neither an exit nor a transition to another class in `chain`.
    pub fn is_closed(&self, chain: &Chain, class: usize) -> bool {
        self.iter_members(class).all(|state| chain.get_exits()[state] == 0.0)
            && self.iter_outgoing_transitions(chain.get_transitions(), class).next().is_none()
    }

    /// Returns whether `chain` can remain in `class` for an arbitrarily long time. In continuous
    /// time, every state counts as having a self-loop.
    pub fn has_cycle(&self, chain: &Chain, class: usize) -> bool {
        self.get_members(class).len() > 1 || self.has_self_loop(chain, class)
    }

    /// Returns the greatest common divisor of the lengths of the cycles in `class`. It is 1 in
    /// continuous time, and for a class without a cycle.
    pub fn compute_period(&self, chain: &Chain, class: usize) -> usize {
        if self.has_self_loop(chain, class) {
            return 1;
        }
        let members = self.get_members(class);
        let find_local_index = |state: usize| match self.get_class_count() {
            1 => state,
            _ => members.partition_point(|&member| (member as usize) < state),
        };
        // The period is the GCD of `depth(from) + 1 − depth(to)` over the transitions of the
        // class, where depths come from a breadth-first search.
        let mut depths = vec![UNVISITED_DEPTH; members.len()];
        depths[0] = 0;
        let mut queue = vec![0];
        let mut queue_index = 0;
        let mut period = 0;
        while period != 1
            && let Some(&from) = queue.get(queue_index)
        {
            queue_index += 1;
            for (successor, _) in chain.get_transitions().iter_row(members[from] as usize) {
                if self.get_class_index(successor) != class {
                    continue;
                }
                let to = find_local_index(successor);
                if depths[to] == UNVISITED_DEPTH {
                    depths[to] = depths[from] + 1;
                    queue.push(to);
                }
                period = compute_gcd(period, (depths[from] + 1 - depths[to]) as usize);
            }
        }
        period.max(1)
    }

    #[inline]
    fn get_members(&self, class: usize) -> &[u32] {
        &self.members[self.member_offsets[class]..self.member_offsets[class + 1]]
    }

    /// Returns whether time is continuous, or a state of `class` has a self-loop in `chain`.
    fn has_self_loop(&self, chain: &Chain, class: usize) -> bool {
        chain.get_time() == Time::Continuous
            || self.iter_members(class).any(|state| chain.stay(state) > 0.0)
    }
}

/// Returns the greatest common divisor, by Euclid's algorithm.
fn compute_gcd(left: usize, right: usize) -> usize {
    if right == 0 { left } else { compute_gcd(right, left % right) }
}

/// Tests a sufficient condition for irreducibility that holds for lattices and dense chains: every
/// state except state 0 has a transition to, and a transition from, a state of smaller index.
fn is_trivially_irreducible(transitions: &SparseMatrix) -> bool {
    let state_count = transitions.get_row_count();
    let has_earlier_successor = |state: usize| {
        let (successors, _) = transitions.get_row_slices(state);
        successors.first().is_some_and(|&to| (to as usize) < state)
    };
    if !(1..state_count).all(has_earlier_successor) {
        return false;
    }
    let mut has_earlier_predecessor = vec![false; state_count];
    for state in 0..state_count {
        if state > 0 && !has_earlier_predecessor[state] {
            return false;
        }
        let (successors, _) = transitions.get_row_slices(state);
        let first_later_index = successors.partition_point(|&to| to as usize <= state);
        for &to in successors[first_later_index..].iter().take(MAX_EXAMINED_SUCCESSORS) {
            has_earlier_predecessor[to as usize] = true;
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::random::stream;

    /// Returns whether each state is reachable from each, by Warshall's algorithm.
    fn compute_transitive_closure(transitions: &SparseMatrix) -> ndarray::Array2<bool> {
        let state_count = transitions.get_row_count();
        let shape = (state_count, state_count);
        let mut is_reachable = ndarray::Array2::from_shape_fn(shape, |(from, to)| {
            from == to || transitions.get_entry(from, to) > 0.0
        });
        for via in 0..state_count {
            for (from, to) in ndarray::indices(shape) {
                is_reachable[[from, to]] |= is_reachable[[from, via]] && is_reachable[[via, to]];
            }
        }
        is_reachable
    }

    #[test]
    fn classes_match_transitive_closure() {
        let mut random = stream(2, 0);
        for _ in 0..2000 {
            let state_count: u32 = random.random_range(1..9);
            let edge_count = random.random_range(0..3 * state_count);
            let mut sample_state = || random.random_range(0..state_count);
            let edges: Vec<_> =
                (0..edge_count).map(|_| (sample_state(), sample_state(), 1.0)).collect();
            let transitions = SparseMatrix::from_entries(state_count as usize, edges.into_iter());
            let closure = compute_transitive_closure(&transitions);
            let classes = CommunicatingClasses::from_transitions(&transitions);
            for ((from, to), &is_reachable) in closure.indexed_iter() {
                let source_class = classes.get_class_index(from);
                let target_class = classes.get_class_index(to);
                assert_eq!(source_class == target_class, is_reachable && closure[[to, from]]);
                assert!(!is_reachable || source_class <= target_class);
            }
        }
    }

    #[test]
    fn long_cycle_is_one_class_with_period_equal_to_length() {
        let state_count = 200_000;
        let transitions = (0..state_count).map(|state| (state, (state + 1) % state_count, 1.0));
        let chain = Chain::from_moves(Time::Discrete, transitions, vec![0.0; state_count]).unwrap();
        let classes = CommunicatingClasses::from_transitions(chain.get_transitions());
        assert_eq!(classes.get_class_count(), 1);
        assert_eq!(classes.compute_period(&chain, 0), state_count);
    }
}

//! Strongly connected components by Tarjan's algorithm (1972), with an explicit call stack so that
//! long paths cannot overflow the thread's stack.

use crate::sparse::SparseMatrix;

/// The label of a state that the search has not visited.
const UNVISITED: u32 = u32::MAX;
/// The bit that marks a label as a component index. Such a label exceeds every stack index, so it
/// never lowers a low-link.
const ASSIGNED_FLAG: u32 = 1 << 31;

/// The strongly connected components of a graph, numbered in reverse topological order.
pub(super) struct Components {
    /// The component index of each state.
    pub(super) indices: Vec<u32>,
    pub(super) count: usize,
}

/// The activation record of the depth-first search at one state.
struct Frame<'a> {
    state: u32,
    /// The smallest stack index that is known to be reachable from `state`.
    low_link: u32,
    unexplored_successors: std::slice::Iter<'a, u32>,
}

struct DepthFirstSearch<'a> {
    transitions: &'a SparseMatrix,
    /// For each state: `UNVISITED`, its index in `unassigned_stack`, or its component index with
    /// `ASSIGNED_FLAG` set.
    labels: Vec<u32>,
    /// The visited states that have no component yet, in order of discovery.
    unassigned_stack: Vec<u32>,
    call_stack: Vec<Frame<'a>>,
    component_count: u32,
}

/// Returns the strongly connected components of the graph whose edges are `transitions`.
pub(super) fn find_components(transitions: &SparseMatrix) -> Components {
    let state_count = transitions.get_row_count();
    let mut search = DepthFirstSearch {
        transitions,
        labels: vec![UNVISITED; state_count],
        unassigned_stack: Vec::new(),
        call_stack: Vec::new(),
        component_count: 0,
    };
    for root in 0..state_count {
        if search.labels[root] == UNVISITED {
            search.explore_from_root(root as u32);
        }
    }
    for label in &mut search.labels {
        *label &= !ASSIGNED_FLAG;
    }
    Components { indices: search.labels, count: search.component_count as usize }
}

impl DepthFirstSearch<'_> {
    /// Assigns a component to every unvisited state that is reachable from `root`.
    fn explore_from_root(&mut self, root: u32) {
        self.enter_state(root);
        while let Some(frame) = self.call_stack.last_mut() {
            let unvisited_successor = frame.unexplored_successors.find(|&&successor| {
                let label = self.labels[successor as usize];
                frame.low_link = frame.low_link.min(label);
                label == UNVISITED
            });
            match unvisited_successor {
                Some(&successor) => self.enter_state(successor),
                None => self.leave_current_state(),
            }
        }
    }

    /// Pushes `state` on both stacks.
    #[inline]
    fn enter_state(&mut self, state: u32) {
        let stack_index = self.unassigned_stack.len() as u32;
        let (successors, _) = self.transitions.get_row_slices(state as usize);
        self.labels[state as usize] = stack_index;
        self.unassigned_stack.push(state);
        let frame =
            Frame { state, low_link: stack_index, unexplored_successors: successors.iter() };
        self.call_stack.push(frame);
    }

    /// Pops the top frame. If its state is the root of a component, assigns that component;
    /// otherwise propagates its low-link to the parent frame.
    #[inline]
    fn leave_current_state(&mut self) {
        let Some(Frame { state, low_link, .. }) = self.call_stack.pop() else { return };
        if low_link == self.labels[state as usize] {
            for member in self.unassigned_stack.drain(low_link as usize..) {
                self.labels[member as usize] = ASSIGNED_FLAG | self.component_count;
            }
            self.component_count += 1;
        } else if let Some(parent) = self.call_stack.last_mut() {
            parent.low_link = parent.low_link.min(low_link);
        }
    }
}

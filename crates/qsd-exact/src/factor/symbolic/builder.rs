//! The computation of one block's layout: its fronts' boundaries, and the maps between index
//! spaces.

use std::ops::Range;

use super::block::{Block, ChildBlock, FrontLayout, FrontRow, FrontTransition, Position, Slot};
use super::partition::{BlockMembers, ChildLink};
use crate::order::{EliminationTree, Graph};

/// A block that has no segment of the workspace yet.
pub(super) struct PartialBlock {
    pub(super) block: Block,
    /// The boundary of the root front, sorted.
    pub(super) root_boundary: Vec<Position>,
}

/// The states of one front, which define the map from a [`Position`] to a [`FrontRow`].
struct FrontStates<'a> {
    pivots: Range<Position>,
    /// Sorted, and after all pivots.
    boundary: &'a [Position],
}

impl FrontStates<'_> {
    /// Returns the row of `position`, which must belong to the front.
    #[inline(always)]
    fn find_row(&self, position: Position) -> FrontRow {
        if position < self.pivots.end {
            position - self.pivots.start
        } else {
            let boundary_index = self.boundary.partition_point(|&other| other < position);
            self.pivots.end - self.pivots.start + boundary_index as FrontRow
        }
    }
}

/// Lays out the fronts of one block in elimination order.
pub(super) struct BlockBuilder<'a> {
    graph: &'a Graph<'a>,
    tree: &'a EliminationTree,
    /// The position of each state.
    positions: &'a [Position],
    members: &'a BlockMembers,
    /// The blocks of all lower levels.
    lower_blocks: &'a [PartialBlock],
    block: Block,
    /// The boundaries of all fronts so far, in the ranges [`FrontLayout::boundary`].
    all_boundaries: Vec<Position>,
    /// The boundary of the latest front.
    boundary: Vec<Position>,
    /// The indices in `block.fronts` of the fronts whose parent is not yet laid out.
    pending_fronts: Vec<usize>,
    /// For each of `block.fronts` but the root, the index of its parent.
    parent_indices: Vec<usize>,
}

impl<'a> BlockBuilder<'a> {
    pub(super) fn new(
        graph: &'a Graph<'a>,
        tree: &'a EliminationTree,
        positions: &'a [Position],
        members: &'a BlockMembers,
        lower_blocks: &'a [PartialBlock],
    ) -> BlockBuilder<'a> {
        BlockBuilder {
            graph,
            tree,
            positions,
            members,
            lower_blocks,
            block: Block::default(),
            all_boundaries: Vec::new(),
            boundary: Vec::new(),
            pending_fronts: Vec::new(),
            parent_indices: vec![0; members.fronts.len()],
        }
    }

    pub(super) fn build_block(mut self) -> PartialBlock {
        for &front in &self.members.fronts {
            self.append_front(front);
        }
        assign_slots(&mut self.block, &self.parent_indices);
        self.block.transitions.shrink_to_fit();
        PartialBlock { block: self.block, root_boundary: self.boundary }
    }

    /// Appends the layout of `front` of the elimination tree, and maps its children into it.
    fn append_front(&mut self, front: u32) {
        let front_index = self.block.fronts.len();
        let pivot_range = self.tree.get_pivot_range(front as usize);
        let pivots = pivot_range.start as Position..pivot_range.end as Position;
        let internal_children = self.take_internal_children(front);
        let all_links = &self.members.child_links;
        let child_blocks =
            self.block.children.len()..all_links.partition_point(|link| link.parent_front <= front);
        let child_links = &all_links[child_blocks.clone()];
        let transitions = self.append_transitions(pivots.clone());
        self.compute_boundary(pivots.end, transitions.clone(), &internal_children, child_links);

        let states = FrontStates { pivots, boundary: &self.boundary };
        let block = &mut self.block;
        for transition in &mut block.transitions[transitions.clone()] {
            transition.row = states.find_row(transition.row);
            transition.column = states.find_row(transition.column);
        }
        for &child in &internal_children {
            self.parent_indices[child] = front_index;
            for index in block.fronts[child].boundary.clone() {
                block.boundary_parent_rows[index] = states.find_row(self.all_boundaries[index]);
            }
        }
        for &ChildLink { block_index, .. } in child_links {
            let child_boundary = self.lower_blocks[block_index].root_boundary.iter();
            let parent_rows = child_boundary.map(|&position| states.find_row(position)).collect();
            block.children.push(ChildBlock { block_index, parent_rows, parent_slots: Vec::new() });
        }

        let pivot_start = block.pivot_states.len();
        let boundary_start = self.all_boundaries.len();
        block.pivot_states.extend(&self.tree.order[pivot_range]);
        self.all_boundaries.extend(&self.boundary);
        block.boundary_parent_rows.resize(self.all_boundaries.len(), 0);
        block.fronts.push(FrontLayout {
            pivots: pivot_start..block.pivot_states.len(),
            boundary: boundary_start..self.all_boundaries.len(),
            transitions,
            internal_child_count: internal_children.len(),
            child_blocks,
        });
        self.pending_fronts.push(front_index);
    }

    /// Removes and returns the children of `front` in this block. The tree is in postorder, so they
    /// are the last pending fronts.
    fn take_internal_children(&mut self, front: u32) -> Vec<usize> {
        let is_child =
            |index: usize| self.tree.parents[self.members.fronts[index] as usize] == front;
        let child_count =
            self.pending_fronts.iter().rev().take_while(|&&index| is_child(index)).count();
        self.pending_fronts.split_off(self.pending_fronts.len() - child_count)
    }

    /// Appends the transitions whose first eliminated state is in `pivots`, and returns their
    /// range. Their `row` and `column` hold a [`Position`] until the front's boundary is known.
    fn append_transitions(&mut self, pivots: Range<Position>) -> Range<usize> {
        let matrix = self.graph.transitions;
        let positions = self.positions;
        let transitions = &mut self.block.transitions;
        let start = transitions.len();
        for pivot in pivots {
            let state = self.tree.order[pivot as usize] as usize;
            let (targets, _) = matrix.get_row_slices(state);
            for (&target, entry_index) in targets.iter().zip(matrix.get_row_range(state)) {
                let column = positions[target as usize];
                if column > pivot {
                    let entry_index = entry_index as u32;
                    transitions.push(FrontTransition { row: pivot, column, entry_index });
                }
            }
            for (source, entry_index) in self.graph.iter_incoming(state) {
                let row = positions[source as usize];
                if row > pivot {
                    transitions.push(FrontTransition { row, column: pivot, entry_index });
                }
            }
        }
        start..transitions.len()
    }

    /// Sets `self.boundary` to the sorted positions, from `pivot_end` on, that occur in a front's
    /// `transitions` or in its children's boundaries.
    fn compute_boundary(
        &mut self,
        pivot_end: Position,
        transitions: Range<usize>,
        internal_children: &[usize],
        child_links: &[ChildLink],
    ) {
        let boundary = &mut self.boundary;
        boundary.clear();
        let later_positions = self.block.transitions[transitions]
            .iter()
            .map(|transition| transition.row.max(transition.column));
        boundary.extend(later_positions.filter(|&position| position >= pivot_end));
        let mut merge_child_boundary = |child_boundary: &[Position]| {
            let pivot_count = child_boundary.partition_point(|&position| position < pivot_end);
            boundary.extend(&child_boundary[pivot_count..]);
        };
        for &child in internal_children {
            merge_child_boundary(&self.all_boundaries[self.block.fronts[child].boundary.clone()]);
        }
        for link in child_links {
            merge_child_boundary(&self.lower_blocks[link.block_index].root_boundary);
        }
        boundary.sort_unstable();
        boundary.dedup();
    }
}

/// Maps every boundary state of `block`, and of its child blocks, from its [`FrontRow`] in the
/// parent front to its [`Slot`]. It proceeds from the root down, so a parent's slots are always
/// known.
fn assign_slots(block: &mut Block, parent_indices: &[usize]) {
    let root_index = block.fronts.len() - 1;
    let mut slots: Vec<Slot> = vec![0; block.boundary_parent_rows.len()];
    for (front_index, layout) in block.fronts.iter().enumerate().rev() {
        let parent_layout = &block.fronts[parent_indices[front_index]];
        for (offset, index) in layout.boundary.clone().enumerate() {
            slots[index] = if front_index == root_index {
                (block.pivot_states.len() + offset) as Slot
            } else {
                find_slot(parent_layout, &slots, block.boundary_parent_rows[index])
            };
        }
        for child in &mut block.children[layout.child_blocks.clone()] {
            child.parent_slots =
                child.parent_rows.iter().map(|&row| find_slot(layout, &slots, row)).collect();
        }
    }
    block.boundary_slots = slots;
}

/// Returns the slot of `row` of the front with `layout`, given its block's `boundary_slots`.
#[inline]
fn find_slot(layout: &FrontLayout, boundary_slots: &[Slot], row: FrontRow) -> Slot {
    match (row as usize).checked_sub(layout.pivots.len()) {
        None => layout.pivots.start as Slot + row,
        Some(offset) => boundary_slots[layout.boundary.start + offset],
    }
}

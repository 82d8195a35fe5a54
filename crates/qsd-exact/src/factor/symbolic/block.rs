//! The layout of one block of fronts, and the index spaces that it is expressed in.

use std::ops::Range;

/// The index of a state in its class.
pub(crate) type State = u32;
/// The index of a state in the elimination order.
pub(crate) type Position = u32;
/// The row or column of a state in one front.
pub(crate) type FrontRow = u32;
/// The index of a state in one block's segment of the workspace.
pub(crate) type Slot = u32;
/// The index of a state in the workspace of a solve.
pub(crate) type WorkspaceIndex = u32;

/// A transition and its entry in the front that assembles it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FrontTransition {
    pub(crate) row: FrontRow,
    pub(crate) column: FrontRow,
    /// The index of the transition in the sparse matrix of the class.
    pub(crate) entry_index: u32,
}

/// One front, as ranges of its [`Block`]'s lists. Each range starts where the previous front's
/// ends.
#[derive(Clone, Debug, Default)]
pub(crate) struct FrontLayout {
    /// The range of `pivot_states`, which is also the range of the pivots' slots.
    pub(crate) pivots: Range<usize>,
    /// The range of `boundary_parent_rows` and of `boundary_slots`.
    pub(crate) boundary: Range<usize>,
    /// The range of `transitions`.
    pub(crate) transitions: Range<usize>,
    /// The number of child fronts in the same block.
    pub(crate) internal_child_count: usize,
    /// The range of `children`: the blocks whose root front is a child of this front.
    pub(crate) child_blocks: Range<usize>,
}

impl FrontLayout {
    /// Returns the number of pivot and boundary states.
    #[inline(always)]
    pub(crate) fn get_size(&self) -> usize {
        self.pivots.len() + self.boundary.len()
    }

    /// Returns the number of entries in the pivots' rows, with their exits, and columns.
    #[inline(always)]
    pub(crate) fn count_factor_entries(&self) -> usize {
        self.pivots.len() * (self.get_size() + 1 + self.boundary.len())
    }
}

/// A connected part of the elimination tree.
#[derive(Clone, Debug, Default)]
pub(crate) struct Block {
    /// The fronts in elimination order. The last is the root of the block.
    pub(crate) fronts: Vec<FrontLayout>,
    pub(crate) pivot_states: Vec<State>,
    pub(crate) transitions: Vec<FrontTransition>,
    /// For each boundary state of each front, its row in the parent front. The root front's rows
    /// are instead in the parent block's [`ChildBlock`].
    pub(crate) boundary_parent_rows: Vec<FrontRow>,
    /// For each boundary state of each front, its slot in this block's segment.
    pub(crate) boundary_slots: Vec<Slot>,
    pub(crate) children: Vec<ChildBlock>,
    /// The block's range of the workspace.
    pub(crate) segment: Range<usize>,
    /// For each boundary state of the root front, its workspace index in the parent block's
    /// segment.
    pub(crate) root_boundary_sources: Vec<usize>,
}

/// A block whose contribution block is assembled by a front of the parent block.
#[derive(Clone, Debug)]
pub(crate) struct ChildBlock {
    pub(crate) block_index: usize,
    /// For each boundary state of the child's root front, its row in the parent front.
    pub(crate) parent_rows: Vec<FrontRow>,
    /// For each boundary state of the child's root front, its slot in the parent block's segment.
    pub(crate) parent_slots: Vec<Slot>,
}

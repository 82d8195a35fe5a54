//! The symbolic phase: the layout of every front, computed once and reused for every shift.
//!
//! Fronts are grouped into *blocks*: a small subtree, or one large front. A block is the unit of
//! parallel work and of the choice between `f64` and `Wide` arithmetic. Blocks of equal height
//! above the leaves are independent, so each phase runs level by level without recursion.
//!
//! A front's states are its *pivots*, which it eliminates, and its *boundary*, which an ancestor
//! eliminates. A state is identified in five index spaces, each with its own type alias:
//!
//! | alias | index into |
//! |---|---|
//! | [`State`](block::State) | the class, in its own order |
//! | [`Position`](block::Position) | the elimination order |
//! | [`FrontRow`](block::FrontRow) | one front: its pivots, then its boundary by position |
//! | [`Slot`](block::Slot) | one block's *segment*: its pivots, then its root front's boundary |
//! | [`WorkspaceIndex`] | the *workspace* of a solve: all blocks' segments, concatenated |

mod block;
mod builder;
mod partition;

use std::ops::Range;

pub(super) use self::block::{Block, FrontLayout};
use self::block::{Position, WorkspaceIndex};
use self::builder::{BlockBuilder, PartialBlock};
use self::partition::BlockPartition;
use crate::order::{EliminationTree, Graph};
use crate::parallel::map_items;

/// The predicted work and storage of a numeric factorization.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FactorizationCost {
    /// The number of floating-point operations.
    pub(super) flop_count: f64,
    /// The number of entries in the factors.
    pub(super) factor_entry_count: f64,
    /// The largest number of entries in fronts at one time.
    pub(super) peak_front_entry_count: f64,
}

/// The layout of a multifrontal factorization.
#[derive(Clone, Debug)]
pub(crate) struct SymbolicFactorization {
    /// The blocks, sorted by height above the leaves.
    pub(super) blocks: Vec<Block>,
    /// The ranges of `blocks` of equal height.
    pub(super) levels: Vec<Range<usize>>,
    /// For each state, the index at which it is a pivot.
    pub(super) workspace_indices: Vec<WorkspaceIndex>,
    /// Whether there is one front with all states in their own order and no list of transitions.
    pub(super) is_dense: bool,
}

impl SymbolicFactorization {
    /// Returns the layout for the elimination `tree` of `graph`.
    pub(super) fn new(graph: &Graph, tree: &EliminationTree) -> SymbolicFactorization {
        let partition = BlockPartition::new(tree);
        let mut positions: Vec<Position> = vec![0; tree.order.len()];
        for (position, &state) in tree.order.iter().enumerate() {
            positions[state as usize] = position as Position;
        }
        let mut partial_blocks: Vec<PartialBlock> = Vec::with_capacity(partition.blocks.len());
        for level in &partition.levels {
            let mut level_members: Vec<_> = partition.blocks[level.clone()].iter().collect();
            let level_blocks = map_items(&mut level_members, |members| {
                BlockBuilder::new(graph, tree, &positions, members, &partial_blocks).build_block()
            });
            partial_blocks.extend(level_blocks);
        }
        // The buffer is reused: every state is a pivot of one block, so every entry is overwritten.
        let mut workspace_indices: Vec<WorkspaceIndex> = positions;
        let blocks = assign_segments(partial_blocks, &mut workspace_indices);
        SymbolicFactorization {
            blocks,
            levels: partition.levels,
            workspace_indices,
            is_dense: false,
        }
    }

    /// Returns the layout of a single front with `state_count` pivots.
    pub(super) fn new_dense(state_count: usize) -> SymbolicFactorization {
        let layout = FrontLayout { pivots: 0..state_count, ..FrontLayout::default() };
        let states: Vec<_> = (0..state_count as u32).collect();
        let block = Block {
            fronts: vec![layout],
            pivot_states: states.clone(),
            segment: 0..state_count,
            ..Block::default()
        };
        SymbolicFactorization {
            blocks: vec![block],
            levels: std::iter::once(0..1).collect(),
            workspace_indices: states,
            is_dense: true,
        }
    }

    pub(super) fn get_state_count(&self) -> usize {
        self.workspace_indices.len()
    }

    pub(super) fn compute_cost(&self) -> FactorizationCost {
        let mut cost = FactorizationCost::default();
        // A root front stays allocated until its parent block is factored.
        let mut root_entry_counts = vec![0.0; self.blocks.len()];
        let mut live_entry_count = 0.0;
        for (block_index, block) in self.blocks.iter().enumerate() {
            for layout in &block.fronts {
                let boundary_size = layout.boundary.len() as f64;
                let size = layout.get_size() as f64;
                cost.flop_count += (size.powi(3) - boundary_size.powi(3)) * 2.0 / 3.0;
                cost.factor_entry_count += size * size - boundary_size * boundary_size;
                root_entry_counts[block_index] = size * size;
            }
            live_entry_count += root_entry_counts[block_index];
            cost.peak_front_entry_count = cost.peak_front_entry_count.max(live_entry_count);
            let children = block.children.iter();
            live_entry_count -=
                children.map(|child| root_entry_counts[child.block_index]).sum::<f64>();
        }
        if self.is_dense {
            // The only front becomes the factors without a copy.
            cost.peak_front_entry_count = 0.0;
        }
        cost
    }
}

/// Assigns consecutive segments of the workspace to `partial_blocks`, and writes the index of each
/// pivot state to `workspace_indices`.
fn assign_segments(
    partial_blocks: Vec<PartialBlock>,
    workspace_indices: &mut [WorkspaceIndex],
) -> Vec<Block> {
    let mut blocks: Vec<Block> = Vec::with_capacity(partial_blocks.len());
    let mut segment_start = 0;
    for PartialBlock { mut block, root_boundary } in partial_blocks {
        let segment_end = segment_start + block.pivot_states.len() + root_boundary.len();
        block.segment = segment_start..segment_end;
        for (&state, index) in block.pivot_states.iter().zip(segment_start..) {
            workspace_indices[state as usize] = index as WorkspaceIndex;
        }
        for child in &block.children {
            let slots = child.parent_slots.iter();
            blocks[child.block_index].root_boundary_sources =
                slots.map(|&slot| segment_start + slot as usize).collect();
        }
        blocks.push(block);
        segment_start = segment_end;
    }
    blocks
}

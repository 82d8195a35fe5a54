//! The partition of the elimination tree into blocks, and of the blocks into independent levels.

use std::ops::Range;

use crate::order::EliminationTree;

/// The largest number of pivots in a block of several fronts. It is enough work for one task, yet
/// few enough states for their probabilities to fit the range of `f64`.
const MAX_BLOCK_PIVOTS: usize = 1500;
/// A subtree with at most this many pivots is too small to be a task.
const MAX_SMALL_SUBTREE_PIVOTS: usize = MAX_BLOCK_PIVOTS / 16;
/// A front with at most this many pivots is too small to be a task.
const MAX_SMALL_FRONT_PIVOTS: usize = 8;

/// An edge of the elimination tree from a front to the root front of another block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ChildLink {
    pub(super) parent_front: u32,
    pub(super) block_index: usize,
}

/// The part of the elimination tree that one block covers.
pub(super) struct BlockMembers {
    /// The fronts in elimination order.
    pub(super) fronts: Vec<u32>,
    /// The links to the child blocks, sorted by parent front.
    pub(super) child_links: Vec<ChildLink>,
}

/// The blocks of an elimination tree.
pub(super) struct BlockPartition {
    /// The blocks, sorted by height above the leaves.
    pub(super) blocks: Vec<BlockMembers>,
    /// The ranges of `blocks` of equal height.
    pub(super) levels: Vec<Range<usize>>,
}

/// A block before the blocks are sorted by height. Group 0 has the root of the tree, and each group
/// precedes its children.
#[derive(Default)]
struct FrontGroup {
    /// The fronts in reverse elimination order, so the first is the root.
    fronts: Vec<u32>,
    pivot_count: usize,
    /// The group of the root front's parent; 0 for group 0.
    parent_group: usize,
}

impl BlockPartition {
    pub(super) fn new(tree: &EliminationTree) -> BlockPartition {
        let groups = group_fronts(tree);
        let mut heights = vec![0; groups.len()];
        for (group_index, group) in groups.iter().enumerate().skip(1).rev() {
            heights[group.parent_group] = heights[group.parent_group].max(heights[group_index] + 1);
        }
        let mut sorted_groups: Vec<usize> = (0..groups.len()).rev().collect();
        sorted_groups.sort_by_key(|&group_index| heights[group_index]);

        let mut block_indices = vec![0; groups.len()];
        let mut blocks = Vec::with_capacity(groups.len());
        for (block_index, &group_index) in sorted_groups.iter().enumerate() {
            block_indices[group_index] = block_index;
            let fronts = groups[group_index].fronts.iter().rev().copied().collect();
            blocks.push(BlockMembers { fronts, child_links: Vec::new() });
        }
        for (group, &block_index) in groups.iter().zip(&block_indices).skip(1) {
            let parent_front = tree.parents[group.fronts[0] as usize];
            let parent_block = &mut blocks[block_indices[group.parent_group]];
            parent_block.child_links.push(ChildLink { parent_front, block_index });
        }
        for block in &mut blocks {
            block.child_links.sort_unstable();
        }
        let levels = sorted_groups
            .chunk_by(|&first, &second| heights[first] == heights[second])
            .map(|level| block_indices[level[0]]..block_indices[level[0]] + level.len())
            .collect();
        BlockPartition { blocks, levels }
    }
}

/// Assigns each front of `tree`, from the root down, to its parent's group or to a new group.
fn group_fronts(tree: &EliminationTree) -> Vec<FrontGroup> {
    let front_count = tree.parents.len();
    let root_front = front_count - 1;
    let mut subtree_pivot_counts: Vec<usize> =
        (0..front_count).map(|front| tree.get_pivot_range(front).len()).collect();
    for front in 0..root_front {
        subtree_pivot_counts[tree.parents[front] as usize] += subtree_pivot_counts[front];
    }

    let mut groups: Vec<FrontGroup> = Vec::new();
    let mut group_indices = vec![0; front_count];
    for front in (0..front_count).rev() {
        let parent_front = tree.parents[front] as usize;
        let parent_group = group_indices[parent_front];
        let pivot_count = tree.get_pivot_range(front).len();
        let subtree_pivot_count = subtree_pivot_counts[front];
        let is_too_small_for_task = subtree_pivot_count <= MAX_SMALL_SUBTREE_PIVOTS
            || (pivot_count <= MAX_SMALL_FRONT_PIVOTS && subtree_pivot_count > MAX_BLOCK_PIVOTS);
        let joins_parent = front != root_front
            && (subtree_pivot_counts[parent_front] <= MAX_BLOCK_PIVOTS
                || (is_too_small_for_task && groups[parent_group].pivot_count < MAX_BLOCK_PIVOTS));
        if joins_parent {
            group_indices[front] = parent_group;
        } else {
            group_indices[front] = groups.len();
            groups.push(FrontGroup { parent_group, ..FrontGroup::default() });
        }
        let group = &mut groups[group_indices[front]];
        group.pivot_count += pivot_count;
        group.fronts.push(front as u32);
    }
    groups
}

//! The numeric phase of the multifrontal method (Duff and Reid 1983).
//!
//! Each front assembles its own transitions and its children's contribution blocks, and then
//! eliminates its pivots. A block of fronts is factored in `f64`, and again in `Wide` arithmetic if
//! anything may have underflowed. Only the few blocks whose probabilities span a huge range are
//! therefore slow.

use qsd_core::Wide;

use super::front::Front;
use super::matrix::{Breakdown, PivotRule, ShiftedMatrix};
use super::scalar::Scalar;
use super::symbolic::{Block, FrontLayout, SymbolicFactorization};
use super::underflow::{
    MIN_SAFE_MAGNITUDE, UnderflowPolicy, find_min_magnitude, is_free_of_underflow,
};
use crate::parallel::{map_chunks, map_items, run_vectorized};

/// The number of rows of a dense front that one task assembles.
const DENSE_ROWS_PER_TASK: usize = 64;

/// The factors of one block: for each front, the entries from [`Front::append_factors`].
#[derive(Debug)]
pub(crate) enum BlockFactors {
    F64 {
        entries: Vec<f64>,
        /// The smallest non-zero magnitude in `entries`.
        min_magnitude: f64,
        min_pivot: f64,
    },
    Wide(Vec<Wide>),
}

/// The eliminated root front of a block, whose Schur complement the parent block assembles.
enum ContributionBlock {
    F64(Front<f64>),
    Wide(Front<Wide>),
}

/// Returns the factors of every block of `symbolic`.
pub(super) fn factor_blocks(
    symbolic: &SymbolicFactorization,
    matrix: ShiftedMatrix,
    underflow_policy: UnderflowPolicy,
) -> Result<Vec<BlockFactors>, Breakdown> {
    let mut all_factors = Vec::new();
    let mut contributions: Vec<Option<ContributionBlock>> = Vec::new();
    for level in &symbolic.levels {
        let mut tasks = Vec::with_capacity(level.len());
        for block in &symbolic.blocks[level.clone()] {
            let children = block.children.iter();
            let child_contributions: Vec<ContributionBlock> =
                children.filter_map(|child| contributions[child.block_index].take()).collect();
            tasks.push((block, child_contributions));
        }
        let results = map_items(&mut tasks, |(block, child_contributions)| {
            // Taking the contribution blocks frees them as soon as this task ends.
            let child_contributions = &std::mem::take(child_contributions);
            let is_dense = symbolic.is_dense;
            BlockTask { block, child_contributions, matrix, is_dense, underflow_policy }
                .factor_block()
        });
        for result in results {
            let (factors, contribution) = result?;
            all_factors.push(factors);
            contributions.push(Some(contribution));
        }
    }
    Ok(all_factors)
}

/// The inputs of one block's factorization.
struct BlockTask<'a> {
    block: &'a Block,
    /// One for each of `block.children`.
    child_contributions: &'a [ContributionBlock],
    matrix: ShiftedMatrix<'a>,
    is_dense: bool,
    underflow_policy: UnderflowPolicy,
}

impl BlockTask<'_> {
    /// Factors the block in `f64` if that is accurate, and otherwise in `Wide` arithmetic.
    fn factor_block(&self) -> Result<(BlockFactors, ContributionBlock), Breakdown> {
        let is_f64 = |child: &ContributionBlock| matches!(child, ContributionBlock::F64(_));
        if self.child_contributions.iter().all(is_f64) {
            let result = run_vectorized(
                #[inline(always)]
                || self.factor_in_f64(),
            );
            if result.is_ok() || self.underflow_policy == UnderflowPolicy::CheckSolution {
                return result;
            }
        }
        let (entries, root_front) = self.eliminate_fronts(Some, |_, _| true)?;
        Ok((BlockFactors::Wide(entries), ContributionBlock::Wide(root_front)))
    }

    #[inline(always)]
    fn factor_in_f64(&self) -> Result<(BlockFactors, ContributionBlock), Breakdown> {
        let policy = self.underflow_policy;
        let mut min_magnitude = f64::INFINITY;
        let mut min_pivot = f64::INFINITY;
        let (entries, root_front) = self.eliminate_fronts(
            #[inline(always)]
            |weight: f64| policy.filter_weight(weight),
            #[inline(always)]
            |front, front_factors| {
                let front_minimum = find_min_magnitude(front_factors);
                min_magnitude = min_magnitude.min(front_minimum);
                min_pivot = (0..front.pivot_count)
                    .fold(min_pivot, |minimum, index| minimum.min(front.get_row(index)[index]));
                let is_finite = front_minimum > 0.0;
                is_finite
                    && (policy == UnderflowPolicy::CheckSolution
                        || front_minimum * front_minimum >= MIN_SAFE_MAGNITUDE
                        || is_free_of_underflow(front))
            },
        )?;
        let factors = BlockFactors::F64 { entries, min_magnitude, min_pivot };
        Ok((factors, ContributionBlock::F64(root_front)))
    }

    /// Eliminates the block's fronts in `T`, and returns the factors and the root front.
    ///
    /// `filter_weight` maps each weight to its value in the front. `is_accurate` receives each
    /// eliminated front and its factors. `None` or `false` from them is a [`Breakdown`].
    #[inline(always)]
    fn eliminate_fronts<T: Scalar>(
        &self,
        filter_weight: impl Fn(T) -> Option<T> + Sync,
        mut is_accurate: impl FnMut(&Front<T>, &[T]) -> bool,
    ) -> Result<(Vec<T>, Front<T>), Breakdown> {
        let block = self.block;
        let entry_count = block.fronts.iter().map(FrontLayout::count_factor_entries).sum();
        let mut factor_entries = Vec::with_capacity(if self.is_dense { 0 } else { entry_count });
        // The eliminated fronts whose parent is not yet assembled, with their rows in that parent.
        let mut pending_fronts: Vec<(Front<T>, &[u32])> = Vec::new();
        let mut free_buffers: Vec<Vec<T>> = Vec::new();
        for layout in &block.fronts {
            let mut front = create_zero_front(layout, free_buffers.pop());
            if self.is_dense {
                self.assemble_dense_transitions(&mut front, &filter_weight)?;
            }
            self.assemble_own_entries(&mut front, layout, &filter_weight)?;
            let first_child = pending_fronts.len() - layout.internal_child_count;
            for (child, row_indices) in pending_fronts.drain(first_child..) {
                front.extend_add(&child, row_indices, |entry| entry);
                free_buffers.push(child.entries);
            }
            self.assemble_child_blocks(&mut front, layout);
            front.eliminate_pivots(self.matrix.get_pivot_rule())?;

            if self.is_dense {
                // The only front has no boundary, so it already has the layout of the factors.
                if !is_accurate(&front, &front.entries) {
                    return Err(Breakdown);
                }
                return Ok((front.entries, Front::EMPTY));
            }
            let first_entry = factor_entries.len();
            front.append_factors(&mut factor_entries);
            if !is_accurate(&front, &factor_entries[first_entry..]) {
                return Err(Breakdown);
            }
            pending_fronts.push((front, &block.boundary_parent_rows[layout.boundary.clone()]));
        }
        let (root_front, _) = pending_fronts.pop().expect("a block has a root front");
        Ok((factor_entries, root_front))
    }

    /// Writes the transitions that `layout` lists, and its pivots' exits or diagonal entries.
    #[inline(always)]
    fn assemble_own_entries<T: Scalar>(
        &self,
        front: &mut Front<T>,
        layout: &FrontLayout,
        filter_weight: &impl Fn(T) -> Option<T>,
    ) -> Result<(), Breakdown> {
        let matrix = self.matrix;
        let exit_column = front.size;
        let width = front.size + 1;
        for transition in &self.block.transitions[layout.transitions.clone()] {
            let (row, column) = if matrix.is_transposed() {
                (transition.column, transition.row)
            } else {
                (transition.row, transition.column)
            };
            let weight = matrix.get_weight(transition.entry_index as usize);
            front.entries[row as usize * width + column as usize] =
                -filter_weight(weight).ok_or(Breakdown)?;
        }
        for (row, &state) in self.block.pivot_states[layout.pivots.clone()].iter().enumerate() {
            let exit_or_diagonal = matrix.compute_exit_or_diagonal(state as usize);
            let entry = if exit_or_diagonal.is_zero() {
                T::ZERO
            } else {
                filter_weight(T::from_wide(exit_or_diagonal)).ok_or(Breakdown)?
            };
            match matrix.get_pivot_rule() {
                PivotRule::RowSum => front.entries[row * width + exit_column] = -entry,
                PivotRule::Diagonal => front.entries[row * width + row] = entry,
            }
        }
        Ok(())
    }

    /// Adds the contribution blocks that `front` receives from other blocks.
    #[inline(always)]
    fn assemble_child_blocks<T: Scalar>(&self, front: &mut Front<T>, layout: &FrontLayout) {
        for child_index in layout.child_blocks.clone() {
            let row_indices = &self.block.children[child_index].parent_rows;
            match &self.child_contributions[child_index] {
                ContributionBlock::F64(child) => front.extend_add(child, row_indices, T::from),
                ContributionBlock::Wide(child) => {
                    front.extend_add(child, row_indices, T::from_wide);
                }
            }
        }
    }

    /// Writes every transition of the class into its only `front`, in parallel over the rows.
    fn assemble_dense_transitions<T: Scalar>(
        &self,
        front: &mut Front<T>,
        filter_weight: &(impl Fn(T) -> Option<T> + Sync),
    ) -> Result<(), Breakdown> {
        let matrix = self.matrix;
        let size = front.size;
        let width = size + 1;
        let results =
            map_chunks(&mut front.entries, DENSE_ROWS_PER_TASK * width, |offset, rows| {
                for (row, state) in rows.chunks_exact_mut(width).zip(offset / width..) {
                    let (targets, _) = matrix.transitions.get_row_slices(state);
                    let entry_indices = matrix.transitions.get_row_range(state);
                    for (&target, entry_index) in targets.iter().zip(entry_indices) {
                        row[target as usize] =
                            -filter_weight(matrix.get_weight(entry_index)).ok_or(Breakdown)?;
                    }
                }
                Ok(())
            });
        if matrix.is_transposed() {
            for row in 0..size {
                for column in 0..row {
                    front.entries.swap(row * width + column, column * width + row);
                }
            }
        }
        results.into_iter().collect()
    }
}

/// Returns a front of zeros with the dimensions of `layout`, reusing `free_buffer` if there is one.
#[inline(always)]
fn create_zero_front<T: Scalar>(layout: &FrontLayout, free_buffer: Option<Vec<T>>) -> Front<T> {
    let size = layout.get_size();
    let entry_count = size * (size + 1);
    let entries = match free_buffer {
        Some(mut buffer) => {
            buffer.clear();
            buffer.resize(entry_count, T::ZERO);
            buffer
        }
        None => vec![T::ZERO; entry_count],
    };
    Front { entries, size, pivot_count: layout.pivots.len() }
}

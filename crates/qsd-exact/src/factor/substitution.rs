//! Forward and backward substitution with the multifrontal factors.
//!
//! Vectors are `Wide`, but one block's segment usually fits `f64` after scaling by a power of two.
//! Each block is therefore solved in `f64`, and again in `Wide` arithmetic if anything may have
//! underflowed.

use std::ops::{Mul, Range};

use qsd_core::Wide;

use super::matrix::Side;
use super::numeric::BlockFactors;
use super::scalar::{MIN_SAFE_EXPONENT, Scalar};
use super::symbolic::{Block, FrontLayout, SymbolicFactorization};
use super::underflow::{MIN_SAFE_MAGNITUDE, find_min_magnitude};
use super::vector::{compute_dot_product, subtract_multiple};
use crate::parallel::{CHUNK_SIZE, map_chunks, map_items, run_vectorized};

/// The binary exponent to which a block's largest input is scaled. It leaves range for growth, and
/// more range for decay.
const SCALED_INPUT_EXPONENT: i64 = 200;

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    /// From the leaves of the elimination tree to its root.
    Forward,
    /// From the root to the leaves.
    Backward,
}

/// Solves `solution · A = rhs` or `A · solution = rhs`, where `factors` are those of `A`.
/// `workspace` is scratch space that the caller keeps between calls.
pub(super) fn solve_system(
    symbolic: &SymbolicFactorization,
    factors: &[BlockFactors],
    side: Side,
    rhs: &[Wide],
    solution: &mut [Wide],
    workspace: &mut Vec<Wide>,
) {
    workspace.resize(symbolic.blocks.last().map_or(0, |block| block.segment.end), Wide::ZERO);
    let system = System { blocks: &symbolic.blocks, factors, side, rhs };
    for level in &symbolic.levels {
        system.substitute_level(level.clone(), Direction::Forward, workspace);
    }
    for level in symbolic.levels.iter().rev() {
        system.substitute_level(level.clone(), Direction::Backward, workspace);
    }
    map_chunks(solution, CHUNK_SIZE, |offset, chunk| {
        for (value, &index) in chunk.iter_mut().zip(&symbolic.workspace_indices[offset..]) {
            *value = workspace[index as usize];
        }
    });
}

/// The inputs of one linear solve.
struct System<'a> {
    blocks: &'a [Block],
    factors: &'a [BlockFactors],
    side: Side,
    rhs: &'a [Wide],
}

impl System<'_> {
    /// Loads the segments of the blocks in `level`, and substitutes in them in parallel.
    fn substitute_level(&self, level: Range<usize>, direction: Direction, workspace: &mut [Wide]) {
        let blocks = self.blocks;
        let level_start = blocks[level.start].segment.start;
        let level_end = blocks[level.end - 1].segment.end;
        let (lower_levels, mut remainder) = workspace.split_at_mut(level_start);
        let split_segment = |block_index: usize| {
            let segment = remainder.split_off_mut(..blocks[block_index].segment.len());
            (block_index, segment.expect("the segments partition the workspace"))
        };
        let mut tasks: Vec<(usize, &mut [Wide])> = level.map(split_segment).collect();
        let lower_levels = &*lower_levels;
        let higher_levels = &*remainder;
        map_items(&mut tasks, |(block_index, segment)| {
            let block = &blocks[*block_index];
            if direction == Direction::Forward {
                self.load_forward_segment(block, lower_levels, segment);
            } else {
                let boundary_values = &mut segment[block.pivot_states.len()..];
                for (value, index) in boundary_values.iter_mut().zip(&block.root_boundary_sources) {
                    *value = higher_levels[index - level_end];
                }
            }
            substitute_block(block, &self.factors[*block_index], self.side, direction, segment);
        });
    }

    /// Fills the `segment` of `block` with its right-hand side plus its children's boundary values.
    fn load_forward_segment(&self, block: &Block, lower_levels: &[Wide], segment: &mut [Wide]) {
        let (pivot_values, boundary_values) = segment.split_at_mut(block.pivot_states.len());
        for (value, &state) in pivot_values.iter_mut().zip(&block.pivot_states) {
            *value = self.rhs[state as usize];
        }
        boundary_values.fill(Wide::ZERO);
        for child in &block.children {
            let child_end = self.blocks[child.block_index].segment.end;
            let child_values = &lower_levels[child_end - child.parent_slots.len()..child_end];
            for (&slot, &value) in child.parent_slots.iter().zip(child_values) {
                segment[slot as usize] += value;
            }
        }
    }
}

/// Substitutes in the `segment` of `block`, in `f64` if that is accurate.
fn substitute_block(
    block: &Block,
    factors: &BlockFactors,
    side: Side,
    direction: Direction,
    segment: &mut [Wide],
) {
    match factors {
        BlockFactors::Wide(entries) => {
            substitute_fronts(block, entries, side, direction, segment, |_| {});
        }
        BlockFactors::F64 { entries, min_magnitude, .. } => {
            let is_solved = run_vectorized(
                #[inline(always)]
                || try_substitute_in_f64(block, entries, *min_magnitude, side, direction, segment),
            );
            if !is_solved {
                substitute_fronts(block, entries, side, direction, segment, |_| {});
            }
        }
    }
}

/// Substitutes in `f64`, where `min_entry` is the smallest non-zero magnitude in `entries`. Returns
/// `false`, and leaves `segment` unchanged, if underflow may have affected the result.
#[inline(always)]
fn try_substitute_in_f64(
    block: &Block,
    entries: &[f64],
    min_entry: f64,
    side: Side,
    direction: Direction,
    segment: &mut [Wide],
) -> bool {
    let max_exponent = segment.iter().map(|value| value.get_binary_exponent()).max().unwrap_or(0);
    if max_exponent == Wide::ZERO.get_binary_exponent() {
        return true;
    }
    let scale_exponent = SCALED_INPUT_EXPONENT - max_exponent;
    let mut scaled_values: Vec<f64> =
        segment.iter().map(|value| value.to_scaled_f64(scale_exponent)).collect();
    // The smallest magnitudes before or after a division by a pivot.
    let mut min_operand = f64::INFINITY;
    let mut min_nonzero_operand = f64::INFINITY;
    substitute_fronts(
        block,
        entries,
        side,
        direction,
        &mut scaled_values,
        #[inline(always)]
        |operand: f64| {
            let magnitude = operand.abs();
            // Selections compile without branches, and without the NaN handling of `f64::min`.
            min_operand = if magnitude < min_operand { magnitude } else { min_operand };
            let is_new_minimum = magnitude < min_nonzero_operand && magnitude != 0.0;
            min_nonzero_operand = if is_new_minimum { magnitude } else { min_nonzero_operand };
        },
    );
    let min_result = find_min_magnitude(&scaled_values);
    let is_underflow_negligible =
        min_operand.min(min_result) >= MIN_SAFE_MAGNITUDE && !scaled_values.contains(&0.0);
    let is_input_normal = |value: &Wide| {
        value.is_zero() || value.get_binary_exponent() + scale_exponent > MIN_SAFE_EXPONENT
    };
    let is_underflow_impossible = || {
        min_nonzero_operand.min(min_result) * min_entry.min(1.0) >= MIN_SAFE_MAGNITUDE
            && segment.iter().all(is_input_normal)
    };
    let is_accurate = is_underflow_negligible || is_underflow_impossible();
    if is_accurate {
        for (value, scaled_value) in segment.iter_mut().zip(scaled_values) {
            *value = Wide::from_parts(scaled_value, -scale_exponent);
        }
    }
    is_accurate
}

/// Substitutes in `segment` with each front of `block`, whose factors are `entries`.
/// `record_operand` receives every value before and after its division by a pivot.
#[inline(always)]
fn substitute_fronts<V, F>(
    block: &Block,
    entries: &[F],
    side: Side,
    direction: Direction,
    segment: &mut [V],
    mut record_operand: impl FnMut(V),
) where
    V: Scalar + Mul<F, Output = V>,
    F: Scalar,
{
    let max_front_size = block.fronts.iter().map(FrontLayout::get_size).max().unwrap_or(0);
    let mut buffer = vec![V::ZERO; max_front_size];
    let mut unread_entries = entries;
    let front_count = block.fronts.len();
    let is_forward = direction == Direction::Forward;
    for step in 0..front_count {
        let layout = &block.fronts[if is_forward { step } else { front_count - 1 - step }];
        let pivot_count = layout.pivots.len();
        let boundary_slots = &block.boundary_slots[layout.boundary.clone()];
        let entry_count = layout.count_factor_entries();
        let front_entries = if is_forward {
            unread_entries.split_off(..entry_count)
        } else {
            unread_entries.split_off(unread_entries.len() - entry_count..)
        };
        let front_entries = front_entries.expect("the factors have entries for every front");
        let factors = FrontFactors::new(front_entries, pivot_count, boundary_slots.len());

        let values = &mut buffer[..pivot_count + boundary_slots.len()];
        values[..pivot_count].copy_from_slice(&segment[layout.pivots.clone()]);
        for (value, &slot) in values[pivot_count..].iter_mut().zip(boundary_slots) {
            *value = segment[slot as usize];
        }
        factors.substitute_values(side, direction, values, &mut record_operand);
        segment[layout.pivots.clone()].copy_from_slice(&values[..pivot_count]);
        if is_forward {
            for (&value, &slot) in values[pivot_count..].iter().zip(boundary_slots) {
                segment[slot as usize] = value;
            }
        }
    }
}

/// A view of one front's factors.
struct FrontFactors<'a, F> {
    /// The pivots' rows, each followed by its exit.
    rows: &'a [F],
    /// The pivots' columns, in the rows of the boundary states.
    columns: &'a [F],
    pivot_count: usize,
    boundary_count: usize,
}

impl<'a, F: Scalar> FrontFactors<'a, F> {
    #[inline(always)]
    fn new(entries: &'a [F], pivot_count: usize, boundary_count: usize) -> Self {
        let (rows, columns) = entries.split_at(pivot_count * (pivot_count + boundary_count + 1));
        FrontFactors { rows, columns, pivot_count, boundary_count }
    }

    #[inline(always)]
    fn get_row(&self, pivot_index: usize) -> &'a [F] {
        let size = self.pivot_count + self.boundary_count;
        &self.rows[pivot_index * (size + 1)..][..size]
    }

    #[inline(always)]
    fn get_column(&self, pivot_index: usize) -> &'a [F] {
        &self.columns[pivot_index * self.boundary_count..][..self.boundary_count]
    }

    /// Substitutes in `values`, which has one entry for each state of the front.
    #[inline(always)]
    fn substitute_values<V: Scalar + Mul<F, Output = V>>(
        &self,
        side: Side,
        direction: Direction,
        values: &mut [V],
        record_operand: &mut impl FnMut(V),
    ) {
        let pivot_count = self.pivot_count;
        let mut divide_by_pivot = |value: V, index: usize| {
            record_operand(value);
            let quotient = value * (F::from(1.0) / self.get_row(index)[index]);
            record_operand(quotient);
            quotient
        };
        // The off-diagonal entries are negative, so each subtraction here adds magnitudes.
        // `for` loops are always inlined, and so use the caller's vector instructions.
        match (side, direction) {
            (Side::Left, Direction::Forward) => {
                for index in 0..pivot_count {
                    values[index] = divide_by_pivot(values[index], index);
                    let upper_row = &self.get_row(index)[index + 1..];
                    subtract_multiple(values[index], upper_row, &mut values[index + 1..]);
                }
            }
            (Side::Left, Direction::Backward) => {
                for index in (0..pivot_count).rev() {
                    values[index] = values[index]
                        - compute_dot_product(self.get_column(index), &values[pivot_count..]);
                    subtract_multiple(values[index], &self.get_row(index)[..index], values);
                }
            }
            (Side::Right, Direction::Forward) => {
                for index in 0..pivot_count {
                    let lower_row = &self.get_row(index)[..index];
                    values[index] = values[index] - compute_dot_product(lower_row, values);
                    let column = self.get_column(index);
                    subtract_multiple(values[index], column, &mut values[pivot_count..]);
                }
            }
            (Side::Right, Direction::Backward) => {
                for index in (0..pivot_count).rev() {
                    let upper_row = &self.get_row(index)[index + 1..];
                    let value =
                        values[index] - compute_dot_product(upper_row, &values[index + 1..]);
                    values[index] = divide_by_pivot(value, index);
                }
            }
        }
    }
}

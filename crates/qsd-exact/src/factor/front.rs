//! Subtraction-free elimination within one dense front (Grassmann, Taksar and Heyman 1985).
//!
//! A front stores the negated weights between its states in row-major order, with the negated exits
//! as an extra column. Eliminating a state adds products of weights to other weights. The diagonal,
//! where ordinary LU factorization suffers cancellation, is never read: each pivot is the sum of
//! the remainder of its row. Large fronts are split recursively, so that matrix products do nearly
//! all the work. The splits depend only on sizes, so no result depends on the number of threads.

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef, RowRef};

use super::matrix::{Breakdown, PivotRule};
use super::scalar::{Diagonal, Scalar};
use super::vector::{compute_dot_product, subtract_multiple, sum_values};

/// A front whose pivot count times its squared size is at most this is eliminated without blocking.
const MAX_UNBLOCKED_WORK: usize = 6000;
/// A diagonal block of up to this size is factored without blocking.
const MAX_UNBLOCKED_SIZE: usize = 16;
/// Diagonal blocks are split at a multiple of this size.
const SPLIT_ALIGNMENT: usize = 8;
/// The smallest number of multiplications that is shared between two threads.
const MIN_PARALLEL_WORK: usize = 1 << 20;
/// The smallest dimension along which a triangular solve, or part of a product, is split again.
const MIN_SPLIT_DIMENSION: usize = 640;

/// A frontal matrix of `size` rows and `size + 1` columns.
///
/// After elimination, the first `pivot_count` rows and columns hold `L` (unit lower triangular) and
/// `U`. The remainder is the contribution block: the chain censored to the other states.
#[derive(Debug)]
pub(super) struct Front<T> {
    pub(super) entries: Vec<T>,
    pub(super) size: usize,
    pub(super) pivot_count: usize,
}

impl<T: Scalar> Front<T> {
    /// A front without states.
    pub(super) const EMPTY: Front<T> = Front { entries: Vec::new(), size: 0, pivot_count: 0 };

    /// Returns the row at `row_index`, with its exit last.
    #[inline(always)]
    pub(super) fn get_row(&self, row_index: usize) -> &[T] {
        &self.entries[row_index * (self.size + 1)..][..self.size + 1]
    }

    /// Adds the contribution block of `child`, whose boundary states have `row_indices` in this
    /// front.
    #[inline(always)]
    pub(super) fn extend_add<C: Scalar>(
        &mut self,
        child: &Front<C>,
        row_indices: &[u32],
        convert_entry: impl Fn(C) -> T,
    ) {
        let width = self.size + 1;
        for (boundary_index, &row_index) in row_indices.iter().enumerate() {
            let source = &child.get_row(child.pivot_count + boundary_index)[child.pivot_count..];
            let target = &mut self.entries[row_index as usize * width..][..width];
            for (&column_index, &entry) in row_indices.iter().zip(source) {
                target[column_index as usize] += convert_entry(entry);
            }
            target[self.size] += convert_entry(source[row_indices.len()]);
        }
    }

    /// Eliminates the first `pivot_count` states.
    #[inline(always)]
    pub(super) fn eliminate_pivots(&mut self, rule: PivotRule) -> Result<(), Breakdown> {
        let Front { size, pivot_count, .. } = *self;
        if pivot_count * size * size <= MAX_UNBLOCKED_WORK {
            return eliminate_unblocked(&mut self.entries, size + 1, pivot_count, rule);
        }
        let matrix = MatMut::from_row_major_slice_mut(&mut self.entries, size, size + 1);
        eliminate_blocked(matrix, pivot_count, &mut vec![T::ZERO; size], rule)
    }

    /// Appends the pivots' rows to `factor_entries`, followed by their columns below those rows.
    #[inline(always)]
    pub(super) fn append_factors(&self, factor_entries: &mut Vec<T>) {
        let width = self.size + 1;
        let (pivot_rows, boundary_rows) = self.entries.split_at(self.pivot_count * width);
        factor_entries.extend_from_slice(pivot_rows);
        if self.size > self.pivot_count {
            for column_index in 0..self.pivot_count {
                let column = boundary_rows.chunks_exact(width).map(|row| row[column_index]);
                factor_entries.extend(column);
            }
        }
    }
}

/// Eliminates the first `pivot_count` states of the row-major `entries`, which has `width` columns.
#[inline(always)]
fn eliminate_unblocked<T: Scalar>(
    entries: &mut [T],
    width: usize,
    pivot_count: usize,
    rule: PivotRule,
) -> Result<(), Breakdown> {
    for pivot_index in 0..pivot_count {
        let (pivot_row, later_rows) = entries[pivot_index * width..].split_at_mut(width);
        let pivot = match rule {
            PivotRule::RowSum => -sum_values(&pivot_row[pivot_index + 1..]),
            PivotRule::Diagonal => pivot_row[pivot_index],
        };
        let is_positive = pivot > T::ZERO;
        if !is_positive {
            return Err(Breakdown);
        }
        let inverse_pivot = T::from(1.0) / pivot;
        pivot_row[pivot_index] = pivot;
        for row in later_rows.chunks_exact_mut(width).filter(|row| row[pivot_index] != T::ZERO) {
            let multiplier = row[pivot_index] * inverse_pivot;
            row[pivot_index] = multiplier;
            let trailing_entries = &mut row[pivot_index + 1..];
            subtract_multiple(multiplier, &pivot_row[pivot_index + 1..], trailing_entries);
        }
    }
    Ok(())
}

/// Eliminates the first `pivot_count` states of `matrix`. `outer_sums` holds the sum of each row's
/// entries to the right of `matrix`, and is updated like a column.
fn eliminate_blocked<T: Scalar>(
    matrix: MatMut<T>,
    pivot_count: usize,
    outer_sums: &mut [T],
    rule: PivotRule,
) -> Result<(), Breakdown> {
    let (mut pivot_block, mut upper_panel, mut lower_panel, trailing_block) =
        matrix.split_at_mut(pivot_count, pivot_count);
    let (pivot_sums, trailing_sums) = outer_sums.split_at_mut(pivot_count);
    let mut sums_beyond_block: Vec<T> = upper_panel
        .rb()
        .row_iter()
        .zip(&*pivot_sums)
        .map(|(row, &outer_sum)| outer_sum + sum_values(as_slice(row)))
        .collect();
    factor_diagonal_block(pivot_block.rb_mut(), &mut sums_beyond_block, rule)?;
    let pivot_block = pivot_block.rb();
    run_task_pair(
        pivot_count.pow(2) * lower_panel.nrows() > MIN_PARALLEL_WORK,
        || solve_lower_triangular(pivot_block, upper_panel.rb_mut(), Diagonal::Unit),
        || {
            let transposed_panel = lower_panel.rb_mut().transpose_mut();
            solve_lower_triangular(pivot_block.transpose(), transposed_panel, Diagonal::Stored);
        },
    );
    subtract_product(trailing_block, lower_panel.rb(), upper_panel.rb(), 0);
    if pivot_sums.iter().any(|&sum| sum != T::ZERO) {
        for row_index in 1..pivot_count {
            let multipliers = &as_slice(pivot_block.row(row_index))[..row_index];
            pivot_sums[row_index] =
                pivot_sums[row_index] - compute_dot_product(multipliers, pivot_sums);
        }
        for (sum, multipliers) in trailing_sums.iter_mut().zip(lower_panel.rb().row_iter()) {
            *sum = *sum - compute_dot_product(as_slice(multipliers), pivot_sums);
        }
    }
    Ok(())
}

/// Factors the square `block` in place. `outer_sums` holds the sum of each row's entries to the
/// right of it.
fn factor_diagonal_block<T: Scalar>(
    mut block: MatMut<T>,
    outer_sums: &mut [T],
    rule: PivotRule,
) -> Result<(), Breakdown> {
    let size = block.nrows();
    if size > MAX_UNBLOCKED_SIZE {
        let split_index = (size / 2).next_multiple_of(SPLIT_ALIGNMENT);
        eliminate_blocked(block.rb_mut(), split_index, outer_sums, rule)?;
        let (_, _, _, trailing_block) = block.split_at_mut(split_index, split_index);
        return factor_diagonal_block(trailing_block, &mut outer_sums[split_index..], rule);
    }
    let width = size + 1;
    let mut buffer = [T::ZERO; MAX_UNBLOCKED_SIZE * (MAX_UNBLOCKED_SIZE + 1)];
    let entries = &mut buffer[..size * width];
    for (row_index, row) in entries.chunks_exact_mut(width).enumerate() {
        row[..size].copy_from_slice(as_slice(block.rb().row(row_index)));
        row[size] = outer_sums[row_index];
    }
    eliminate_unblocked(entries, width, size, rule)?;
    for (row, factored_row) in block.rb_mut().row_iter_mut().zip(entries.chunks_exact(width)) {
        for (entry, &factored_entry) in row.iter_mut().zip(factored_row) {
            *entry = factored_entry;
        }
    }
    Ok(())
}

/// Subtracts `left · right` from `target`. A large product is halved between two threads if the
/// longer dimension of `target` is at least `min_split_dimension`.
fn subtract_product<T: Scalar>(
    target: MatMut<T>,
    left: MatRef<T>,
    right: MatRef<T>,
    min_split_dimension: usize,
) {
    let (row_count, column_count) = target.shape();
    if row_count * column_count * left.ncols() < MIN_PARALLEL_WORK
        || row_count.max(column_count) < min_split_dimension
    {
        T::subtract_product(target, left, right);
    } else if row_count >= column_count {
        let (first_target, second_target) = target.split_at_row_mut(row_count / 2);
        let (first_left, second_left) = left.split_at_row(row_count / 2);
        rayon::join(
            || subtract_product(first_target, first_left, right, MIN_SPLIT_DIMENSION),
            || subtract_product(second_target, second_left, right, MIN_SPLIT_DIMENSION),
        );
    } else {
        let (first_target, second_target) = target.split_at_col_mut(column_count / 2);
        let (first_right, second_right) = right.split_at_col(column_count / 2);
        rayon::join(
            || subtract_product(first_target, left, first_right, MIN_SPLIT_DIMENSION),
            || subtract_product(second_target, left, second_right, MIN_SPLIT_DIMENSION),
        );
    }
}

/// Replaces `rhs` by `lower⁻¹ rhs`, in parallel over the columns of a wide `rhs`.
fn solve_lower_triangular<T: Scalar>(lower: MatRef<T>, rhs: MatMut<T>, diagonal: Diagonal) {
    let column_count = rhs.ncols();
    if column_count < MIN_SPLIT_DIMENSION {
        return T::solve_lower_triangular(lower, rhs, diagonal);
    }
    let (first_rhs, second_rhs) = rhs.split_at_col_mut(column_count / 2);
    rayon::join(
        || solve_lower_triangular(lower, first_rhs, diagonal),
        || solve_lower_triangular(lower, second_rhs, diagonal),
    );
}

/// Runs both tasks, on two threads if `is_parallel`.
fn run_task_pair(
    is_parallel: bool,
    first_task: impl FnOnce() + Send,
    second_task: impl FnOnce() + Send,
) {
    if is_parallel {
        rayon::join(first_task, second_task);
    } else {
        first_task();
        second_task();
    }
}

fn as_slice<T>(row: RowRef<'_, T>) -> &[T] {
    row.try_as_row_major().expect("fronts are row-major").as_slice()
}

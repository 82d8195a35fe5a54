//! The two scalar types of the elimination, and their dense matrix kernels.
//!
//! `f64` calls faer directly. [`Wide`] reaches nearly the same speed by scaling each row of a panel
//! into the range of `f64`, multiplying in `f64`, and scaling the product back.

use std::ops::{Add, AddAssign, Div, Mul, Neg, Sub};

use faer::linalg::{matmul::matmul, triangular_solve};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, Mat, MatMut, MatRef, Par};
use qsd_core::Wide;

/// The largest number of pivots in a scaled panel. Adjacent pivots have weights of similar size.
const MAX_PANEL_WIDTH: usize = 128;
/// The binary exponent of the largest entry of a scaled row, at which sums of products stay finite.
const SCALED_ROW_EXPONENT: i64 = 500;
/// A binary exponent just above that of the smallest normal `f64`, which is −1022.
pub(super) const MIN_SAFE_EXPONENT: i64 = -1000;
/// The largest range of exponents in a row at which no scaled entry underflows.
const MAX_ROW_EXPONENT_RANGE: i64 = SCALED_ROW_EXPONENT - MIN_SAFE_EXPONENT;
/// The largest sum of two panels' ranges of exponents at which no product underflows.
const MAX_PRODUCT_EXPONENT_RANGE: i64 = 2 * SCALED_ROW_EXPONENT - MIN_SAFE_EXPONENT;
/// `Wide` triangular systems of up to this size are solved without recursion.
const MAX_UNBLOCKED_TRIANGULAR_SIZE: usize = 8;

/// The diagonal of a triangular matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Diagonal {
    /// All ones, whatever is stored.
    Unit,
    /// The stored entries.
    Stored,
}

/// A number type in which the elimination can run.
pub(super) trait Scalar:
    Copy
    + Send
    + Sync
    + PartialOrd
    + From<f64>
    + Add<Output = Self>
    + AddAssign
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    const ZERO: Self;

    fn from_wide(value: Wide) -> Self;

    /// Subtracts `left · right` from `target` on one thread. Neither factor has a positive entry.
    fn subtract_product(target: MatMut<Self>, left: MatRef<Self>, right: MatRef<Self>);

    /// Replaces `rhs` by `lower⁻¹ rhs`, reading only the lower triangle of `lower`.
    fn solve_lower_triangular(lower: MatRef<Self>, rhs: MatMut<Self>, diagonal: Diagonal);
}

impl Scalar for f64 {
    const ZERO: f64 = 0.0;

    #[inline(always)]
    fn from_wide(value: Wide) -> f64 {
        value.to_f64()
    }

    fn subtract_product(target: MatMut<f64>, left: MatRef<f64>, right: MatRef<f64>) {
        matmul(target, Accum::Add, left, right, -1.0, Par::Seq);
    }

    fn solve_lower_triangular(lower: MatRef<f64>, rhs: MatMut<f64>, diagonal: Diagonal) {
        match diagonal {
            Diagonal::Unit => {
                triangular_solve::solve_unit_lower_triangular_in_place(lower, rhs, Par::Seq);
            }
            Diagonal::Stored => {
                triangular_solve::solve_lower_triangular_in_place(lower, rhs, Par::Seq);
            }
        }
    }
}

/// A `Wide` matrix whose rows are scaled into the range of `f64`.
struct ScaledRows {
    /// Column `i` is row `i` of the matrix, divided by `2^exponents[i]`.
    transposed_values: Mat<f64>,
    exponents: Vec<i64>,
    /// The largest range of exponents within one row.
    max_exponent_range: i64,
}

impl ScaledRows {
    fn new(matrix: MatRef<Wide>) -> ScaledRows {
        let mut transposed_values = Mat::zeros(matrix.ncols(), matrix.nrows());
        let mut exponents = Vec::with_capacity(matrix.nrows());
        let mut max_exponent_range = 0;
        for (row, scaled_row) in matrix.row_iter().zip(transposed_values.col_iter_mut()) {
            let (min_exponent, max_exponent) = row
                .iter()
                .filter(|value| !value.is_zero())
                .map(|value| value.get_binary_exponent())
                .fold((i64::MAX, i64::MIN), |(min, max), exponent| {
                    (min.min(exponent), max.max(exponent))
                });
            let is_zero_row = min_exponent > max_exponent;
            let exponent = if is_zero_row { 0 } else { max_exponent - SCALED_ROW_EXPONENT };
            max_exponent_range = max_exponent_range.max(max_exponent.saturating_sub(min_exponent));
            for (scaled_value, value) in scaled_row.iter_mut().zip(row.iter()) {
                *scaled_value = value.to_scaled_f64(-exponent);
            }
            exponents.push(exponent);
        }
        ScaledRows { transposed_values, exponents, max_exponent_range }
    }
}

/// Returns the scaled rows of `left` and the scaled columns of `right`, or `None` if the panels are
/// too wide or their product could underflow.
fn scale_panels(left: MatRef<Wide>, right: MatRef<Wide>) -> Option<(ScaledRows, ScaledRows)> {
    if left.ncols() > MAX_PANEL_WIDTH {
        return None;
    }
    let rows = ScaledRows::new(left);
    let columns = ScaledRows::new(right.transpose());
    let is_in_range = rows.max_exponent_range + columns.max_exponent_range
        <= MAX_PRODUCT_EXPONENT_RANGE
        && rows.max_exponent_range.max(columns.max_exponent_range) <= MAX_ROW_EXPONENT_RANGE;
    is_in_range.then_some((rows, columns))
}

impl Scalar for Wide {
    const ZERO: Wide = Wide::ZERO;

    #[inline(always)]
    fn from_wide(value: Wide) -> Wide {
        value
    }

    fn subtract_product(mut target: MatMut<Wide>, left: MatRef<Wide>, right: MatRef<Wide>) {
        if target.col_stride() != 1 && target.row_stride() == 1 {
            let row_major_target = target.transpose_mut();
            return Wide::subtract_product(row_major_target, right.transpose(), left.transpose());
        }
        let Some((rows, columns)) = scale_panels(left, right) else {
            // The recursion terminates, because a panel of width 1 has an exponent range of zero.
            let half_width = left.ncols() / 2;
            let (first_left, second_left) = left.split_at_col(half_width);
            let (first_right, second_right) = right.split_at_row(half_width);
            Wide::subtract_product(target.rb_mut(), first_left, first_right);
            return Wide::subtract_product(target, second_left, second_right);
        };
        let mut transposed_update = Mat::<f64>::zeros(target.ncols(), target.nrows());
        matmul(
            transposed_update.as_mut(),
            Accum::Replace,
            columns.transposed_values.transpose(),
            rows.transposed_values.as_ref(),
            -1.0,
            Par::Seq,
        );
        for (row_index, row) in target.row_iter_mut().enumerate() {
            let updates = transposed_update.col_as_slice(row_index);
            for ((entry, &update), column_exponent) in
                row.iter_mut().zip(updates).zip(&columns.exponents)
            {
                *entry += Wide::from_parts(update, rows.exponents[row_index] + column_exponent);
            }
        }
    }

    fn solve_lower_triangular(lower: MatRef<Wide>, mut rhs: MatMut<Wide>, diagonal: Diagonal) {
        let size = lower.nrows();
        if size > MAX_UNBLOCKED_TRIANGULAR_SIZE {
            let (top_left, _, bottom_left, bottom_right) = lower.split_at(size / 2, size / 2);
            let (mut top_rhs, mut bottom_rhs) = rhs.split_at_row_mut(size / 2);
            Wide::solve_lower_triangular(top_left, top_rhs.rb_mut(), diagonal);
            Wide::subtract_product(bottom_rhs.rb_mut(), bottom_left, top_rhs.rb());
            return Wide::solve_lower_triangular(bottom_right, bottom_rhs, diagonal);
        }
        for mut vector in rhs.rb_mut().col_iter_mut() {
            for row in 0..size {
                let sum = (0..row)
                    .fold(vector[row], |sum, column| sum - lower[(row, column)] * vector[column]);
                vector[row] = match diagonal {
                    Diagonal::Unit => sum,
                    Diagonal::Stored => sum / lower[(row, row)],
                };
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use qsd_core::Random;
    use rand::RngExt;

    use super::*;

    /// Returns `count` non-positive entries, some of them zero, with exponents in a range of
    /// `exponent_range`.
    fn sample_entries(random: &mut Random, count: usize, exponent_range: i64) -> Vec<Wide> {
        let sample_entry = |_| {
            let magnitude = random.random_range(-0.3..1.0f64).max(0.0);
            Wide::from_parts(-magnitude, -random.random_range(0..exponent_range))
        };
        (0..count).map(sample_entry).collect()
    }

    #[test]
    fn wide_product_matches_naive_loop_for_any_exponent_range() {
        const ROW_COUNT: usize = 7;
        const INNER_COUNT: usize = 150;
        const COLUMN_COUNT: usize = 9;
        let mut random = qsd_core::stream(10, 0);
        for exponent_range in [1, 400, 900, 1600, 50_000] {
            let left = sample_entries(&mut random, ROW_COUNT * INNER_COUNT, exponent_range);
            let right = sample_entries(&mut random, INNER_COUNT * COLUMN_COUNT, exponent_range);
            let initial = sample_entries(&mut random, ROW_COUNT * COLUMN_COUNT, exponent_range);
            let mut target = initial.clone();
            Wide::subtract_product(
                MatMut::from_row_major_slice_mut(&mut target, ROW_COUNT, COLUMN_COUNT),
                MatRef::from_row_major_slice(&left, ROW_COUNT, INNER_COUNT),
                MatRef::from_row_major_slice(&right, INNER_COUNT, COLUMN_COUNT),
            );
            for (index, actual) in target.iter().enumerate() {
                let row = index / COLUMN_COUNT;
                let column = index % COLUMN_COUNT;
                let product: Wide = (0..INNER_COUNT)
                    .map(|inner| {
                        left[row * INNER_COUNT + inner] * right[inner * COLUMN_COUNT + column]
                    })
                    .sum();
                assert!(actual.relative_error(initial[index] - product) < 1e-14);
            }
        }
    }
}

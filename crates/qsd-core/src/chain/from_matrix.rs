//! Constructors that derive a chain's exits from the row sums of `K` or `Q`.
//!
//! An implied exit is a difference, so it needs two precautions. The row is summed with
//! compensation, so that the subtraction adds no error to that of the entries. And a difference
//! within the rounding error of the entries is taken as zero: `1 − (0.1 + 0.2 + 0.7)` is `2.8e-17`
//! in `f64`, and an exit of that size would dominate a decay rate of `1e-50`.

use ndarray::ArrayView2;

use super::{Chain, ChainError, bound_sum_rounding_error, validate_state_count, validate_weight};
use crate::sparse::SparseMatrix;
use crate::time::Time;

impl Chain {
    /// Creates a discrete-time chain from its sub-stochastic matrix `K`, whose rows are the source
    /// states. The exit of a state is 1 minus its row sum.
    ///
    /// A row whose sum is within [`bound_sum_rounding_error`] of 1 (about `1e-15` per non-zero
    /// entry) has no exit. Larger exits have an absolute error of about `1e-16`, from the rounding
    /// of the entries. To specify small exits exactly, use [`Chain::from_dense`].
    ///
    /// ```
    /// use qsd_core::{Chain, ndarray::array};
    ///
    /// let chain = Chain::from_substochastic(array![[0.5, 0.25], [0.3, 0.7]].view())?;
    /// assert_eq!(chain.get_exits(), [0.25, 0.0]);
    /// # Ok::<(), qsd_core::ChainError>(())
    /// ```
    ///
    /// # Errors
    /// Returns [`ChainError`] if `matrix` is empty or not square, an entry is negative or not
    /// finite, or a row sum exceeds 1 by more than rounding error.
    pub fn from_substochastic(matrix: ArrayView2<f64>) -> Result<Chain, ChainError> {
        Chain::from_matrix(Time::Discrete, matrix)
    }

    /// Creates a continuous-time chain from its sub-generator `Q`, whose rows are the source
    /// states. The exit of a state is its negated row sum.
    ///
    /// A row whose sum is within [`bound_sum_rounding_error`] of 0 (about `1e-15` times the
    /// diagonal per non-zero entry) has no exit. To specify small exits exactly, use
    /// [`Chain::from_dense`].
    ///
    /// ```
    /// use qsd_core::{Chain, ndarray::array};
    ///
    /// let chain = Chain::from_generator(array![[-2.5, 1.0], [1.0, -1.0]].view())?;
    /// assert_eq!(chain.get_exits(), [1.5, 0.0]);
    /// # Ok::<(), qsd_core::ChainError>(())
    /// ```
    ///
    /// # Errors
    /// Returns [`ChainError`] if `matrix` is empty or not square, an entry is not finite or has
    /// the wrong sign, or a row sum exceeds 0 by more than rounding error.
    pub fn from_generator(matrix: ArrayView2<f64>) -> Result<Chain, ChainError> {
        Chain::from_matrix(Time::Continuous, matrix)
    }

    /// Creates a chain from `K` in discrete time, or from `Q` in continuous time.
    fn from_matrix(time: Time, matrix: ArrayView2<f64>) -> Result<Chain, ChainError> {
        let (row_count, column_count) = matrix.dim();
        if row_count != column_count {
            return Err(ChainError::NotSquare { row_count, column_count });
        }
        validate_state_count(row_count)?;
        let mut transitions = SparseMatrix::from_dense(matrix);
        for (row, column, value) in transitions.iter_entries() {
            validate_entry(time, row, column, value)?;
        }
        let exits = (0..row_count)
            .map(|row| compute_implied_exit(time, &transitions, row))
            .collect::<Result<Vec<f64>, ChainError>>()?;
        transitions.update_values(|from, to, weight| if from == to { 0.0 } else { weight });
        for (state, exit) in exits.iter().enumerate() {
            validate_weight(state, transitions.sum_row(state) + exit)?;
        }
        let self_loop_probabilities = match time {
            Time::Discrete => matrix.diag().to_vec(),
            Time::Continuous => Vec::new(),
        };
        Ok(Chain { time, transitions, exits, self_loop_probabilities })
    }
}

/// Checks that `value` is finite and has the sign required at (`row`, `column`) of `K` or `Q`.
fn validate_entry(time: Time, row: usize, column: usize, value: f64) -> Result<(), ChainError> {
    let (has_valid_sign, allowed) = if time == Time::Continuous && row == column {
        (value <= 0.0, "finite and non-positive")
    } else {
        (value >= 0.0, "finite and non-negative")
    };
    if has_valid_sign && value.is_finite() {
        Ok(())
    } else {
        Err(ChainError::InvalidEntry { row, column, value, allowed })
    }
}

/// Returns the amount by which the sum of `row` is below its limit, which is 1 for `K` and 0 for
/// `Q`. The result is 0 if the difference is within rounding error.
fn compute_implied_exit(time: Time, matrix: &SparseMatrix, row: usize) -> Result<f64, ChainError> {
    let (limit, scale) = match time {
        Time::Discrete => (1.0, 1.0),
        Time::Continuous => (0.0, matrix.get_entry(row, row).abs()),
    };
    let (_, values) = matrix.get_row_slices(row);
    let exit = subtract_compensated(limit, values);
    if exit.abs() <= bound_sum_rounding_error(values.len(), scale) {
        Ok(0.0)
    } else if exit > 0.0 {
        Ok(exit)
    } else {
        Err(ChainError::RowSumAboveLimit { row, sum: matrix.sum_row(row), limit })
    }
}

/// Returns `minuend − Σ terms`, accumulating each step's rounding error by Knuth's two-sum.
fn subtract_compensated(minuend: f64, terms: &[f64]) -> f64 {
    let mut difference = minuend;
    let mut correction = 0.0;
    for &term in terms {
        let rounded = difference - term;
        let effective_term = difference - rounded;
        correction += (difference - (rounded + effective_term)) + (effective_term - term);
        difference = rounded;
    }
    difference + correction
}

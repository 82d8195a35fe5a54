//! The shifted M-matrices that are factored, all with the sparsity pattern of one class.

use qsd_core::{SparseMatrix, Wide};

use super::scalar::Scalar;

/// The side of the matrix on which a vector is multiplied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    /// A row vector, `x A`.
    Left,
    /// A column vector, `A x`.
    Right,
}

/// The way in which elimination computes a pivot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PivotRule {
    /// The sum of the row's remaining weights and its exit, which needs no subtraction.
    RowSum,
    /// The diagonal entry, as in ordinary Gaussian elimination.
    Diagonal,
}

/// The error of an elimination that met a non-positive pivot, or that may have underflowed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Breakdown;

/// A representation of a shift of `M = diag(outflow) − transitions`.
#[derive(Debug)]
pub(crate) enum MatrixForm {
    /// `M + killing_rate`, with `killing_rate ≥ 0`.
    Killed { killing_rate: Wide },
    /// `M − σ`, diagonally scaled by a positive vector `scales` whose product with it on `side` is
    /// non-negative (Alfa, Xue and Ye 2002). The scaled matrix is again a chain with exits, so the
    /// shift needs no subtraction. For `Side::Left` that chain is the time reversal.
    Scaled { side: Side, scales: Vec<Wide>, weights: Vec<Wide>, exits: Vec<Wide> },
    /// `M − shift`, with `shift` subtracted from the diagonal. It is accurate only to the rounding
    /// error of the outflows, but its pivots are positive exactly if `shift` is below the decay
    /// rate.
    Subtracted { shift: f64 },
}

impl MatrixForm {
    /// `M` itself.
    pub(crate) const UNSHIFTED: MatrixForm = MatrixForm::Killed { killing_rate: Wide::ZERO };

    /// Returns the scaled form. `exits` is the product of `scales` with `M − σ` on `side`, divided
    /// entrywise by `scales`.
    pub(crate) fn from_scales(
        transitions: &SparseMatrix,
        side: Side,
        scales: Vec<Wide>,
        exits: Vec<Wide>,
    ) -> MatrixForm {
        let mut weights = Vec::with_capacity(transitions.get_values().len());
        for source in 0..transitions.get_row_count() {
            for (target, weight) in transitions.iter_row(source) {
                let ratio = match side {
                    Side::Left => scales[source] / scales[target],
                    Side::Right => scales[target] / scales[source],
                };
                weights.push(ratio * weight);
            }
        }
        MatrixForm::Scaled { side, scales, weights, exits }
    }
}

/// One class's matrix in one [`MatrixForm`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct ShiftedMatrix<'a> {
    pub(crate) transitions: &'a SparseMatrix,
    pub(crate) exits: &'a [f64],
    pub(crate) form: &'a MatrixForm,
}

impl ShiftedMatrix<'_> {
    /// Returns the weight that replaces entry `entry_index` of the transitions.
    #[inline(always)]
    pub(super) fn get_weight<T: Scalar>(&self, entry_index: usize) -> T {
        match self.form {
            MatrixForm::Scaled { weights, .. } => T::from_wide(weights[entry_index]),
            _ => T::from(self.transitions.get_values()[entry_index]),
        }
    }

    /// Returns whether each weight belongs to the reverse of its transition.
    #[inline(always)]
    pub(super) fn is_transposed(&self) -> bool {
        matches!(self.form, MatrixForm::Scaled { side: Side::Left, .. })
    }

    #[inline(always)]
    pub(super) fn get_pivot_rule(&self) -> PivotRule {
        match self.form {
            MatrixForm::Subtracted { .. } => PivotRule::Diagonal,
            _ => PivotRule::RowSum,
        }
    }

    /// Returns the exit of `state` under [`PivotRule::RowSum`], and otherwise its diagonal entry.
    #[inline(always)]
    pub(super) fn compute_exit_or_diagonal(&self, state: usize) -> Wide {
        match self.form {
            MatrixForm::Killed { killing_rate } => Wide::from(self.exits[state]) + *killing_rate,
            MatrixForm::Scaled { exits, .. } => exits[state],
            MatrixForm::Subtracted { shift } => {
                Wide::from(self.transitions.sum_row(state) + self.exits[state] - shift)
            }
        }
    }
}

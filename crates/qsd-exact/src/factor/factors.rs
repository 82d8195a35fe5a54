//! The LU factors of one shifted matrix, and linear solves with them.

use qsd_core::Wide;

use super::matrix::{Breakdown, MatrixForm, ShiftedMatrix, Side};
use super::numeric::{self, BlockFactors};
use super::plan::EliminationPlan;
use super::underflow::{DROP_THRESHOLD, UnderflowPolicy};
use super::{substitution, tridiagonal};

/// The factor by which the flow through every state must exceed any flow along dropped weights.
const DROPPED_FLOW_MARGIN: f64 = 1e30;

/// The LU factors of one [`ShiftedMatrix`].
#[derive(Debug)]
pub(crate) enum Factors {
    Tridiagonal {
        inverse_pivots: Vec<Wide>,
    },
    Multifrontal {
        blocks: Vec<BlockFactors>,
        underflow_policy: UnderflowPolicy,
        /// Scratch space that the solves share.
        workspace: Vec<Wide>,
    },
}

impl Factors {
    /// Factors `matrix` according to `plan`.
    pub(crate) fn new(
        plan: &EliminationPlan,
        matrix: ShiftedMatrix,
        underflow_policy: UnderflowPolicy,
    ) -> Result<Factors, Breakdown> {
        let EliminationPlan::Multifrontal { symbolic, .. } = plan else {
            let inverse_pivots = tridiagonal::compute_inverse_pivots(matrix)?;
            return Ok(Factors::Tridiagonal { inverse_pivots });
        };
        let blocks = numeric::factor_blocks(symbolic, matrix, underflow_policy)?;
        tracing::debug!(
            wide_block_count =
                blocks.iter().filter(|block| matches!(block, BlockFactors::Wide(_))).count(),
            "numeric factorization"
        );
        Ok(Factors::Multifrontal { blocks, underflow_policy, workspace: Vec::new() })
    }

    /// Solves `solution (M − σ) = rhs` or `(M − σ) solution = rhs`, undoing any scaling of
    /// `matrix`. `plan` and `matrix` must be those that were factored.
    pub(crate) fn solve_system(
        &mut self,
        plan: &EliminationPlan,
        matrix: ShiftedMatrix,
        side: Side,
        rhs: &[Wide],
        solution: &mut [Wide],
    ) {
        let MatrixForm::Scaled { side: scaled_side, scales, .. } = matrix.form else {
            return self.solve_factored_system(plan, matrix, side, rhs, solution);
        };
        // On the scaled side the unknown is a ratio to the scales; on the other side, a product.
        if side == *scaled_side {
            let ratios: Vec<Wide> =
                rhs.iter().zip(scales).map(|(&value, &scale)| value / scale).collect();
            self.solve_factored_system(plan, matrix, Side::Right, &ratios, solution);
            for (value, &scale) in solution.iter_mut().zip(scales) {
                *value *= scale;
            }
        } else {
            let products: Vec<Wide> =
                rhs.iter().zip(scales).map(|(&value, &scale)| value * scale).collect();
            self.solve_factored_system(plan, matrix, Side::Left, &products, solution);
            for (value, &scale) in solution.iter_mut().zip(scales) {
                *value /= scale;
            }
        }
    }

    /// Solves a system in the matrix as it was factored, including its scaling.
    fn solve_factored_system(
        &mut self,
        plan: &EliminationPlan,
        matrix: ShiftedMatrix,
        side: Side,
        rhs: &[Wide],
        solution: &mut [Wide],
    ) {
        match self {
            Factors::Tridiagonal { inverse_pivots } => {
                tridiagonal::solve_system(matrix, inverse_pivots, side, rhs, solution);
            }
            Factors::Multifrontal { blocks, workspace, .. } => {
                let EliminationPlan::Multifrontal { symbolic, .. } = plan else {
                    unreachable!("multifrontal factors require a multifrontal plan")
                };
                substitution::solve_system(symbolic, blocks, side, rhs, solution, workspace);
            }
        }
    }

    /// Returns whether the dropped weights can carry only a negligible fraction of the flow through
    /// any state, given the `solution` of a system in an unscaled form.
    pub(crate) fn are_dropped_weights_negligible(&self, solution: &[Wide]) -> bool {
        let Factors::Multifrontal {
            blocks, underflow_policy: UnderflowPolicy::CheckSolution, ..
        } = self
        else {
            return true;
        };
        let get_min_pivot = |block: &BlockFactors| match block {
            BlockFactors::F64 { min_pivot, .. } => *min_pivot,
            BlockFactors::Wide(_) => 0.0,
        };
        let min_pivot = blocks.iter().map(get_min_pivot).fold(f64::INFINITY, f64::min);
        let min_flow = solution.iter().copied().fold(solution[0], Wide::min) * min_pivot;
        min_flow > solution.iter().copied().sum::<Wide>() * (DROPPED_FLOW_MARGIN * DROP_THRESHOLD)
    }
}

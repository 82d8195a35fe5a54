//! The operator `(M − σ)⁻¹` of one class, which is factored on first use after each change of `σ`.

use qsd_core::{SparseMatrix, Wide};

use crate::factor::{EliminationPlan, Factors, MatrixForm, ShiftedMatrix, Side, UnderflowPolicy};
use crate::result::OperationCounts;

/// The relative rounding error of a solve, per square root of the length of a path.
const SOLVE_ERROR_PER_ROOT_DEPTH: f64 = 8.0 * f64::EPSILON;
/// The path length that is added to the depth of a class in that estimate.
const SOLVE_ERROR_BASE_DEPTH: f64 = 4.0;

/// Factors that outlive one [`ShiftedInverse`], for reuse by the next.
#[derive(Debug)]
pub(crate) struct CachedFactors {
    underflow_policy: UnderflowPolicy,
    factors: Option<Factors>,
}

/// A shift `σ` with the representation of `M − σ`.
#[derive(Debug)]
pub(super) struct Shift {
    value: Wide,
    form: MatrixForm,
}

/// The operator `(M − σ)⁻¹` of one class.
#[derive(Debug)]
pub(crate) struct ShiftedInverse<'a> {
    transitions: &'a SparseMatrix,
    exits: &'a [f64],
    plan: &'a EliminationPlan,
    rounding_error: f64,
    shift: Shift,
    underflow_policy: UnderflowPolicy,
    factors: Option<Factors>,
    operation_counts: OperationCounts,
}

impl<'a> ShiftedInverse<'a> {
    /// Returns the operator with `σ = 0`. `depth` is the approximate number of transitions on a
    /// path across the class.
    pub(crate) fn new(
        transitions: &'a SparseMatrix,
        exits: &'a [f64],
        plan: &'a EliminationPlan,
        depth: usize,
    ) -> ShiftedInverse<'a> {
        let path_length = depth as f64 + SOLVE_ERROR_BASE_DEPTH;
        ShiftedInverse {
            transitions,
            exits,
            plan,
            rounding_error: SOLVE_ERROR_PER_ROOT_DEPTH * path_length.sqrt(),
            shift: Shift { value: Wide::ZERO, form: MatrixForm::UNSHIFTED },
            underflow_policy: UnderflowPolicy::from_transitions(transitions),
            factors: None,
            operation_counts: OperationCounts::default(),
        }
    }

    pub(crate) fn into_cached_factors(self) -> CachedFactors {
        CachedFactors { underflow_policy: self.underflow_policy, factors: self.factors }
    }

    /// Reuses `cached`, which must be the factors of the same class with the same killing rate.
    pub(crate) fn restore_factors(&mut self, cached: CachedFactors) {
        self.underflow_policy = cached.underflow_policy;
        self.factors = cached.factors;
    }

    /// Returns `σ`.
    pub(crate) fn get_shift(&self) -> Wide {
        self.shift.value
    }

    pub(crate) fn get_operation_counts(&self) -> OperationCounts {
        self.operation_counts
    }

    pub(super) fn get_state_count(&self) -> usize {
        self.exits.len()
    }

    pub(super) fn get_plan(&self) -> &EliminationPlan {
        self.plan
    }

    /// Returns the estimated relative rounding error of one solve.
    pub(super) fn get_rounding_error(&self) -> f64 {
        self.rounding_error
    }

    /// Returns the largest diagonal entry of `M`.
    pub(crate) fn compute_max_outflow(&self) -> f64 {
        let compute_outflow = |state: usize| self.transitions.sum_row(state) + self.exits[state];
        (0..self.exits.len()).map(compute_outflow).fold(0.0, f64::max)
    }

    /// Sets `σ = −killing_rate`, for a non-negative `killing_rate`.
    pub(crate) fn set_killing_rate(&mut self, killing_rate: Wide) {
        let form = MatrixForm::Killed { killing_rate };
        self.replace_shift(Shift { value: -killing_rate, form });
    }

    /// Sets `σ = base_shift + increment` without subtraction, given a positive `solution` of the
    /// system in `M − base_shift` on `side` with the right-hand side `rhs`.
    pub(super) fn set_scaled_shift(
        &mut self,
        side: Side,
        rhs: &[Wide],
        solution: &[Wide],
        base_shift: Wide,
        increment: Wide,
    ) {
        // This frees the old form and its factors before the new form is allocated.
        self.set_killing_rate(Wide::ZERO);
        // Weights that were negligible may not be after scaling.
        self.underflow_policy = UnderflowPolicy::CheckFronts;
        let compute_exit = |(&rhs, &solution): (&Wide, &Wide)| {
            (rhs / solution - increment).max(increment * f64::EPSILON)
        };
        let exits = rhs.iter().zip(solution).map(compute_exit).collect();
        let form = MatrixForm::from_scales(self.transitions, side, solution.to_vec(), exits);
        self.replace_shift(Shift { value: base_shift + increment, form });
    }

    /// Sets `σ = shift` by subtraction from the diagonal, and factors the matrix. Returns whether
    /// all pivots are positive, which means that `shift` is below the decay rate.
    pub(super) fn try_subtracted_shift(&mut self, shift: f64) -> bool {
        let form = MatrixForm::Subtracted { shift };
        self.replace_shift(Shift { value: Wide::from(shift), form });
        self.ensure_factored()
    }

    /// Returns the current shift for a later [`Self::replace_shift`], and resets the operator to
    /// `σ = 0` without dropped weights.
    pub(super) fn take_shift(&mut self) -> Shift {
        self.underflow_policy = UnderflowPolicy::CheckFronts;
        self.replace_shift(Shift { value: Wide::ZERO, form: MatrixForm::UNSHIFTED })
    }

    /// Sets `shift`, discards the factors, and returns the previous shift.
    pub(super) fn replace_shift(&mut self, shift: Shift) -> Shift {
        self.factors = None;
        std::mem::replace(&mut self.shift, shift)
    }

    /// Sets `solution` to `rhs (M − σ)⁻¹` or `(M − σ)⁻¹ rhs`, for `rhs` of any sign.
    pub(crate) fn solve_signed(&mut self, side: Side, rhs: &[Wide], solution: &mut [Wide]) {
        assert!(self.ensure_factored(), "an irreducible class with an exit has positive pivots");
        self.operation_counts.solve_count += 1;
        let form = &self.shift.form;
        let matrix = ShiftedMatrix { transitions: self.transitions, exits: self.exits, form };
        if let Some(factors) = &mut self.factors {
            factors.solve_system(self.plan, matrix, side, rhs, solution);
        }
    }

    /// Sets `solution` to `rhs (M − σ)⁻¹` or `(M − σ)⁻¹ rhs`, for a non-negative `rhs`. Every entry
    /// has a small relative error.
    pub(crate) fn solve_nonnegative(&mut self, side: Side, rhs: &[Wide], solution: &mut [Wide]) {
        self.solve_signed(side, rhs, solution);
        if let Some(factors) = &self.factors
            && !factors.are_dropped_weights_negligible(solution)
        {
            self.underflow_policy = UnderflowPolicy::CheckFronts;
            self.factors = None;
            self.solve_signed(side, rhs, solution);
        }
    }

    /// Factors the matrix unless it is factored, and returns whether that succeeded. Only
    /// [`MatrixForm::Subtracted`] can fail.
    fn ensure_factored(&mut self) -> bool {
        if self.factors.is_none() {
            self.factor_matrix();
        }
        if self.factors.is_none() && self.underflow_policy == UnderflowPolicy::CheckSolution {
            // The dropped weights may have caused the breakdown.
            self.underflow_policy = UnderflowPolicy::CheckFronts;
            self.factor_matrix();
        }
        self.factors.is_some()
    }

    fn factor_matrix(&mut self) {
        self.operation_counts.factorization_count += 1;
        let form = &self.shift.form;
        let matrix = ShiftedMatrix { transitions: self.transitions, exits: self.exits, form };
        self.factors = Factors::new(self.plan, matrix, self.underflow_policy).ok();
    }
}

//! The loop of inverse iteration, and the search for a shift by bisection.

use qsd_core::Wide;

use super::bracket::Bracket;
use super::controller::{Action, Controller};
use super::operator::ShiftedInverse;
use crate::eigenpair::{Eigenpair, normalize_vector};
use crate::factor::Side;
use crate::parallel::create_filled_vector;

/// The resolution of a shift that is subtracted from the diagonal, relative to the largest outflow.
const BISECTION_RESOLUTION: f64 = 16.0 * f64::EPSILON;
/// Bisection refines the iterate each time that its interval has shrunk by this factor, and at
/// every step within this factor of the resolution.
const REFINEMENT_INTERVAL_FACTOR: f64 = 16.0;
/// The largest number of solves in one refinement.
const MAX_REFINEMENT_SOLVES: usize = 12;
/// A refinement ends when a solve multiplies the width of the bracket by more than this.
const MAX_REFINEMENT_WIDTH_RATIO: f64 = 0.7;
/// Bisection ends when the width of the bracket is below this.
const BISECTION_TARGET_WIDTH: f64 = 1e-3;

/// Two consecutive iterates: `solution` solves the system on `side` with the right-hand side `rhs`.
struct Iterates {
    side: Side,
    rhs: Vec<Wide>,
    solution: Vec<Wide>,
}

/// The final state of an inverse iteration.
struct IterationResult {
    iterates: Iterates,
    bracket: Bracket,
    controller: Controller,
    converged: bool,
}

impl ShiftedInverse<'_> {
    /// Returns the eigenvector on `side` to the relative error `tolerance`. It may raise the shift.
    pub(crate) fn compute_eigenpair(&mut self, side: Side, tolerance: f64) -> Eigenpair {
        let IterationResult { iterates, bracket, controller, converged } =
            self.run_iteration(side, tolerance);
        let mut vector = iterates.solution;
        normalize_vector(&mut vector);
        Eigenpair {
            vector,
            decay_rate: self.get_shift() + bracket.estimate_shifted_rate(),
            decay_rate_bounds: bracket.bounds.add_offset(self.get_shift()),
            error: controller.error,
            converged,
            gap_bound: controller.gap_bound,
            is_gap_bound_tight: controller.is_gap_bound_tight,
        }
    }

    /// Sets `σ = shift`, which must be below the decay rate.
    pub(crate) fn set_shift(&mut self, shift: Wide) {
        if !shift.is_positive() {
            return self.set_killing_rate(-shift);
        }
        // A positive shift needs the eigenvector, to full accuracy, as its scaling.
        let Iterates { side, mut rhs, solution } = self.run_iteration(Side::Left, 0.0).iterates;
        let increment = shift - self.get_shift();
        if increment.is_positive() {
            return self.set_scaled_shift(side, &rhs, &solution, self.get_shift(), increment);
        }
        // The iteration raised the shift too far. Lowering it only adds to the right-hand side.
        for (rhs_entry, &solution_entry) in rhs.iter_mut().zip(&solution) {
            *rhs_entry = *rhs_entry - increment * solution_entry;
        }
        self.set_scaled_shift(side, &rhs, &solution, shift, Wide::ZERO);
    }

    fn run_iteration(&mut self, side: Side, tolerance: f64) -> IterationResult {
        let mut iterates = self.create_initial_iterates(side);
        let mut controller = Controller::new(self.get_plan(), tolerance, self.get_rounding_error());
        loop {
            let bracket = self.advance_iterates(&mut iterates);
            match controller.select_action(&bracket) {
                Action::Solve => {}
                Action::RaiseShift => self.raise_shift(&iterates, &bracket),
                Action::BisectShift => self.bisect_shift(&mut iterates, &bracket),
                action @ (Action::StopConverged | Action::StopAtLimit) => {
                    let converged = action == Action::StopConverged;
                    return IterationResult { iterates, bracket, controller, converged };
                }
            }
        }
    }

    /// Returns the iterates after a solve from one state: the largest entry of a solve from all.
    fn create_initial_iterates(&mut self, side: Side) -> Iterates {
        let state_count = self.get_state_count();
        let mut rhs = create_filled_vector(Wide::ONE, state_count);
        let mut solution = create_filled_vector(Wide::ZERO, state_count);
        self.solve_nonnegative(side, &rhs, &mut solution);
        let initial_state = (0..state_count).fold(0, |largest, state| {
            if solution[state] > solution[largest] { state } else { largest }
        });
        rhs.fill(Wide::ZERO);
        rhs[initial_state] = Wide::ONE;
        self.solve_nonnegative(side, &rhs, &mut solution);
        Iterates { side, rhs, solution }
    }

    /// Advances `iterates` by one solve, and returns their bracket.
    fn advance_iterates(&mut self, iterates: &mut Iterates) -> Bracket {
        std::mem::swap(&mut iterates.rhs, &mut iterates.solution);
        self.solve_nonnegative(iterates.side, &iterates.rhs, &mut iterates.solution);
        Bracket::new(&iterates.rhs, &mut iterates.solution)
    }

    /// Raises the shift to just below the lower bound in the `bracket` of `iterates`.
    fn raise_shift(&mut self, iterates: &Iterates, bracket: &Bracket) {
        let Iterates { side, rhs, solution } = iterates;
        let increment = bracket.compute_safe_increment();
        self.set_scaled_shift(*side, rhs, solution, self.get_shift(), increment);
    }

    /// Improves `iterates` by bisection on the shift within `bracket`, and then raises the shift.
    ///
    /// On a long chain with a strong drift, each safe shift changes the far tail by only a few
    /// orders of magnitude. The pivots of ordinary elimination are positive exactly if the shift is
    /// below `θ`, which locates `θ` in logarithmically many steps. Their rounding errors affect
    /// only the vector from which the subtraction-free iteration continues.
    fn bisect_shift(&mut self, iterates: &mut Iterates, bracket: &Bracket) {
        let resolution = BISECTION_RESOLUTION * self.compute_max_outflow();
        let bounds = bracket.bounds.add_offset(self.get_shift());
        let mut lower = bounds.lower.to_f64();
        let mut upper = bounds.upper.to_f64();
        let original_shift = self.take_shift();
        let mut length_at_refinement = upper - lower;
        while upper - lower > resolution {
            let midpoint = lower + (upper - lower) / 2.0;
            if !self.try_subtracted_shift(midpoint) {
                upper = midpoint;
                continue;
            }
            lower = midpoint;
            let length = upper - lower;
            if length > length_at_refinement / REFINEMENT_INTERVAL_FACTOR
                && length > REFINEMENT_INTERVAL_FACTOR * resolution
            {
                continue;
            }
            length_at_refinement = length;
            if self.refine_iterates(iterates) < BISECTION_TARGET_WIDTH {
                break;
            }
        }
        self.replace_shift(original_shift);
        let bracket = self.advance_iterates(iterates);
        self.raise_shift(iterates, &bracket);
    }

    /// Advances `iterates` while they converge quickly, and returns the final width of the bracket.
    fn refine_iterates(&mut self, iterates: &mut Iterates) -> f64 {
        let mut width = f64::INFINITY;
        for _ in 0..MAX_REFINEMENT_SOLVES {
            let previous_width = width;
            width = self.advance_iterates(iterates).compute_width();
            if width > MAX_REFINEMENT_WIDTH_RATIO * previous_width || width < BISECTION_TARGET_WIDTH
            {
                break;
            }
        }
        width
    }
}

//! The direct solver of one class: elimination, inverse iteration, and the estimate of their error.

mod planning;

use qsd_core::Wide;

use crate::class::{ClassPlan, ClassSolution, IrreducibleClass};
use crate::cost_model;
use crate::eigenpair::Eigenpair;
use crate::error::Error;
use crate::factor::{EliminationPlan, Side};
use crate::gap::{self, Spectrum};
use crate::inverse::ShiftedInverse;
use crate::options::{GapMode, Options, Solver};
use crate::result::{Gap, OperationCounts};

/// The loosest tolerance of inverse iteration. Its error estimate needs the asymptotic convergence
/// rate, which a looser tolerance does not reach.
const MAX_TOLERANCE: f64 = 1e-6;
/// Up to this many states a dense eigensolver takes under half a second, so the slowest mode is
/// always found.
const MAX_SMALL_CLASS_STATES: usize = 500;
/// The solves that a spectral gap needs besides its Arnoldi steps.
const EXTRA_GAP_SOLVES: usize = 4;

/// The relative error from ill conditioning, per unit of the ratio of the decay rate to the
/// distance of the nearest other eigenvalue.
const CONDITIONING_ERROR_FACTOR: f64 = 16.0 * f64::EPSILON;
/// The gap is computed, even if not requested, when its bound implies a conditioning error above
/// this fraction of the tolerance.
const MAX_CONDITIONING_FRACTION: f64 = 0.25;
/// A tighter tolerance than this does not cause the gap to be computed in more cases.
const MIN_CONDITIONING_TOLERANCE: f64 = 1e-12;
/// An eigenvalue nearer than this fraction of the gap bound did not affect the convergence rate.
const UNDETECTED_MODE_RATIO: f64 = 1e-2;
/// The relative rounding error of a probability at depth zero, in machine epsilons.
const BASE_ROUNDING_EPSILONS: f64 = 8.0;
/// The relative rounding error that each transition on a path adds, in machine epsilons.
const ROUNDING_EPSILONS_PER_TRANSITION: f64 = 0.25;
/// The bounds on the decay rate are widened by this multiple of the rounding error.
const BOUNDS_SAFETY_FACTOR: f64 = 4.0;

impl IrreducibleClass<'_> {
    /// Solves the class by elimination with `class_plan`. The decay rate excludes the common exit.
    pub(crate) fn solve_by_elimination(
        &self,
        class_plan: &ClassPlan,
        options: &Options,
    ) -> ClassSolution {
        DirectSolver::new(self, class_plan, options).solve_class()
    }

    /// Returns `rhs (M − shift)⁻¹` or `(M − shift)⁻¹ rhs`, where `M` includes the common exit, for
    /// a non-negative `rhs` and a `shift` below the decay rate of the class.
    pub(crate) fn solve_shifted_system(
        &self,
        side: Side,
        shift: Wide,
        rhs: &[Wide],
        options: &Options,
    ) -> Result<(Vec<Wide>, OperationCounts), Error> {
        let ClassPlan { plan, depth } = self.create_plan(options)?;
        let mut inverse = ShiftedInverse::new(&self.transitions, &self.exits, &plan, depth);
        inverse.set_shift(shift - Wide::from(self.common_exit));
        let mut solution = vec![Wide::ZERO; rhs.len()];
        inverse.solve_nonnegative(side, rhs, &mut solution);
        Ok((solution, inverse.get_operation_counts()))
    }
}

/// The distances of a decay rate from the rest of the spectrum.
#[derive(Clone, Copy)]
struct MeasuredGap {
    /// The distance of the nearest other eigenvalue, which determines the conditioning.
    separation: Wide,
    /// The gap of the slowest mode, which may be another eigenvalue if it oscillates.
    gap: Gap,
}

/// The state of the direct solve of one class.
struct DirectSolver<'a> {
    class: &'a IrreducibleClass<'a>,
    plan: &'a EliminationPlan,
    depth: usize,
    options: &'a Options,
    inverse: ShiftedInverse<'a>,
    /// Whether the options or the error estimate need the nearest other eigenvalue.
    needs_separation: bool,
    /// The operations that `inverse` does not count.
    operation_counts: OperationCounts,
}

impl<'a> DirectSolver<'a> {
    fn new(
        class: &'a IrreducibleClass<'a>,
        class_plan: &'a ClassPlan,
        options: &'a Options,
    ) -> DirectSolver<'a> {
        let plan = &*class_plan.plan;
        let state_count = class.get_state_count();
        let depth = class_plan.depth.max(state_count.isqrt());
        let needs_separation = match options.gap_mode {
            GapMode::Skip => false,
            GapMode::IfCheap => {
                estimate_gap_seconds(plan, state_count) < cost_model::MAX_CHEAP_GAP_SECONDS
            }
            GapMode::Always => true,
        };
        DirectSolver {
            class,
            plan,
            depth,
            options,
            inverse: ShiftedInverse::new(&class.transitions, &class.exits, plan, depth),
            needs_separation,
            operation_counts: OperationCounts::default(),
        }
    }

    fn solve_class(mut self) -> ClassSolution {
        let has_exit = self.class.exits.iter().any(|&exit| exit != 0.0);
        let left =
            if has_exit { self.compute_qsd() } else { self.compute_stationary_distribution() };
        let right = self.compute_right_eigenpair(has_exit);

        let mut iteration_error = left.error;
        let mut converged = left.converged;
        if let Some(right) = &right
            && self.options.compute_right_vector
        {
            iteration_error = iteration_error.max(right.error);
            converged &= right.converged;
        }

        let measured_gap = right
            .as_ref()
            .filter(|right| self.needs_separation && converged && right.converged)
            .and_then(|right| self.measure_gap(&left, right));
        let gap = measured_gap.map_or_else(|| self.bound_gap(&left), |measured| measured.gap);
        let separation = measured_gap.map(|measured| measured.separation);

        // Rounding the weights perturbs each probability with every transition on a path to it.
        let rounding_error = f64::EPSILON
            * (BASE_ROUNDING_EPSILONS + self.depth as f64 * ROUNDING_EPSILONS_PER_TRANSITION);
        let error = estimate_total_error(&left, separation, iteration_error, rounding_error);
        self.operation_counts += self.inverse.get_operation_counts();
        ClassSolution {
            left_vector: left.vector,
            right_vector: right
                .filter(|_| self.options.compute_right_vector)
                .map(|right| right.vector),
            decay_rate: left.decay_rate,
            decay_rate_bounds: left
                .decay_rate_bounds
                .widen_by_error(BOUNDS_SAFETY_FACTOR * rounding_error),
            error,
            converged,
            gap,
            solver: Solver::Direct,
            operation_counts: self.operation_counts,
        }
    }

    fn get_iteration_tolerance(&self) -> f64 {
        let limit = if self.needs_separation { gap::EIGENVECTOR_TOLERANCE } else { MAX_TOLERANCE };
        self.options.tolerance.min(limit)
    }

    /// Returns the left eigenpair of a class with an exit. Sets `needs_separation` if the error
    /// estimate would otherwise be too pessimistic.
    fn compute_qsd(&mut self) -> Eigenpair {
        let left = self.inverse.compute_eigenpair(Side::Left, self.get_iteration_tolerance());
        // A shift very close to the decay rate converges too quickly to measure the gap, and the
        // resulting weak bound would make a well-conditioned class appear ill conditioned.
        let max_error =
            self.options.tolerance.max(MIN_CONDITIONING_TOLERANCE) * MAX_CONDITIONING_FRACTION;
        let appears_ill_conditioned = left
            .gap_bound
            .is_none_or(|gap| estimate_conditioning_error(left.decay_rate, gap) > max_error);
        let has_weak_bound = left.converged && !left.is_gap_bound_tight && appears_ill_conditioned;
        if has_weak_bound && !self.needs_separation {
            self.needs_separation = true;
            let tolerance = self.get_iteration_tolerance();
            if left.error > tolerance {
                return self.inverse.compute_eigenpair(Side::Left, tolerance);
            }
        }
        left
    }

    /// Returns the left eigenpair of a class without exits. It is proportional to the time spent in
    /// each state between visits to state 0, which is one solve with an exit added to that state.
    fn compute_stationary_distribution(&mut self) -> Eigenpair {
        let transitions = &self.class.transitions;
        let state_count = self.class.get_state_count();
        let mut exits = vec![0.0; state_count];
        // Any positive exit works. One of the state's own weights has a suitable scale.
        exits[0] = transitions.get_values()[0];
        let mut rhs = vec![Wide::ZERO; state_count];
        rhs[0] = Wide::ONE;
        let mut occupation_times = vec![Wide::ZERO; state_count];
        let mut inverse = ShiftedInverse::new(transitions, &exits, self.plan, self.depth);
        inverse.solve_nonnegative(Side::Left, &rhs, &mut occupation_times);
        self.operation_counts += inverse.get_operation_counts();
        Eigenpair::from_null_vector(occupation_times)
    }

    /// Returns the right eigenpair, if the options or the separation need it.
    fn compute_right_eigenpair(&mut self, has_exit: bool) -> Option<Eigenpair> {
        if !self.needs_separation && !self.options.compute_right_vector {
            None
        } else if has_exit {
            Some(self.inverse.compute_eigenpair(Side::Right, self.get_iteration_tolerance()))
        } else {
            Some(Eigenpair::from_null_vector(vec![Wide::ONE; self.class.get_state_count()]))
        }
    }

    /// Returns the separation and the gap, or `None` if the nearest other eigenvalue is not found.
    fn measure_gap(&mut self, left: &Eigenpair, right: &Eigenpair) -> Option<MeasuredGap> {
        let nearest = gap::compute_separation(
            &mut self.inverse,
            left.decay_rate,
            &left.vector,
            &right.vector,
            left.gap_bound.unwrap_or(Wide::ZERO),
        )?;
        let is_small = self.class.get_state_count() <= MAX_SMALL_CLASS_STATES;
        let max_seconds = match self.options.gap_mode {
            GapMode::Skip => 0.0,
            GapMode::IfCheap if !is_small => cost_model::MAX_CHEAP_MODE_SEARCH_SECONDS,
            GapMode::IfCheap | GapMode::Always => cost_model::MAX_MODE_SEARCH_SECONDS,
        };
        let spectrum = self.create_spectrum(left.decay_rate);
        let gap = spectrum.compute_gap(nearest, &left.vector, &right.vector, max_seconds);
        Some(MeasuredGap { separation: nearest.distance, gap })
    }

    /// Returns the bound on the gap that the convergence rate of `left` implies, if any.
    fn bound_gap(&self, left: &Eigenpair) -> Gap {
        let spectrum = self.create_spectrum(left.decay_rate);
        left.gap_bound.map_or(Gap::Unknown, |min_distance| spectrum.bound_gap(min_distance))
    }

    fn create_spectrum(&self, decay_rate: Wide) -> Spectrum<'a> {
        Spectrum {
            transitions: &self.class.transitions,
            exits: &self.class.exits,
            kernel_offset: self.class.kernel_offset,
            decay_rate,
        }
    }
}

/// Returns the predicted time of the spectral gap of a class of `state_count` states.
fn estimate_gap_seconds(plan: &EliminationPlan, state_count: usize) -> f64 {
    let step_seconds =
        plan.estimate_solve_seconds() + cost_model::ARNOLDI_SECONDS_PER_STATE * state_count as f64;
    let step_count = gap::MAX_ARNOLDI_STEPS + EXTRA_GAP_SOLVES;
    plan.estimate_factor_seconds() + step_count as f64 * step_seconds
}

/// Returns the relative error of the eigenpair `left` from iteration, rounding and conditioning.
/// `separation` is the distance of the nearest other eigenvalue, if it was measured.
fn estimate_total_error(
    left: &Eigenpair,
    separation: Option<Wide>,
    mut iteration_error: f64,
    rounding_error: f64,
) -> f64 {
    let gap_bound = left.gap_bound.unwrap_or(Wide::ZERO);
    let distance = separation.unwrap_or(gap_bound);
    if distance < gap_bound * UNDETECTED_MODE_RATIO {
        // The iteration did not detect this slow mode, so it may not have converged along it.
        iteration_error = iteration_error.max(f64::EPSILON) * (gap_bound / distance).to_f64();
    }
    iteration_error + rounding_error + estimate_conditioning_error(left.decay_rate, distance)
}

/// Returns the relative error by which rounding shifts probability between parts of a class whose
/// decay rates are `distance` apart.
fn estimate_conditioning_error(decay_rate: Wide, distance: Wide) -> f64 {
    if decay_rate.is_zero() {
        0.0
    } else {
        CONDITIONING_ERROR_FACTOR * (decay_rate / distance).to_f64()
    }
}

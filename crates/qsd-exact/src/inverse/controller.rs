//! The stopping rule and the shifting rule of inverse iteration.
//!
//! Both use two measures of the latest solve:
//! - the *width* of its [`Bracket`], which is the relative change of the iterate;
//! - the *amplification* `(θ − σ) / gap`. Each solve divides the width by `1 + 1 / amplification`,
//!   so the remaining error is about the width times the amplification.
//!
//! The thresholds are heuristics. Those of the shifting rule affect only the run time.

use qsd_core::Wide;

use super::bracket::{Bracket, SHIFT_MARGIN};
use crate::factor::EliminationPlan;

const MAX_SOLVES: usize = 3000;
const MAX_SHIFTS: usize = 200;

/// The width assumed before the first solve: a single state is about this far from any iterate.
const INITIAL_WIDTH: f64 = 1.0;
/// Below this width, the iteration is close to its asymptotic convergence rate.
const ASYMPTOTIC_WIDTH: f64 = 1.0;
/// A width of up to this many times the rounding error of a solve is dominated by rounding.
const ROUNDING_WIDTH_FACTOR: f64 = 30.0;
/// A solve that multiplies the width by more than this makes no progress.
const STALLED_WIDTH_RATIO: f64 = 0.9;
/// The error estimate is at least this fraction of the width.
const MIN_AMPLIFICATION: f64 = 0.25;
/// The error estimate must be below the tolerance by this factor, which leaves room for rounding.
const TOLERANCE_SAFETY_FACTOR: f64 = 2.0;
/// Below this amplification, a width at the level of rounding counts as convergence.
const MAX_ROUNDING_AMPLIFICATION: f64 = 4.0;

/// The number of solves that measure the convergence rate, which each shift needs anew.
const MIN_SOLVES_PER_SHIFT: usize = 2;
/// After this many solves, a shift no longer waits for a narrower bracket.
const MAX_SHIFT_DELAY_SOLVES: f64 = 12.0;
/// A shift that multiplies `θ − σ` by less than this does not wait for a narrower bracket.
const IMMEDIATE_SHIFT_RATIO: f64 = 0.05;
/// Above this amplification, a shift waits for only half of its cost in solves.
const SLOW_AMPLIFICATION: f64 = 1.0;
/// Above this amplification, the shift is raised even if no saving is predicted.
const STALLED_AMPLIFICATION: f64 = 10.0;
/// The number of the shift that is found by bisection if the convergence is not yet asymptotic.
const BISECTION_SHIFT_NUMBER: usize = 3;

/// The next step of inverse iteration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    /// Solve again with the same shift.
    Solve,
    /// Raise the shift to the lower bound of the bracket.
    RaiseShift,
    /// Search for a better iterate and shift by bisection.
    BisectShift,
    /// Stop at the tolerance or at the level of rounding errors.
    StopConverged,
    /// Stop at the limit on solves or on shifts.
    StopAtLimit,
}

/// The convergence history of one inverse iteration.
#[derive(Debug)]
pub(super) struct Controller {
    tolerance: f64,
    /// The relative rounding error of one solve.
    rounding_error: f64,
    /// The cost of a new shift, in solves.
    shift_cost: f64,
    solve_count: usize,
    shift_count: usize,
    solves_since_shift: usize,
    /// The width after the previous solve; `None` directly after a shift.
    previous_width: Option<f64>,
    /// The estimated relative error of the latest iterate.
    pub(super) error: f64,
    /// The gap that the convergence rate implies.
    pub(super) gap_bound: Option<Wide>,
    /// Whether that rate was asymptotic.
    pub(super) is_gap_bound_tight: bool,
}

impl Controller {
    pub(super) fn new(plan: &EliminationPlan, tolerance: f64, rounding_error: f64) -> Controller {
        let factorization_cost = plan.estimate_factor_seconds() / plan.estimate_solve_seconds();
        Controller {
            tolerance,
            rounding_error,
            shift_cost: factorization_cost + MIN_SOLVES_PER_SHIFT as f64,
            solve_count: 0,
            shift_count: 0,
            solves_since_shift: 0,
            previous_width: Some(INITIAL_WIDTH),
            error: f64::INFINITY,
            gap_bound: None,
            is_gap_bound_tight: false,
        }
    }

    /// Records the `bracket` of the latest solve, and returns the next step.
    pub(super) fn select_action(&mut self, bracket: &Bracket) -> Action {
        self.solve_count += 1;
        self.solves_since_shift += 1;
        let width = bracket.compute_width();
        let shifted_rate = bracket.estimate_shifted_rate();
        self.update_gap_bound(width, shifted_rate);
        let amplification = self.gap_bound.map_or(1.0, |gap| (shifted_rate / gap).to_f64());
        self.error = width * amplification.max(MIN_AMPLIFICATION);
        tracing::trace!(width, amplification, %shifted_rate, "inverse iteration");

        if self.has_converged(width, amplification) {
            return Action::StopConverged;
        }
        if self.solve_count >= MAX_SOLVES || self.shift_count >= MAX_SHIFTS {
            return Action::StopAtLimit;
        }
        // The factor by which raising the shift would multiply `θ − σ`, and so the amplification.
        let shift_ratio = (1.0 - (bracket.bounds.lower / shifted_rate).to_f64()).max(SHIFT_MARGIN);
        if !self.should_shift(width, amplification, shift_ratio) {
            self.previous_width = Some(width);
            return Action::Solve;
        }
        self.shift_count += 1;
        self.solves_since_shift = 0;
        self.previous_width = None;
        if self.shift_count == BISECTION_SHIFT_NUMBER && width > ASYMPTOTIC_WIDTH {
            Action::BisectShift
        } else {
            Action::RaiseShift
        }
    }

    /// Returns the width up to which rounding errors dominate.
    fn get_rounding_width(&self) -> f64 {
        ROUNDING_WIDTH_FACTOR * self.rounding_error
    }

    /// Updates the gap bound from the contraction of the previous width to `width`.
    fn update_gap_bound(&mut self, width: f64, shifted_rate: Wide) {
        let rounding_width = self.get_rounding_width();
        let Some(previous_width) = self.previous_width.filter(|&width| width > rounding_width)
        else {
            return;
        };
        // The cap keeps the gap positive if the width did not decrease.
        let max_contraction = 1.0 - 1.0 / (self.solves_since_shift as f64 + 1.0).powi(2);
        let contraction = (width.max(self.rounding_error) / previous_width).min(max_contraction);
        let implied_gap = shifted_rate * (1.0 / contraction - 1.0);
        if width > rounding_width {
            self.is_gap_bound_tight =
                previous_width < ASYMPTOTIC_WIDTH && width < STALLED_WIDTH_RATIO * previous_width;
        }
        self.gap_bound = Some(match self.gap_bound {
            // A width at the level of rounding gives only a lower bound, possibly a weaker one.
            Some(known_gap) if width <= rounding_width => implied_gap.max(known_gap),
            _ => implied_gap,
        });
    }

    fn has_converged(&self, width: f64, amplification: f64) -> bool {
        let is_within_tolerance = self.error.max(width) <= self.tolerance / TOLERANCE_SAFETY_FACTOR;
        let has_stalled = width <= self.get_rounding_width()
            && self.previous_width.is_some_and(|previous| width > STALLED_WIDTH_RATIO * previous);
        let is_at_rounding_level = width <= self.rounding_error || has_stalled;
        is_within_tolerance || (amplification < MAX_ROUNDING_AMPLIFICATION && is_at_rounding_level)
    }

    /// Returns whether to shift now, if that multiplies `amplification` by `shift_ratio`.
    fn should_shift(&self, width: f64, amplification: f64, shift_ratio: f64) -> bool {
        let log_reduction = (width / self.tolerance.max(self.rounding_error)).ln().max(1.0);
        let estimate_solves = |amplification: f64| log_reduction / (1.0 / amplification).ln_1p();
        let saved_solves =
            estimate_solves(amplification) - estimate_solves(amplification * shift_ratio);
        let elapsed_solves = self.solves_since_shift as f64;
        let is_profitable = saved_solves > self.shift_cost
            || (amplification > STALLED_AMPLIFICATION && elapsed_solves > self.shift_cost);
        // While the bracket narrows quickly, a later shift is much better than the present one.
        let is_due = shift_ratio < IMMEDIATE_SHIFT_RATIO
            || elapsed_solves >= self.shift_cost.min(MAX_SHIFT_DELAY_SOLVES)
            || (amplification > SLOW_AMPLIFICATION && elapsed_solves >= self.shift_cost / 2.0);
        self.solves_since_shift >= MIN_SOLVES_PER_SHIFT && is_due && is_profitable
    }
}

//! The schedule of an oscillation scan: which scale to test next, and when to stop.

use qsd_core::Wide;

use super::cayley_steps::{attempt_scale, compute_cayley_duration};
use super::filter::FINE_FILTER;
use super::kernel_steps::{MIN_KERNEL_STEPS, apply_kernel_steps, clear_scale_by_kernel_steps};
use super::state::ScanState;
use crate::analysis::evolution::operators::ChainOperators;
use crate::analysis::evolution::stepping::estimate_step_seconds;
use crate::cost_model::{F64_STEP_SPEEDUP, MAX_FINE_SCALE_SECONDS};
use crate::error::Error;

/// The first scale is the time covered by kernel steps divided by this, so that those steps have
/// removed the real modes that its filter passes.
const FIRST_SCALE_DIVISOR: f64 = 4.0;
/// A requested scale may be exceeded by this factor, which saves a scale at the next request.
const MAX_OVERSHOOT: f64 = 3.0;
/// A scale is at most this fraction of the lifetime, beyond which the filter passes the QSD itself.
const MAX_LIFETIME_FRACTION: f64 = 0.2;
/// A scale justifies a factorization if it exceeds the previous one by this factor.
const MIN_SCALE_RATIO: f64 = 1.1;

/// The scale that a caller needs, and the time by which it must be cleared.
#[derive(Clone, Copy)]
struct ScaleRequest {
    scale: Wide,
    time: Wide,
}

/// The next Cayley steps of a scan.
struct ScaleAttempt {
    scale: Wide,
    /// The number of steps before the next test.
    step_count: usize,
    /// The predicted number of steps until the scale is cleared.
    required_steps: f64,
}

/// The scan of one initial distribution. Later requests continue it.
#[derive(Debug)]
pub(crate) struct OscillationScan {
    state: ScanState,
    /// Whether the query tolerates the coarse filter on a large chain.
    allows_coarse_filter: bool,
}

impl OscillationScan {
    pub(crate) fn new(start: &[Wide], allows_coarse_filter: bool) -> OscillationScan {
        let state = ScanState { vector: start.to_vec(), ..ScanState::default() };
        OscillationScan { state, allows_coarse_filter }
    }

    /// Returns the modes that kept the latest scale from being cleared.
    pub(crate) fn get_persistent_modes(&self) -> Option<&[Wide]> {
        self.state.pending_scale.as_ref().map(|pending| pending.filtered.as_slice())
    }

    /// Returns the mean absorption time of the scanned vector, if a scale has resolved it.
    pub(crate) fn get_lifetime(&self) -> Option<Wide> {
        self.state.lifetime
    }

    /// Returns a scale, of at most `requested_scale`, above whose frequency every mode is
    /// negligible at `time`. Returns zero if none is found within `max_seconds`.
    pub(crate) fn find_smooth_scale(
        &mut self,
        operators: &mut ChainOperators,
        time: Wide,
        requested_scale: Wide,
        max_seconds: f64,
    ) -> Result<Wide, Error> {
        let request = ScaleRequest { scale: requested_scale, time };
        if operators.has_monotone_modes() || self.is_satisfied(request) {
            return Ok(requested_scale);
        }
        let deadline = operators.budget.get_used_seconds() + max_seconds;
        if !self.run_kernel_phase(operators, request, max_seconds)? {
            self.run_cayley_phase(operators, request, deadline)?;
        }
        Ok(self.state.find_max_cleared_scale(time).min(requested_scale))
    }

    fn is_satisfied(&self, request: ScaleRequest) -> bool {
        self.state.find_max_cleared_scale(request.time) >= request.scale
    }

    /// Selects the filter, and makes the kernel steps unless an earlier request completed them.
    /// Returns whether those steps alone cleared the scale of `request` within `max_seconds`.
    fn run_kernel_phase(
        &mut self,
        operators: &mut ChainOperators,
        request: ScaleRequest,
        max_seconds: f64,
    ) -> Result<bool, Error> {
        let state = &mut self.state;
        let solves_per_scale = 2.0 * FINE_FILTER.order as f64;
        let scale_seconds =
            operators.estimate_solve_cost()?.estimate_total_seconds(solves_per_scale);
        let is_iterative = operators.is_iterative()?;
        state.uses_coarse_filter =
            is_iterative || (self.allows_coarse_filter && scale_seconds > MAX_FINE_SCALE_SECONDS);

        if is_iterative && state.next_scale.is_zero() {
            let max_seconds = max_seconds.min(scale_seconds);
            if clear_scale_by_kernel_steps(
                operators,
                state,
                request.time,
                request.scale,
                max_seconds,
            )? {
                return Ok(true);
            }
            // The scales of Cayley steps grow from the time that kernel steps have covered.
            state.cleared_scales.clear();
        } else if !is_iterative && state.elapsed_time.is_zero() {
            let affordable_count =
                F64_STEP_SPEEDUP * scale_seconds / estimate_step_seconds(operators.chain);
            // The first scale covers several times the duration of these steps.
            let available_count = operators.compute_mean_step_count(request.time).to_f64()
                / (2.0 * FINE_FILTER.max_scale_ratio);
            let step_count = affordable_count.max(MIN_KERNEL_STEPS).min(available_count);
            apply_kernel_steps(operators, state, (step_count as usize).max(1))?;
        } else {
            return Ok(false);
        }
        state.next_scale = state.elapsed_time * FIRST_SCALE_DIVISOR.recip();
        Ok(false)
    }

    /// Tests growing scales until `request` is satisfied, no larger scale can be cleared by its
    /// time, or the used time of the query would exceed `deadline`.
    fn run_cayley_phase(
        &mut self,
        operators: &mut ChainOperators,
        request: ScaleRequest,
        deadline: f64,
    ) -> Result<(), Error> {
        let solve_cost = operators.estimate_solve_cost()?;
        let filter_order = self.state.get_filter().order;
        loop {
            let latest_scale = self.state.get_latest_scale();
            if latest_scale.is_some_and(|scale| scale >= request.scale)
                || self.is_satisfied(request)
            {
                return Ok(());
            }
            let remaining_time = request.time - self.state.elapsed_time;
            let attempt = self.plan_attempt(request, remaining_time);
            let mut cost = solve_cost;
            if self.state.pending_scale.is_some() {
                cost.factor_seconds = 0.0;
            }
            let seconds = cost.estimate_total_seconds(attempt.required_steps + filter_order as f64);
            let is_larger_scale =
                attempt.scale > latest_scale.unwrap_or_default() * MIN_SCALE_RATIO;
            if !is_larger_scale
                || !seconds.is_finite()
                || operators.budget.get_used_seconds() + seconds > deadline
                || compute_cayley_duration(operators, attempt.scale) * attempt.required_steps
                    > remaining_time
            {
                return Ok(());
            }
            operators.budget.consume_seconds(cost.factor_seconds)?;
            attempt_scale(operators, &mut self.state, attempt.scale, attempt.step_count)?;
        }
    }

    /// Returns more steps at the pending scale, or else the first steps at the largest scale that
    /// is useful for `request` and fits into `remaining_time`.
    fn plan_attempt(&self, request: ScaleRequest, remaining_time: Wide) -> ScaleAttempt {
        if let Some(pending) = &self.state.pending_scale {
            return ScaleAttempt {
                scale: pending.scale,
                step_count: (pending.remaining_steps.ceil() as usize).min(pending.step_count),
                required_steps: pending.remaining_steps,
            };
        }
        let step_count = self.state.get_filter().order;
        // A Cayley step covers twice its scale, and the time of one more step is left as a margin.
        let max_scale_for_time = remaining_time / Wide::from(2.0 * step_count as f64 + 2.0);
        let mut scale =
            self.state.next_scale.min(max_scale_for_time).min(request.scale * MAX_OVERSHOOT);
        if let Some(lifetime) = self.state.lifetime {
            scale = scale.min(lifetime * MAX_LIFETIME_FRACTION);
        }
        ScaleAttempt { scale, step_count, required_steps: step_count as f64 }
    }
}

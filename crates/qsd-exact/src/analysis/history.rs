//! Survival, and the convergence of the conditioned distribution to the QSD, over all the time
//! scales of a chain.

use qsd_core::{Time, Wide};

use super::absorption::Analysis;
use super::evolution::{Accuracy, EvolutionError, Evolver, Stride, TransientDistribution};
use super::time::{compute_exponential_rate, get_time_resolution, round_down_time};
use crate::error::Error;

/// The total variation distance from the QSD that defines the settling time.
pub const SETTLING_DISTANCE: f64 = 0.01;
/// Below this distance from the QSD, survival is extrapolated as an exponential.
const CONVERGED_DISTANCE: f64 = 1e-4;
/// A survival probability within this of its limit needs no further points.
const NEGLIGIBLE_SURVIVAL: f64 = 1e-3;
/// The history stops at a distribution with a larger error, relative to its survival.
const MAX_DISTRIBUTION_ERROR: f64 = 1e-3;
const MAX_POINT_COUNT: usize = 3000;

/// The first interval, as a fraction of the mean time to the first transition.
const FIRST_INTERVAL_FRACTION: f64 = 0.01;
/// Each later interval is between these multiples of the elapsed time. The multiple doubles while
/// survival and the logarithm of the distance change by less than [`MAX_SLOW_CHANGE`] per interval.
const MIN_INTERVAL_RATIO: f64 = 0.25;
const MAX_INTERVAL_RATIO: f64 = 2.0;
const MAX_SLOW_CHANGE: f64 = 0.01;

/// The extrapolated points are a geometric sequence with this length and ratio, whose last term is
/// this many mean lifetimes. By then survival is below [`NEGLIGIBLE_SURVIVAL`].
const TAIL_POINT_COUNT: i32 = 40;
const TAIL_POINT_RATIO: f64 = 0.8;
const TAIL_LIFETIMES: f64 = 7.0;
/// An extrapolated point is kept if its time exceeds the previous one by this factor.
const MIN_TAIL_TIME_RATIO: f64 = 1.1;

/// The search for the settling time makes at most this many steps, and bisects in one of every
/// [`BISECTION_PERIOD`], which bounds the cost of a stalled secant method.
const MAX_SECANT_STEPS: usize = 60;
const BISECTION_PERIOD: usize = 4;
/// That search stops at this relative width, or this error in the logarithm of the distance.
const SETTLING_TIME_TOLERANCE: f64 = 1e-7;
const LOG_DISTANCE_TOLERANCE: f64 = 1e-5;
/// A discrete settling time of up to this many steps is located exactly.
pub const MAX_EXACT_SETTLING_STEPS: f64 = 1e5;
/// Distances are raised to this value, so that their logarithm is finite.
const MIN_DISTANCE: f64 = 1e-300;

/// The survival probability and the distance from the QSD at one time.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TimePoint {
    /// The time since the start.
    pub time: Wide,
    /// The probability of not having been absorbed.
    pub survival: Wide,
    /// The total variation distance of the conditioned distribution from the QSD. It is `None`
    /// without a QSD, if survival is zero, and at extrapolated points.
    pub distance: Option<f64>,
}

impl TimePoint {
    fn is_settled(&self) -> bool {
        self.distance.is_some_and(|distance| distance <= SETTLING_DISTANCE)
    }

    /// Returns the logarithm of the ratio of the distance to [`SETTLING_DISTANCE`].
    fn compute_log_excess(&self) -> f64 {
        (self.distance.unwrap_or(0.0).max(MIN_DISTANCE) / SETTLING_DISTANCE).ln()
    }

    /// Returns the larger of the changes since `previous` in survival and in the log-distance.
    fn compute_change(&self, previous: &TimePoint) -> f64 {
        let log_distance_change = match (self.distance, previous.distance) {
            (Some(distance), Some(previous_distance)) => (distance / previous_distance).ln().abs(),
            _ => 0.0,
        };
        log_distance_change.max((previous.survival - self.survival).to_f64())
    }
}

/// The survival curve of a chain, and its convergence to the QSD.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SurvivalHistory {
    /// The points from time 0 on, spaced more closely where the values change faster. Survival has
    /// a relative error of about `1e-4`.
    pub points: Vec<TimePoint>,
    /// The first time at which the distance is at most [`SETTLING_DISTANCE`], if there is one.
    pub settling_point: Option<TimePoint>,
}

impl Analysis<'_> {
    /// Returns the history from the distribution `start`. `qsd_and_decay_rate` holds the limit of
    /// the conditioned distribution, with an entry for every state, and its decay rate. If it is
    /// `None`, the history continues until survival is within `1e-3` of `limiting_survival`.
    ///
    /// # Errors
    ///
    /// Returns [`Error::TimeLimitExceeded`] if the predicted work exceeds the time budget. Also
    /// fails if [`Resolvent::solve_left`](crate::Resolvent::solve_left) fails.
    pub fn compute_history(
        &mut self,
        start: &[Wide],
        qsd_and_decay_rate: Option<(&[Wide], Wide)>,
        limiting_survival: f64,
    ) -> Result<SurvivalHistory, Error> {
        self.evolver.begin_query(start, Accuracy::Coarse);
        let mut tracer = HistoryTracer {
            evolver: &mut self.evolver,
            qsd: qsd_and_decay_rate.map(|(qsd, _)| qsd),
            decay_rate: qsd_and_decay_rate.map(|(_, decay_rate)| decay_rate),
            limiting_survival,
        };
        match tracer.trace_history(start) {
            Ok(history) => Ok(history),
            Err(EvolutionError::Failed(error)) => Err(error),
            Err(EvolutionError::NeedsStride(stride)) => {
                self.compute_strided_history(&stride, start, qsd_and_decay_rate, limiting_survival)
            }
        }
    }

    /// Returns the history at multiples of the length of `stride`. The other parameters are those
    /// of [`Self::compute_history`].
    fn compute_strided_history(
        &self,
        stride: &Stride,
        start: &[Wide],
        qsd_and_decay_rate: Option<(&[Wide], Wide)>,
        limiting_survival: f64,
    ) -> Result<SurvivalHistory, Error> {
        let strided_limit = qsd_and_decay_rate
            .map(|(qsd, decay_rate)| (qsd, stride.convert_decay_rate(decay_rate)));
        let mut strided_analysis = self.create_strided_analysis(stride);
        let mut history =
            strided_analysis.compute_history(start, strided_limit, limiting_survival)?;
        for point in history.points.iter_mut().chain(&mut history.settling_point) {
            point.time *= stride.get_duration();
        }
        Ok(history)
    }
}

/// The inputs of one history.
struct HistoryTracer<'q, 'a> {
    evolver: &'q mut Evolver<'a>,
    qsd: Option<&'q [Wide]>,
    decay_rate: Option<Wide>,
    limiting_survival: f64,
}

impl HistoryTracer<'_, '_> {
    fn trace_history(&mut self, start: &[Wide]) -> Result<SurvivalHistory, EvolutionError> {
        let chain = self.evolver.operators.chain;
        let time_kind = chain.get_time();
        let mut distribution = TransientDistribution {
            probabilities: start.to_vec(),
            survival: self.evolver.operators.sum_surviving_mass(start),
            absolute_error: None,
        };
        let mut point = self.create_point(Wide::ZERO, &distribution);
        let mut history = SurvivalHistory {
            points: vec![point],
            settling_point: point.is_settled().then_some(point),
        };
        let initial_outflow: Wide =
            start.iter().enumerate().map(|(state, &mass)| mass * chain.get_outflow(state)).sum();
        let mut interval = Wide::from(FIRST_INTERVAL_FRACTION) / initial_outflow;
        let mut interval_ratio = MIN_INTERVAL_RATIO;
        while !self.has_converged(&point) && history.points.len() < MAX_POINT_COUNT {
            interval = round_down_time(time_kind, interval).max(get_time_resolution(time_kind));
            let next_distribution = self.evolver.advance_distribution(
                &distribution.probabilities,
                point.time,
                interval,
            )?;
            if next_distribution.absolute_error.is_some_and(|error| error > MAX_DISTRIBUTION_ERROR)
            {
                break;
            }
            let next_point = self.create_point(point.time + interval, &next_distribution);
            if history.settling_point.is_none() && next_point.is_settled() {
                history.settling_point = Some(self.find_settling_point(
                    &distribution.probabilities,
                    point,
                    next_point,
                )?);
            }
            interval_ratio = if next_point.compute_change(&point) < MAX_SLOW_CHANGE {
                (2.0 * interval_ratio).min(MAX_INTERVAL_RATIO)
            } else {
                MIN_INTERVAL_RATIO
            };
            interval = next_point.time * interval_ratio;
            point = next_point;
            distribution = next_distribution;
            history.points.push(point);
        }
        if let Some(decay_rate) = self.decay_rate
            && self.has_converged(&point)
            && point.survival.to_f64() > NEGLIGIBLE_SURVIVAL
        {
            append_exponential_tail(&mut history.points, point, time_kind, decay_rate);
        }
        Ok(history)
    }

    /// Returns the point for `distribution`, which the chain has at `time`.
    fn create_point(&self, time: Wide, distribution: &TransientDistribution) -> TimePoint {
        let chain = self.evolver.operators.chain;
        let survival = distribution.survival;
        let compute_distance = |qsd: &[Wide]| {
            let surviving_states = (0..qsd.len()).filter(|&state| !chain.is_absorbing(state));
            let differences = surviving_states
                .map(|state| (distribution.probabilities[state] / survival - qsd[state]).to_f64());
            differences.map(f64::abs).sum::<f64>() / 2.0
        };
        let distance = self.qsd.filter(|_| survival.is_positive()).map(compute_distance);
        TimePoint { time, survival, distance }
    }

    /// Returns whether the distribution need not be advanced beyond `point`.
    fn has_converged(&self, point: &TimePoint) -> bool {
        match point.distance {
            Some(distance) => distance <= CONVERGED_DISTANCE,
            None => point.survival.to_f64() <= self.limiting_survival + NEGLIGIBLE_SURVIVAL,
        }
    }

    /// Returns the point between `unsettled` and `settled` at which the distance crosses
    /// [`SETTLING_DISTANCE`], by the secant method on its logarithm. `base_distribution` is the
    /// distribution at `unsettled`.
    fn find_settling_point(
        &mut self,
        base_distribution: &[Wide],
        mut unsettled: TimePoint,
        mut settled: TimePoint,
    ) -> Result<TimePoint, EvolutionError> {
        let time_kind = self.evolver.operators.chain.get_time();
        let resolution = get_time_resolution(time_kind);
        let base_time = unsettled.time;
        for step in 1..=MAX_SECANT_STEPS {
            let width = settled.time - unsettled.time;
            if width <= resolution.max(settled.time * SETTLING_TIME_TOLERANCE) {
                break;
            }
            let fraction = if step % BISECTION_PERIOD == 0 {
                0.5
            } else {
                let unsettled_excess = unsettled.compute_log_excess();
                unsettled_excess / (unsettled_excess - settled.compute_log_excess())
            };
            let time = round_down_time(time_kind, unsettled.time + width * fraction)
                .max(unsettled.time + resolution)
                .min(settled.time - resolution);
            let distribution = self.evolver.advance_distribution(
                base_distribution,
                base_time,
                time - base_time,
            )?;
            let point = self.create_point(time, &distribution);
            let log_excess = point.compute_log_excess();
            let allows_approximation =
                time_kind == Time::Continuous || time.to_f64() > MAX_EXACT_SETTLING_STEPS;
            if allows_approximation && log_excess.abs() < LOG_DISTANCE_TOLERANCE {
                return Ok(point);
            }
            if log_excess <= 0.0 {
                settled = point;
            } else {
                unsettled = point;
            }
        }
        Ok(settled)
    }
}

/// Appends to `points` the exponential decay at `decay_rate` that follows `converged_point`.
fn append_exponential_tail(
    points: &mut Vec<TimePoint>,
    converged_point: TimePoint,
    time_kind: Time,
    decay_rate: Wide,
) {
    let rate = compute_exponential_rate(time_kind, decay_rate);
    let mut previous_time = converged_point.time;
    for power in (0..TAIL_POINT_COUNT).rev() {
        let lifetime_count = TAIL_LIFETIMES * TAIL_POINT_RATIO.powi(power);
        let delay = round_down_time(time_kind, Wide::from(lifetime_count) / rate);
        let time = converged_point.time + delay;
        if time > previous_time * MIN_TAIL_TIME_RATIO {
            let survival = converged_point.survival * (-(delay * rate).to_f64()).exp();
            points.push(TimePoint { time, survival, distance: None });
            previous_time = time;
        }
    }
}

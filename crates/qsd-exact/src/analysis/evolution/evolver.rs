//! The selection and execution of a transient method, and the state that one query accumulates.

use qsd_core::{Chain, Wide};

use super::budget::TimeBudget;
use super::laguerre::{self, SeriesPropagator, SurvivalSeries};
use super::operators::ChainOperators;
use super::oscillation::OscillationScan;
use super::plain_stepping::{SteppedSurvival, advance_by_plain_steps};
use super::squaring::KernelPowers;
use super::stride::{Stride, find_stride};
use crate::cost_model::{
    EXACT_COARSE_ALLOWANCE_SECONDS, EXACT_DISTRIBUTION_ALLOWANCE_SECONDS,
    EXACT_SURVIVAL_ALLOWANCE_SECONDS, F64_STEP_SPEEDUP, MIN_STRIDE_SECONDS,
    QUERY_TIME_LIMIT_SECONDS,
};
use crate::error::Error;
use crate::options::Options;

/// The typical number of terms of a series, each of which takes one solve.
const TYPICAL_TERM_COUNT: f64 = 100.0;
/// The series and the modal expansion resolve the modes whose time scale is at least a duration
/// divided by this.
const SMOOTH_SCALE_DIVISOR: f64 = 40.0;
/// One oscillation scan may use half of the time limit.
const MAX_SCAN_SECONDS: f64 = QUERY_TIME_LIMIT_SECONDS / 2.0;
/// The relative rounding error of a decay rate. The survival probability has this error times the
/// magnitude of its logarithm, which is reported from [`MIN_REPORTED_ROUNDING_ERROR`] on.
const DECAY_RATE_ROUNDING_ERROR: f64 = 4.0 * f64::EPSILON;
const MIN_REPORTED_ROUNDING_ERROR: f64 = 1e-9;

/// The distribution of a chain at a finite time.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TransientDistribution {
    /// The probability of each state. The mass that has taken an exit is not included.
    pub probabilities: Vec<Wide>,
    /// The probability of not having been absorbed.
    pub survival: Wide,
    /// An estimate of the error of each entry, as a fraction of `survival`. It is `None` if every
    /// entry has a small relative error.
    pub absolute_error: Option<f64>,
}

/// The accuracy that a query requires.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Accuracy {
    /// Every entry of the distribution.
    Entrywise,
    /// The survival probability, to many digits.
    Survival,
    /// The large entries of the surviving distribution, to a few digits.
    Coarse,
}

impl Accuracy {
    /// Returns the predicted time up to which an exact method is used, even if the series is
    /// cheaper.
    fn get_exact_allowance_seconds(self) -> f64 {
        match self {
            Accuracy::Entrywise => EXACT_DISTRIBUTION_ALLOWANCE_SECONDS,
            Accuracy::Survival => EXACT_SURVIVAL_ALLOWANCE_SECONDS,
            Accuracy::Coarse => EXACT_COARSE_ALLOWANCE_SECONDS,
        }
    }

    /// Returns the tolerance of one segment of a series, relative to the surviving mass.
    fn get_series_tolerance(self) -> f64 {
        match self {
            Accuracy::Entrywise | Accuracy::Survival => laguerre::FINE_TOLERANCE,
            Accuracy::Coarse => laguerre::COARSE_TOLERANCE,
        }
    }
}

/// The reason that a query stopped without a result.
#[derive(Debug)]
pub(crate) enum EvolutionError {
    Failed(Error),
    /// The chain is periodic or nearly so, and the query must be restarted on this stride.
    NeedsStride(Box<Stride>),
}

impl From<Error> for EvolutionError {
    fn from(error: Error) -> EvolutionError {
        EvolutionError::Failed(error)
    }
}

/// The survival function of one initial distribution, with the sums that nearby times share.
pub(crate) struct SurvivalCurve<'s> {
    start: &'s [Wide],
    stepped: SteppedSurvival,
    series: SurvivalSeries,
}

impl SurvivalCurve<'_> {
    /// `concentration` is the mean of the absorption time from `start` over its standard deviation.
    pub(crate) fn new(start: &[Wide], concentration: f64) -> SurvivalCurve<'_> {
        SurvivalCurve {
            start,
            stepped: SteppedSurvival::default(),
            series: SurvivalSeries::new(concentration),
        }
    }
}

#[derive(Clone, Copy)]
enum Method {
    Stepping,
    Squaring,
    /// The modes whose time scale is below `smooth_scale` are negligible.
    Series {
        smooth_scale: Wide,
    },
}

/// The state of one query, which has a single initial distribution.
#[derive(Debug)]
struct Query {
    accuracy: Accuracy,
    scan: OscillationScan,
    has_searched_for_stride: bool,
    /// The number of terms that the next series tries first.
    next_term_count: usize,
}

impl Query {
    fn new(start: &[Wide], accuracy: Accuracy) -> Query {
        let scan = OscillationScan::new(start, accuracy != Accuracy::Entrywise);
        Query { accuracy, scan, has_searched_for_stride: false, next_term_count: 0 }
    }
}

/// Advances distributions of one chain in time, and caches the results that queries share.
#[derive(Debug)]
pub(crate) struct Evolver<'a> {
    pub(crate) operators: ChainOperators<'a>,
    powers: KernelPowers,
    query: Query,
}

impl<'a> Evolver<'a> {
    pub(crate) fn new(chain: &'a Chain, options: &Options) -> Evolver<'a> {
        Evolver {
            operators: ChainOperators::new(chain, options),
            powers: KernelPowers::default(),
            query: Query::new(&[], Accuracy::Entrywise),
        }
    }

    /// Starts a query from the distribution `start`, with a new time budget.
    pub(crate) fn begin_query(&mut self, start: &[Wide], accuracy: Accuracy) {
        self.operators.budget = TimeBudget::default();
        self.query = Query::new(start, accuracy);
    }

    /// Advances `distribution`, which the query's chain has at `start_time`, by `duration`.
    pub(crate) fn advance_distribution(
        &mut self,
        distribution: &[Wide],
        start_time: Wide,
        duration: Wide,
    ) -> Result<TransientDistribution, EvolutionError> {
        let (probabilities, truncation_error) = match self.select_method(start_time, duration, 0)? {
            Method::Stepping => (self.advance_by_stepping(distribution, duration), None),
            Method::Squaring => {
                (self.powers.advance_by_time(&self.operators, distribution, duration), None)
            }
            Method::Series { smooth_scale } => {
                let mut propagator = SeriesPropagator {
                    operators: &mut self.operators,
                    tolerance: self.query.accuracy.get_series_tolerance(),
                    smooth_scale,
                    next_term_count: &mut self.query.next_term_count,
                };
                let approximation = propagator.advance_by_time(distribution, duration)?;
                (approximation.distribution, Some(approximation.error))
            }
        };
        let survival = self.operators.sum_surviving_mass(&probabilities);
        let rounding_error = -DECAY_RATE_ROUNDING_ERROR * survival.ln();
        let mut absolute_error = truncation_error;
        if (MIN_REPORTED_ROUNDING_ERROR..f64::INFINITY).contains(&rounding_error) {
            absolute_error = Some(rounding_error.max(truncation_error.unwrap_or(0.0)));
        }
        Ok(TransientDistribution { probabilities, survival, absolute_error })
    }

    /// Returns the value of `curve` at `time`. Its error is about `1e-9`, or small enough to decide
    /// whether it exceeds `target_survival`.
    pub(crate) fn compute_survival(
        &mut self,
        curve: &mut SurvivalCurve,
        time: Wide,
        target_survival: f64,
    ) -> Result<f64, EvolutionError> {
        let method = self.select_method(Wide::ZERO, time, curve.stepped.get_cached_count())?;
        let operators = &mut self.operators;
        Ok(match method {
            Method::Stepping => curve.stepped.compute_survival(operators, curve.start, time),
            Method::Squaring => {
                let distribution = self.powers.advance_by_time(operators, curve.start, time);
                operators.sum_surviving_mass(&distribution).to_f64()
            }
            Method::Series { smooth_scale } => curve.series.compute_survival(
                operators,
                curve.start,
                time,
                target_survival,
                smooth_scale,
            )?,
        })
    }

    /// Returns the predicted time of the survival probability at `time` by an exact method.
    pub(crate) fn estimate_exact_survival_seconds(&self, time: Wide) -> f64 {
        let stepping_seconds = self.operators.estimate_stepping_seconds(time, 0) / F64_STEP_SPEEDUP;
        stepping_seconds.min(self.powers.estimate_seconds(&self.operators, time))
    }

    /// Returns whether every mode that is too fast for the modal expansion is negligible at `time`.
    pub(crate) fn is_smooth_at(&mut self, time: Wide) -> Result<bool, Error> {
        let required_scale = compute_resolved_scale(time);
        let max_seconds = self.estimate_exact_survival_seconds(time).min(MAX_SCAN_SECONDS);
        let smooth_scale = self.query.scan.find_smooth_scale(
            &mut self.operators,
            time,
            required_scale,
            max_seconds,
        )?;
        Ok(smooth_scale == required_scale)
    }

    fn advance_by_stepping(&self, distribution: &[Wide], duration: Wide) -> Vec<Wide> {
        if self.query.accuracy == Accuracy::Coarse
            && let Some(result) = advance_by_plain_steps(&self.operators, distribution, duration)
        {
            return result;
        }
        self.operators.get_stepper().advance_by_time(distribution, duration)
    }

    /// Selects the method for advancing by `duration` from `start_time`, if `completed_step_count`
    /// steps are cached. Deducts an exact method's cost from the time budget.
    fn select_method(
        &mut self,
        start_time: Wide,
        duration: Wide,
        completed_step_count: usize,
    ) -> Result<Method, EvolutionError> {
        let (exact_method, exact_seconds) =
            self.select_exact_method(duration, completed_step_count);
        let allows_approximation = exact_seconds
            > self.query.accuracy.get_exact_allowance_seconds()
            && laguerre::is_long_enough(&self.operators, duration);
        if allows_approximation {
            if let Some(series) = self.select_series(start_time, duration, exact_seconds)? {
                return Ok(series);
            }
            if let Some(stride) = self.select_stride(exact_seconds) {
                return Err(EvolutionError::NeedsStride(Box::new(stride)));
            }
        }
        self.operators.budget.consume_seconds(exact_seconds)?;
        Ok(exact_method)
    }

    /// Returns the cheaper exact method for `duration`, and its predicted seconds.
    fn select_exact_method(&self, duration: Wide, completed_step_count: usize) -> (Method, f64) {
        let mut stepping_seconds =
            self.operators.estimate_stepping_seconds(duration, completed_step_count);
        if self.query.accuracy != Accuracy::Entrywise {
            stepping_seconds /= F64_STEP_SPEEDUP;
        }
        let squaring_seconds = self.powers.estimate_seconds(&self.operators, duration);
        if stepping_seconds <= squaring_seconds {
            (Method::Stepping, stepping_seconds)
        } else {
            (Method::Squaring, squaring_seconds)
        }
    }

    /// Returns the series if it resolves every remaining mode in less than `exact_seconds`.
    fn select_series(
        &mut self,
        start_time: Wide,
        duration: Wide,
        exact_seconds: f64,
    ) -> Result<Option<Method>, Error> {
        if self.operators.get_period() != 1 {
            return Ok(None);
        }
        let Some(cost) = self.operators.resolvent.estimate_elimination_cost()? else {
            return Ok(None);
        };
        let is_cheaper = |term_count: f64| cost.estimate_total_seconds(term_count) < exact_seconds;
        if !is_cheaper(TYPICAL_TERM_COUNT) {
            return Ok(None);
        }
        let smooth_scale = self.query.scan.find_smooth_scale(
            &mut self.operators,
            start_time + duration,
            compute_resolved_scale(duration),
            exact_seconds.min(MAX_SCAN_SECONDS),
        )?;
        if smooth_scale.is_zero() {
            return Ok(None);
        }
        // A survival series covers the whole duration, and a distribution is advanced in segments.
        let segment_duration = match self.query.scan.get_lifetime() {
            Some(lifetime) if self.query.accuracy != Accuracy::Survival => {
                duration.min(lifetime * laguerre::MAX_SEGMENT_LIFETIMES)
            }
            _ => duration,
        };
        // The number of terms is proportional to the highest frequency that must be resolved.
        let frequency_ratio = (compute_resolved_scale(segment_duration) / smooth_scale).to_f64();
        let term_count = TYPICAL_TERM_COUNT * frequency_ratio.max(1.0);
        let is_feasible = term_count <= laguerre::MAX_TERM_COUNT as f64 && is_cheaper(term_count);
        Ok(is_feasible.then_some(Method::Series { smooth_scale }))
    }

    /// Searches for a stride, at most once in a query, if `exact_seconds` more would make the query
    /// slow.
    fn select_stride(&mut self, exact_seconds: f64) -> Option<Stride> {
        let is_slow = self.operators.budget.get_used_seconds() + exact_seconds > MIN_STRIDE_SECONDS;
        if !self.operators.is_discrete() || !is_slow || self.query.has_searched_for_stride {
            return None;
        }
        self.query.has_searched_for_stride = true;
        find_stride(&self.operators, self.query.scan.get_persistent_modes())
    }
}

/// Returns the shortest time scale that an approximation over `duration` resolves at its typical
/// cost.
fn compute_resolved_scale(duration: Wide) -> Wide {
    duration * SMOOTH_SCALE_DIVISOR.recip()
}

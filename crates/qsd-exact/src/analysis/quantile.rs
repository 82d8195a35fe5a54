//! The quantiles of the absorption time, each by the first of three methods that is accurate.
//!
//! 1. The two solves for the moments are also inverse iteration. On a metastable chain they show
//!    that survival is `c · e^(−θt)` at all but the earliest times, so a median of `1e40` needs no
//!    further work.
//! 2. A few more solves give [more modes](super::modes).
//! 3. Otherwise the distribution is [advanced](super::evolution) to each time of a bisection.

use std::convert::Infallible;

use qsd_core::{Time, Wide};

use super::evolution::{EvolutionError, Evolver, SurvivalCurve};
use super::modes::{LifetimeVectors, ModalExpansion};
use super::time::{
    MAX_RESOLVED_STEPS, compute_exponential_rate, convert_log_survival, get_time_resolution,
    round_down_time,
};
use crate::cost_model::EXACT_QUANTILE_ALLOWANCE_SECONDS;
use crate::error::Error;

/// The allowed error of the survival probability at a quantile.
const SURVIVAL_TOLERANCE: f64 = 1e-9;
/// A survival probability that exceeds its target by at most this has reached it.
const TIE_TOLERANCE: f64 = 1e-14;
/// The relative tolerance within which an exponential quantile is an integer number of steps.
const STEP_TIE_TOLERANCE: f64 = 1e-13;

/// The residual of the slowest mode is taken to be at least this, the level of rounding.
const MIN_RESIDUAL: f64 = 1e-15;
/// The factor between the residual and the bound on the amplitude of the faster modes.
const RESIDUAL_SAFETY_FACTOR: f64 = 4.0;

/// The relative amount by which the initial bracket is widened, to allow for rounding.
const BRACKET_MARGIN: f64 = 1e-9;
/// The relative width of a bracket at which bisection stops.
const BRACKET_TOLERANCE: f64 = 1e-12;
/// A bracket whose bounds have a larger ratio is bisected at their geometric mean.
const MAX_ARITHMETIC_RATIO: f64 = 4.0;
/// The multiples of an approximate quantile that are tested before bisection starts.
const GUESS_FACTORS: [f64; 2] = [1.1, 0.9];
/// The largest number of times, each half of the previous, in a search for the last crossing.
const MAX_HALVING_COUNT: usize = 30;

/// The modal expansion is not tried if the mean exceeds this many standard deviations.
const MAX_MODAL_CONCENTRATION: f64 = 4.0;
/// The basis of the modal expansion may use the memory limit divided by this.
const MODAL_MEMORY_DIVISOR: u64 = 4;
/// The relative error of a solve by elimination, and that of an iterative solve as a divisor of
/// its tolerance.
const ELIMINATION_ERROR: f64 = 1e-14;
const ITERATIVE_ERROR_DIVISOR: f64 = 20.0;
/// The expansion is not started if an exact method costs less than this many solves.
const MIN_SOLVES_TO_START: f64 = 8.0;
/// Once its error is below [`MAX_GUESS_ERROR`], the expansion stops if an exact method costs less
/// than this many solves.
const MIN_SOLVES_TO_CONTINUE: f64 = 4.0;
const MAX_GUESS_ERROR: f64 = 1e-2;
/// From this Arnoldi step on, the error must gain a digit every [`STEPS_PER_DIGIT`] steps, starting
/// from `10^INITIAL_LOG10_ERROR`. Slower convergence would not reach the tolerance.
const MIN_MONITORED_STEP: usize = 10;
const STEPS_PER_DIGIT: f64 = 4.0;
const INITIAL_LOG10_ERROR: f64 = 2.0;

/// Returns whether `survival` is at most `target_survival`, to within rounding.
pub(super) fn has_reached_target(survival: f64, target_survival: f64) -> bool {
    survival <= target_survival + TIE_TOLERANCE
}

/// The moments of the absorption time, conditioned on absorption.
#[derive(Clone, Copy)]
pub(super) struct Moments {
    pub(super) mean: Wide,
    pub(super) standard_deviation: Wide,
}

/// The slowest mode of the probability of absorption after a time.
pub(super) struct SlowestMode {
    pub(super) weight: Wide,
    pub(super) decay_rate: Wide,
    /// The relative difference between the directions of the first two inverse iterates.
    pub(super) residual: f64,
}

impl SlowestMode {
    /// Returns the probability of absorption after `time`, or `None` if the other modes are not
    /// negligible. A mode that is `r` times faster is reduced by `r` in a solve, and `e^(−r·x)` is
    /// at most `1 / (e·r·x)`.
    fn compute_tail_probability(&self, time_kind: Time, time: Wide) -> Option<f64> {
        let exponent = (compute_exponential_rate(time_kind, self.decay_rate) * time).to_f64();
        let error = RESIDUAL_SAFETY_FACTOR * self.residual.max(MIN_RESIDUAL)
            / (std::f64::consts::E * exponent);
        let is_accurate = error <= SURVIVAL_TOLERANCE && self.residual < SURVIVAL_TOLERANCE;
        is_accurate.then(|| (self.weight * convert_log_survival(-exponent)).to_f64())
    }

    /// Returns the real time at which this mode alone equals `tail_probability`.
    fn solve_for_time(&self, time_kind: Time, tail_probability: f64) -> Wide {
        Wide::from((self.weight / tail_probability.into()).ln())
            / compute_exponential_rate(time_kind, self.decay_rate)
    }
}

/// An interval of time in which survival decreases to `target_survival`.
#[derive(Clone, Copy)]
struct Bracket {
    time_kind: Time,
    target_survival: f64,
    lower_bound: Wide,
    upper_bound: Wide,
    /// A positive lower bound, for geometric bisection while `lower_bound` is zero.
    min_time: Wide,
}

impl Bracket {
    /// Replaces one bound by `time`, at which the survival probability is `survival`.
    fn update_bound(&mut self, time: Wide, survival: f64) {
        if has_reached_target(survival, self.target_survival) {
            self.upper_bound = time;
        } else {
            self.lower_bound = time;
        }
    }

    /// Returns the first time at which `compute_survival` reaches the target, by bisection.
    fn find_crossing<E>(
        mut self,
        mut compute_survival: impl FnMut(Wide) -> Result<f64, E>,
    ) -> Result<Wide, E> {
        let resolution = get_time_resolution(self.time_kind);
        while self.upper_bound - self.lower_bound
            > (self.upper_bound * BRACKET_TOLERANCE).max(resolution)
        {
            let positive_bound = self.lower_bound.max(self.min_time);
            let midpoint = if self.upper_bound > positive_bound * MAX_ARITHMETIC_RATIO {
                (positive_bound * self.upper_bound).sqrt()
            } else {
                (self.lower_bound + self.upper_bound) * 0.5
            };
            let time = round_down_time(self.time_kind, midpoint).max(self.lower_bound + resolution);
            self.update_bound(time, compute_survival(time)?);
        }
        Ok(self.upper_bound)
    }

    /// Returns the last time at which `compute_survival` crosses the target, or `None` if none is
    /// found. `compute_survival` may be inaccurate at early times.
    fn find_last_crossing(self, compute_survival: impl Fn(Wide) -> f64) -> Option<Wide> {
        let halve_time = |&time: &Wide| {
            (time > self.min_time).then(|| round_down_time(self.time_kind, time * 0.5))
        };
        let times: Vec<Wide> = std::iter::successors(Some(self.upper_bound), halve_time)
            .take(MAX_HALVING_COUNT)
            .collect();
        let index = times.iter().position(|&time| compute_survival(time) > self.target_survival)?;
        let bracket = Bracket {
            lower_bound: times[index],
            upper_bound: times[index.checked_sub(1)?],
            ..self
        };
        let Ok(time) = bracket.find_crossing(|time| Ok::<_, Infallible>(compute_survival(time)));
        Some(time)
    }
}

/// A quantile of the modal expansion.
#[derive(Clone, Copy)]
struct ModalQuantile {
    time: Wide,
    /// The estimated error of the survival probability at `time`.
    survival_error: f64,
}

/// The results that the quantiles of one absorption time share.
pub(super) struct QuantileSearch<'s> {
    vectors: LifetimeVectors<'s>,
    slowest_mode: SlowestMode,
    expansion: Option<ModalExpansion<'s>>,
    curve: SurvivalCurve<'s>,
    /// The probability of never being absorbed.
    limiting_survival: f64,
    moments: Moments,
}

impl<'s> QuantileSearch<'s> {
    pub(super) fn new(
        vectors: LifetimeVectors<'s>,
        slowest_mode: SlowestMode,
        limiting_survival: f64,
        moments: Moments,
    ) -> QuantileSearch<'s> {
        let concentration = (moments.mean / moments.standard_deviation).to_f64();
        let curve = SurvivalCurve::new(vectors.start, concentration);
        QuantileSearch { vectors, slowest_mode, expansion: None, curve, limiting_survival, moments }
    }

    /// Returns the first time by which absorption has the probability `level`.
    pub(super) fn find_quantile(
        &mut self,
        evolver: &mut Evolver,
        level: f64,
    ) -> Result<Wide, EvolutionError> {
        let time_kind = evolver.operators.chain.get_time();
        let target_survival = 1.0 - level;
        let mut guess =
            self.slowest_mode.solve_for_time(time_kind, target_survival - self.limiting_survival);
        if guess.is_positive()
            && self.slowest_mode.compute_tail_probability(time_kind, guess).is_some()
        {
            return Ok(round_up_quantile(time_kind, guess));
        }

        let mut bracket = self.create_bracket(evolver, level);
        if let Some(modal) = self.find_modal_quantile(evolver, bracket)? {
            if modal.survival_error <= SURVIVAL_TOLERANCE && evolver.is_smooth_at(modal.time)? {
                return Ok(modal.time);
            }
            guess = modal.time;
        }

        let mut compute_survival =
            |time: Wide| match self.slowest_mode.compute_tail_probability(time_kind, time) {
                Some(tail_probability) => Ok(self.limiting_survival + tail_probability),
                None => evolver.compute_survival(&mut self.curve, time, target_survival),
            };
        // Late times are the most expensive, so the guess is tested before the bracket's midpoint.
        for factor in GUESS_FACTORS {
            let time = round_down_time(time_kind, guess * factor);
            if bracket.lower_bound < time && time < bracket.upper_bound {
                bracket.update_bound(time, compute_survival(time)?);
            }
        }
        bracket.find_crossing(compute_survival)
    }

    /// Returns the bounds that Cantelli's inequality gives for the quantile at `level`.
    fn create_bracket(&self, evolver: &Evolver, level: f64) -> Bracket {
        let time_kind = evolver.operators.chain.get_time();
        let resolution = get_time_resolution(time_kind);
        let target_survival = 1.0 - level;
        let tail_probability = target_survival - self.limiting_survival;
        let root_odds =
            Wide::from(((1.0 - self.limiting_survival) / tail_probability - 1.0).sqrt());
        let Moments { mean, standard_deviation } = self.moments;
        let lower_bound = (mean - standard_deviation / root_odds).max(Wide::ZERO);
        let upper_bound = mean + standard_deviation * root_odds;
        let min_time = Wide::from(level) / evolver.operators.get_max_outflow().into();
        Bracket {
            time_kind,
            target_survival,
            lower_bound: round_down_time(time_kind, lower_bound * (1.0 - BRACKET_MARGIN)),
            upper_bound: round_down_time(time_kind, upper_bound * (1.0 + BRACKET_MARGIN))
                + resolution,
            min_time: min_time.max(resolution),
        }
    }

    /// Refines the modal expansion while that is cheaper than an exact method, and returns its
    /// quantile in `bracket`. Returns `None` if the expansion is unsuitable or has no crossing.
    fn find_modal_quantile(
        &mut self,
        evolver: &mut Evolver,
        bracket: Bracket,
    ) -> Result<Option<ModalQuantile>, Error> {
        let solve_seconds = evolver.operators.estimate_solve_cost()?.solve_seconds;
        let is_exact_cheaper = |evolver: &Evolver, time: Wide, solve_count: f64| {
            evolver.estimate_exact_survival_seconds(time)
                < (solve_count * solve_seconds).max(EXACT_QUANTILE_ALLOWANCE_SECONDS)
        };
        if self.moments.standard_deviation * MAX_MODAL_CONCENTRATION < self.moments.mean
            || is_exact_cheaper(evolver, bracket.upper_bound, MIN_SOLVES_TO_START)
            || evolver.operators.get_period() > 1
        {
            return Ok(None);
        }
        let options = *evolver.operators.resolvent.get_options();
        let solve_error = if evolver.operators.is_iterative()? {
            options.tolerance / ITERATIVE_ERROR_DIVISOR
        } else {
            ELIMINATION_ERROR
        };
        let expansion = self.expansion.get_or_insert_with(|| {
            let time_scale = self.slowest_mode.decay_rate.recip();
            let max_bytes = options.memory_limit / MODAL_MEMORY_DIVISOR;
            ModalExpansion::new(self.vectors, time_scale, bracket.time_kind, max_bytes)
        });
        loop {
            let crossing = bracket.find_last_crossing(|time| {
                self.limiting_survival + expansion.compute_tail_probability(time)
            });
            let quantile = crossing.map(|time| ModalQuantile {
                time,
                survival_error: expansion.estimate_error(time, solve_error),
            });
            let is_sufficient = quantile.is_some_and(|ModalQuantile { time, survival_error }| {
                survival_error <= SURVIVAL_TOLERANCE
                    || (survival_error < MAX_GUESS_ERROR
                        && is_exact_cheaper(evolver, time, MIN_SOLVES_TO_CONTINUE))
            });
            if is_sufficient
                || !is_converging(quantile, expansion.get_step_count())
                || !expansion.extend_basis(evolver.operators.get_unkilled_resolvent())?
            {
                return Ok(quantile);
            }
        }
    }
}

/// Returns whether the error of `quantile` after `step_count` Arnoldi steps justifies more steps.
fn is_converging(quantile: Option<ModalQuantile>, step_count: usize) -> bool {
    let max_error = 10f64.powf(INITIAL_LOG10_ERROR - step_count as f64 / STEPS_PER_DIGIT);
    step_count < MIN_MONITORED_STEP
        || quantile.is_some_and(|quantile| quantile.survival_error < max_error)
}

/// Returns the first valid time at or after the real `time`. A `time` that exceeds an integer only
/// by rounding counts as that integer.
fn round_up_quantile(time_kind: Time, time: Wide) -> Wide {
    if time_kind == Time::Discrete && time.to_f64() < MAX_RESOLVED_STEPS {
        round_down_time(time_kind, time * (1.0 - STEP_TIE_TOLERANCE)) + Wide::ONE
    } else {
        time
    }
}

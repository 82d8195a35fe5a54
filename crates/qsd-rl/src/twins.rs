//! Convergence detection for the natural actor.
//!
//! A small update does not imply convergence, because the flux between metastable sets can be below
//! rounding error. Two runs therefore start from very different distributions, and the error is
//! estimated from their difference and from their drift since the previous check.

use ndarray::Array1;
use qsd_core::{Chain, Estimator, SetupError, StepSchedule, Wide, Work, stream};
use rand::RngExt;

use crate::natural_actor::NaturalActor;

/// The number of runs. Run `i` uses stream `i`, and the random initial logits use the next stream.
const RUN_COUNT: u64 = 2;
/// The check interval is a run's update count divided by this, so that slow drift accumulates to a
/// measurable change.
const CHECK_INTERVAL_DIVISOR: u64 = 8;
/// The limit on the growth of the check interval, in updates per run.
const MAX_CHECK_INTERVAL: u64 = 10_000_000;
/// The minimum check interval, in passes over the states. It overrides [`MAX_CHECK_INTERVAL`].
const MIN_PASSES_PER_CHECK: u64 = 8;
/// With fewer updates per run, both runs advance on the calling thread.
const MIN_PARALLEL_UPDATES: u64 = 10_000;
/// The ratio of the error estimate to the largest observed relative difference.
const ERROR_SAFETY_FACTOR: f64 = 10.0;
/// The runs have stalled if their drift in a full check interval is below this absolute limit, and
/// below [`MAX_STALLED_DRIFT_RATIO`] times the error estimate.
const MAX_STALLED_DRIFT: f64 = 1e-12;
const MAX_STALLED_DRIFT_RATIO: f64 = 1e-6;

/// Two runs of the [`NaturalActor`]: one from the uniform distribution, and a control from a
/// random distribution.
///
/// ```
/// let chain = qsd_models::queue(&[1.25; 49])?;
/// let mut twins = qsd_rl::Twins::new(&chain, 1)?;
/// while twins.advance(u64::MAX).error > 1e-10 {}
/// assert!(twins.law()[49].relative_error(0.1.into()) < 1e-3);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Twins {
    primary: MonitoredRun,
    control: MonitoredRun,
}

/// The result of [`Twins::advance`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ConvergenceCheck {
    /// An estimate of the largest relative error of any probability.
    pub error: f64,
    /// Whether both runs have stopped changing, so that more updates cannot reduce `error`.
    pub is_stalled: bool,
}

impl Twins {
    /// Creates both runs on `chain`, with a step size of 1.
    ///
    /// # Errors
    /// Returns [`SetupError::NoQsd`] if `chain` has no QSD.
    pub fn new(chain: &Chain, seed: u64) -> Result<Twins, SetupError> {
        let logit_count = chain.states() - 1;
        // The control's weights have a heavy tail, so that it weights even large sets unevenly.
        let mut random = stream(seed, RUN_COUNT);
        let control_theta =
            (0..logit_count).map(|_| -2.0 * (1.0 - random.random::<f64>()).ln()).collect();
        let create_run = |theta: Array1<f64>, run_index| {
            NaturalActor::new(chain, theta.view(), StepSchedule::ONE, stream(seed, run_index))
                .map(|actor| MonitoredRun { distribution: actor.get_distribution(), actor })
        };
        Ok(Twins {
            primary: create_run(Array1::zeros(logit_count), 0)?,
            control: create_run(control_theta, 1)?,
        })
    }

    /// Runs until the next convergence check, or until the total work of both runs reaches `limit`.
    /// An update counts as one iteration and as one transition. The check interval grows with the
    /// update count.
    pub fn advance(&mut self, limit: impl Into<Work>) -> ConvergenceCheck {
        let Work { iterations, transitions } = limit.into();
        let max_count = iterations.min(transitions) / RUN_COUNT;
        let current_count = self.primary.actor.get_work().iterations;
        let check_interval = (current_count / CHECK_INTERVAL_DIVISOR)
            .min(MAX_CHECK_INTERVAL)
            .max(MIN_PASSES_PER_CHECK * self.law().len() as u64);
        let added_count = check_interval.min(max_count.saturating_sub(current_count));

        let run_limit = Work::iterations(current_count + added_count);
        let mut advance_primary = || self.primary.advance_and_measure_drift(run_limit);
        let mut advance_control = || self.control.advance_and_measure_drift(run_limit);
        let (primary_drift, control_drift) = if added_count < MIN_PARALLEL_UPDATES {
            (advance_primary(), advance_control())
        } else {
            rayon::join(advance_primary, advance_control)
        };
        let drift = primary_drift.max(control_drift);
        let disagreement =
            compute_max_relative_difference(&self.primary.distribution, &self.control.distribution);
        let error = ERROR_SAFETY_FACTOR * drift.max(disagreement).max(f64::EPSILON);
        let is_stalled = added_count == check_interval
            && drift < MAX_STALLED_DRIFT
            && drift < MAX_STALLED_DRIFT_RATIO * error;
        ConvergenceCheck { error, is_stalled }
    }

    /// Returns the number of updates of both runs together.
    pub fn get_update_count(&self) -> u64 {
        RUN_COUNT * self.primary.actor.get_work().iterations
    }

    /// Returns the distribution of the run that started from the uniform distribution.
    pub fn law(&self) -> &Array1<Wide> {
        &self.primary.distribution
    }
}

/// A natural actor, and its distribution at the last check.
#[derive(Clone, Debug)]
struct MonitoredRun {
    actor: NaturalActor,
    distribution: Array1<Wide>,
}

impl MonitoredRun {
    /// Advances to `limit`, and returns the largest relative change of any probability.
    fn advance_and_measure_drift(&mut self, limit: Work) -> f64 {
        self.actor.advance(limit).expect("a step size of 1 cannot diverge");
        let previous = std::mem::replace(&mut self.distribution, self.actor.get_distribution());
        compute_max_relative_difference(&self.distribution, &previous)
    }
}

/// Returns the largest difference of corresponding entries, relative to the larger of the two.
fn compute_max_relative_difference(left: &Array1<Wide>, right: &Array1<Wide>) -> f64 {
    std::iter::zip(left, right)
        .map(|(&left, &right)| left.min(right).relative_error(left.max(right)))
        .fold(0.0, f64::max)
}

//! One parallel task's part of a policy gradient batch: independent samples, and walkers.

use qsd_core::{Arrivals, Fate, Random, simulate_for_duration};

use super::options::PolicyGradientOptions;
use super::statistics::{BatchSums, RunningMeans};
use crate::family::Family;

/// Samples that are not surviving states are rejected. Above this rate they are also penalised.
const MAX_REJECTION_RATE: f64 = 0.1;
/// The limit on `β / α`, which bounds the influence of one rare sample on the gradient.
const MAX_RATIO: f64 = 10.0;
/// The walkers' weight is proportional to the acceptance rate, down to this rate.
const MIN_ACCEPTANCE_RATE: f64 = 0.1;
/// The maximum number of events that one walker simulates per update.
const MAX_WALKER_EVENTS: u64 = 100_000;
/// After this many rejected samples, an absorbed walker restarts from an initial state.
const MAX_RESTART_ATTEMPTS: usize = 1000;

/// The random stream, walkers and gradient accumulator of one task.
pub(super) struct Worker<F: Family, P: Arrivals> {
    cache: F::Cache,
    scratch: P::Scratch,
    walkers: Vec<P::State>,
    random: Random,
    gradient: Vec<f32>,
}

impl<F: Family, P: Arrivals<Code = F::State>> Worker<F, P> {
    /// Creates a worker with `walker_count` walkers at initial states of `process`.
    pub(super) fn new(
        family: &F,
        process: &P,
        walker_count: usize,
        mut random: Random,
    ) -> Result<Self, P::Error> {
        let walkers =
            (0..walker_count).map(|_| process.start(&mut random)).collect::<Result<_, _>>()?;
        Ok(Worker {
            cache: family.create_cache(),
            scratch: process.create_scratch(),
            walkers,
            random,
            gradient: vec![0.0; family.get_parameter_count()],
        })
    }

    /// Accumulates the gradient terms of `sample_count` new samples and of the walkers. Returns the
    /// sums over the accepted samples.
    pub(super) fn accumulate_gradient(
        &mut self,
        family: &F,
        process: &P,
        sample_count: usize,
        means: &RunningMeans,
        options: &PolicyGradientOptions,
    ) -> BatchSums {
        let mut sums = BatchSums::default();
        for _ in 0..sample_count {
            self.add_sample_score(family, process, means, options.walker_weight, &mut sums);
        }
        // The mean outflow is zero until a sample has been accepted.
        let duration = options.walker_event_count / means.outflow;
        let duration = if duration.is_finite() { duration } else { 0.0 };
        let total_weight = options.walker_weight
            * sample_count as f64
            * means.acceptance_rate.max(MIN_ACCEPTANCE_RATE);
        self.add_walker_scores(family, process, duration, total_weight);
        sums
    }

    /// Adds the accumulated gradient to `total`, and resets it to zero.
    #[inline(always)]
    pub(super) fn drain_gradient_into(&mut self, total: &mut [f32]) {
        for (sum, component) in total.iter_mut().zip(&mut self.gradient) {
            *sum += std::mem::take(component);
        }
    }

    /// Samples a state, adds its score weighted by its advantage, and records it in `sums`.
    #[inline]
    fn add_sample_score(
        &mut self,
        family: &F,
        process: &P,
        means: &RunningMeans,
        walker_weight: f64,
        sums: &mut BatchSums,
    ) {
        let code = family.sample_state(&mut self.cache, &mut self.random);
        let mut inflow_ratio = 0.0;
        let add_inflow = |source: &F::State, weight| {
            inflow_ratio += weight * family.compute_probability_ratio(&mut self.cache, source);
        };
        let outgoing = process.visit_incoming_transitions(&mut self.scratch, &code, add_inflow);
        let advantage = if let Some(outgoing) = outgoing {
            let ratio = ((inflow_ratio + means.exit) / outgoing.outflow).min(MAX_RATIO);
            sums.accepted_count += 1.0;
            sums.ratio += ratio;
            sums.outflow += outgoing.outflow;
            sums.exit += outgoing.exit;
            ratio - means.ratio - walker_weight
        } else if 1.0 - means.acceptance_rate > MAX_REJECTION_RATE {
            MAX_REJECTION_RATE + means.acceptance_rate - 1.0
        } else {
            return;
        };
        family.add_score(&self.cache, advantage as f32, &mut self.gradient);
    }

    /// Simulates each walker for `duration`, and adds their scores with `total_weight` in all.
    /// A walker restarts on absorption, and after a simulation error.
    fn add_walker_scores(&mut self, family: &F, process: &P, duration: f64, total_weight: f64) {
        let Worker { cache, walkers, random, gradient, .. } = self;
        let weight = (total_weight / walkers.len() as f64) as f32;
        for walker in walkers {
            let mut remaining_events = MAX_WALKER_EVENTS;
            let fate =
                simulate_for_duration(process, walker, duration, &mut remaining_events, random);
            if matches!(fate, Ok(Some(Fate::Absorbed)) | Err(_)) {
                *walker = (0..MAX_RESTART_ATTEMPTS)
                    .find_map(|_| process.decode_state(&family.sample_state(cache, random)))
                    .or_else(|| process.start(random).ok())
                    .expect("`start` succeeded when the walkers were created");
            }
            family.evaluate_log_probability(cache, &process.encode_state(walker));
            family.add_score(cache, weight, gradient);
        }
    }
}

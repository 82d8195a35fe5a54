//! The natural actor for any [`Family`]: Adam on the policy gradient
//!
//! ```text
//! cov over x ~ α of ( β(x) / α(x), ∇ln α(x) ),   β/α = (inflow/α + decay) / outflow
//! ```
//!
//! A sample costs the probabilities of its predecessors. The ratio is 1 at the QSD, so the variance
//! decreases as the fit improves. The ratio replaces its logarithm, which agrees to first order but
//! rewards a distribution for dropping the states that it fits poorly.
//!
//! One transition is insensitive to the chain's slowest modes, in which the family's approximation
//! error would bias the fit. A small fraction of the target is therefore the distribution of
//! walkers, which simulate the chain and restart from `α` on absorption. That distribution also
//! equals `α` only at the QSD.
//!
//! The method has no error estimate: validate it with
//! [`SampleStatistics`](crate::SampleStatistics).

mod adam;
mod options;
mod statistics;
mod worker;

use qsd_core::{Arrivals, DivergenceError, RunCallbacks, Stop, Work, stream};
use rayon::prelude::*;

use self::adam::Adam;
pub use self::options::PolicyGradientOptions;
use self::statistics::{BatchSums, RunningMeans};
use self::worker::Worker;
use crate::family::Family;
use crate::simd::dispatch_simd;

/// The number of workers, each with its own random stream, that share a batch.
const WORKER_COUNT: usize = 8;
/// The ratio of the batch size to the number of walkers.
const SAMPLES_PER_WALKER: usize = 8;
/// The number of updates over which the step size increases linearly from zero.
const WARMUP_UPDATES: f64 = 100.0;
/// The number of updates between calls of the callbacks.
const UPDATES_PER_CALLBACK: u64 = 10;

/// A run that trains a family towards the QSD of a process. The thread count affects no result.
pub struct PolicyGradient<'a, F: Family, P: Arrivals> {
    family: F,
    process: &'a P,
    options: PolicyGradientOptions,
    workers: Vec<Worker<F, P>>,
    optimizer: Adam,
    /// Holds the summed gradient, and then the parameter update computed from it.
    update_buffer: Vec<f32>,
    running_means: RunningMeans,
    update_count: u64,
}

impl<'a, F: Family + Send, P: Arrivals<Code = F::State>> PolicyGradient<'a, F, P> {
    /// Creates a run from the current parameters of `family`, with the walkers at initial states
    /// of `process`.
    ///
    /// # Errors
    /// Returns the error of [`Process::start`](qsd_core::Process::start).
    pub fn new(
        family: F,
        process: &'a P,
        options: PolicyGradientOptions,
    ) -> Result<Self, P::Error> {
        let walkers_per_worker = options.batch_size.div_ceil(SAMPLES_PER_WALKER * WORKER_COUNT);
        let workers = (0..WORKER_COUNT as u64)
            .map(|index| {
                Worker::new(&family, process, walkers_per_worker, stream(options.seed, index))
            })
            .collect::<Result<_, _>>()?;
        let parameter_count = family.get_parameter_count();
        Ok(PolicyGradient {
            family,
            process,
            options,
            workers,
            optimizer: Adam::new(parameter_count),
            update_buffer: vec![0.0; parameter_count],
            running_means: RunningMeans::INITIAL,
            update_count: 0,
        })
    }

    /// Runs until the total work reaches either count of `limit`, or training is finished.
    ///
    /// # Errors
    /// Returns [`DivergenceError`] if an update makes the parameters invalid.
    pub fn advance(&mut self, limit: Work) -> Result<(), DivergenceError> {
        // Running inside the thread pool avoids waking it for every update.
        rayon::scope(|_| {
            while !self.is_finished() && !self.get_work().has_reached(limit) {
                self.update_parameters()?;
            }
            Ok(())
        })
    }

    /// Makes all remaining updates. Returns [`Stop::BudgetExhausted`] on completion, and otherwise
    /// [`Stop::Diverged`] or [`Stop::Interrupted`].
    pub fn train_family(&mut self, callbacks: RunCallbacks<'_>) -> Stop {
        loop {
            if self.advance(Work::iterations(self.update_count + UPDATES_PER_CALLBACK)).is_err() {
                return Stop::Diverged;
            } else if self.is_finished() {
                return Stop::BudgetExhausted;
            } else if (callbacks.is_cancelled)() {
                return Stop::Interrupted;
            }
            (callbacks.report_progress)(self.get_progress());
        }
    }

    /// Returns whether all [`update_count`](PolicyGradientOptions::update_count) updates are done.
    pub fn is_finished(&self) -> bool {
        self.update_count >= self.options.update_count
    }

    /// Returns the work so far. An iteration is an update, and a transition is a sampled state.
    pub fn get_work(&self) -> Work {
        Work { iterations: self.update_count, transitions: self.get_sample_count() }
    }

    /// Returns the number of states sampled for the batches so far.
    pub fn get_sample_count(&self) -> u64 {
        self.update_count * self.options.batch_size.next_multiple_of(WORKER_COUNT) as u64
    }

    /// Returns the fraction of the updates that is done.
    pub fn get_progress(&self) -> f64 {
        self.update_count as f64 / self.options.update_count as f64
    }

    /// Returns the family with its current parameters.
    pub fn get_family(&self) -> &F {
        &self.family
    }

    /// Consumes the run, and returns the family with its current parameters.
    pub fn into_family(self) -> F {
        self.family
    }

    /// Samples one batch and applies its update.
    fn update_parameters(&mut self) -> Result<(), DivergenceError> {
        let samples_per_worker = self.options.batch_size.div_ceil(WORKER_COUNT);
        let run_worker = |worker: &mut Worker<F, P>| {
            worker.accumulate_gradient(
                &self.family,
                self.process,
                samples_per_worker,
                &self.running_means,
                &self.options,
            )
        };
        let worker_sums: Vec<BatchSums> =
            self.workers.par_iter_mut().with_max_len(1).map(run_worker).collect();
        self.update_count += 1;
        self.running_means.add_batch(
            &BatchSums::from_workers(&worker_sums),
            samples_per_worker * WORKER_COUNT,
            self.update_count,
        );
        self.compute_update();
        if self.family.apply_update(&self.update_buffer) {
            Ok(())
        } else {
            Err(DivergenceError { iteration: self.update_count })
        }
    }

    /// Fills `update_buffer` with Adam's update for the workers' gradients, and clears those.
    fn compute_update(&mut self) {
        let warmup_factor = (self.update_count as f64 / WARMUP_UPDATES).min(1.0);
        let step_size = self.options.max_step_size * warmup_factor * (1.0 - self.get_progress());
        dispatch_simd(
            #[inline(always)]
            || {
                let gradient = &mut self.update_buffer;
                gradient.fill(0.0);
                for worker in &mut self.workers {
                    worker.drain_gradient_into(gradient);
                }
                self.family.finalize_gradient(gradient);
                self.optimizer.convert_to_update(gradient, step_size as f32, self.update_count);
            },
        )
    }
}

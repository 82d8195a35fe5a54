//! The tour methods: equations 7, 8 and 9 of Cai, Lin and Zhou (2022).
//!
//! Tour `n` has duration `τ` and spends `c(x)` in state `x`; then `α ← P(α + εₙ (c − τα))`. A tour
//! costs its step count times the logarithm of the state count. The error decreases as `n^−1/2` at
//! best, and far more slowly when the decay rate is comparable to the mixing rate.
//!
//! A metastable chain is practically never absorbed, so tours are truncated. In discrete time
//! truncation after `L` steps keeps the QSD as the fixed point, since it is an eigenvector of
//! `I + K + … + K^(L−1)`. In continuous time truncation after `L` jumps would not, so there an
//! independent exponential timer of rate `s` truncates the tour, which gives `(s − Q)⁻¹`.

mod iterate;
mod simplex;

use std::num::NonZeroU64;

use ndarray::{Array1, ArrayView1};
use qsd_core::{Chain, DivergenceError, Estimator, Random, SetupError, StepSchedule, Time, Work};
use rand::RngExt;

use self::iterate::Iterate;
use crate::sampler::ChainSampler;

/// The update that a tour applies to the estimate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    /// The estimate is the fraction of the total time spent in each state: `εₙ = 1 / Στ`.
    Vanilla,
    /// The step sizes come from a schedule, and each step is projected on the simplex.
    Projection(StepSchedule),
    /// The estimate is the running mean of the projection method's iterates.
    Polyak(StepSchedule),
}

/// The options of [`Tours`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TourOptions {
    /// The update rule; the default is [`Rule::Vanilla`].
    pub rule: Rule,
    /// The step count at which a tour is truncated; in continuous time, approximately the mean of
    /// that count. The default is 1000.
    pub max_tour_steps: NonZeroU64,
}

impl Default for TourOptions {
    fn default() -> TourOptions {
        TourOptions {
            rule: Rule::Vanilla,
            max_tour_steps: const { NonZeroU64::new(1000).unwrap() },
        }
    }
}

/// An estimator that runs one of the tour methods.
#[derive(Clone, Debug)]
pub struct Tours {
    options: TourOptions,
    sampler: ChainSampler,
    random: Random,
    iterate: Iterate,
    /// The tour that a transition limit interrupted.
    paused_tour: Option<Tour>,
    /// The time that the current tour has spent in each state.
    occupation_times: Vec<f64>,
    /// The current tour's distinct states, with one extra element for the branch-free append.
    visited_states: Vec<u32>,
    work: Work,
    /// The total duration of the finished tours, in the chain's time unit.
    completed_time: f64,
    truncated_tour_count: u64,
}

#[derive(Clone, Copy, Debug)]
struct Tour {
    state: usize,
    step_count: u64,
    duration: f64,
    /// The number of distinct states visited.
    visited_count: usize,
    /// The rate of the truncation timer, in continuous time.
    timer_rate: f64,
    /// The timer's survival probability divided by a uniform sample. It expires below 1.
    timer_survival_ratio: f64,
}

enum TourStatus {
    Absorbed,
    Truncated,
    Paused,
}

impl Tours {
    /// Creates an estimator whose first tour starts at a sample from the weights `start`.
    ///
    /// # Errors
    /// Returns an error if `chain` has no QSD, or if `start` is not one non-negative weight for
    /// each state with a positive sum.
    pub fn new(
        chain: &Chain,
        start: ArrayView1<f64>,
        options: TourOptions,
        random: Random,
    ) -> Result<Tours, SetupError> {
        Ok(Tours {
            options,
            sampler: ChainSampler::new(chain, start)?,
            random,
            iterate: Iterate::new(start, matches!(options.rule, Rule::Polyak(_))),
            paused_tour: None,
            occupation_times: vec![0.0; chain.states()],
            visited_states: vec![0; chain.states() + 1],
            work: Work::default(),
            completed_time: 0.0,
            truncated_tour_count: 0,
        })
    }

    #[inline]
    fn start_tour<const CONTINUOUS: bool>(&mut self) -> Tour {
        let state = self.iterate.sample_state(&mut self.random);
        let mut tour = Tour {
            state,
            step_count: 0,
            duration: 0.0,
            visited_count: 0,
            timer_rate: 0.0,
            timer_survival_ratio: 0.0,
        };
        if CONTINUOUS {
            let mean_rate = if self.completed_time > 0.0 {
                self.work.transitions as f64 / self.completed_time
            } else {
                self.sampler.rates[state]
            };
            tour.timer_rate = mean_rate / self.options.max_tour_steps.get() as f64;
            tour.timer_survival_ratio = 1.0 / (1.0 - self.random.random::<f64>());
        }
        tour
    }

    /// Continues `tour` for at most `step_limit` steps.
    #[inline]
    fn simulate_tour<const CONTINUOUS: bool>(
        &mut self,
        tour: &mut Tour,
        step_limit: u64,
    ) -> TourStatus {
        let truncation_step = if CONTINUOUS { u64::MAX } else { self.options.max_tour_steps.get() };
        let last_step = tour.step_count.saturating_add(step_limit).min(truncation_step);
        // Local copies, which the optimiser can keep in registers.
        let mut current = *tour;
        let mut random = self.random.clone();
        let occupation_times = &mut self.occupation_times[..];
        let visited_states = &mut self.visited_states[..];
        let ChainSampler { transitions, rates, .. } = &self.sampler;
        let status = loop {
            if current.step_count == last_step {
                let is_truncated = last_step == truncation_step;
                break if is_truncated { TourStatus::Truncated } else { TourStatus::Paused };
            }
            // The mean holding time has less variance than a sampled one.
            let holding_time =
                if CONTINUOUS { 1.0 / (rates[current.state] + current.timer_rate) } else { 1.0 };
            visited_states[current.visited_count] = current.state as u32;
            current.visited_count += usize::from(occupation_times[current.state].to_bits() == 0);
            occupation_times[current.state] += holding_time;
            current.duration += holding_time;
            current.step_count += 1;
            if CONTINUOUS {
                current.timer_survival_ratio *= rates[current.state] * holding_time;
                if current.timer_survival_ratio < 1.0 {
                    break TourStatus::Truncated;
                }
            }
            match transitions.sample_next_state(current.state, &mut random) {
                Some(next_state) => current.state = next_state,
                None => break TourStatus::Absorbed,
            }
        };
        self.work.transitions += current.step_count - tour.step_count;
        self.random = random;
        *tour = current;
        status
    }

    /// Updates the estimate from the finished `tour`, and clears its occupation times.
    #[inline]
    fn apply_tour<const CONTINUOUS: bool>(&mut self, tour: &Tour) -> Result<(), DivergenceError> {
        let iteration = self.work.iterations + 1;
        let total_time = self.completed_time + tour.duration;
        let step_size = match self.options.rule {
            Rule::Vanilla => 1.0 / total_time,
            Rule::Projection(schedule) | Rule::Polyak(schedule) => {
                // Time is counted in mean holding times, so a schedule is independent of its unit.
                let mean_rate =
                    if CONTINUOUS { self.work.transitions as f64 / total_time } else { 1.0 };
                schedule.get_step_size(iteration) * mean_rate
            }
        };
        if !(step_size * tour.duration).is_finite() {
            return Err(DivergenceError { iteration });
        }
        let visited_states = &self.visited_states[..tour.visited_count];
        self.iterate.apply_step(step_size, tour.duration, visited_states, &self.occupation_times);
        for &state in visited_states {
            self.occupation_times[state as usize] = 0.0;
        }
        self.work.iterations = iteration;
        self.completed_time = total_time;
        Ok(())
    }

    fn run_tours<const CONTINUOUS: bool>(&mut self, limit: Work) -> Result<(), DivergenceError> {
        while !self.work.has_reached(limit) {
            let mut tour =
                self.paused_tour.take().unwrap_or_else(|| self.start_tour::<CONTINUOUS>());
            let step_limit = limit.transitions - self.work.transitions;
            match self.simulate_tour::<CONTINUOUS>(&mut tour, step_limit) {
                TourStatus::Paused => self.paused_tour = Some(tour),
                status => {
                    self.truncated_tour_count += u64::from(matches!(status, TourStatus::Truncated));
                    self.apply_tour::<CONTINUOUS>(&tour)?;
                }
            }
        }
        Ok(())
    }
}

impl Estimator for Tours {
    fn advance(&mut self, limit: Work) -> Result<(), DivergenceError> {
        match self.sampler.time {
            Time::Discrete => self.run_tours::<false>(limit),
            Time::Continuous => self.run_tours::<true>(limit),
        }
    }

    fn get_work(&self) -> Work {
        self.work
    }

    fn get_simulated_time(&self) -> f64 {
        self.completed_time + self.paused_tour.map_or(0.0, |tour| tour.duration)
    }

    fn estimate(&self) -> Array1<f64> {
        self.iterate.compute_estimate()
    }

    fn get_truncated_tour_count(&self) -> Option<u64> {
        Some(self.truncated_tour_count)
    }
}

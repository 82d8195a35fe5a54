//! The classical Fleming–Viot particle system on an enumerated chain, as an [`Estimator`].
//!
//! `N` particles follow the chain independently, and an absorbed particle takes the state of one
//! of the other `N − 1`. The estimate is the time average of their empirical distribution. Its
//! bias is of order `1/N`, and does not decrease with the length of the run.
//!
//! In discrete time each transition updates one particle, selected uniformly. That is the particle
//! system of the generator `K − I`, which has the QSD of `K` even if `K` is periodic. In continuous
//! time the particle is selected in proportion to its rate, and the clock advances by the mean
//! holding time. A transition costs `O(1)` in discrete time and `O(log N)` in continuous time.
//!
//! The average is kept in windows that double in length, and only the last two are used. So after
//! four iterations the burn-in is between a quarter and a half of the run.

use ndarray::{Array1, ArrayView1};
use qsd_core::{Chain, DivergenceError, Estimator, Random, SetupError, SumTree, Time, Work};
use rand::RngExt;

use crate::sampler::ChainSampler;

/// An absorbed particle needs another particle to copy.
const MIN_PARTICLE_COUNT: usize = 2;

/// The options of [`FlemingViotEstimator`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ParticleOptions {
    /// The number of particles, at least 2; the default is 1000. The bias is inversely
    /// proportional to it, and the cost of the burn-in is proportional to it.
    pub particle_count: usize,
}

impl Default for ParticleOptions {
    fn default() -> ParticleOptions {
        ParticleOptions { particle_count: 1000 }
    }
}

/// The error of [`FlemingViotEstimator::new`].
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ParticleSetupError {
    /// [`ParticleOptions::particle_count`] is below 2.
    #[error("particle_count must be at least {MIN_PARTICLE_COUNT}, got {particle_count}")]
    TooFewParticles {
        /// The rejected value.
        particle_count: usize,
    },
    /// The chain has no QSD, or the initial distribution is invalid.
    #[error(transparent)]
    Setup(#[from] SetupError),
}

#[derive(Clone, Copy, Debug)]
struct Particle {
    state: usize,
    /// The window time at which the particle entered `state`.
    entry_time: f64,
}

/// The Fleming–Viot method with a fixed number of particles, on an enumerated chain.
///
/// One iteration is `particle_count` transitions. For standard errors, or a chain that cannot be
/// enumerated, use [`FlemingViot`](crate::FlemingViot).
///
/// ```
/// use qsd_core::{Chain, Estimator, Time, Work, ndarray::array, stream};
/// use qsd_sa::{FlemingViotEstimator, ParticleOptions};
///
/// // Two states that swap at rate 1; the first is absorbed at rate 1.5. The QSD is (1/3, 2/3).
/// let chain = Chain::from_moves(Time::Continuous, [(0, 1, 1.0), (1, 0, 1.0)], vec![1.5, 0.0])?;
/// let start = array![0.5, 0.5];
/// let options = ParticleOptions { particle_count: 200 };
/// let mut particles = FlemingViotEstimator::new(&chain, start.view(), options, stream(1, 0))?;
/// particles.advance(Work::transitions(200_000))?;
/// assert!((particles.estimate()[0] * 3.0 - 1.0).abs() < 0.02);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct FlemingViotEstimator {
    sampler: ChainSampler,
    random: Random,
    particles: Vec<Particle>,
    /// The rate of each particle in continuous time; `None` in discrete time.
    particle_rates: Option<SumTree>,
    transition_count: u64,
    /// The transition count at which the current window ends.
    window_end: u64,
    /// The time since the current window began, in units of `1/N` steps in discrete time.
    window_time: f64,
    /// The total duration of the completed windows.
    completed_time: f64,
    /// The occupation time of each state in the current window, without the unfinished visits.
    current_occupation: Array1<f64>,
    /// The occupation time of each state in the previous window.
    previous_occupation: Array1<f64>,
}

impl FlemingViotEstimator {
    /// Creates a particle system whose initial states are sampled from the weights `start`.
    ///
    /// # Errors
    /// Returns an error if `options.particle_count` is below 2, if `chain` has no QSD, or if
    /// `start` is not one non-negative weight for each state with a positive sum.
    pub fn new(
        chain: &Chain,
        start: ArrayView1<f64>,
        options: ParticleOptions,
        mut random: Random,
    ) -> Result<FlemingViotEstimator, ParticleSetupError> {
        let ParticleOptions { particle_count } = options;
        if particle_count < MIN_PARTICLE_COUNT {
            return Err(ParticleSetupError::TooFewParticles { particle_count });
        }
        let sampler = ChainSampler::new(chain, start)?;
        let start_weights = SumTree::new(start.iter().copied());
        let particles: Vec<Particle> = (0..particle_count)
            .map(|_| Particle { state: start_weights.sample_index(&mut random), entry_time: 0.0 })
            .collect();
        let particle_rates = (sampler.time == Time::Continuous)
            .then(|| SumTree::new(particles.iter().map(|particle| sampler.rates[particle.state])));
        Ok(FlemingViotEstimator {
            sampler,
            random,
            particles,
            particle_rates,
            transition_count: 0,
            window_end: particle_count as u64,
            window_time: 0.0,
            completed_time: 0.0,
            current_occupation: Array1::zeros(chain.states()),
            previous_occupation: Array1::zeros(chain.states()),
        })
    }

    /// Advances the clock, and returns the index of the particle that makes the next transition.
    #[inline]
    fn select_particle(&mut self) -> Result<usize, DivergenceError> {
        let Some(rates) = &self.particle_rates else {
            self.window_time += 1.0;
            return Ok(self.random.random_range(0..self.particles.len()));
        };
        let holding_time = rates.get_total().recip();
        // The total rate or the simulated time can overflow if the rates are near the `f64` limits.
        let next_time = self.completed_time + self.window_time + holding_time;
        if holding_time == 0.0 || !(next_time * self.particles.len() as f64).is_finite() {
            return Err(DivergenceError { iteration: self.get_work().iterations + 1 });
        }
        self.window_time += holding_time;
        Ok(rates.sample_index(&mut self.random))
    }

    /// Returns the state of a uniformly sampled particle other than `excluded_index`.
    #[inline]
    fn sample_other_state(&mut self, excluded_index: usize) -> usize {
        let index = self.random.random_range(0..self.particles.len() - 1);
        self.particles[index + usize::from(index >= excluded_index)].state
    }

    #[inline]
    fn simulate_transition(&mut self) -> Result<(), DivergenceError> {
        let index = self.select_particle()?;
        let Particle { state, entry_time } = self.particles[index];
        self.current_occupation[state] += self.window_time - entry_time;
        let next_state = match self.sampler.transitions.sample_next_state(state, &mut self.random) {
            Some(next_state) => next_state,
            None => self.sample_other_state(index),
        };
        self.particles[index] = Particle { state: next_state, entry_time: self.window_time };
        if let Some(rates) = &mut self.particle_rates {
            rates.set_weight(index, self.sampler.rates[next_state]);
        }
        self.transition_count += 1;
        Ok(())
    }

    /// Returns the occupation times in the current window, with the unfinished visits.
    fn compute_window_occupation(&self) -> Array1<f64> {
        let mut occupation = self.current_occupation.clone();
        for particle in &self.particles {
            occupation[particle.state] += self.window_time - particle.entry_time;
        }
        occupation
    }

    /// Discards the previous window, and starts one that ends at twice the transition count.
    fn start_next_window(&mut self) {
        self.previous_occupation = self.compute_window_occupation();
        self.current_occupation.fill(0.0);
        for particle in &mut self.particles {
            particle.entry_time = 0.0;
        }
        self.completed_time += self.window_time;
        self.window_time = 0.0;
        self.window_end = self.window_end.saturating_mul(2);
    }
}

impl Estimator for FlemingViotEstimator {
    fn advance(&mut self, limit: Work) -> Result<(), DivergenceError> {
        let max_transitions =
            limit.iterations.saturating_mul(self.particles.len() as u64).min(limit.transitions);
        while self.transition_count < max_transitions {
            self.simulate_transition()?;
            if self.transition_count == self.window_end {
                self.start_next_window();
            }
        }
        Ok(())
    }

    fn get_work(&self) -> Work {
        Work {
            iterations: self.transition_count / self.particles.len() as u64,
            transitions: self.transition_count,
        }
    }

    fn get_simulated_time(&self) -> f64 {
        match self.sampler.time {
            Time::Discrete => self.transition_count as f64,
            Time::Continuous => {
                (self.completed_time + self.window_time) * self.particles.len() as f64
            }
        }
    }

    fn estimate(&self) -> Array1<f64> {
        let mut occupation = self.compute_window_occupation() + &self.previous_occupation;
        if self.transition_count == 0 {
            for particle in &self.particles {
                occupation[particle.state] += 1.0;
            }
        }
        let total = occupation.sum();
        occupation / total
    }
}

//! The parameters of one stage of a run, and the conversion between survival and decay rate.
//!
//! A stage consists of blocks, and a block of ticks. Particles are resampled after each tick.

use qsd_core::Time;

/// The number of preceding blocks whose survival fractions weight a block. That many blocks open
/// each stage and are not measured.
pub(super) const LAG_BLOCKS: usize = 4;
/// The number of measured blocks in a stage.
pub(super) const MEASURED_BLOCKS: usize = 16;
pub(super) const BLOCKS_PER_STAGE: usize = LAG_BLOCKS + MEASURED_BLOCKS;
/// The particles of a group in the first stage: the fewest that allow resampling.
pub(super) const INITIAL_PARTICLE_COUNT: usize = 2;
/// The mean of the step that [`qsd_core::simulate_for_duration`] adds at random in discrete time.
pub(super) const MEAN_EXTRA_STEPS: f64 = 0.5;

/// A lower bound on the initial rate, which keeps the first tick finite.
const MIN_INITIAL_RATE: f64 = 1e-300;
/// An upper bound on the absorbed fraction of a tick, which keeps its hazard finite.
const MAX_ABSORBED_FRACTION: f64 = 1.0 - 1e-9;
/// The fixed iteration count of Newton's method for the discrete-time decay rate.
const NEWTON_ITERATIONS: usize = 40;
/// An upper bound on `−ln λ` in that iteration, at which `1 − λ` still rounds below 1.
const MAX_STEP_HAZARD: f64 = 30.0;

/// The purpose of a stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    /// The previous stage did not mix, or there is none.
    BurnIn,
    /// The previous stage mixed, and this one reduces the standard errors.
    Refinement,
}

/// The parameters that all groups use for one stage.
#[derive(Clone, Debug)]
pub(super) struct Stage {
    pub(super) time: Time,
    pub(super) phase: Phase,
    /// The number of particles in each group.
    pub(super) particle_count: usize,
    /// The duration passed to [`qsd_core::simulate_for_duration`].
    pub(super) tick_duration: f64,
    pub(super) ticks_per_block: u64,
    /// The fraction of the particles that is expected to survive a tick.
    pub(super) expected_survival: f64,
    /// Each variable is summed as a deviation from its entry, to avoid cancellation in its
    /// variance.
    pub(super) centers: Vec<f64>,
    /// The number of leading variables that have a histogram.
    pub(super) marginal_count: usize,
}

impl Stage {
    /// Returns the first stage, whose blocks are one mean holding time at the largest of `rates`.
    pub(super) fn from_initial_rates(
        time: Time,
        rates: impl Iterator<Item = f64>,
        centers: Vec<f64>,
        marginal_count: usize,
    ) -> Stage {
        let holding_time = rates.fold(MIN_INITIAL_RATE, f64::max).recip();
        Stage {
            time,
            phase: Phase::BurnIn,
            particle_count: INITIAL_PARTICLE_COUNT,
            tick_duration: if time == Time::Discrete { holding_time.floor() } else { holding_time },
            ticks_per_block: 1,
            expected_survival: 1.0,
            centers,
            marginal_count,
        }
    }

    pub(super) fn get_mean_tick_duration(&self) -> f64 {
        self.tick_duration + if self.time == Time::Discrete { MEAN_EXTRA_STEPS } else { 0.0 }
    }

    pub(super) fn get_block_duration(&self) -> f64 {
        self.get_mean_tick_duration() * self.ticks_per_block as f64
    }

    /// Returns the probability of surviving a tick from a QSD with `decay_rate`.
    pub(super) fn compute_tick_survival(&self, decay_rate: f64) -> f64 {
        let extra_step_survival = 1.0 - decay_rate / 2.0;
        match self.time {
            Time::Continuous => (-decay_rate * self.tick_duration).exp(),
            Time::Discrete if self.tick_duration == 0.0 => extra_step_survival,
            Time::Discrete => {
                (self.tick_duration * (-decay_rate).ln_1p()).exp() * extra_step_survival
            }
        }
    }

    /// Returns the decay rate at which a tick absorbs `absorbed_fraction` of the particles.
    pub(super) fn compute_decay_rate(&self, absorbed_fraction: f64) -> f64 {
        let tick_hazard = -(-absorbed_fraction.clamp(0.0, MAX_ABSORBED_FRACTION)).ln_1p();
        let mut hazard_rate = tick_hazard / self.get_mean_tick_duration();
        if self.time == Time::Continuous {
            return hazard_rate;
        }
        // Newton's method for `−ln λ`. The function is concave, so it converges from below.
        for _ in 0..NEWTON_ITERATIONS {
            let decay_rate = -(-hazard_rate).exp_m1();
            let residual =
                self.tick_duration * hazard_rate - (-decay_rate / 2.0).ln_1p() - tick_hazard;
            let derivative = self.tick_duration + (1.0 - decay_rate) / (2.0 - decay_rate);
            hazard_rate = (hazard_rate - residual / derivative).min(MAX_STEP_HAZARD);
        }
        -(-hazard_rate).exp_m1()
    }
}

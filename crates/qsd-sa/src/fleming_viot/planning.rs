//! Selection of the next stage's duration, particle count and tick from the previous estimate.
//!
//! During burn-in the duration grows until the particles mix, and particles are added as the
//! weights require. During refinement both grow until the budget is exhausted. The constants are
//! heuristics; `tests/fleming_viot.rs` checks the coverage of the intervals that result.

use qsd_core::Time;

use super::estimate::Estimate;
use super::stage::{LAG_BLOCKS, MEAN_EXTRA_STEPS, Phase, Stage};

/// A stage replaces the previous estimate, so it must cost at least this multiple of the previous.
const MIN_COST_RATIO: f64 = 1.2;
/// Below this multiple of the previous stage's cost, refinement spends the budget in one stage.
const MAX_FINAL_COST_RATIO: f64 = 20.0;
/// An intermediate refinement stage spends at most the remaining budget divided by this.
const INTERMEDIATE_BUDGET_DIVISOR: f64 = 8.0;
/// An intermediate refinement stage costs at most this multiple of the previous stage.
const MAX_INTERMEDIATE_COST_RATIO: f64 = 16.0;

/// The duration's growth factor during burn-in.
const BURN_IN_DURATION_GROWTH: f64 = 2.0;
/// The same while a particle makes less than one transition in a block.
const IDLE_DURATION_GROWTH: f64 = 8.0;
/// The particles for each expected absorption of one path during the lag. The variance of the
/// weights' logarithm is about the reciprocal of this.
const PARTICLES_PER_LAG_ABSORPTION: f64 = 4.0;
/// The particle count's least growth factor after a stage with degenerate weights.
const DEGENERATE_PARTICLE_GROWTH: f64 = 2.0;

/// A tick should have this many transitions, to amortise the cost of observing a state.
const TARGET_TRANSITIONS_PER_TICK: f64 = 24.0;
/// A tick should also have one transition for this many bytes of a state, to amortise loading it.
const STATE_BYTES_PER_TRANSITION: f64 = 16.0;
/// A block has at least this many ticks, or one for each transition if that is fewer.
const MIN_TICKS_PER_BLOCK: f64 = 4.0;
/// The least number of ticks in a mean lifetime, so that a tick absorbs few particles.
const MIN_TICKS_PER_LIFETIME: f64 = 5.0;
/// A lower bound on the expected survival fraction, which divides the weights.
const MIN_EXPECTED_SURVIVAL: f64 = 1e-3;

/// The factors by which a stage exceeds the previous one. Their product is the cost ratio.
#[derive(Clone, Copy, Debug)]
pub(super) struct Growth {
    pub(super) duration: f64,
    pub(super) particles: f64,
}

pub(super) struct StagePlan {
    pub(super) stage: Stage,
    pub(super) growth: Growth,
}

/// The results of a completed stage, and the limits on the next.
pub(super) struct StagePlanner<'a> {
    pub(super) previous_stage: &'a Stage,
    /// The estimate from `previous_stage`.
    pub(super) estimate: &'a Estimate,
    /// The mean number of transitions of one particle in one block of `previous_stage`.
    pub(super) transitions_per_path: f64,
    /// The remaining budget divided by the cost of `previous_stage`.
    pub(super) max_cost_ratio: f64,
    /// The number of particles that fit in one group's memory.
    pub(super) max_particle_count: usize,
    pub(super) state_bytes: usize,
}

impl StagePlanner<'_> {
    /// Returns the next stage, or `None` if the remaining budget is too small for one.
    pub(super) fn plan_stage(&self) -> Option<StagePlan> {
        if self.max_cost_ratio < MIN_COST_RATIO {
            return None;
        }
        let phase = if self.estimate.is_mixed { Phase::Refinement } else { Phase::BurnIn };
        let target = match phase {
            Phase::BurnIn => self.select_burn_in_growth(),
            Phase::Refinement => self.select_refinement_growth(),
        };
        let particle_count = self.limit_particle_count(target);
        let particle_growth = particle_count as f64 / self.previous_stage.particle_count as f64;
        let duration_growth = match phase {
            Phase::BurnIn => target.duration,
            // The cost of any particles that were not added goes to the duration.
            Phase::Refinement => target.duration * target.particles / particle_growth,
        };
        let growth = Growth {
            duration: duration_growth.min(self.max_cost_ratio / particle_growth),
            particles: particle_growth,
        };
        Some(StagePlan { stage: self.build_stage(phase, particle_count, growth.duration), growth })
    }

    fn select_burn_in_growth(&self) -> Growth {
        let is_idle = self.transitions_per_path < 1.0;
        let duration = if is_idle { IDLE_DURATION_GROWTH } else { BURN_IN_DURATION_GROWTH };
        let required_particle_count = PARTICLES_PER_LAG_ABSORPTION
            * self.estimate.planning_decay_rate
            * LAG_BLOCKS as f64
            * self.previous_stage.get_block_duration()
            * duration;
        let required_growth = required_particle_count / self.previous_stage.particle_count as f64;
        let min_growth =
            if self.estimate.has_balanced_weights { 1.0 } else { DEGENERATE_PARTICLE_GROWTH };
        Growth { duration, particles: required_growth.max(min_growth) }
    }

    /// Divides the cost ratio equally: a longer duration can reveal a slow mode, and more
    /// particles reduce the variance of the weights.
    fn select_refinement_growth(&self) -> Growth {
        let cost_ratio = if self.max_cost_ratio < MAX_FINAL_COST_RATIO {
            self.max_cost_ratio
        } else {
            (self.max_cost_ratio / INTERMEDIATE_BUDGET_DIVISOR).min(MAX_INTERMEDIATE_COST_RATIO)
        };
        Growth { duration: cost_ratio.sqrt(), particles: cost_ratio.sqrt() }
    }

    /// Returns the particle count nearest to `target` within the budget and the memory limit. It
    /// is never below the previous count.
    fn limit_particle_count(&self, target: Growth) -> usize {
        let previous_count = self.previous_stage.particle_count as f64;
        let growth = target
            .particles
            .min(self.max_cost_ratio / target.duration)
            .min(self.max_particle_count as f64 / previous_count)
            .max(1.0);
        (previous_count * growth).round() as usize
    }

    /// Returns the number of ticks for a block of `block_duration`, in which one particle makes
    /// `transition_count` transitions.
    fn select_tick_count(&self, block_duration: f64, transition_count: f64) -> f64 {
        let transitions_per_tick =
            (self.state_bytes as f64 / STATE_BYTES_PER_TRANSITION).max(TARGET_TRANSITIONS_PER_TICK);
        (transition_count / transitions_per_tick)
            .max(transition_count.min(MIN_TICKS_PER_BLOCK))
            .max(MIN_TICKS_PER_LIFETIME * self.estimate.planning_decay_rate * block_duration)
            .max(1.0)
            .ceil()
    }

    fn build_stage(&self, phase: Phase, particle_count: usize, duration_growth: f64) -> Stage {
        let block_duration = self.previous_stage.get_block_duration() * duration_growth;
        let tick_count =
            self.select_tick_count(block_duration, self.transitions_per_path * duration_growth);
        let mean_tick_duration = block_duration / tick_count;
        let tick_duration = match self.previous_stage.time {
            Time::Continuous => mean_tick_duration,
            Time::Discrete => (mean_tick_duration - MEAN_EXTRA_STEPS).round().max(0.0),
        };
        let mut stage = Stage {
            phase,
            particle_count,
            tick_duration,
            centers: self.estimate.collect_means(),
            ..*self.previous_stage
        };
        stage.ticks_per_block =
            (block_duration / stage.get_mean_tick_duration()).round().max(1.0) as u64;
        stage.expected_survival = stage
            .compute_tick_survival(self.estimate.planning_decay_rate)
            .max(MIN_EXPECTED_SURVIVAL);
        stage
    }
}

//! The simulation of one group of particles, and the weighted sums that it records.
//!
//! Each particle is simulated independently for a tick, and then the absorbed particles copy
//! survivors. The group's weight is multiplied by the survival fraction over its expected value.

use hashbrown::HashMap;
use qsd_core::{Fate, Process, Random, simulate_for_duration};
use rand::RngExt;

use super::stage::{INITIAL_PARTICLE_COUNT, LAG_BLOCKS, Stage};

/// A weighted sum, and the sum of its weights.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct WeightedSum {
    pub(super) sum: f64,
    pub(super) weight: f64,
}

/// The weighted sums of one variable's deviation from its center.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Moments {
    pub(super) sum: f64,
    pub(super) square_sum: f64,
}

/// The statistics of one group in one block.
#[derive(Clone, Debug)]
pub(super) struct Block {
    /// The group's weight when the block began.
    pub(super) initial_weight: f64,
    /// The factor by which the block changed the group's weight.
    weight_factor: f64,
    pub(super) transition_count: u64,
    pub(super) absorption_count: u64,
    /// The fraction of the particles that a tick absorbed.
    pub(super) absorbed_fraction: WeightedSum,
    /// The total weight of the observations in `moments`.
    pub(super) observed_weight: f64,
    /// One entry for each variable.
    pub(super) moments: Vec<Moments>,
}

impl Block {
    fn new(initial_weight: f64, variable_count: usize) -> Block {
        Block {
            initial_weight,
            weight_factor: 1.0,
            transition_count: 0,
            absorption_count: 0,
            absorbed_fraction: WeightedSum::default(),
            observed_weight: 0.0,
            moments: vec![Moments::default(); variable_count],
        }
    }

    #[inline]
    fn record_observation(&mut self, weight: f64, values: &[f64], centers: &[f64]) {
        self.observed_weight += weight;
        for ((moments, value), center) in self.moments.iter_mut().zip(values).zip(centers) {
            let deviation = value - center;
            moments.sum += weight * deviation;
            moments.square_sum += weight * deviation * deviation;
        }
    }

    /// Records a tick that absorbed `absorbed_count` particles, each with `weight`.
    #[inline]
    fn record_tick(&mut self, weight: f64, absorbed_count: usize, stage: &Stage) {
        let particle_count = stage.particle_count as f64;
        let survivor_count = (stage.particle_count - absorbed_count) as f64;
        self.absorption_count += absorbed_count as u64;
        self.absorbed_fraction.sum += weight * absorbed_count as f64;
        self.absorbed_fraction.weight += weight * particle_count;
        self.weight_factor *= survivor_count / particle_count / stage.expected_survival;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum BlockStatus {
    Completed,
    /// The block reached its transition limit, and was discarded.
    LimitExceeded,
}

/// A set of particles that resample from each other, with its own random stream.
#[derive(Debug)]
pub(super) struct Group<S> {
    pub(super) particles: Vec<S>,
    random: Random,
    pub(super) transition_count: u64,
    pub(super) simulated_time: f64,
    /// The completed blocks of the current stage.
    pub(super) blocks: Vec<Block>,
    /// For each variable with a marginal, the total weight of each rounded value.
    pub(super) histograms: Vec<HashMap<i64, f64>>,
}

impl<S: Clone> Group<S> {
    pub(super) fn new<P: Process<State = S>>(
        process: &P,
        mut random: Random,
    ) -> Result<Group<S>, P::Error> {
        let particles = (0..INITIAL_PARTICLE_COUNT)
            .map(|_| process.start(&mut random))
            .collect::<Result<_, _>>()?;
        Ok(Group {
            particles,
            random,
            transition_count: 0,
            simulated_time: 0.0,
            blocks: Vec::new(),
            histograms: Vec::new(),
        })
    }

    /// Clears the statistics, and duplicates particles up to the particle count of `stage`.
    pub(super) fn start_stage(&mut self, stage: &Stage) {
        for source_index in 0..stage.particle_count - self.particles.len() {
            self.particles.push(self.particles[source_index].clone());
        }
        self.blocks.clear();
        self.histograms = vec![HashMap::new(); stage.marginal_count.min(stage.centers.len())];
    }

    /// Simulates and records one block of `stage`, using at most `max_transitions`.
    pub(super) fn simulate_block<P: Process<State = S>>(
        &mut self,
        process: &P,
        stage: &Stage,
        max_transitions: u64,
    ) -> Result<BlockStatus, P::Error> {
        let lag_blocks = self.blocks.iter().rev().take(LAG_BLOCKS);
        let is_measured = lag_blocks.len() == LAG_BLOCKS;
        let initial_weight = lag_blocks.map(|block| block.weight_factor).product();
        let mut block = Block::new(initial_weight, stage.centers.len());
        // A local copy, which the optimiser can keep in registers.
        let mut random = self.random.clone();
        let mut values = stage.centers.clone();
        let mut remaining_transitions = max_transitions;
        let particle_count = self.particles.len();
        for _ in 0..stage.ticks_per_block {
            let weight = block.initial_weight * block.weight_factor / particle_count as f64;
            // The absorbed particles are swapped to the front.
            let mut absorbed_count = 0;
            for index in 0..particle_count {
                let state = &mut self.particles[index];
                let fate = simulate_for_duration(
                    process,
                    state,
                    stage.tick_duration,
                    &mut remaining_transitions,
                    &mut random,
                )?;
                let Some(fate) = fate else {
                    self.transition_count += max_transitions;
                    return Ok(BlockStatus::LimitExceeded);
                };
                if fate == Fate::Absorbed {
                    self.particles.swap(absorbed_count, index);
                    absorbed_count += 1;
                } else if is_measured {
                    process.observe(state, &mut values);
                    block.record_observation(weight, &values, &stage.centers);
                    self.update_histograms(weight, &values);
                }
            }
            block.record_tick(weight, absorbed_count, stage);
            self.resample_particles(process, absorbed_count, &mut random)?;
        }
        block.transition_count = max_transitions - remaining_transitions;
        self.transition_count += block.transition_count;
        self.simulated_time += stage.get_block_duration() * particle_count as f64;
        self.random = random;
        self.blocks.push(block);
        Ok(BlockStatus::Completed)
    }

    #[inline(always)]
    fn update_histograms(&mut self, weight: f64, values: &[f64]) {
        for (histogram, &value) in self.histograms.iter_mut().zip(values) {
            let rounded_value = (value + 0.5f64.copysign(value)) as i64;
            *histogram.entry(rounded_value).or_default() += weight;
        }
    }

    /// Replaces the first `absorbed_count` particles by uniform samples of the others.
    #[inline(always)]
    fn resample_particles<P: Process<State = S>>(
        &mut self,
        process: &P,
        absorbed_count: usize,
        random: &mut Random,
    ) -> Result<(), P::Error> {
        let (absorbed, survivors) = self.particles.split_at_mut(absorbed_count);
        for state in absorbed {
            if survivors.is_empty() {
                // The group's weight is now zero for the lag, during which it mixes again.
                *state = process.start(random)?;
            } else {
                state.clone_from(&survivors[random.random_range(0..survivors.len())]);
            }
        }
        Ok(())
    }
}

//! Multiplication of a distribution by the kernel. In continuous time the kernel is uniformized,
//! and the number of steps is Poisson (Jensen 1953).

use std::iter::Sum;
use std::ops::Mul;

use qsd_core::{Chain, Kernel, Time, Wide};

use crate::cost_model::WIDE_STEP_SECONDS_PER_ENTRY;
use crate::gap::{StepCountDistribution, count_step_entries};
use crate::parallel::{CHUNK_SIZE, map_chunks};

/// The Poisson sum continues while a weight exceeds this fraction of the total weight, or a term is
/// within [`SIGNIFICANT_BITS`] binary orders of magnitude of its sum. Both are below rounding.
const MIN_RELATIVE_WEIGHT: f64 = 1e-17;
const SIGNIFICANT_BITS: i64 = 57;
/// The sum stops in any case at a weight below `2^MIN_WEIGHT_EXPONENT` of the total weight.
const MIN_WEIGHT_EXPONENT: i64 = -1100;
/// An `f64` mass up to this is set to zero, before its products become subnormal and slow.
const MIN_PLAIN_MASS: f64 = 1e-150;
/// One parallel task takes about this many kernel entries, and at least [`MIN_TASK_STATES`] states.
const ENTRIES_PER_TASK: usize = 4 * CHUNK_SIZE;
const MIN_TASK_STATES: usize = 64;

/// The number type of the entries of a distribution.
pub(crate) trait Mass: Copy + Default + Mul<f64, Output = Self> + Sum + Send + Sync {
    /// Returns the number, or zero if it is close to underflow.
    fn flush_to_zero(self) -> Self {
        self
    }
}

impl Mass for Wide {}

impl Mass for f64 {
    #[inline(always)]
    fn flush_to_zero(self) -> f64 {
        if self > MIN_PLAIN_MASS { self } else { 0.0 }
    }
}

/// Returns the predicted time of one step of `chain` in [`Wide`] arithmetic.
pub(crate) fn estimate_step_seconds(chain: &Chain) -> f64 {
    WIDE_STEP_SECONDS_PER_ENTRY * count_step_entries(chain.get_transitions()) as f64
}

/// Advances distributions by the kernel of a chain.
#[derive(Debug)]
pub(crate) struct KernelStepper {
    pub(super) kernel: Kernel,
    time_kind: Time,
}

impl KernelStepper {
    pub(crate) fn new(chain: &Chain) -> KernelStepper {
        KernelStepper { kernel: Kernel::new(chain), time_kind: chain.get_time() }
    }

    /// Returns the mean number of steps per unit of time.
    pub(super) fn get_step_rate(&self) -> f64 {
        self.kernel.get_uniformization_rate()
    }

    /// Returns the mean time between steps.
    pub(super) fn get_step_duration(&self) -> Wide {
        Wide::from(self.get_step_rate()).recip()
    }

    /// Advances `distribution` by one step. `scratch_buffer` may have any length.
    pub(crate) fn apply_step<T: Mass>(
        &self,
        distribution: &mut Vec<T>,
        scratch_buffer: &mut Vec<T>,
    ) {
        let columns = self.kernel.get_transposed_matrix();
        scratch_buffer.resize(distribution.len(), T::default());
        let entry_count = columns.get_values().len().max(1);
        let chunk_size = (ENTRIES_PER_TASK * distribution.len() / entry_count).max(MIN_TASK_STATES);
        map_chunks(scratch_buffer, chunk_size, |offset, next_masses| {
            for (mass, to) in next_masses.iter_mut().zip(offset..) {
                let inflows = columns
                    .iter_row(to)
                    .map(|(from, probability)| distribution[from] * probability);
                *mass = inflows.sum::<T>().flush_to_zero();
            }
        });
        std::mem::swap(distribution, scratch_buffer);
    }

    /// Returns the truncated distribution of the number of steps in `duration`.
    pub(super) fn compute_step_counts(&self, duration: Wide) -> StepCountDistribution {
        StepCountDistribution::new(self.time_kind, (duration * self.get_step_rate()).to_f64())
    }

    /// Returns the distribution after `duration` from `start`, with a small relative error in each
    /// entry.
    pub(crate) fn advance_by_time(&self, start: &[Wide], duration: Wide) -> Vec<Wide> {
        let mean_count = duration * self.get_step_rate();
        let mut distribution = start.to_vec();
        let mut scratch_buffer = Vec::new();
        if self.time_kind == Time::Discrete {
            for _ in 0..mean_count.to_f64() as u64 {
                self.apply_step(&mut distribution, &mut scratch_buffer);
            }
            return distribution;
        }
        // The weights are `mean_count^count / count!`, and their sum replaces `e^mean_count`.
        let mut sums = distribution.clone();
        let mut weight = Wide::ONE;
        let mut total_weight = Wide::ONE;
        for count in 1.. {
            self.apply_step(&mut distribution, &mut scratch_buffer);
            weight *= mean_count / Wide::from(f64::from(count));
            total_weight += weight;
            let mut is_significant = weight > total_weight * MIN_RELATIVE_WEIGHT;
            for (sum, &mass) in sums.iter_mut().zip(&distribution) {
                let term = mass * weight;
                *sum += term;
                is_significant |= term.get_binary_exponent()
                    > sum.get_binary_exponent() - SIGNIFICANT_BITS
                    && !term.is_zero();
            }
            let min_exponent = total_weight.get_binary_exponent() + MIN_WEIGHT_EXPONENT;
            if !is_significant || weight.get_binary_exponent() < min_exponent {
                break;
            }
        }
        sums.into_iter().map(|sum| sum / total_weight).collect()
    }
}

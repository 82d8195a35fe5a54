//! The iterate `α ← P(α + ε (c − τα))`, updated in time proportional to the visited states.
//!
//! The entries of `α + ε (c − τα)` already sum to 1. While `ετ < 1` they are also positive, so the
//! projection `P` is the identity, and scaling down all of `α` is equivalent to increasing the
//! visited entries of an unnormalised copy. Otherwise every unvisited entry is at most zero and `P`
//! sets it to zero, so only the visited entries need projecting.

use ndarray::{Array1, ArrayView1};
use qsd_core::{Random, SumTree};

use super::simplex::project_on_simplex;

/// The total above which the weights are renormalised. [`RunningMean`] subtracts sums of
/// `1 / total`, so this limits its cancellation to 24 bits.
const MAX_TOTAL_WEIGHT: f64 = (1 << 24) as f64;

/// A probability vector stored as unnormalised weights, and optionally the mean of its history.
#[derive(Clone, Debug)]
pub(super) struct Iterate {
    weights: SumTree,
    /// The states with a positive weight.
    support: Vec<usize>,
    mean: Option<RunningMean>,
    scratch_buffer: Vec<f64>,
}

/// The sum of the iterates. A state's entry is updated only when its weight changes.
#[derive(Clone, Debug)]
struct RunningMean {
    /// The sum of `1 / total` over the iterates since the last renormalisation.
    inverse_total_sum: f64,
    entries: Vec<LazySum>,
}

/// One state's entry in a [`RunningMean`].
#[derive(Clone, Copy, Debug, Default)]
struct LazySum {
    sum: f64,
    /// The value of [`RunningMean::inverse_total_sum`] when `sum` was last updated.
    checkpoint: f64,
}

impl LazySum {
    /// Returns the sum at `inverse_total_sum`, given the state's `weight` since the checkpoint.
    #[inline(always)]
    fn compute_sum(self, weight: f64, inverse_total_sum: f64) -> f64 {
        self.sum + weight * (inverse_total_sum - self.checkpoint)
    }
}

impl Iterate {
    pub(super) fn new(start: ArrayView1<f64>, is_averaged: bool) -> Iterate {
        let total = start.sum();
        let weights = SumTree::new(start.iter().map(|weight| weight / total));
        let support =
            (0..start.len()).filter(|&state| weights.get_weights()[state] > 0.0).collect();
        let mean = is_averaged.then(|| RunningMean {
            inverse_total_sum: 0.0,
            entries: vec![LazySum::default(); start.len()],
        });
        Iterate { weights, support, mean, scratch_buffer: Vec::new() }
    }

    #[inline]
    pub(super) fn sample_state(&self, random: &mut Random) -> usize {
        self.weights.sample_index(random)
    }

    /// Applies the recurrence with `ε = step_size`, `τ = duration` and `c = occupation_times`,
    /// which is zero outside `visited_states`.
    #[inline]
    pub(super) fn apply_step(
        &mut self,
        step_size: f64,
        duration: f64,
        visited_states: &[u32],
        occupation_times: &[f64],
    ) {
        let retained_fraction = 1.0 - step_size * duration;
        let total = self.weights.get_total();
        let visited_states = visited_states.iter().map(|&state| state as usize);
        if retained_fraction > 0.0 {
            let scale = step_size * total / retained_fraction;
            for state in visited_states {
                self.add_weight(state, scale * occupation_times[state]);
            }
            if self.weights.get_total() > MAX_TOTAL_WEIGHT {
                self.rescale_weights(self.weights.get_total().recip());
            }
        } else {
            let mut projection = std::mem::take(&mut self.scratch_buffer);
            projection.clear();
            projection.extend(visited_states.clone().map(|state| {
                retained_fraction / total * self.weights.get_weights()[state]
                    + step_size * occupation_times[state]
            }));
            project_on_simplex(&mut projection);
            self.rescale_weights(0.0);
            for (state, &weight) in visited_states.zip(&projection) {
                if weight > 0.0 {
                    self.add_weight(state, weight);
                }
            }
            self.scratch_buffer = projection;
        }
        if let Some(mean) = &mut self.mean {
            mean.inverse_total_sum += self.weights.get_total().recip();
        }
    }

    #[inline(always)]
    fn add_weight(&mut self, state: usize, increment: f64) {
        let weight = self.weights.get_weights()[state];
        if weight == 0.0 && increment > 0.0 {
            self.support.push(state);
        }
        if let Some(RunningMean { inverse_total_sum, entries }) = &mut self.mean {
            let sum = entries[state].compute_sum(weight, *inverse_total_sum);
            entries[state] = LazySum { sum, checkpoint: *inverse_total_sum };
        }
        self.weights.set_weight(state, weight + increment);
    }

    /// Multiplies every weight by `factor`, and resets the running mean's checkpoints.
    fn rescale_weights(&mut self, factor: f64) {
        self.support.retain(|&state| {
            let weight = self.weights.get_weights()[state];
            if let Some(RunningMean { inverse_total_sum, entries }) = &mut self.mean {
                let sum = entries[state].compute_sum(weight, *inverse_total_sum);
                entries[state] = LazySum { sum, checkpoint: 0.0 };
            }
            let scaled_weight = weight * factor;
            let is_retained = scaled_weight.is_normal();
            self.weights.set_weight(state, if is_retained { scaled_weight } else { 0.0 });
            is_retained
        });
        if let Some(mean) = &mut self.mean {
            mean.inverse_total_sum = 0.0;
        }
    }

    /// Returns the mean of the iterates if averaging is enabled, and otherwise the latest iterate.
    pub(super) fn compute_estimate(&self) -> Array1<f64> {
        let weights = self.weights.get_weights();
        let unnormalized: Array1<f64> = match &self.mean {
            Some(RunningMean { inverse_total_sum, entries }) if *inverse_total_sum > 0.0 => entries
                .iter()
                .zip(weights)
                .map(|(entry, &weight)| entry.compute_sum(weight, *inverse_total_sum))
                .collect(),
            _ => weights.iter().copied().collect(),
        };
        let total = unnormalized.sum();
        unnormalized / total
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn lazy_updates_match_dense_recurrence() {
        let mut random = qsd_core::stream(6, 0);
        let state_count = 12;
        let mut alpha = Array1::from_elem(state_count, 1.0 / state_count as f64);
        let mut alpha_mean = Array1::zeros(state_count);
        let mut latest = Iterate::new(alpha.view(), false);
        let mut averaged = Iterate::new(alpha.view(), true);
        for iteration in 1..=3000 {
            let mut occupation_times = Array1::<f64>::zeros(state_count);
            for _ in 0..random.random_range(1..9) {
                occupation_times[random.random_range(0..state_count)] += 1.0;
            }
            let visited_states: Vec<u32> = (0..state_count as u32)
                .filter(|&state| occupation_times[state as usize] > 0.0)
                .collect();
            // Long runs of small steps force renormalisation; the large steps force projection.
            let max_step_size = if iteration % 500 < 50 { 0.6 } else { 0.1 };
            let step_size = random.random_range(0.0..max_step_size);
            let duration = occupation_times.sum();
            for iterate in [&mut latest, &mut averaged] {
                let occupation_times = occupation_times.as_slice().unwrap();
                iterate.apply_step(step_size, duration, &visited_states, occupation_times);
            }

            alpha = &alpha + step_size * (&occupation_times - duration * &alpha);
            project_on_simplex(alpha.as_slice_mut().unwrap());
            alpha_mean = &alpha_mean + (&alpha - &alpha_mean) / f64::from(iteration);
            assert!((latest.compute_estimate() - &alpha).iter().all(|error| error.abs() < 1e-12));
            for (actual, expected) in averaged.compute_estimate().iter().zip(&alpha_mean) {
                assert!((actual - expected).abs() <= 1e-8 * expected);
            }
        }
    }
}

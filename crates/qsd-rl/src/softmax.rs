//! The tabular distribution `α = softmax(θ₁, …, θ_{N−1}, 0)`.
//!
//! Every update changes every logit, so the layout suits vector instructions: state `i` is in lane
//! `i mod 4`, each lane has its own prefix sums, and sampling selects a lane and then bisects it.

use std::array::from_fn;

use ndarray::ArrayView1;
use qsd_core::{Random, SetupError};
use rand::RngExt;

use crate::exp::compute_exp_non_positive;
use crate::family::Family;
use crate::logits::validate_logit_values;
use crate::simd::{LANE_COUNT, Lanes, pack_lanes};

/// The permitted growth of the range of the logits. Beyond it a probability has underflowed, and
/// its gradient is permanently zero.
const MAX_LOGIT_RANGE_GROWTH: f64 = 700.0;

/// A distribution on `N` states, parameterised by `N − 1` free logits.
#[derive(Clone, Debug)]
pub struct Softmax {
    state_count: usize,
    /// The free logits, then zero, then padding of negative infinity.
    logits: Vec<Lanes>,
    probabilities: Vec<Lanes>,
    /// The prefix sums of the unnormalised weights within each lane.
    prefix_sums: Vec<Lanes>,
    /// The prefix sums of the lanes' totals.
    cumulative_lane_totals: Lanes,
    /// A larger difference between two logits indicates divergence.
    max_logit_range: f64,
}

impl Softmax {
    /// Creates the distribution whose logits are `theta` followed by zero.
    ///
    /// # Errors
    /// Returns [`SetupError::InvalidValue`] if a logit is NaN, or so large that a difference of
    /// logits could overflow.
    pub fn new(theta: ArrayView1<f64>) -> Result<Softmax, SetupError> {
        let is_valid = |logit: f64| (2.0 * logit).is_finite();
        validate_logit_values(theta, is_valid, "between -8.9e307 and 8.9e307")?;
        let min_logit = theta.iter().copied().fold(0.0, f64::min);
        let max_logit = theta.iter().copied().fold(0.0, f64::max);
        let all_logits: Vec<f64> = theta.iter().copied().chain([0.0]).collect();
        let logits = pack_lanes(&all_logits, f64::NEG_INFINITY);
        let mut table = Softmax {
            state_count: all_logits.len(),
            probabilities: vec![Lanes::default(); logits.len()],
            prefix_sums: vec![Lanes::default(); logits.len()],
            logits,
            cumulative_lane_totals: Lanes::default(),
            max_logit_range: max_logit - min_logit + MAX_LOGIT_RANGE_GROWTH,
        };
        table.recompute_probabilities(max_logit);
        Ok(table)
    }

    /// Returns the `N − 1` free logits `θ`. After a failed update they are the diverged values,
    /// and no longer correspond to the probabilities.
    pub fn get_theta(&self) -> &[f64] {
        &self.logits.as_flattened()[..self.state_count - 1]
    }

    /// Returns the probability of each state.
    #[inline(always)]
    pub fn get_probabilities(&self) -> &[f64] {
        &self.probabilities.as_flattened()[..self.state_count]
    }

    /// Samples a state index.
    #[inline(always)]
    pub fn sample_index(&self, random: &mut Random) -> usize {
        let totals = &self.cumulative_lane_totals;
        let threshold = random.random::<f64>() * totals[LANE_COUNT - 1];
        let lane: usize =
            totals[..LANE_COUNT - 1].iter().map(|&total| usize::from(total <= threshold)).sum();
        let lane_threshold = threshold - [0.0, totals[0], totals[1], totals[2]][lane];
        let row = self.prefix_sums.partition_point(|sums| sums[lane] <= lane_threshold);
        (row * LANE_COUNT + lane).min(self.state_count - 1)
    }

    /// Adds `step_size · compute_gradient(row, probabilities)` to the free logits of each row.
    /// If the logits diverge, leaves the probabilities unchanged and returns `false`.
    #[inline(always)]
    pub(crate) fn apply_gradient(
        &mut self,
        step_size: f64,
        mut compute_gradient: impl FnMut(usize, Lanes) -> Lanes,
    ) -> bool {
        let mut minima = [0.0; LANE_COUNT];
        let mut maxima = [0.0; LANE_COUNT];
        // Comparisons ignore a NaN, so it is detected through the sums.
        let mut sums = [0.0; LANE_COUNT];
        // The number of free logits from each lane's state onwards, as `f64` for a vector mask.
        let mut free_counts: Lanes = from_fn(|lane| (self.state_count - 1) as f64 - lane as f64);
        let rows = self.logits.iter_mut().zip(&self.probabilities);
        for (row, (logits, &probabilities)) in rows.enumerate() {
            let gradient = compute_gradient(row, probabilities);
            let updated: Lanes = from_fn(|lane| {
                if free_counts[lane] > 0.0 {
                    logits[lane] + step_size * gradient[lane]
                } else {
                    0.0
                }
            });
            *logits =
                from_fn(|lane| if free_counts[lane] > 0.0 { updated[lane] } else { logits[lane] });
            minima =
                from_fn(
                    |lane| {
                        if updated[lane] < minima[lane] { updated[lane] } else { minima[lane] }
                    },
                );
            maxima =
                from_fn(
                    |lane| {
                        if updated[lane] > maxima[lane] { updated[lane] } else { maxima[lane] }
                    },
                );
            sums = from_fn(|lane| sums[lane] + updated[lane]);
            free_counts = from_fn(|lane| free_counts[lane] - LANE_COUNT as f64);
        }
        let min_logit = minima[0].min(minima[1]).min(minima[2].min(minima[3]));
        let max_logit = maxima[0].max(maxima[1]).max(maxima[2].max(maxima[3]));
        let is_valid =
            max_logit - min_logit <= self.max_logit_range && !sums.iter().sum::<f64>().is_nan();
        if is_valid {
            self.recompute_probabilities(max_logit);
        }
        is_valid
    }

    /// Recomputes the probabilities and prefix sums from the logits, whose maximum is `max_logit`.
    #[inline(always)]
    fn recompute_probabilities(&mut self, max_logit: f64) {
        let mut totals = [0.0; LANE_COUNT];
        let outputs = self.probabilities.iter_mut().zip(&mut self.prefix_sums);
        for ((probabilities, prefix_sums), logits) in outputs.zip(&self.logits) {
            let weights = compute_exp_non_positive(from_fn(|lane| logits[lane] - max_logit));
            totals = from_fn(|lane| totals[lane] + weights[lane]);
            *probabilities = weights;
            *prefix_sums = totals;
        }
        for lane in 1..LANE_COUNT {
            totals[lane] += totals[lane - 1];
        }
        self.cumulative_lane_totals = totals;
        let scale = totals[LANE_COUNT - 1].recip();
        for probabilities in &mut self.probabilities {
            *probabilities = from_fn(|lane| probabilities[lane] * scale);
        }
    }
}

/// A score costs a pass over the states. [`NaturalActor`](crate::NaturalActor) trains a table
/// without scores.
impl Family for Softmax {
    type State = usize;
    /// The current state.
    type Cache = usize;

    fn get_parameter_count(&self) -> usize {
        self.state_count - 1
    }

    fn apply_update(&mut self, update: &[f32]) -> bool {
        let get_component = |index: usize| update.get(index).map_or(0.0, |&value| f64::from(value));
        self.apply_gradient(1.0, |row, _| from_fn(|lane| get_component(row * LANE_COUNT + lane)))
    }

    fn create_cache(&self) -> usize {
        0
    }

    fn sample_state(&self, current_state: &mut usize, random: &mut Random) -> usize {
        *current_state = self.sample_index(random);
        *current_state
    }

    fn evaluate_log_probability(&self, current_state: &mut usize, state: &usize) -> f64 {
        *current_state = *state;
        self.get_probabilities()[*state].ln()
    }

    fn compute_probability_ratio(&self, current_state: &mut usize, other: &usize) -> f64 {
        self.get_probabilities()[*other] / self.get_probabilities()[*current_state]
    }

    fn add_score(&self, current_state: &usize, weight: f32, gradient: &mut [f32]) {
        let components = gradient.iter_mut().zip(self.get_probabilities());
        for (state, (component, &probability)) in components.enumerate() {
            *component += weight * (f64::from(state == *current_state) - probability) as f32;
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array1;

    use super::*;

    #[test]
    fn probabilities_and_sample_frequencies_match_logits() {
        let sample_count = 100_000;
        let mut random = qsd_core::stream(8, 0);
        for state_count in [1, 2, 3, 4, 5, 11] {
            let theta: Array1<f64> =
                (1..state_count).map(|_| random.random_range(-2.0..2.0)).collect();
            let table = Softmax::new(theta.view()).unwrap();
            assert_eq!(table.get_theta(), theta.to_vec());
            let total_weight = theta.mapv(f64::exp).sum() + 1.0;
            let mut counts = vec![0.0; state_count];
            for _ in 0..sample_count {
                counts[table.sample_index(&mut random)] += 1.0;
            }
            for (state, logit) in theta.iter().chain(&[0.0]).enumerate() {
                let expected_probability = logit.exp() / total_weight;
                let expected_count = f64::from(sample_count) * expected_probability;
                assert!(
                    (table.get_probabilities()[state] / expected_probability - 1.0).abs() < 1e-14
                );
                assert!((counts[state] - expected_count).abs() < 4.0 * expected_count.sqrt());
            }
        }
    }
}

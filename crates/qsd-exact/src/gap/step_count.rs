//! The number of kernel steps in a time interval, and the work of each. The number is Poisson for
//! a uniformized chain (Jensen 1953), and deterministic in discrete time.

use qsd_core::{SparseMatrix, Time};

use crate::cost_model::STEP_ENTRIES_PER_STATE;

/// A Poisson distribution is truncated at this many standard deviations from its mean.
pub(super) const POISSON_DEVIATIONS: f64 = 8.0;
/// The additional terms in the upper tail, which is heavier than a normal tail if the mean is
/// small.
const EXTRA_TERM_COUNT: usize = 20;

/// Returns the work of one kernel step with `transitions`, in matrix entries.
pub(crate) fn count_step_entries(transitions: &SparseMatrix) -> usize {
    transitions.get_values().len() + STEP_ENTRIES_PER_STATE * transitions.get_row_count()
}

/// The probabilities of the step counts that are not negligible.
pub(crate) struct StepCountDistribution {
    pub(crate) min_count: usize,
    /// The probabilities of `min_count`, `min_count + 1`, and so on.
    pub(crate) probabilities: Vec<f64>,
}

impl StepCountDistribution {
    /// Returns the distribution with the mean `mean_count` for the time domain `time_kind`.
    pub(crate) fn new(time_kind: Time, mean_count: f64) -> StepCountDistribution {
        if time_kind == Time::Discrete {
            return StepCountDistribution {
                min_count: mean_count as usize,
                probabilities: vec![1.0],
            };
        }
        let radius = POISSON_DEVIATIONS * mean_count.sqrt();
        let min_count = (mean_count - radius).max(0.0) as usize;
        let max_count = (mean_count + radius) as usize + EXTRA_TERM_COUNT;
        let mut probabilities = Vec::with_capacity(max_count - min_count + 1);
        let mut weight = 1.0;
        for count in min_count..=max_count {
            probabilities.push(weight);
            weight = weight * mean_count / (count + 1) as f64;
        }
        let total_weight: f64 = probabilities.iter().sum();
        for probability in &mut probabilities {
            *probability /= total_weight;
        }
        StepCountDistribution { min_count, probabilities }
    }

    /// Returns the largest step count that has a probability.
    pub(crate) fn get_max_count(&self) -> usize {
        self.min_count + self.probabilities.len() - 1
    }
}

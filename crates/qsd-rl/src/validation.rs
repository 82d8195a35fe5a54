//! Statistics of a trained [`Family`], and their comparison with reference values.
//!
//! [`PolicyGradient`](crate::PolicyGradient) has no error estimate. The standard errors here cover
//! sampling only, so compare the moments with those of an independent method.

use std::collections::BTreeMap;

use ndarray::Array1;
use qsd_core::{Arrivals, Wide, stream};
use rayon::prelude::*;

use crate::family::Family;

/// The number of random streams from which a family is sampled in parallel.
const STREAM_COUNT: u64 = 8;
/// The index of the first stream. Training uses the streams from 0 under the same seed.
const FIRST_STREAM_INDEX: u64 = 1000;
/// The number of samples from each stream, including those that are not surviving states.
const SAMPLES_PER_STREAM: usize = 16_000;
/// Training samples the states with an exit too rarely to fit them below this total probability.
const MIN_EXIT_STATE_PROBABILITY: f64 = 1e-3;

/// The bias allowed in a mean, in reference standard deviations.
const MEAN_TOLERANCE: f64 = 0.2;
/// The bias allowed in a variance, relative to the reference variance.
const VARIANCE_TOLERANCE: f64 = 0.25;
/// The sampling error allowed in a reference value, in its standard errors.
const STANDARD_ERROR_MULTIPLIER: f64 = 4.0;
/// An absolute tolerance, for variables that are constant in the reference.
const ABSOLUTE_TOLERANCE: f64 = 1e-3;

/// A sample mean.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SampleMean {
    /// The mean.
    pub value: f64,
    /// The standard error of the mean.
    pub standard_error: f64,
}

/// The mean and the variance of one variable.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moments {
    /// The mean.
    pub mean: f64,
    /// The variance.
    pub variance: f64,
}

/// The moments of one variable according to an independent method.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ReferenceMoments {
    /// The mean.
    pub mean: f64,
    /// The standard error of `mean`; 0 for an exact method.
    pub mean_standard_error: f64,
    /// The variance.
    pub variance: f64,
    /// The standard error of `variance`; 0 for an exact method.
    pub variance_standard_error: f64,
}

impl Moments {
    /// Returns whether the mean is within 0.2 standard deviations of `reference` and the variance
    /// within 25%, each widened by 4 standard errors of `reference` and by 0.001.
    pub fn is_consistent_with(&self, reference: &ReferenceMoments) -> bool {
        let max_mean_difference = MEAN_TOLERANCE * reference.variance.sqrt()
            + STANDARD_ERROR_MULTIPLIER * reference.mean_standard_error
            + ABSOLUTE_TOLERANCE;
        let max_variance_difference = VARIANCE_TOLERANCE * reference.variance
            + STANDARD_ERROR_MULTIPLIER * reference.variance_standard_error
            + ABSOLUTE_TOLERANCE;
        (self.mean - reference.mean).abs() <= max_mean_difference
            && (self.variance - reference.variance).abs() <= max_variance_difference
    }
}

/// The surviving samples of one random stream.
#[derive(Default)]
struct StreamSamples {
    /// The exit weight of each sample.
    exits: Vec<f64>,
    /// The observed variables, in row-major order with one row for each sample.
    values: Vec<f64>,
}

/// Statistics of independent samples from a family, conditioned on being surviving states.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SampleStatistics {
    sample_count: u64,
    /// The number of samples with a positive exit.
    exit_state_count: u64,
    exit_sum: f64,
    squared_exit_sum: f64,
    /// For each variable, the number of samples with each value.
    histograms: Vec<BTreeMap<i32, u64>>,
}

impl SampleStatistics {
    /// Samples `family` 128,000 times, and discards the samples that are not surviving states of
    /// `process`. Variables are truncated to integers. The thread count does not affect the result.
    pub fn from_family<F: Family, P: Arrivals<Code = F::State>>(
        family: &F,
        process: &P,
        seed: u64,
    ) -> SampleStatistics {
        let streams: Vec<StreamSamples> = (0..STREAM_COUNT)
            .into_par_iter()
            .map(|index| sample_stream(family, process, seed, FIRST_STREAM_INDEX + index))
            .collect();
        let histograms = vec![BTreeMap::new(); process.variables().len()];
        let mut statistics = SampleStatistics { histograms, ..SampleStatistics::default() };
        for samples in &streams {
            statistics.add_samples(samples);
        }
        statistics
    }

    /// Returns the number of samples that were surviving states.
    pub fn get_sample_count(&self) -> u64 {
        self.sample_count
    }

    /// Returns the mean exit weight, which estimates the decay rate.
    ///
    /// Returns `None` if fewer than 0.1% of the samples have an exit: the family is then not
    /// trained on those states, and its decay rate is unreliable.
    pub fn estimate_decay_rate(&self) -> Option<SampleMean> {
        let sample_count = self.sample_count as f64;
        let min_exit_state_count = (MIN_EXIT_STATE_PROBABILITY * sample_count).max(1.0);
        if (self.exit_state_count as f64) < min_exit_state_count {
            return None;
        }
        let mean = self.exit_sum / sample_count;
        // Rounding can make the difference negative when all exits are equal.
        let variance = (self.squared_exit_sum / sample_count - mean.powi(2)).max(0.0);
        Some(SampleMean { value: mean, standard_error: (variance / sample_count).sqrt() })
    }

    /// Returns the `(value, relative frequency)` pairs of a variable, by increasing value.
    /// `variable_index` indexes [`Process::variables`](qsd_core::Process::variables).
    pub fn iter_marginal(&self, variable_index: usize) -> impl Iterator<Item = (i32, f64)> + '_ {
        let counts = self.histograms[variable_index].iter();
        counts.map(|(&value, &count)| (value, count as f64 / self.sample_count as f64))
    }

    /// Returns the mean and the variance of variable `variable_index`.
    pub fn compute_moments(&self, variable_index: usize) -> Moments {
        let compute_expectation = |transform: &dyn Fn(f64) -> f64| -> f64 {
            let marginal = self.iter_marginal(variable_index);
            marginal.map(|(value, frequency)| frequency * transform(f64::from(value))).sum()
        };
        let mean = compute_expectation(&|value| value);
        Moments { mean, variance: compute_expectation(&|value| (value - mean).powi(2)) }
    }

    /// Returns the mean of variable `variable_index`, with its standard error.
    pub fn estimate_mean(&self, variable_index: usize) -> SampleMean {
        let Moments { mean, variance } = self.compute_moments(variable_index);
        SampleMean { value: mean, standard_error: (variance / self.sample_count as f64).sqrt() }
    }

    fn add_samples(&mut self, samples: &StreamSamples) {
        for &exit in &samples.exits {
            self.sample_count += 1;
            self.exit_state_count += u64::from(exit > 0.0);
            self.exit_sum += exit;
            self.squared_exit_sum += exit.powi(2);
        }
        let variable_indices = (0..self.histograms.len()).cycle();
        for (variable_index, &value) in variable_indices.zip(&samples.values) {
            *self.histograms[variable_index].entry(value as i32).or_default() += 1;
        }
    }
}

/// Samples `family` from `stream(seed, stream_index)`, keeping the surviving states of `process`.
fn sample_stream<F: Family, P: Arrivals<Code = F::State>>(
    family: &F,
    process: &P,
    seed: u64,
    stream_index: u64,
) -> StreamSamples {
    let mut random = stream(seed, stream_index);
    let mut cache = family.create_cache();
    let mut scratch = process.create_scratch();
    let mut values = vec![0.0; process.variables().len()];
    let mut samples = StreamSamples::default();
    for _ in 0..SAMPLES_PER_STREAM {
        let code = family.sample_state(&mut cache, &mut random);
        if let Some(state) = process.decode_state(&code)
            && let Some(outgoing) =
                process.visit_incoming_transitions(&mut scratch, &code, |_, _| {})
        {
            values.fill(0.0);
            process.observe(&state, &mut values);
            samples.exits.push(outgoing.exit);
            samples.values.extend_from_slice(&values);
        }
    }
    samples
}

/// Returns the probabilities of `states` under `family`, normalised to sum to 1 over `states`.
pub fn compute_normalized_probabilities<F: Family<State: Sync>>(
    family: &F,
    states: &[F::State],
) -> Array1<Wide> {
    let weights = states.par_iter().map_init(
        || family.create_cache(),
        |cache, state| Wide::from_ln(family.evaluate_log_probability(cache, state)),
    );
    let mut probabilities = Array1::from(weights.collect::<Vec<_>>());
    let total: Wide = probabilities.iter().copied().sum();
    probabilities.mapv_inplace(|weight| weight / total);
    probabilities
}

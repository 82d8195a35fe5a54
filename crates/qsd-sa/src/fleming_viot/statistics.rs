//! Estimates, standard errors and the mixing test, computed from the groups' weighted sums.

use ndarray::Array1;

use super::estimate::{DecayRate, Estimate, Measurement, VariableEstimate};
use super::group::{Block, Group, Moments, WeightedSum};
use super::stage::{LAG_BLOCKS, Phase, Stage};

/// The largest integrated autocorrelation time, in blocks, that passes the mixing test. At this
/// value a block is slightly longer than the relaxation time, and the lag about five times as long.
const MAX_BURN_IN_AUTOCORRELATION: f64 = 2.2;
/// The same after a shorter stage has passed, so that sampling noise does not reverse that result.
const MAX_REFINEMENT_AUTOCORRELATION: f64 = 3.0;
/// The largest difference between the halves of a stage, in standard errors, that passes the test.
const MAX_TREND_STANDARD_ERRORS: f64 = 3.5;
/// The least mean number of transitions of one particle in one block that passes the test.
const MIN_TRANSITIONS_PER_PATH: f64 = 2.0;
/// The weights are balanced if their effective sample size exceeds this fraction of the blocks.
const MIN_EFFECTIVE_SAMPLE_FRACTION: f64 = 0.5;
/// Residuals below this fraction of a variable's magnitude are rounding errors.
const RESIDUAL_TOLERANCE: f64 = 1e-13;
/// The 95% upper confidence bound on the mean of a Poisson count of zero: `−ln 0.05`, rounded.
const ZERO_COUNT_UPPER_BOUND: f64 = 3.0;
/// The increase of that bound for each absorption that occurred with zero weight.
const UPPER_BOUND_PER_ABSORPTION: f64 = 2.0;
/// Added to the absorption count in its variance, since the normal interval of a small Poisson
/// count is too narrow.
const ABSORPTION_PSEUDOCOUNT: f64 = 2.0;
/// The coefficients of `1/ν`, `1/ν²` and `1/ν³` in the ratio of Student's 97.5% quantile, with `ν`
/// degrees of freedom, to the normal quantile.
const STUDENT_SERIES: [f64; 3] = [1.21, 1.44, 1.3];

/// A ratio of sums over all blocks, with each block's contribution to its error.
struct PooledRatio {
    value: f64,
    /// One row for each group, and one column for each block.
    residuals: Vec<Vec<f64>>,
}

impl PooledRatio {
    /// Returns the ratio of Student's 97.5% quantile to the normal quantile.
    fn compute_student_factor(&self) -> f64 {
        let degrees_of_freedom = self.residuals.len() as f64 - 1.0;
        let [linear, quadratic, cubic] = STUDENT_SERIES;
        1.0 + linear / degrees_of_freedom
            + quadratic / degrees_of_freedom.powi(2)
            + cubic / degrees_of_freedom.powi(3)
    }

    fn compute_standard_error(&self) -> f64 {
        let group_count = self.residuals.len() as f64;
        let square_sum: f64 =
            self.residuals.iter().map(|group| group.iter().sum::<f64>().powi(2)).sum();
        self.compute_student_factor() * (square_sum * group_count / (group_count - 1.0)).sqrt()
    }

    /// Returns whether the blocks are nearly independent and the halves of the stage agree, or
    /// the norm of the residuals is at most `rounding_error`.
    fn is_stationary(&self, phase: Phase, rounding_error: f64) -> bool {
        let block_square_sum: f64 =
            self.residuals.iter().flatten().map(|residual| residual * residual).sum();
        if block_square_sum <= rounding_error * rounding_error {
            return true;
        }
        let half_sums = self.residuals.iter().map(|group| {
            let (first_half, second_half) = group.split_at(group.len() / 2);
            [first_half, second_half].map(|half| half.iter().sum::<f64>())
        });
        let half_square_sum: f64 = half_sums.clone().flatten().map(|sum| sum * sum).sum();
        let max_autocorrelation = match phase {
            Phase::BurnIn => MAX_BURN_IN_AUTOCORRELATION,
            Phase::Refinement => MAX_REFINEMENT_AUTOCORRELATION,
        };
        let trends: Array1<f64> = half_sums.map(|[first, second]| second - first).collect();
        let trend_error = trends.std(1.0) * (trends.len() as f64).sqrt();
        let max_trend =
            MAX_TREND_STANDARD_ERRORS * self.compute_student_factor().powi(2) * trend_error;
        half_square_sum <= max_autocorrelation * block_square_sum && trends.sum().abs() <= max_trend
    }
}

/// The measured blocks of a stage.
struct Sample<'a> {
    stage: &'a Stage,
    /// One slice for each group.
    group_blocks: Vec<&'a [Block]>,
}

impl Sample<'_> {
    fn sum_over_blocks(&self, get_term: impl Fn(&Block) -> f64) -> f64 {
        self.group_blocks.iter().copied().flatten().map(get_term).sum()
    }

    fn count_blocks(&self) -> f64 {
        self.sum_over_blocks(|_| 1.0)
    }

    /// Returns the number of pairs of a particle and a block.
    fn count_paths(&self) -> f64 {
        self.count_blocks() * self.stage.particle_count as f64
    }

    fn pool_ratio(&self, get_term: impl Fn(&Block) -> WeightedSum) -> PooledRatio {
        let weight = self.sum_over_blocks(|block| get_term(block).weight).max(f64::MIN_POSITIVE);
        let value = self.sum_over_blocks(|block| get_term(block).sum) / weight;
        let compute_residual = |block: &Block| {
            let term = get_term(block);
            (term.sum - value * term.weight) / weight
        };
        let residuals = self
            .group_blocks
            .iter()
            .map(|blocks| blocks.iter().map(compute_residual).collect())
            .collect();
        PooledRatio { value, residuals }
    }

    fn has_balanced_weights(&self) -> bool {
        let weight_sum = self.sum_over_blocks(|block| block.initial_weight);
        let square_sum = self.sum_over_blocks(|block| block.initial_weight.powi(2));
        weight_sum.powi(2) > MIN_EFFECTIVE_SAMPLE_FRACTION * self.count_blocks() * square_sum
            && self.sum_over_blocks(|block| block.observed_weight) > 0.0
    }

    fn has_enough_transitions(&self) -> bool {
        let transition_count = self.sum_over_blocks(|block| block.transition_count as f64);
        transition_count >= MIN_TRANSITIONS_PER_PATH * self.count_paths()
    }

    /// Returns the decay rate from the weighted `absorbed_fraction` of a tick, or from the
    /// unweighted absorption count if the weights are degenerate.
    fn estimate_decay_rate(&self, absorbed_fraction: &PooledRatio) -> DecayRate {
        let absorption_count = self.sum_over_blocks(|block| block.absorption_count as f64);
        let fraction = if self.has_balanced_weights() {
            absorbed_fraction.value
        } else {
            absorption_count / (self.count_paths() * self.stage.ticks_per_block as f64)
        };
        if fraction > 0.0 {
            // The sample variance of few absorptions is unreliable, so Poisson's is a lower bound.
            let count_variance =
                (1.0 - fraction).max(0.0) * (absorption_count + ABSORPTION_PSEUDOCOUNT);
            let counting_error = fraction * count_variance.sqrt() / absorption_count;
            let fraction_error = absorbed_fraction.compute_standard_error().max(counting_error);
            let value = self.stage.compute_decay_rate(fraction);
            let standard_error = self.stage.compute_decay_rate(fraction + fraction_error) - value;
            DecayRate::Estimated(Measurement { value, standard_error })
        } else {
            let max_count = ZERO_COUNT_UPPER_BOUND + UPPER_BOUND_PER_ABSORPTION * absorption_count;
            let simulated_time = self.count_paths() * self.stage.get_block_duration();
            DecayRate::UpperBound(max_count / simulated_time)
        }
    }

    /// Returns the mean deviation of `variable` from its center.
    fn pool_mean_deviation(&self, variable: usize) -> PooledRatio {
        self.pool_ratio(|block| WeightedSum {
            sum: block.moments[variable].sum,
            weight: block.observed_weight,
        })
    }

    /// Returns the variance of `variable`, given its `mean_deviation` from its center.
    fn estimate_variance(&self, variable: usize, mean_deviation: f64) -> Measurement {
        let variance = self.pool_ratio(|block| {
            let Moments { sum, square_sum } = block.moments[variable];
            let weight = block.observed_weight;
            let correction = mean_deviation * (2.0 * sum - mean_deviation * weight);
            WeightedSum { sum: square_sum - correction, weight }
        });
        Measurement {
            value: variance.value.max(0.0),
            standard_error: variance.compute_standard_error(),
        }
    }
}

/// Returns the estimate from the first `block_count` measured blocks of `stage`.
pub(super) fn compute_estimate<S>(
    groups: &[Group<S>],
    stage: &Stage,
    block_count: usize,
) -> Estimate {
    let group_blocks =
        groups.iter().map(|group| &group.blocks[LAG_BLOCKS..][..block_count]).collect();
    let sample = Sample { stage, group_blocks };
    let absorbed_fraction = sample.pool_ratio(|block| block.absorbed_fraction);
    let decay_rate = sample.estimate_decay_rate(&absorbed_fraction);
    let has_balanced_weights = sample.has_balanced_weights();
    let mut is_mixed = sample.has_enough_transitions()
        && has_balanced_weights
        && absorbed_fraction.is_stationary(stage.phase, 0.0);

    let mut variables = Vec::new();
    for (variable, center) in stage.centers.iter().enumerate() {
        let deviation = sample.pool_mean_deviation(variable);
        let rounding_error = RESIDUAL_TOLERANCE * (center.abs() + deviation.value.abs());
        is_mixed &= deviation.is_stationary(stage.phase, rounding_error);
        variables.push(VariableEstimate {
            mean: Measurement {
                value: center + deviation.value,
                standard_error: deviation.compute_standard_error(),
            },
            variance: sample.estimate_variance(variable, deviation.value),
            marginal: merge_histograms(groups, variable),
        });
    }
    Estimate {
        variables,
        decay_rate,
        is_mixed,
        group_count: groups.len(),
        particles_per_group: stage.particle_count,
        has_balanced_weights,
        planning_decay_rate: decay_rate.get_value().unwrap_or(0.0),
    }
}

/// Returns each observed value of `variable` with its probability, in increasing order.
fn merge_histograms<S>(groups: &[Group<S>], variable: usize) -> Vec<(i64, f64)> {
    let histograms = groups.iter().filter_map(|group| group.histograms.get(variable));
    let mut entries: Vec<(i64, f64)> =
        histograms.flatten().map(|(&value, &weight)| (value, weight)).collect();
    // A stable sort sums each value's weights in group order, independently of the hasher.
    entries.sort_by_key(|&(value, _)| value);
    let mut marginal = Vec::new();
    for equal_entries in entries.chunk_by(|(first, _), (second, _)| first == second) {
        let (value, _) = equal_entries[0];
        let weight: f64 = equal_entries.iter().map(|(_, weight)| weight).sum();
        if weight > 0.0 {
            marginal.push((value, weight));
        }
    }
    let total_weight: f64 = marginal.iter().map(|(_, weight)| weight).sum();
    for (_, weight) in &mut marginal {
        *weight /= total_weight;
    }
    marginal
}

//! The absorption time from an initial distribution. Its moments take two solves with one
//! factorization.

use qsd_core::{Chain, Wide};

use super::absorption::Analysis;
use super::evolution::{Accuracy, EvolutionError, Stride};
use super::modes::LifetimeVectors;
use super::quantile::{Moments, QuantileSearch, SlowestMode, has_reached_target};
use super::time::{MAX_RESOLVED_STEPS, get_time_resolution};
use super::vectors::{compute_dot_product, to_indicator};
use crate::error::Error;

/// A quantile level within this relative distance of the absorption probability is never reached.
const LEVEL_TOLERANCE: f64 = 1e-13;
/// Below this ratio of the standard deviation to the mean, the difference of the moments loses too
/// many digits.
const MIN_VARIATION_COEFFICIENT: f64 = 0.01;
/// Rarely visited states are pruned only if the slowest mode's residual exceeds this, so that the
/// quantiles need more than a few solves.
const MIN_PRUNING_RESIDUAL: f64 = 1e-3;
/// Chains with at most this many states are not pruned.
const MAX_UNPRUNED_STATES: usize = 2000;
/// A bound on the total probability of visiting a pruned state.
const MAX_PRUNED_PROBABILITY: f64 = 1e-12;
/// Pruning must keep less than this fraction of the states to be worth a new factorization.
const MAX_KEPT_FRACTION: f64 = 0.75;

/// The absorption time from one initial distribution.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Lifetime {
    /// The probability of eventual absorption.
    pub probability: Wide,
    /// The mean; infinite unless absorption is certain.
    pub mean: Wide,
    /// The standard deviation; infinite unless absorption is certain.
    pub standard_deviation: Wide,
    /// For each requested level, the first time by which absorption has that probability. It is
    /// infinite if the level is never reached, and `None` if the time budget was exhausted.
    pub quantiles: Vec<Option<Wide>>,
    /// For a state of a closed class, the probability that the class is entered at that state. For
    /// any other state, the expected time spent in it.
    pub visits: Vec<Wide>,
}

/// The probabilities of absorption from one initial distribution.
struct AbsorptionProbabilities {
    is_certain: bool,
    /// The probability of absorption at any time.
    total: Wide,
    /// The probability of absorption at time 0.
    immediate: f64,
    /// From each state, the probability of absorption at a later time; zero in a closed class.
    pending: Vec<Wide>,
}

impl AbsorptionProbabilities {
    /// Returns the quantile at `level` if it is zero or infinite.
    fn find_degenerate_quantile(&self, level: f64) -> Option<Wide> {
        if level <= self.immediate {
            Some(Wide::ZERO)
        } else if !self.is_certain && level >= self.total.to_f64() * (1.0 - LEVEL_TOLERANCE) {
            Some(Wide::INFINITY)
        } else {
            None
        }
    }

    /// Returns the lifetime whose moments conditioned on absorption are `moments`.
    fn to_lifetime(
        &self,
        moments: Moments,
        quantiles: Vec<Option<Wide>>,
        visits: Vec<Wide>,
    ) -> Lifetime {
        let remove_condition = |moment: Wide| if self.is_certain { moment } else { Wide::INFINITY };
        Lifetime {
            probability: self.total,
            mean: remove_condition(moments.mean),
            standard_deviation: remove_condition(moments.standard_deviation),
            quantiles,
            visits,
        }
    }
}

impl Analysis<'_> {
    /// Returns the absorption time from the distribution `start`, with a quantile for each of
    /// `levels`, which must be between 0 and 1.
    ///
    /// # Errors
    ///
    /// Fails if a solve of the [`Resolvent`](crate::Resolvent) fails. A quantile that exhausts the
    /// time budget is `None`, not an error.
    pub fn lifetime(&mut self, start: &[Wide], levels: &[f64]) -> Result<Lifetime, Error> {
        self.evolver.begin_query(start, Accuracy::Survival);
        let visits = self.get_resolvent().solve_left(start.to_vec())?;
        let absorption = self.compute_absorption_from_start(start)?;
        // This is the expectation of the absorption time times the indicator that it is finite.
        let first_moment = compute_dot_product(&visits, &absorption.pending);
        if first_moment.is_zero() {
            let get_quantile = |&level: &f64| {
                Some(if level <= absorption.immediate { Wide::ZERO } else { Wide::INFINITY })
            };
            let moments = Moments { mean: Wide::ZERO, standard_deviation: Wide::ZERO };
            return Ok(absorption.to_lifetime(
                moments,
                levels.iter().map(get_quantile).collect(),
                visits,
            ));
        }

        let vectors = LifetimeVectors {
            start,
            visits: &visits,
            absorption_probabilities: &absorption.pending,
        };
        let (moments, slowest_mode) = self.compute_moments(vectors, &absorption, first_moment)?;
        let quantiles = if slowest_mode.residual > MIN_PRUNING_RESIDUAL
            && !levels.is_empty()
            && let Some((pruned_chain, pruned_start)) = self.prune_rare_states(vectors)
        {
            let mut pruned_analysis = Analysis::new(&pruned_chain, self.get_options());
            pruned_analysis.lifetime(&pruned_start, levels)?.quantiles
        } else {
            let limiting_survival = 1.0 - absorption.total.to_f64();
            let search = QuantileSearch::new(vectors, slowest_mode, limiting_survival, moments);
            self.compute_quantiles(search, &absorption, start, levels)?
        };
        Ok(absorption.to_lifetime(moments, quantiles, visits))
    }

    fn compute_absorption_from_start(
        &mut self,
        start: &[Wide],
    ) -> Result<AbsorptionProbabilities, Error> {
        let chain = self.chain;
        let is_certain = start
            .iter()
            .zip(self.find_states_with_uncertain_absorption())
            .all(|(mass, is_uncertain)| mass.is_zero() || !is_uncertain);
        let resolvent = self.get_resolvent();
        let mut pending = if is_certain {
            vec![Wide::ONE; start.len()]
        } else {
            let rewards = (0..start.len()).map(|state| {
                to_indicator(chain.is_absorbing(state)) + chain.get_exits()[state].into()
            });
            resolvent.solve_right(rewards.collect())?
        };
        let total = if is_certain { Wide::ONE } else { compute_dot_product(start, &pending) };
        for (state, probability) in pending.iter_mut().enumerate() {
            if resolvent.is_recurrent(state) {
                *probability = Wide::ZERO;
            }
        }
        let immediate = (total - compute_dot_product(start, &pending)).to_f64();
        Ok(AbsorptionProbabilities { is_certain, total, immediate, pending })
    }

    /// Returns the moments conditioned on absorption, and the slowest mode. Both come from a second
    /// solve, which is also a second step of inverse iteration.
    fn compute_moments(
        &mut self,
        vectors: LifetimeVectors,
        absorption: &AbsorptionProbabilities,
        first_moment: Wide,
    ) -> Result<(Moments, SlowestMode), Error> {
        let pending_visits = vectors
            .visits
            .iter()
            .zip(&absorption.pending)
            .map(|(&time, probability)| time * to_indicator(!probability.is_zero()));
        let second_iterate = self.get_resolvent().solve_left(pending_visits.collect())?;
        let second_mass = compute_dot_product(&second_iterate, &absorption.pending);
        let decay_rate = first_moment / second_mass;
        let residuals = second_iterate.iter().zip(vectors.visits).zip(&absorption.pending).map(
            |((&second, &first), &probability)| (second * decay_rate - first).abs() * probability,
        );
        let slowest_mode = SlowestMode {
            weight: first_moment * decay_rate,
            decay_rate,
            residual: (residuals.sum::<Wide>() / first_moment).to_f64(),
        };

        let resolution = get_time_resolution(self.chain.get_time());
        let mean_square =
            (second_mass + second_mass - first_moment * resolution) / absorption.total;
        let mean = first_moment / absorption.total;
        let mut standard_deviation = (mean_square - mean * mean).max(Wide::ZERO).sqrt();
        if absorption.is_certain && standard_deviation < mean * MIN_VARIATION_COEFFICIENT {
            standard_deviation = self.sum_variance_increments(vectors, mean)?.sqrt();
        }
        Ok((Moments { mean, standard_deviation }, slowest_mode))
    }

    /// Returns the variance of the absorption time as a sum of nonnegative terms, one for each
    /// transition. This avoids the cancellation between the moments. Absorption must be certain.
    fn sum_variance_increments(
        &mut self,
        vectors: LifetimeVectors,
        mean: Wide,
    ) -> Result<Wide, Error> {
        let chain = self.chain;
        let mean_times = self.compute_mean_times_to_closed_class()?;
        let resolvent = self.get_resolvent();
        let resolution = get_time_resolution(chain.get_time());
        let compute_square = |difference: Wide| difference * difference;
        let compute_increment = |state: usize| {
            let remaining_time = mean_times[state] - resolution;
            let transition_terms = chain
                .get_transitions()
                .iter_row(state)
                .map(|(to, weight)| compute_square(mean_times[to] - remaining_time) * weight);
            let variance_rate = transition_terms.sum::<Wide>()
                + compute_square(remaining_time) * chain.get_exits()[state]
                + resolution * chain.stay(state);
            vectors.start[state] * compute_square(mean_times[state] - mean)
                + vectors.visits[state]
                    * variance_rate
                    * to_indicator(!resolvent.is_recurrent(state))
        };
        Ok((0..vectors.start.len()).map(compute_increment).sum())
    }

    /// Returns the chain and the initial distribution without the states that are almost never
    /// visited, or `None` if few states would be removed. Such states often have the largest rates.
    fn prune_rare_states(&self, vectors: LifetimeVectors) -> Option<(Chain, Vec<Wide>)> {
        let state_count = vectors.start.len();
        if state_count <= MAX_UNPRUNED_STATES {
            return None;
        }
        let is_rare: Vec<bool> = (0..state_count)
            .map(|state| {
                let departure_count = vectors.visits[state] * self.chain.get_outflow(state);
                departure_count.to_f64() < MAX_PRUNED_PROBABILITY / state_count as f64
                    && !self.evolver.operators.resolvent.is_recurrent(state)
            })
            .collect();
        let kept_states = (0..state_count).filter(|&state| !is_rare[state]);
        let pruned_start: Vec<Wide> = kept_states.map(|state| vectors.start[state]).collect();
        if pruned_start.len() as f64 >= MAX_KEPT_FRACTION * state_count as f64 {
            return None;
        }
        let pruned_chain = self.chain.clone().remove_states(&is_rare).ok()?;
        Some((pruned_chain, pruned_start))
    }

    fn compute_quantiles(
        &mut self,
        mut search: QuantileSearch,
        absorption: &AbsorptionProbabilities,
        start: &[Wide],
        levels: &[f64],
    ) -> Result<Vec<Option<Wide>>, Error> {
        // The oscillation scan only advances in time, so the levels are taken in increasing order.
        let mut sorted_indices: Vec<usize> = (0..levels.len()).collect();
        sorted_indices.sort_by(|&first, &second| levels[first].total_cmp(&levels[second]));
        let mut quantiles = vec![None; levels.len()];
        for index in sorted_indices {
            if let Some(quantile) = absorption.find_degenerate_quantile(levels[index]) {
                quantiles[index] = Some(quantile);
                continue;
            }
            quantiles[index] = match search.find_quantile(&mut self.evolver, levels[index]) {
                Ok(quantile) => Some(quantile),
                Err(EvolutionError::Failed(Error::TimeLimitExceeded { .. })) => None,
                Err(EvolutionError::Failed(error)) => return Err(error),
                Err(EvolutionError::NeedsStride(stride)) => {
                    return self.compute_strided_quantiles(&stride, start, levels);
                }
            };
        }
        Ok(quantiles)
    }

    /// Returns the quantiles at `levels`, from those of the chain of `stride` and single steps
    /// within the last stride.
    fn compute_strided_quantiles(
        &mut self,
        stride: &Stride,
        start: &[Wide],
        levels: &[f64],
    ) -> Result<Vec<Option<Wide>>, Error> {
        let mut strided_analysis = self.create_strided_analysis(stride);
        let mut quantiles = strided_analysis.lifetime(start, levels)?.quantiles;
        for (quantile, level) in quantiles.iter_mut().zip(levels) {
            let Some(stride_count) =
                quantile.filter(|count| count.is_positive() && *count != Wide::INFINITY)
            else {
                continue;
            };
            let end_time = stride_count * stride.get_duration();
            if end_time.to_f64() > MAX_RESOLVED_STEPS {
                *quantile = Some(end_time);
                continue;
            }
            let previous_count = stride_count - Wide::ONE;
            let previous =
                strided_analysis.compute_distribution(start, previous_count, Accuracy::Survival);
            *quantile = match previous {
                Ok(previous) => {
                    let step_count =
                        self.count_steps_until(previous.probabilities, 1.0 - level, stride.length);
                    Some(end_time - Wide::from((stride.length - step_count) as f64))
                }
                Err(Error::TimeLimitExceeded { .. }) => None,
                Err(error) => return Err(error),
            };
        }
        Ok(quantiles)
    }

    /// Returns the number of steps from `distribution`, up to `max_count`, after which survival is
    /// at most `target_survival`.
    fn count_steps_until(
        &self,
        mut distribution: Vec<Wide>,
        target_survival: f64,
        max_count: usize,
    ) -> usize {
        let operators = &self.evolver.operators;
        let mut scratch_buffer = Vec::new();
        for step_count in 1..max_count {
            operators.get_stepper().apply_step(&mut distribution, &mut scratch_buffer);
            let survival = operators.sum_surviving_mass(&distribution).to_f64();
            if has_reached_target(survival, target_survival) {
                return step_count;
            }
        }
        max_count
    }
}

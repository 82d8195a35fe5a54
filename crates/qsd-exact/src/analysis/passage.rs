//! First passage into a set of target states, and return to that set.

use qsd_core::{Chain, Time, Wide};

use super::evolution::{KernelStepper, TimeBudget, estimate_step_seconds};
use super::vectors::{mark_infinite_times, to_indicator};
use crate::error::Error;
use crate::options::Options;
use crate::resolvent::Resolvent;

/// The hitting and return statistics of a set of target states.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FirstPassage {
    /// The probability from each state of hitting a target; 1 at a target.
    pub probability: Vec<Wide>,
    /// The mean hitting time from each state; infinite unless hitting is certain.
    pub mean_time: Vec<Wide>,
    /// The mean hitting time conditioned on hitting; infinite if no target is reachable.
    pub mean_time_if_hit: Vec<Wide>,
    /// For each target, the probability of hitting a target after the first step or jump.
    pub return_probability: Vec<Wide>,
    /// For each target, the mean time of that return; infinite unless it is certain.
    pub mean_recurrence_time: Vec<Wide>,
}

/// Returns the probabilities and the mean times of hitting `targets`, which must be states of
/// `chain`.
///
/// # Errors
///
/// Fails if [`Resolvent::solve_right`] fails.
pub fn compute_first_passage(
    chain: &Chain,
    targets: &[usize],
    options: &Options,
) -> Result<FirstPassage, Error> {
    let hitting = HittingSolution::solve_chain(chain, targets, options)?;
    let compute_conditional_mean = |(&moment, &probability): (&Wide, &Wide)| {
        if probability.is_zero() { Wide::INFINITY } else { moment / probability }
    };
    let mean_time_if_hit: Vec<Wide> = hitting
        .first_moments
        .iter()
        .zip(&hitting.probabilities)
        .map(compute_conditional_mean)
        .collect();
    let returns: Vec<ReturnTime> =
        targets.iter().map(|&target| hitting.compute_return_time(chain, target)).collect();
    Ok(FirstPassage {
        probability: hitting.probabilities,
        mean_time: mark_infinite_times(mean_time_if_hit.clone(), &hitting.is_uncertain),
        mean_time_if_hit,
        return_probability: returns.iter().map(|time| time.probability).collect(),
        mean_recurrence_time: returns.iter().map(|time| time.mean).collect(),
    })
}

/// Returns for each step from 1 to `step_count` the probability that it is the first to enter one
/// of `targets`, from the distribution `start`. From a target, that is the distribution of the
/// return time. In continuous time the steps are the jumps.
///
/// # Errors
///
/// Returns [`Error::TimeLimitExceeded`] if `step_count` steps would exceed the time budget.
pub fn compute_first_passage_distribution(
    chain: &Chain,
    targets: &[usize],
    start: &[Wide],
    step_count: usize,
) -> Result<Vec<Wide>, Error> {
    let step_seconds = estimate_step_seconds(chain);
    TimeBudget::default().consume_seconds(step_count as f64 * step_seconds)?;
    let stepper = match chain.get_time() {
        Time::Discrete => KernelStepper::new(chain),
        Time::Continuous => KernelStepper::new(&chain.to_jump_chain()),
    };
    let mut distinct_targets = targets.to_vec();
    distinct_targets.sort_unstable();
    distinct_targets.dedup();
    let mut distribution = start.to_vec();
    let mut scratch_buffer = Vec::new();
    let mut probabilities = Vec::with_capacity(step_count);
    for _ in 0..step_count {
        stepper.apply_step(&mut distribution, &mut scratch_buffer);
        let target_masses =
            distinct_targets.iter().map(|&target| std::mem::take(&mut distribution[target]));
        probabilities.push(target_masses.sum());
    }
    Ok(probabilities)
}

/// The time of return from one target to the set of targets.
struct ReturnTime {
    /// The probability that it is finite.
    probability: Wide,
    mean: Wide,
}

/// The solutions of the hitting equations, with an entry for each start state.
struct HittingSolution {
    probabilities: Vec<Wide>,
    /// The expectation of the hitting time times the indicator that it is finite.
    first_moments: Vec<Wide>,
    /// Whether the hitting probability is below 1, decided from the graph without rounding.
    is_uncertain: Vec<bool>,
}

impl HittingSolution {
    fn solve_chain(
        chain: &Chain,
        targets: &[usize],
        options: &Options,
    ) -> Result<HittingSolution, Error> {
        let mut is_target = vec![false; chain.states()];
        for &target in targets {
            is_target[target] = true;
        }
        let mut stopped_chain = chain.clone();
        stopped_chain.make_absorbing(targets);
        let mut resolvent = Resolvent::new(&stopped_chain, options);
        let is_uncertain = resolvent.compute_reachability(|class| {
            resolvent.get_classes().iter_members(class).any(|state| {
                stopped_chain.get_exits()[state] > 0.0
                    || (resolvent.is_closed(class) && !is_target[state])
            })
        });
        let mut probabilities =
            resolvent.solve_right(is_target.iter().copied().map(to_indicator).collect())?;
        for (probability, &is_uncertain) in probabilities.iter_mut().zip(&is_uncertain) {
            *probability = if is_uncertain { probability.min(Wide::ONE) } else { Wide::ONE };
        }
        let pending_probabilities = probabilities
            .iter()
            .zip(&is_target)
            .map(|(&probability, &is_target)| probability * to_indicator(!is_target));
        let first_moments = resolvent.solve_right(pending_probabilities.collect())?;
        Ok(HittingSolution { probabilities, first_moments, is_uncertain })
    }

    /// Returns the return time from `target`, by conditioning on the first step of `chain`.
    fn compute_return_time(&self, chain: &Chain, target: usize) -> ReturnTime {
        let step_rate = match chain.get_time() {
            Time::Discrete => Wide::ONE,
            Time::Continuous => Wide::from(chain.get_outflow(target)),
        };
        if step_rate.is_zero() {
            return ReturnTime { probability: Wide::ZERO, mean: Wide::INFINITY };
        }
        let iter_successors = || chain.get_transitions().iter_row(target);
        let sum_over_successors = |values: &[Wide]| {
            iter_successors().map(|(to, weight)| values[to] * weight).sum::<Wide>()
        };
        let is_uncertain = chain.get_exits()[target] > 0.0
            || iter_successors().any(|(to, _)| self.is_uncertain[to]);
        if is_uncertain {
            let weight = Wide::from(chain.stay(target)) + sum_over_successors(&self.probabilities);
            ReturnTime { probability: weight / step_rate, mean: Wide::INFINITY }
        } else {
            let mean = (Wide::ONE + sum_over_successors(&self.first_moments)) / step_rate;
            ReturnTime { probability: Wide::ONE, mean }
        }
    }
}

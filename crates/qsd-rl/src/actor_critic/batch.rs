//! Sampling of a batch of transitions from `K_α`, and grouping of its duplicates.

use std::hint::select_unpredictable;

use qsd_core::{Random, TransitionSampler};
use rand::RngExt;

use super::options::{ActorCriticOptions, BetaEstimator, SourceSampling};
use crate::softmax::Softmax;

/// Smaller batches have too few duplicates to offset the cost of grouping.
const MIN_GROUPED_BATCH_SIZE: usize = 12;

/// A transition `X → Y`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Transition {
    pub(super) from: usize,
    pub(super) to: usize,
}

/// Identical transitions of one batch.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct TransitionGroup {
    pub(super) transition: Transition,
    /// The number of occurrences.
    pub(super) multiplicity: f64,
    /// The sum of their TD errors, which the caller writes.
    pub(super) td_error_sum: f64,
}

/// The samples of the latest iteration, in buffers that are reused.
#[derive(Clone, Debug)]
pub(super) struct Batch {
    source_sampling: SourceSampling,
    pub(super) transitions: Vec<Transition>,
    /// The samples `Z ~ α` of [`BetaEstimator::Draws`]; empty for the other estimators.
    pub(super) beta_samples: Vec<usize>,
    /// The prefix whose length [`Batch::group_transitions`] returns is valid.
    pub(super) groups: Vec<TransitionGroup>,
    /// For each state, the index of the latest group with that target. It may be stale.
    latest_group_indices: Vec<u32>,
    /// A prefix holds the indices in `transitions` of the absorptions.
    absorbed_indices: Vec<usize>,
}

impl Batch {
    /// Allocates the buffers for a chain of `state_count` states.
    pub(super) fn new(state_count: usize, options: &ActorCriticOptions) -> Batch {
        let batch_size = options.batch.get() as usize;
        let beta_sample_count = match options.beta {
            BetaEstimator::Draws(count) => count.get() as usize,
            BetaEstimator::Exact | BetaEstimator::Current => 0,
        };
        Batch {
            source_sampling: options.source,
            transitions: vec![Transition::default(); batch_size],
            beta_samples: vec![0; beta_sample_count],
            groups: vec![TransitionGroup::default(); batch_size],
            latest_group_indices: vec![0; state_count],
            absorbed_indices: vec![0; batch_size],
        }
    }

    /// Samples new `transitions` and `beta_samples`, with `sampler` as `K` and `policy` as `α`.
    /// Regeneration is a separate loop, so that neither loop has an unpredictable branch.
    #[inline(always)]
    pub(super) fn sample_transitions(
        &mut self,
        sampler: &TransitionSampler,
        exit_states: &[usize],
        policy: &Softmax,
        random: &mut Random,
    ) {
        // A local copy of the generator can stay in registers.
        let mut local_random = random.clone();
        let mut absorbed_count = 0;
        for (index, transition) in self.transitions.iter_mut().enumerate() {
            let from = match (self.source_sampling, exit_states) {
                (SourceSampling::Walkers, _) => transition.to,
                (SourceSampling::ExitStates, &[only_state]) => only_state,
                (SourceSampling::ExitStates, _) => {
                    exit_states[local_random.random_range(0..exit_states.len())]
                }
            };
            let next_state = sampler.sample_next_state(from, &mut local_random);
            *transition = Transition { from, to: next_state.unwrap_or(0) };
            self.absorbed_indices[absorbed_count] = index;
            absorbed_count += usize::from(next_state.is_none());
        }
        for &index in &self.absorbed_indices[..absorbed_count] {
            self.transitions[index].to = policy.sample_index(&mut local_random);
        }
        self.beta_samples.fill_with(|| policy.sample_index(&mut local_random));
        *random = local_random;
    }

    /// Merges duplicate transitions into `groups`, and returns the group count. Duplicates
    /// dominate when there are few source states. An undetected one only forms an extra group.
    #[inline(always)]
    pub(super) fn group_transitions(&mut self) -> usize {
        if self.transitions.len() < MIN_GROUPED_BATCH_SIZE {
            for (group, &transition) in self.groups.iter_mut().zip(&self.transitions) {
                group.transition = transition;
                group.multiplicity = 1.0;
            }
            return self.transitions.len();
        }
        let mut group_count = 0;
        for &transition in &self.transitions {
            let candidate_index = self.latest_group_indices[transition.to] as usize;
            let candidate = self.groups[candidate_index];
            let is_duplicate = (candidate_index < group_count)
                & (candidate.transition.from == transition.from)
                & (candidate.transition.to == transition.to);
            let (group_index, multiplicity) = select_unpredictable(
                is_duplicate,
                (candidate_index, candidate.multiplicity),
                (group_count, 0.0),
            );
            let group = &mut self.groups[group_index];
            group.transition = transition;
            group.multiplicity = multiplicity + 1.0;
            self.latest_group_indices[transition.to] = group_index as u32;
            group_count += usize::from(!is_duplicate);
        }
        group_count
    }
}

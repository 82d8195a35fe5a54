//! The options of the actor-critic method. Their serde names are configuration keys.

use std::num::NonZeroU32;

use qsd_core::StepSchedule;
use serde::{Deserialize, Serialize};

/// The method of computing the one-step distribution `β = αK_α`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BetaEstimator {
    /// Exactly, from one column of `K`.
    Exact,
    /// From the source state of the transition, `Z = X`. This estimate is biased.
    Current,
    /// From this many samples `Z ~ α` per iteration. They must include a predecessor of each `Y`;
    /// otherwise the reward is infinite and the run diverges.
    Draws(NonZeroU32),
}

/// The method of selecting the source state `X` of each transition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SourceSampling {
    /// The target of the same walker's previous transition. Walkers start in state 0.
    Walkers,
    /// Uniformly from the states with an exit, which are the only ones with a non-zero gradient.
    ExitStates,
}

/// The options of [`ActorCritic`](crate::ActorCritic).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ActorCriticOptions {
    /// The step size `η_θ` of the logits.
    pub actor_step: StepSchedule,
    /// The step size `η_ψ` of the values.
    pub critic_step: StepSchedule,
    /// The step size `η_r` of the average reward.
    pub reward_step: StepSchedule,
    /// The number of transitions per iteration.
    pub batch: NonZeroU32,
    /// The method of computing `β`.
    pub beta: BetaEstimator,
    /// The method of selecting source states.
    pub source: SourceSampling,
}

impl Default for ActorCriticOptions {
    /// Returns the step sizes and the batch size of the paper's figure 2, with the exact `β` and
    /// source states that have an exit.
    fn default() -> ActorCriticOptions {
        let create_schedule =
            |step_size| StepSchedule::from_constant(step_size).expect("the step size is positive");
        ActorCriticOptions {
            actor_step: create_schedule(0.04),
            critic_step: create_schedule(1e-4),
            reward_step: create_schedule(1e-4),
            batch: const { NonZeroU32::new(32).unwrap() },
            beta: BetaEstimator::Exact,
            source: SourceSampling::ExitStates,
        }
    }
}

//! Algorithm 1 of Cai, Lin and Zhou (2022).
//!
//! Each iteration samples a batch of transitions `X → Y ~ K_α`, and with the reward
//! `R = −ln(K_α / K_β)(X, Y)` applies
//!
//! ```text
//! δ = R − r + V(Y) − V(X)
//! θ += η_θ · mean(δ ∇ln K_α(X,Y) + ∇ln K_β(X,Y))
//! V += η_ψ · mean(δ ∇V(X))
//! r += η_r · mean(δ)
//! ```
//!
//! An iteration costs one column of `K` per transition, plus one pass over the states. The
//! objective is a squared residual, so its condition number is the square of the chain's: on slowly
//! mixing chains the method stalls far from the QSD.

mod batch;
mod gradient;
mod options;
#[cfg(test)]
mod scalar_oracle;

use ndarray::{Array1, ArrayView1};
use qsd_core::{
    Chain, Critic, DivergenceError, Estimator, Kernel, Random, Reachability, SetupError,
    TransitionSampler, Work,
};

use self::batch::Batch;
use self::gradient::{BetaSource, GradientAccumulator};
pub use self::options::{ActorCriticOptions, BetaEstimator, SourceSampling};
use crate::logits::validate_logit_count;
use crate::simd::dispatch_simd;
use crate::softmax::Softmax;

/// A run of the actor-critic method. A continuous-time chain is uniformised.
#[derive(Clone, Debug)]
pub struct ActorCritic {
    options: ActorCriticOptions,
    kernel: Kernel,
    sampler: TransitionSampler,
    policy: Softmax,
    critic: Critic,
    batch: Batch,
    gradient: GradientAccumulator,
    random: Random,
    work: Work,
}

impl ActorCritic {
    /// Creates a run from the `N − 1` free logits `theta`, with `V = 0` and `r = 0`.
    ///
    /// # Errors
    /// Returns [`SetupError`] if `theta` does not have `chain.states() − 1` finite entries, or if
    /// `chain` has no QSD.
    pub fn new(
        chain: &Chain,
        theta: ArrayView1<f64>,
        options: ActorCriticOptions,
        random: Random,
    ) -> Result<ActorCritic, SetupError> {
        validate_logit_count(theta, chain)?;
        Reachability::validate_chain(chain, None)?;
        let kernel = Kernel::new(chain);
        Ok(ActorCritic {
            options,
            sampler: TransitionSampler::new(kernel.get_matrix(), kernel.get_exits()),
            policy: Softmax::new(theta)?,
            critic: Critic::new(chain.states(), 1.0),
            batch: Batch::new(chain.states(), &options),
            gradient: GradientAccumulator::new(&kernel),
            kernel,
            random,
            work: Work::default(),
        })
    }

    /// Returns the actor's `N − 1` free logits `θ`; the estimate is `softmax(θ, 0)`.
    ///
    /// After a [`DivergenceError`], `θ`, `V` and `r` may hold the values of the failed update.
    pub fn get_theta(&self) -> ArrayView1<'_, f64> {
        self.policy.get_theta().into()
    }

    /// Returns the critic's value `V` of each state, which is the paper's parameter `ψ`.
    pub fn get_values(&self) -> ArrayView1<'_, f64> {
        self.critic.get_values().into()
    }

    /// Returns the estimate `r` of the average reward.
    pub fn get_average_reward(&self) -> f64 {
        self.critic.get_average_reward()
    }

    /// Samples one batch, and updates `V`, `r` and `θ`.
    #[inline(always)]
    fn run_iteration(&mut self) -> Result<(), DivergenceError> {
        let iteration = self.work.iterations + 1;
        let batch_size = self.options.batch.get();
        // The updates are sums over the batch, so the step sizes include the factor of the mean.
        let mean_factor = 1.0 / f64::from(batch_size);
        let actor_step = self.options.actor_step.get_step_size(iteration) * mean_factor;
        let critic_step = self.options.critic_step.get_step_size(iteration) * mean_factor;
        let reward_step = self.options.reward_step.get_step_size(iteration) * mean_factor;

        let exit_states = self.kernel.get_exit_states();
        self.batch.sample_transitions(&self.sampler, exit_states, &self.policy, &mut self.random);
        let group_count = self.batch.group_transitions();
        let groups = &mut self.batch.groups[..group_count];
        let regenerated = self.kernel.with_regeneration(self.policy.get_probabilities());
        for group in groups.iter_mut() {
            let beta_source = match self.options.beta {
                BetaEstimator::Exact => BetaSource::Exact,
                BetaEstimator::Current => {
                    BetaSource::Samples(std::slice::from_ref(&group.transition.from))
                }
                BetaEstimator::Draws(_) => BetaSource::Samples(&self.batch.beta_samples),
            };
            let td_error = self.gradient.add_transition(
                &regenerated,
                &self.critic,
                beta_source,
                group.transition,
                group.multiplicity,
            );
            group.td_error_sum = group.multiplicity * td_error;
        }

        let td_errors = groups.iter().map(|group| (group.transition.from, group.td_error_sum));
        let is_valid = self.critic.apply_td_errors(td_errors, critic_step, reward_step)
            && self.policy.apply_gradient(actor_step, self.gradient.drain_rows());
        if !is_valid {
            return Err(DivergenceError { iteration });
        }
        self.work.iterations = iteration;
        self.work.transitions += u64::from(batch_size);
        Ok(())
    }
}

impl Estimator for ActorCritic {
    fn advance(&mut self, limit: Work) -> Result<(), DivergenceError> {
        dispatch_simd(
            #[inline(always)]
            || {
                while !self.work.has_reached(limit) {
                    self.run_iteration()?;
                }
                Ok(())
            },
        )
    }

    fn get_work(&self) -> Work {
        self.work
    }

    fn get_simulated_time(&self) -> f64 {
        self.work.transitions as f64 / self.kernel.get_uniformization_rate()
    }

    fn estimate(&self) -> Array1<f64> {
        Array1::from(self.policy.get_probabilities().to_vec())
    }
}

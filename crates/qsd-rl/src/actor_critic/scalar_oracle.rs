//! Algorithm 1 in the paper's notation, one transition at a time, as the test oracle of
//! [`ActorCritic`]. It uses dense matrices, and shares only the sampled batches with that type.

use std::num::NonZeroU32;

use ndarray::{Array1, Array2, array};
use qsd_core::{Chain, Estimator, StepSchedule, Work, stream};

use super::batch::{Batch, Transition};
use super::{ActorCritic, ActorCriticOptions, BetaEstimator, SourceSampling};

/// The state of Algorithm 1.
struct ScalarActorCritic {
    /// `K`.
    matrix: Array2<f64>,
    options: ActorCriticOptions,
    /// `θ`.
    theta: Array1<f64>,
    /// `V = ψ`.
    values: Array1<f64>,
    /// `r`.
    average_reward: f64,
}

impl ScalarActorCritic {
    /// Returns `α = softmax(θ, 0)`.
    fn compute_alpha(&self) -> Array1<f64> {
        let weights: Array1<f64> =
            self.theta.iter().chain(&[0.0]).map(|logit| logit.exp()).collect();
        &weights / weights.sum()
    }

    /// Returns the pairs `(Z, weight)` over which `β` and `∇β` are averaged for the source `x`.
    fn select_beta_samples(&self, batch: &Batch, x: usize) -> Vec<(usize, f64)> {
        match self.options.beta {
            BetaEstimator::Exact => self.compute_alpha().into_iter().enumerate().collect(),
            BetaEstimator::Current => vec![(x, 1.0)],
            BetaEstimator::Draws(count) => {
                batch.beta_samples.iter().map(|&z| (z, 1.0 / f64::from(count.get()))).collect()
            }
        }
    }

    /// Applies iteration number `iteration` with the transitions of `batch`.
    fn apply_update(&mut self, batch: &Batch, iteration: u64) {
        let logit_count = self.theta.len();
        let alpha = self.compute_alpha();
        let k = self.matrix.sum_axis(ndarray::Axis(1)).mapv(|row_sum| 1.0 - row_sum);
        let k_alpha =
            &self.matrix + Array2::from_shape_fn(self.matrix.dim(), |(x, y)| k[x] * alpha[y]);
        // Entry `y` is `∇ln α(y) = e_y − α`, restricted to the free logits.
        let grad_ln_alpha: Vec<Array1<f64>> = (0..alpha.len())
            .map(|y| {
                Array1::from_shape_fn(logit_count, |index| f64::from(index == y) - alpha[index])
            })
            .collect();

        let mut theta_sum = Array1::<f64>::zeros(logit_count);
        let mut values_sum = Array1::<f64>::zeros(alpha.len());
        let mut reward_sum = 0.0;
        for &Transition { from: x, to: y } in &batch.transitions {
            let grad_alpha = alpha[y] * &grad_ln_alpha[y];
            // β(y) = E[K_α(Z, y)] and ∇β(y) = E[∇ln α(Z) K_α(Z, y) + k(Z) ∇α(y)], for Z ~ α.
            let mut beta = 0.0;
            let mut grad_beta = Array1::<f64>::zeros(logit_count);
            for (z, weight) in self.select_beta_samples(batch, x) {
                beta += weight * k_alpha[[z, y]];
                grad_beta += &(weight * (&grad_ln_alpha[z] * k_alpha[[z, y]] + k[z] * &grad_alpha));
            }
            let k_beta = self.matrix[[x, y]] + k[x] * beta;

            let reward = -(k_alpha[[x, y]] / k_beta).ln();
            let delta = reward - self.average_reward + self.values[y] - self.values[x];
            let grad_ln_k_alpha = k[x] * grad_alpha / k_alpha[[x, y]];
            let grad_ln_k_beta = k[x] * grad_beta / k_beta;
            theta_sum += &(delta * grad_ln_k_alpha + grad_ln_k_beta);
            values_sum[x] += delta;
            reward_sum += delta;
        }

        let batch_size = batch.transitions.len() as f64;
        let ActorCriticOptions { actor_step, critic_step, reward_step, .. } = self.options;
        self.theta += &(actor_step.get_step_size(iteration) * theta_sum / batch_size);
        self.values += &(critic_step.get_step_size(iteration) * values_sum / batch_size);
        self.average_reward += reward_step.get_step_size(iteration) * reward_sum / batch_size;
    }
}

/// Asserts that 200 iterations with `options` give the same `θ`, `V` and `r` in both versions.
fn assert_matches_oracle(options: ActorCriticOptions) {
    // Six states span two rows of lanes with padding. State 1 has no exit.
    let matrix = array![
        [1.0, 4.0, 0.0, 2.0, 0.0, 0.0],
        [3.0, 0.0, 7.0, 0.0, 6.0, 0.0],
        [0.0, 2.0, 1.0, 1.0, 0.0, 5.0],
        [5.0, 0.0, 3.0, 1.0, 0.0, 0.0],
        [0.0, 0.0, 0.0, 9.0, 2.0, 4.0],
        [2.0, 0.0, 0.0, 0.0, 8.0, 0.0],
    ] / 16.0;
    let theta = array![0.7, -1.2, 1.5, 0.3, -0.4];
    let chain = Chain::from_substochastic(matrix.view()).unwrap();
    let mut learner = ActorCritic::new(&chain, theta.view(), options, stream(3, 0)).unwrap();
    let mut oracle =
        ScalarActorCritic { matrix, options, theta, values: Array1::zeros(6), average_reward: 0.0 };
    for iteration in 1..=200 {
        learner.advance(Work::iterations(iteration)).unwrap();
        oracle.apply_update(&learner.batch, iteration);
    }

    let assert_close = |actual: f64, expected: f64| {
        let is_close = (actual - expected).abs() <= 1e-10 * expected.abs();
        assert!(is_close, "{actual}, expected {expected}, with {options:?}");
    };
    ndarray::Zip::from(learner.get_theta())
        .and(&oracle.theta)
        .for_each(|&actual, &expected| assert_close(actual, expected));
    ndarray::Zip::from(learner.get_values())
        .and(&oracle.values)
        .for_each(|&actual, &expected| assert_close(actual, expected));
    assert_close(learner.get_average_reward(), oracle.average_reward);
}

#[test]
fn vectorized_update_matches_scalar_algorithm() {
    let sampled_beta = BetaEstimator::Draws(NonZeroU32::new(9).unwrap());
    for beta in [BetaEstimator::Exact, BetaEstimator::Current, sampled_beta] {
        for source in [SourceSampling::Walkers, SourceSampling::ExitStates] {
            // The batch sizes are below and above the threshold for grouping duplicates.
            for batch_size in [4, 64] {
                assert_matches_oracle(ActorCriticOptions {
                    actor_step: StepSchedule::new(1.0, 0.3, 0.25).unwrap(),
                    critic_step: StepSchedule::from_constant(0.1).unwrap(),
                    reward_step: StepSchedule::new(0.05, 0.5, 0.0).unwrap(),
                    batch: NonZeroU32::new(batch_size).unwrap(),
                    beta,
                    source,
                });
            }
        }
    }
}

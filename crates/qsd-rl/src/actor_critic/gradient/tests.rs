//! Tests of Theorem 1 and of the sampled gradient, against finite differences of the objective.

use ndarray::{Array1, Array2, array};
use qsd_core::{Chain, Time, TransitionSampler, stream};

use super::*;
use crate::softmax::Softmax;

const STATE_COUNT: usize = 4;
/// The number of fixed-point iterations for the stationary distribution and the values.
const FIXED_POINT_ITERATIONS: usize = 500;
/// The step of the central differences.
const DIFFERENCE_STEP: f64 = 1e-5;

fn build_kernel() -> Kernel {
    let matrix = array![
        [0.1, 0.4, 0.0, 0.2],
        [0.3, 0.0, 0.7, 0.0],
        [0.0, 0.2, 0.1, 0.1],
        [0.5, 0.0, 0.3, 0.1]
    ];
    Kernel::new(
        &Chain::from_dense(Time::Discrete, matrix.view(), vec![0.3, 0.0, 0.6, 0.1]).unwrap(),
    )
}

/// The Markov reward process of one `θ`, computed with dense matrices from its definition.
struct RewardProcess {
    kernel: Kernel,
    theta: Array1<f64>,
    alpha: Array1<f64>,
    k_alpha: Array2<f64>,
    stationary_distribution: Array1<f64>,
    average_reward: f64,
    values: Array1<f64>,
}

impl RewardProcess {
    fn new(theta: Array1<f64>) -> RewardProcess {
        let kernel = build_kernel();
        let weights: Array1<f64> = theta.iter().chain(&[0.0]).map(|logit| logit.exp()).collect();
        let alpha = &weights / weights.sum();
        let k_alpha = kernel.with_regeneration(&alpha.to_vec()).to_matrix();
        let k_beta = kernel.with_regeneration(&alpha.dot(&k_alpha).to_vec()).to_matrix();
        let mut rewards = Array1::<f64>::zeros(STATE_COUNT);
        for ((from, to), &probability) in k_alpha.indexed_iter() {
            if probability > 0.0 {
                rewards[from] += probability * (k_beta[[from, to]] / probability).ln();
            }
        }
        let mut stationary_distribution = alpha.clone();
        for _ in 0..FIXED_POINT_ITERATIONS {
            stationary_distribution = stationary_distribution.dot(&k_alpha);
        }
        let average_reward = stationary_distribution.dot(&rewards);
        let mut values = Array1::zeros(STATE_COUNT);
        for _ in 0..FIXED_POINT_ITERATIONS {
            values = &rewards - average_reward + k_alpha.dot(&values);
        }
        RewardProcess {
            kernel,
            theta,
            alpha,
            k_alpha,
            stationary_distribution,
            average_reward,
            values,
        }
    }

    /// Returns a critic with the exact `V` and `r`.
    fn build_critic(&self) -> Critic {
        let mut critic = Critic::new(STATE_COUNT, 1.0);
        critic.apply_td_errors(self.values.iter().copied().enumerate(), 1.0, 0.0);
        critic.apply_td_errors([(0, self.average_reward)].into_iter(), 0.0, 1.0);
        critic
    }

    /// Returns every transition with its stationary probability.
    fn iter_weighted_transitions(&self) -> impl Iterator<Item = (Transition, f64)> {
        self.k_alpha.indexed_iter().map(|((from, to), probability)| {
            (Transition { from, to }, self.stationary_distribution[from] * probability)
        })
    }

    /// Returns the gradient that [`GradientAccumulator`] computes for `weighted_transitions`.
    fn accumulate_gradient(
        &self,
        beta_source: BetaSource,
        weighted_transitions: impl Iterator<Item = (Transition, f64)>,
    ) -> Lanes {
        let mut accumulator = GradientAccumulator::new(&self.kernel);
        let critic = self.build_critic();
        let alpha = self.alpha.as_slice().unwrap();
        let regenerated = self.kernel.with_regeneration(alpha);
        for (transition, weight) in weighted_transitions.filter(|&(_, weight)| weight > 0.0) {
            accumulator.add_transition(&regenerated, &critic, beta_source, transition, weight);
        }
        accumulator.drain_rows()(0, alpha.try_into().unwrap())
    }

    /// Asserts that `gradient` is that of the average reward, within the relative `tolerance`.
    fn assert_gradient_matches(&self, gradient: Lanes, tolerance: f64) {
        for (logit_index, actual) in gradient[..STATE_COUNT - 1].iter().enumerate() {
            let compute_perturbed_reward = |perturbation: f64| {
                let mut theta = self.theta.clone();
                theta[logit_index] += perturbation;
                RewardProcess::new(theta).average_reward
            };
            let difference = compute_perturbed_reward(DIFFERENCE_STEP)
                - compute_perturbed_reward(-DIFFERENCE_STEP);
            let expected = difference / (2.0 * DIFFERENCE_STEP);
            assert!(
                (actual / expected - 1.0).abs() < tolerance,
                "logit {logit_index}: {actual}, expected {expected}"
            );
        }
    }
}

#[test]
fn theorem_1_matches_finite_differences() {
    for theta in [array![0.7, -1.2, 2.0], array![-3.0, 1.0, 0.1]] {
        let process = RewardProcess::new(theta);
        let gradient =
            process.accumulate_gradient(BetaSource::Exact, process.iter_weighted_transitions());
        process.assert_gradient_matches(gradient, 1e-7);
    }
}

#[test]
fn mean_sampled_gradient_matches_finite_differences() {
    let transition_count = 4_000_000;
    let process = RewardProcess::new(array![-1.5, 1.0, 2.5]);
    let policy = Softmax::new(process.theta.view()).unwrap();
    let sampler = TransitionSampler::new(process.kernel.get_matrix(), process.kernel.get_exits());
    let mut random = stream(9, 0);
    let mut state = 0;
    let trajectory = (0..transition_count).map(|_| {
        let from = state;
        state = sampler
            .sample_next_state(from, &mut random)
            .unwrap_or_else(|| policy.sample_index(&mut random));
        (Transition { from, to: state }, 1.0 / f64::from(transition_count))
    });
    let gradient = process.accumulate_gradient(BetaSource::Exact, trajectory);
    process.assert_gradient_matches(gradient, 0.03);
}

#[test]
fn samples_proportional_to_alpha_give_exact_gradient() {
    let process = RewardProcess::new(array![2.0, 3.0, 4.0].mapv(f64::ln));
    let beta_source = BetaSource::Samples(&[0, 0, 1, 1, 1, 2, 2, 2, 2, 3]);
    let gradient = process.accumulate_gradient(beta_source, process.iter_weighted_transitions());
    process.assert_gradient_matches(gradient, 1e-7);
}

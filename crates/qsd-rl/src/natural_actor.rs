//! The tabular natural actor: `θ(y) += η ln(β(y) / α(y))` at sampled states `y`.
//!
//! This is the natural gradient of the paper's objective with the target `β` held fixed, which
//! avoids the squared condition number that stalls [`ActorCritic`](crate::ActorCritic). The ratio
//! is computed as `(inflow + decay · α(y)) / (outflow · α(y))`. That form excludes self-loops, so
//! it applies in discrete and continuous time, is insensitive to stiffness, and has zero variance
//! at the optimum.
//!
//! An update costs one column. Each pass samples the states without replacement and then
//! recomputes the decay rate, because a running sum would lose a rate of `1e-50` to cancellation.
//! Like Gauss-Seidel iteration, the method cannot resolve the flux between metastable sets.

use ndarray::{Array1, ArrayView1};
use qsd_core::{
    Chain, DivergenceError, Estimator, Random, Reachability, SetupError, SparseMatrix,
    StepSchedule, Wide, Work,
};
use rand::RngExt;

use crate::logits::{validate_logit_count, validate_logit_values};

/// The limit on the magnitude of an initial logit.
const MAX_INITIAL_LOGIT: f64 = 1e9;
/// The permitted growth of the range of the logits, per state. It exceeds the logarithm of the
/// ratio of any two positive `f64` weights, which is about 1454.
const MAX_LOGIT_GROWTH_PER_STATE: f64 = 1500.0;
/// The limit on the change of a logit in one update, which keeps the exponent of a [`Wide`] within
/// its integer range.
const MAX_LOGIT_CHANGE: f64 = 1e15;

/// A run of the natural actor. An iteration is one update, and counts as one transition.
#[derive(Clone, Debug)]
pub struct NaturalActor {
    transposed_transitions: SparseMatrix,
    /// The exits minus the smallest exit. A uniform exit does not affect the QSD, and a large one
    /// would dominate the transitions.
    excess_exits: Vec<f64>,
    /// `1 / outflow` for each state, using `excess_exits`; zero if that outflow is zero.
    holding_times: Vec<Wide>,
    step_schedule: StepSchedule,
    /// `e^θ`, normalised at the start of each pass.
    weights: Vec<Wide>,
    /// `weights` at the start of the last valid pass; empty if the step size cannot diverge.
    last_valid_weights: Vec<Wide>,
    /// A normalised weight with a smaller logarithm indicates divergence.
    min_log_weight: f64,
    /// `weights · excess_exits` at the start of the pass.
    excess_decay_rate: Wide,
    /// A permutation of the states, of which the first `visited_count` were updated in this pass.
    permutation: Vec<u32>,
    visited_count: usize,
    update_count: u64,
    random: Random,
}

impl NaturalActor {
    /// Creates a run from `softmax(theta, 0)`. With [`StepSchedule::ONE`], each update solves the
    /// balance equation of its state exactly.
    ///
    /// # Errors
    /// Returns [`SetupError`] if `theta` does not have `chain.states() − 1` entries between `-1e9`
    /// and `1e9`, or if `chain` has no QSD.
    pub fn new(
        chain: &Chain,
        theta: ArrayView1<f64>,
        step_schedule: StepSchedule,
        random: Random,
    ) -> Result<NaturalActor, SetupError> {
        validate_logit_count(theta, chain)?;
        let is_valid = |logit| (-MAX_INITIAL_LOGIT..MAX_INITIAL_LOGIT).contains(&logit);
        validate_logit_values(theta, is_valid, "at least -1e9 and below 1e9")?;
        Reachability::validate_chain(chain, None)?;

        let state_count = chain.states();
        let min_exit = chain.get_exits().iter().copied().fold(f64::INFINITY, f64::min);
        let excess_exits: Vec<f64> = chain.get_exits().iter().map(|exit| exit - min_exit).collect();
        let compute_holding_time = |state| {
            let outflow = chain.get_transitions().sum_row(state) + excess_exits[state];
            if outflow == 0.0 { Wide::ZERO } else { Wide::from(outflow).recip() }
        };
        let max_abs_logit = theta.fold(0.0f64, |maximum, logit| maximum.max(logit.abs()));
        let mut actor = NaturalActor {
            transposed_transitions: chain.get_transitions().to_transposed(),
            holding_times: (0..state_count).map(compute_holding_time).collect(),
            excess_exits,
            step_schedule,
            weights: theta.iter().chain(&[0.0]).map(|&logit| Wide::from_ln(logit)).collect(),
            last_valid_weights: Vec::new(),
            min_log_weight: -2.0 * max_abs_logit - MAX_LOGIT_GROWTH_PER_STATE * state_count as f64,
            excess_decay_rate: Wide::ZERO,
            permutation: (0..state_count as u32).collect(),
            visited_count: 0,
            update_count: 0,
            random,
        };
        actor.begin_pass();
        Ok(actor)
    }

    /// Returns the current distribution, including probabilities below the range of `f64`.
    pub fn get_distribution(&self) -> Array1<Wide> {
        let scale = self.compute_normalization_factor();
        self.weights.iter().map(|&weight| weight * scale).collect()
    }

    /// Returns the `N − 1` free logits `θ` of the current distribution, `softmax(θ, 0)`.
    pub fn get_theta(&self) -> Array1<f64> {
        let (&last_weight, free_weights) = self.weights.split_last().expect("a chain has a state");
        free_weights.iter().map(|&weight| (weight / last_weight).ln()).collect()
    }

    fn compute_normalization_factor(&self) -> Wide {
        self.weights.iter().copied().sum::<Wide>().recip()
    }

    /// Normalises the weights and recomputes the decay rate. If the weights have diverged, restores
    /// the last valid ones and returns `false`.
    fn begin_pass(&mut self) -> bool {
        let scale = self.compute_normalization_factor();
        self.excess_decay_rate = Wide::ZERO;
        self.visited_count = 0;
        for (weight, &exit) in self.weights.iter_mut().zip(&self.excess_exits) {
            *weight *= scale;
            if exit > 0.0 {
                self.excess_decay_rate += *weight * exit;
            }
        }
        // A step size of at most 1 interpolates between two positive weights, and cannot diverge.
        if self.step_schedule.get_step_size(1) > 1.0 {
            if !self.weights.iter().all(|weight| weight.ln() >= self.min_log_weight) {
                self.weights.clone_from(&self.last_valid_weights);
                return false;
            }
            self.last_valid_weights.clone_from(&self.weights);
        }
        true
    }

    /// Steps the logit of `state` towards the solution of its balance equation.
    #[inline(always)]
    fn update_weight(&mut self, state: usize) {
        let weight = self.weights[state];
        let mut inflow = self.excess_decay_rate * weight;
        for (source, transition_weight) in self.transposed_transitions.iter_row(state) {
            inflow += self.weights[source] * transition_weight;
        }
        // Without outflow the balance equation has no finite solution, so the weight is doubled.
        let holding_time = self.holding_times[state];
        let target = if holding_time.is_zero() { weight + weight } else { inflow * holding_time };
        self.update_count += 1;
        let step_size = self.step_schedule.get_step_size(self.update_count);
        self.weights[state] = if step_size == 1.0 {
            target
        } else {
            let logit_change = step_size * (target / weight).ln();
            weight * Wide::from_ln(logit_change.clamp(-MAX_LOGIT_CHANGE, MAX_LOGIT_CHANGE))
        };
    }
}

impl Estimator for NaturalActor {
    fn advance(&mut self, limit: Work) -> Result<(), DivergenceError> {
        let state_count = self.permutation.len() as u32;
        while !self.get_work().has_reached(limit) {
            // One step of a Fisher–Yates shuffle.
            let sampled_index = self.random.random_range(self.visited_count as u32..state_count);
            self.permutation.swap(self.visited_count, sampled_index as usize);
            self.update_weight(self.permutation[self.visited_count] as usize);
            self.visited_count += 1;
            if self.visited_count == self.permutation.len() && !self.begin_pass() {
                return Err(DivergenceError { iteration: self.update_count });
            }
        }
        Ok(())
    }

    fn get_work(&self) -> Work {
        Work { iterations: self.update_count, transitions: self.update_count }
    }

    fn get_simulated_time(&self) -> f64 {
        0.0
    }

    fn estimate(&self) -> Array1<f64> {
        self.get_distribution().mapv(Wide::to_f64)
    }
}

//! Tabular temporal-difference (TD) learning, shared by the actor-critic and the learners for
//! decision processes.
//!
//! The TD error of a transition `X → Y` is `δ = R − r + γ V(Y) − V(X)`. An update adds multiples of
//! each `δ` in a batch to `V(X)` and to `r`.

/// A value table `V` and an average reward `r`. An entry represents a state or a state-action pair.
#[derive(Clone, Debug)]
pub struct Critic {
    values: Vec<f64>,
    average_reward: f64,
    discount: f64,
}

impl Critic {
    /// Creates a critic with `entry_count` values of zero. `discount` is `γ`, which is 1 for the
    /// average-reward and total-reward criteria.
    pub fn new(entry_count: usize, discount: f64) -> Critic {
        Critic { values: vec![0.0; entry_count], average_reward: 0.0, discount }
    }

    /// Returns the value table `V`.
    #[inline(always)]
    pub fn get_values(&self) -> &[f64] {
        &self.values
    }

    /// Returns the estimate `r` of the average reward.
    pub fn get_average_reward(&self) -> f64 {
        self.average_reward
    }

    /// Returns the TD error `δ` of the transition `from → to` with `reward`.
    #[inline(always)]
    pub fn compute_td_error(&self, from: usize, reward: f64, to: usize) -> f64 {
        reward - self.average_reward + self.discount * self.values[to] - self.values[from]
    }

    /// Adds `value_step · δ` to `V(from)` and `reward_step · δ` to `r`, for each `(from, δ)` in
    /// `td_errors`. Returns whether `r` is still finite.
    #[inline(always)]
    pub fn apply_td_errors(
        &mut self,
        td_errors: impl Iterator<Item = (usize, f64)>,
        value_step: f64,
        reward_step: f64,
    ) -> bool {
        let mut td_error_sum = 0.0;
        for (from, td_error) in td_errors {
            self.values[from] += value_step * td_error;
            td_error_sum += td_error;
        }
        self.average_reward += reward_step * td_error_sum;
        self.average_reward.is_finite()
    }
}

//! The result of evaluating, optimising or learning a policy.

use qsd_core::{Stop, Wide};

use crate::policy::Policy;
use crate::process::DecisionProcess;

/// A policy with its values.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    /// The policy.
    pub policy: Policy,
    /// The objective from each state. It is infinite in a forbidden state, for a total cost that
    /// grows without bound, and for one beyond the range of `f64`.
    pub values: Vec<f64>,
    /// The same values with an extended exponent.
    pub wide_values: Vec<Wide>,
    /// The expected total of the cost minus the average, from each state. It is present if the
    /// average objective was evaluated exactly.
    pub bias: Option<Vec<f64>>,
    /// A bound on the absolute difference between any value and the optimum. It is present if value
    /// iteration met its tolerance without an exact evaluation.
    pub error_bound: Option<f64>,
    /// An estimate of the largest relative error of a nonzero, finite value of `policy`. It is
    /// present if the policy was evaluated exactly.
    pub relative_error: Option<f64>,
    /// The number of iterations of value iteration.
    pub iteration_count: usize,
    /// The number of exact policy evaluations.
    pub evaluation_count: usize,
    /// [`Stop::Converged`] if the policy was given, or was verified to satisfy the optimality
    /// equations. [`run_learner`](crate::run_learner) documents the values for a learner.
    pub stop: Stop,
}

impl Plan {
    /// Returns a converged plan with `wide_values`, and infinite values in the forbidden states.
    pub(crate) fn from_wide_values(
        process: &DecisionProcess,
        policy: Policy,
        mut wide_values: Vec<Wide>,
    ) -> Plan {
        for &state in &process.forbidden_states {
            wide_values[state] = Wide::INFINITY;
        }
        Plan {
            policy,
            values: wide_values.iter().map(|value| value.to_f64()).collect(),
            wide_values,
            bias: None,
            error_bound: None,
            relative_error: None,
            iteration_count: 0,
            evaluation_count: 0,
            stop: Stop::Converged,
        }
    }

    /// Returns a converged plan with `values`, and infinite values in the forbidden states.
    pub(crate) fn from_values(process: &DecisionProcess, policy: Policy, values: &[f64]) -> Plan {
        let to_wide = |&value: &f64| if value.is_finite() { value.into() } else { Wide::INFINITY };
        Plan::from_wide_values(process, policy, values.iter().map(to_wide).collect())
    }

    /// Iterates over the states whose value is infinite, and not merely beyond the range of `f64`.
    pub fn iter_infinite_states(&self) -> impl Iterator<Item = usize> + Clone + '_ {
        (0..self.wide_values.len()).filter(|&state| self.wide_values[state].abs() == Wide::INFINITY)
    }

    /// Negates the values and the bias, which converts costs to rewards.
    pub fn negate_values(&mut self) {
        for value in &mut self.wide_values {
            *value = -*value;
        }
        negate_slice(&mut self.values);
        if let Some(bias) = &mut self.bias {
            negate_slice(bias);
        }
    }
}

/// Negates `values` by subtraction from zero, which produces no negative zeros.
pub(crate) fn negate_slice(values: &mut [f64]) {
    for value in values {
        *value = 0.0 - *value;
    }
}

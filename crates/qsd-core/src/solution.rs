//! The result type shared by all methods, and its stop reason.

use ndarray::Array1;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr};

use crate::chain::Chain;
use crate::wide::Wide;

/// The default target relative error of the deterministic methods.
pub const DEFAULT_TOLERANCE: f64 = 1e-10;

/// The rounding error allowed in each Collatz–Wielandt ratio, relative to the sum of its terms.
const RATIO_ROUNDING_ERROR: f64 = 16.0 * f64::EPSILON;

/// The reason why a method stopped. Its text and serde forms are the variant names in snake case.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Stop {
    /// Every probability and the decay rate are within the tolerance.
    Converged,
    /// Rounding the chain's weights changes the result by more than the tolerance, and the result
    /// is as accurate as that allows.
    IllConditioned,
    /// A sampling method used its whole budget; its error is unknown.
    BudgetExhausted,
    /// The method reached its iteration limit, or stalled, before meeting the tolerance.
    NotConverged,
    /// Some probabilities are below the range of the method's arithmetic.
    Underflow,
    /// A learner's parameters left their valid range.
    Diverged,
    /// The caller cancelled the method.
    Interrupted,
}

impl Stop {
    /// Returns whether the method terminated normally.
    pub fn is_success(self) -> bool {
        matches!(self, Stop::Converged | Stop::IllConditioned | Stop::BudgetExhausted)
    }

    /// Returns the variant name in snake case, such as `"budget_exhausted"`.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// A quasi-stationary distribution with its decay rate and accuracy.
#[derive(Clone, Debug)]
pub struct Solution {
    /// The limiting probability of each state, conditioned on survival.
    pub qsd: Array1<Wide>,
    /// `1 − λ` in discrete time; the absorption rate in continuous time.
    pub decay_rate: Wide,
    /// The lower and the upper bound on the decay rate.
    pub decay_rate_bounds: [Wide; 2],
    /// An estimate of the largest relative error of any probability; `None` if it is unknown.
    pub error: Option<f64>,
    /// The reason why the method stopped.
    pub stop: Stop,
}

impl Solution {
    /// Creates a solution from the estimate `qsd`, with the decay rate that it implies for `chain`.
    ///
    /// The bounds are the Collatz–Wielandt bounds, the range of `(αM)ᵢ / αᵢ` widened for rounding.
    /// They hold for any `qsd`, and are wide if it is inaccurate.
    pub fn from_distribution(
        chain: &Chain,
        qsd: Array1<Wide>,
        error: Option<f64>,
        stop: Stop,
    ) -> Solution {
        let decay_rate_bounds = bound_decay_rate(chain, &qsd);
        let decay_rate =
            qsd.iter().zip(chain.get_exits()).map(|(&probability, &exit)| probability * exit).sum();
        Solution { qsd, decay_rate, decay_rate_bounds, error, stop }
    }

    /// Returns the probabilities as `f64`; those below about `1e-308` underflow.
    pub fn to_probabilities(&self) -> Array1<f64> {
        self.qsd.mapv(Wide::to_f64)
    }

    /// Returns the mean time to absorption from the QSD.
    pub fn mean_time_to_absorption(&self) -> Wide {
        self.decay_rate.recip()
    }
}

/// Returns the Collatz–Wielandt bounds from `distribution` on the decay rate of `chain`,
/// intersected with the range of the exits.
fn bound_decay_rate(chain: &Chain, distribution: &Array1<Wide>) -> [Wide; 2] {
    let mut inflows = vec![Wide::ZERO; chain.states()];
    for from in 0..chain.states() {
        for (to, weight) in chain.get_transitions().iter_row(from) {
            inflows[to] += distribution[from] * weight;
        }
    }
    let mut lower_bound = f64::INFINITY;
    let mut upper_bound = 0.0f64;
    let mut min_exit = f64::INFINITY;
    let mut max_exit = 0.0f64;
    for (state, &probability) in distribution.iter().enumerate() {
        let exit = chain.get_exits()[state];
        min_exit = min_exit.min(exit);
        max_exit = max_exit.max(exit);
        if probability.is_zero() {
            // Only the lower bound requires a strictly positive distribution.
            lower_bound = 0.0;
            continue;
        }
        let outflow = chain.get_outflow(state);
        let inflow_ratio = (inflows[state] / probability).to_f64().min(f64::MAX);
        let rounding_error = RATIO_ROUNDING_ERROR * (outflow + inflow_ratio);
        lower_bound = lower_bound.min(outflow - inflow_ratio - rounding_error);
        upper_bound = upper_bound.max(outflow - inflow_ratio + rounding_error);
    }
    [lower_bound.max(min_exit), upper_bound.min(max_exit)].map(Wide::from)
}

#[cfg(test)]
mod tests {
    use serde::de::value::{Error, StrDeserializer};

    use super::*;

    #[test]
    fn stop_reasons_have_snake_case_names() {
        let cases = [
            (Stop::Converged, "converged"),
            (Stop::IllConditioned, "ill_conditioned"),
            (Stop::BudgetExhausted, "budget_exhausted"),
            (Stop::Interrupted, "interrupted"),
            (Stop::NotConverged, "not_converged"),
            (Stop::Underflow, "underflow"),
            (Stop::Diverged, "diverged"),
        ];
        for (stop, name) in cases {
            assert_eq!(stop.as_str(), name);
            assert_eq!(stop.to_string(), name);
            assert_eq!(name.parse(), Ok(stop));
            assert_eq!(Stop::deserialize(StrDeserializer::<Error>::new(name)), Ok(stop));
        }
    }
}

//! Value iteration, `v ← Tv`, which reports convergence only with a proven error bound.
//!
//! The minimum and maximum of the Bellman residual `Tv − v` bound the optimal gain (Odoni 1969),
//! and with a discount the optimal values (MacQueen 1966). These bounds do not converge for a total
//! cost, or if the gain differs between states. In those cases, and at the iteration limit, policy
//! iteration continues from the greedy policy.

use qsd_exact::Options;

use crate::error::Error;
use crate::objective::Objective;
use crate::plan::Plan;
use crate::policy::Policy;
use crate::policy_iteration::iterate_policy;
use crate::process::DecisionProcess;

/// The iteration limit is this divided by the number of transitions, clamped to the two limits
/// below.
const MAX_TRANSITION_READS: usize = 2_000_000_000;
const MIN_ITERATION_LIMIT: usize = 100;
const MAX_ITERATION_LIMIT: usize = 1_000_000;
/// The rounding error of a residual, relative to the largest value plus the largest residual.
const RESIDUAL_ROUNDING_ERROR: f64 = 4.0 * f64::EPSILON;
/// The step size without a discount. Any value below 1 makes the iteration aperiodic.
const UNDISCOUNTED_STEP_SIZE: f64 = 0.5;

/// Returns an optimal policy, with values within the relative error `options.tolerance`.
///
/// # Errors
/// Those of [`policy_iteration`](crate::policy_iteration()).
pub fn run_value_iteration(
    process: &DecisionProcess,
    objective: Objective,
    options: &Options,
) -> Result<Plan, Error> {
    let discount = objective.get_discount()?;
    let step_size = if discount < 1.0 { 1.0 } else { UNDISCOUNTED_STEP_SIZE };
    let iteration_limit = (MAX_TRANSITION_READS / process.get_transition_count())
        .clamp(MIN_ITERATION_LIMIT, MAX_ITERATION_LIMIT);
    let mut values = vec![0.0; process.get_state_count()];
    let mut residuals = Vec::new();
    let mut previous_residuals = vec![f64::INFINITY; values.len()];
    let mut iteration_count = 0;
    let mut is_stalled = false;
    while iteration_count < iteration_limit && !is_stalled {
        iteration_count += 1;
        process.map_states(&mut residuals, |state| {
            let greedy = process.find_greedy_choice(state, discount, &values);
            greedy.map_or(0.0, |greedy| greedy.value - values[state])
        });
        let iterate = Iterate::new(&values, &residuals);
        let bounded_values = match objective {
            Objective::Average => iterate.bound_gain(options.tolerance),
            Objective::Discounted(_) => {
                iterate.bound_discounted_values(process, discount, options.tolerance)
            }
            Objective::Total => None,
        };
        if let Some(bounded) = bounded_values {
            let choices = process.select_greedy_choices(discount, &values);
            let policy = Policy::from_choices(process, choices.into_iter().flatten());
            let plan = Plan::from_values(process, policy, &bounded.values);
            return Ok(Plan { error_bound: Some(bounded.error_bound), iteration_count, ..plan });
        }
        is_stalled = iterate.has_same_residuals(&previous_residuals);
        for (value, residual) in values.iter_mut().zip(&residuals) {
            *value += step_size * residual;
        }
        std::mem::swap(&mut residuals, &mut previous_residuals);
    }
    let choices = process.select_greedy_choices(discount, &values);
    Ok(Plan { iteration_count, ..iterate_policy(process, choices, objective, options)? })
}

/// The minimum and maximum of a slice.
struct ValueRange {
    min: f64,
    max: f64,
}

impl ValueRange {
    fn from_values(values: &[f64]) -> ValueRange {
        let empty = ValueRange { min: f64::INFINITY, max: f64::NEG_INFINITY };
        values.iter().fold(empty, |range, &value| ValueRange {
            min: range.min.min(value),
            max: range.max.max(value),
        })
    }

    fn get_max_magnitude(&self) -> f64 {
        self.min.abs().max(self.max.abs())
    }
}

/// Estimates of the optimal values, with a bound on their absolute error.
struct BoundedValues {
    values: Vec<f64>,
    error_bound: f64,
}

/// The values of one iteration, with their Bellman residuals.
struct Iterate<'a> {
    values: &'a [f64],
    residuals: &'a [f64],
    /// The centre of an interval that contains every exact residual.
    midpoint: f64,
    /// The half-width of that interval, including `rounding_error`.
    radius: f64,
    /// A bound on the absolute rounding error of one residual.
    rounding_error: f64,
}

impl<'a> Iterate<'a> {
    fn new(values: &'a [f64], residuals: &'a [f64]) -> Iterate<'a> {
        let value_range = ValueRange::from_values(values);
        let residual_range = ValueRange::from_values(residuals);
        let magnitude = value_range.get_max_magnitude() + residual_range.get_max_magnitude();
        let rounding_error = RESIDUAL_ROUNDING_ERROR * magnitude;
        Iterate {
            values,
            residuals,
            midpoint: (residual_range.min + residual_range.max) / 2.0,
            radius: (residual_range.max - residual_range.min) / 2.0 + rounding_error,
            rounding_error,
        }
    }

    /// Returns the optimal gain, if its relative error is at most `tolerance`.
    fn bound_gain(&self, tolerance: f64) -> Option<BoundedValues> {
        (self.radius <= tolerance * self.midpoint.abs()).then(|| BoundedValues {
            values: vec![self.midpoint; self.values.len()],
            error_bound: self.radius,
        })
    }

    /// Returns the optimal discounted values, if every relative error is at most `tolerance`.
    fn bound_discounted_values(
        &self,
        process: &DecisionProcess,
        discount: f64,
        tolerance: f64,
    ) -> Option<BoundedValues> {
        let shift = self.midpoint * discount / (1.0 - discount);
        let error_bound = self.radius / (1.0 - discount);
        let estimate_value = |state: usize| self.values[state] + self.residuals[state] + shift;
        let is_accurate = |state: usize| error_bound <= tolerance * estimate_value(state).abs();
        if !process.iter_decision_states().all(is_accurate) {
            return None;
        }
        let mut values = vec![0.0; self.values.len()];
        for state in process.iter_decision_states() {
            values[state] = estimate_value(state);
        }
        Some(BoundedValues { values, error_bound })
    }

    /// Returns whether the residuals differ from `previous_residuals` by rounding error only.
    fn has_same_residuals(&self, previous_residuals: &[f64]) -> bool {
        let mut pairs = self.residuals.iter().zip(previous_residuals);
        pairs.all(|(current, previous)| (current - previous).abs() <= self.rounding_error)
    }
}

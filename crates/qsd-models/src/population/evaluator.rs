//! Evaluation of the transitions from one state, shared by enumeration, simulation and training.

use qsd_core::bound_sum_rounding_error;

use super::model::Population;
use crate::error::{ModelError, ModelErrorKind};
use crate::expression::COMPARISON_TOLERANCE;

/// The effect of a transition with a positive weight.
pub(super) enum TransitionOutcome {
    /// The target is within the caps, and is not known to satisfy the absorbing condition.
    Internal { weight: f64 },
    /// The target satisfies the absorbing condition.
    Absorbing { weight: f64 },
    /// The transition is blocked, because `variable` would exceed its cap.
    AboveCap { variable: usize },
    /// The transition is blocked, because `variable` would be below its least value.
    BelowMin { variable: usize },
}

impl TransitionOutcome {
    /// Returns the weight of the transition, or `None` if it is blocked.
    #[inline]
    pub(super) fn get_weight(&self) -> Option<f64> {
        match *self {
            TransitionOutcome::Internal { weight } | TransitionOutcome::Absorbing { weight } => {
                Some(weight)
            }
            TransitionOutcome::AboveCap { .. } | TransitionOutcome::BelowMin { .. } => None,
        }
    }
}

/// The caps of the variables, and the registers for evaluating a model in one state at a time.
#[derive(Clone, Debug)]
pub(super) struct TransitionEvaluator {
    caps: Vec<i32>,
    weight_registers: Vec<f64>,
    condition_registers: Vec<f64>,
}

impl TransitionEvaluator {
    pub(super) fn new(model: &Population, caps: Vec<i32>) -> TransitionEvaluator {
        TransitionEvaluator {
            caps,
            weight_registers: model.weight_program.create_registers(),
            condition_registers: model.absorbing_condition.create_registers(),
        }
    }

    /// Returns whether `state`, which must be in range, satisfies the absorbing condition.
    #[inline]
    pub(super) fn is_absorbed(
        &mut self,
        model: &Population,
        state: &[i32],
    ) -> Result<bool, ModelError> {
        let condition =
            model.evaluate_condition(&mut self.condition_registers, state.iter().copied());
        if condition.is_nan() {
            return Err(create_condition_error(model, state.iter().copied()));
        }
        Ok(condition != 0.0)
    }

    /// Returns the weight of the transition at `index`, in the last visited state.
    pub(super) fn get_weight(&self, model: &Population, index: usize) -> f64 {
        self.weight_registers[model.transitions[index].weight_register]
    }

    /// Returns whether `weight` is a rounding error relative to the state's largest weight.
    #[cold]
    fn is_negligible(&self, model: &Population, weight: f64) -> bool {
        let weights = (0..model.transitions.len()).map(|index| self.get_weight(model, index));
        weight.abs() <= COMPARISON_TOLERANCE * weights.fold(0.0, f64::max)
    }

    /// Calls `visit_transition` with the index and outcome of each transition that has a positive
    /// weight in `state`. A target within the caps is not tested for absorption if
    /// `skips_condition` returns `true` for the transition's index.
    #[inline]
    pub(super) fn visit_transitions(
        &mut self,
        model: &Population,
        state: &[i32],
        mut skips_condition: impl FnMut(usize) -> bool,
        mut visit_transition: impl FnMut(usize, TransitionOutcome),
    ) -> Result<(), ModelError> {
        let variables = state.iter().copied().map(f64::from);
        model.weight_program.evaluate_registers(&mut self.weight_registers, variables);
        let mut weight_sum = 0.0;
        for (index, transition) in model.transitions.iter().enumerate() {
            let weight = self.weight_registers[transition.weight_register];
            if weight == 0.0 {
                continue;
            }
            let target = transition.iter_target(state);
            let blocked_outcome = self.find_violated_bound(model, target.clone());
            let condition = if blocked_outcome.is_none() && skips_condition(index) {
                0.0
            } else {
                model.evaluate_condition(&mut self.condition_registers, target.clone())
            };
            // Outside the ranges, the weight and the condition may be invalid.
            if let Some(outcome) = blocked_outcome {
                if condition == 0.0 || condition.is_nan() {
                    if weight > 0.0 {
                        visit_transition(index, outcome);
                    }
                    continue;
                }
            } else if condition.is_nan() {
                return Err(create_condition_error(model, target));
            }
            if !(0.0..f64::INFINITY).contains(&weight) {
                if weight < 0.0 && self.is_negligible(model, weight) {
                    continue;
                }
                return Err(create_weight_error(model, state, index, weight));
            }
            weight_sum += weight;
            let outcome = if condition == 0.0 {
                TransitionOutcome::Internal { weight }
            } else {
                TransitionOutcome::Absorbing { weight }
            };
            visit_transition(index, outcome);
        }
        let max_sum = if model.is_discrete() {
            1.0 + bound_sum_rounding_error(model.transitions.len(), 1.0)
        } else {
            f64::MAX
        };
        if weight_sum <= max_sum { Ok(()) } else { Err(create_sum_error(model, state, weight_sum)) }
    }

    /// Returns the first least value that `target` violates, or otherwise the first cap.
    #[inline(always)]
    fn find_violated_bound(
        &self,
        model: &Population,
        target: impl Iterator<Item = i32> + Clone,
    ) -> Option<TransitionOutcome> {
        let below_min = target.clone().zip(&model.min_values).position(|(value, &min)| value < min);
        if let Some(variable) = below_min {
            return Some(TransitionOutcome::BelowMin { variable });
        }
        let variable = target.zip(&self.caps).position(|(value, &cap)| value > cap)?;
        Some(TransitionOutcome::AboveCap { variable })
    }
}

#[cold]
fn create_condition_error(model: &Population, state: impl Iterator<Item = i32>) -> ModelError {
    ModelErrorKind::InvalidCondition(model.format_label(&state.collect::<Vec<_>>())).into()
}

#[cold]
fn create_weight_error(model: &Population, state: &[i32], index: usize, weight: f64) -> ModelError {
    let transition = &model.definition.transitions[index];
    transition.weight.create_error(ModelErrorKind::InvalidWeight {
        transition: transition.name.clone(),
        kind: if model.is_discrete() { "probability" } else { "rate" },
        value: weight,
        state: model.format_label(state),
    })
}

#[cold]
fn create_sum_error(model: &Population, state: &[i32], sum: f64) -> ModelError {
    ModelError::from(ModelErrorKind::InvalidWeightSum {
        kind: if model.is_discrete() { "probabilities" } else { "rates" },
        allowed: if model.is_discrete() { "at most 1" } else { "finite" },
        sum,
        state: model.format_label(state),
    })
}

//! Simulation of a population model, which needs neither enumeration nor bounds.

use qsd_core::rand::RngExt;
use qsd_core::{Fate, Process, Random, Time};

use super::evaluator::{TransitionEvaluator, TransitionOutcome};
use super::model::Population;
use crate::error::{ModelError, ModelErrorKind};

/// A state of a simulated population model, with the weights of its transitions.
#[derive(Debug)]
pub struct PopulationState {
    values: Vec<i32>,
    /// For each transition, the sum of its weight and the preceding weights.
    cumulative_weights: Vec<f64>,
    evaluator: TransitionEvaluator,
}

impl PopulationState {
    /// Returns the value of each variable.
    pub fn get_values(&self) -> &[i32] {
        &self.values
    }
}

impl Clone for PopulationState {
    fn clone(&self) -> PopulationState {
        PopulationState {
            values: self.values.clone(),
            cumulative_weights: self.cumulative_weights.clone(),
            evaluator: self.evaluator.clone(),
        }
    }

    /// Copies a state of the same model without allocating. The evaluator need not be copied.
    fn clone_from(&mut self, source: &PopulationState) {
        self.values.clone_from(&source.values);
        self.cumulative_weights.clone_from(&source.cumulative_weights);
    }
}

impl Population {
    /// Returns the state with `values`, which must be in range, or `None` if it is absorbing.
    pub(super) fn build_state(
        &self,
        values: Vec<i32>,
    ) -> Result<Option<PopulationState>, ModelError> {
        let mut state = PopulationState {
            values,
            cumulative_weights: vec![0.0; self.transitions.len()],
            evaluator: TransitionEvaluator::new(self, self.build_widest_caps()),
        };
        let fate = self.update_weights(&mut state)?;
        Ok((fate == Fate::Survives).then_some(state))
    }

    /// Recomputes the cumulative weights of `state`. A state is absorbing if it satisfies the
    /// absorbing condition or has no transition to another state.
    #[inline]
    fn update_weights(&self, state: &mut PopulationState) -> Result<Fate, ModelError> {
        let PopulationState { values, cumulative_weights: weights, evaluator } = state;
        if evaluator.is_absorbed(self, values)? {
            return Ok(Fate::Absorbed);
        }
        weights.fill(0.0);
        let mut overflowing_variable = None;
        let record_outcome = |transition: usize, outcome| match outcome {
            TransitionOutcome::Internal { .. }
                if self.transitions[transition].is_self_transition() => {}
            TransitionOutcome::Internal { weight } | TransitionOutcome::Absorbing { weight } => {
                weights[transition] = weight;
            }
            TransitionOutcome::AboveCap { variable } if self.max_values[variable].is_none() => {
                overflowing_variable = Some(variable);
            }
            TransitionOutcome::AboveCap { .. } | TransitionOutcome::BelowMin { .. } => {}
        };
        // Only the target of the sampled transition is tested for absorption, in the next call.
        evaluator.visit_transitions(self, values, |_| true, record_outcome)?;
        if let Some(variable) = overflowing_variable {
            let name = self.variable_names[variable].clone();
            return Err(ModelErrorKind::UnboundedGrowth(name).into());
        }
        let mut total_weight = 0.0;
        for weight in weights {
            total_weight += *weight;
            *weight = total_weight;
        }
        Ok(if total_weight > 0.0 { Fate::Survives } else { Fate::Absorbed })
    }
}

impl Process for Population {
    type State = PopulationState;
    type Error = ModelError;

    fn time(&self) -> Time {
        self.definition.time
    }

    fn variables(&self) -> Vec<String> {
        self.variable_names.clone()
    }

    fn start(&self, _: &mut Random) -> Result<PopulationState, ModelError> {
        let state = self.build_state(self.start_state.clone())?;
        state.ok_or_else(|| {
            ModelErrorKind::StartAbsorbed(self.format_label(&self.start_state)).into()
        })
    }

    #[inline]
    fn rate(&self, state: &PopulationState) -> f64 {
        state.cumulative_weights[state.cumulative_weights.len() - 1]
    }

    #[inline]
    fn step(&self, state: &mut PopulationState, random: &mut Random) -> Result<Fate, ModelError> {
        let threshold = (1.0 - random.random::<f64>()) * self.rate(state);
        let transition: usize =
            state.cumulative_weights.iter().map(|&weight| usize::from(weight < threshold)).sum();
        self.transitions[transition].apply_change(&mut state.values);
        self.update_weights(state)
    }

    #[inline]
    fn observe(&self, state: &PopulationState, values: &mut [f64]) {
        for (observation, &value) in values.iter_mut().zip(&state.values) {
            *observation = f64::from(value);
        }
    }

    fn get_state_bytes(&self) -> usize {
        // An approximation: the other buffers are counted as a second copy of the weight registers.
        let word_count = self.variable_names.len() + 2 * self.weight_program.get_register_count();
        size_of::<PopulationState>() + size_of::<f64>() * word_count
    }
}

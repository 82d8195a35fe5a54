//! A compiled population model, and its accessors.

use qsd_core::Time;

use super::definition::Definition;
use crate::error::{ModelError, ModelErrorKind};
use crate::expression::{CompiledExpression, Program};
use crate::states;

/// The largest magnitude of a variable or of a change. The sum of two still fits in an `i32`.
pub const MAX_VARIABLE_VALUE: i32 = 1_000_000_000;

/// The compiled form of one of [`Definition::transitions`].
#[derive(Clone, Debug)]
pub(super) struct CompiledTransition {
    /// The change of each variable.
    pub(super) change: Vec<i32>,
    /// The register of the weight in [`Population::weight_program`].
    pub(super) weight_register: usize,
}

impl CompiledTransition {
    #[inline]
    pub(super) fn is_self_transition(&self) -> bool {
        self.change.iter().all(|&change| change == 0)
    }

    /// Returns the values of the target of this transition from `state`.
    #[inline]
    pub(super) fn iter_target(&self, state: &[i32]) -> impl Iterator<Item = i32> + Clone {
        state.iter().zip(&self.change).map(|(value, change)| value + change)
    }

    /// Replaces `state` by the target of this transition.
    #[inline]
    pub(super) fn apply_change(&self, state: &mut [i32]) {
        for (value, change) in state.iter_mut().zip(&self.change) {
            *value += change;
        }
    }
}

/// An invalid start state, with the index of the variable to report.
pub(super) struct StartError {
    pub(super) variable: usize,
    pub(super) kind: ModelErrorKind,
}

/// A validated and compiled population model.
///
/// [`list`](Self::list) enumerates it as a chain. It is also a [`Process`](qsd_core::Process),
/// whose simulation needs no bounds on the variables.
#[derive(Clone, Debug)]
pub struct Population {
    pub(super) definition: Definition,
    pub(super) parameter_values: Vec<f64>,
    pub(super) variable_names: Vec<String>,
    pub(super) start_state: Vec<i32>,
    pub(super) min_values: Vec<i32>,
    pub(super) max_values: Vec<Option<i32>>,
    pub(super) transitions: Vec<CompiledTransition>,
    /// Evaluates the weights of all transitions.
    pub(super) weight_program: Program,
    pub(super) absorbing_condition: CompiledExpression,
}

impl Population {
    /// Returns the model with the start state `label`, such as `S=90,I=10`.
    ///
    /// # Errors
    /// Returns an error unless `label` assigns an integer to each variable, and that state is in
    /// range and not absorbed.
    pub fn with_start_label(mut self, label: &str) -> Result<Population, ModelError> {
        self.start_state =
            self.parse_label(label).ok_or_else(|| ModelErrorKind::InvalidStateLabel {
                label: label.to_owned(),
                example: self.format_label(&self.start_state),
            })?;
        self.validate_start_state().map_err(|error| error.kind)?;
        Ok(self)
    }

    pub(super) fn validate_start_state(&self) -> Result<(), StartError> {
        for (variable, &start) in self.start_state.iter().enumerate() {
            let min = self.min_values[variable];
            let max = self.max_values[variable].unwrap_or(MAX_VARIABLE_VALUE);
            if !(min..=max).contains(&start) {
                let name = self.variable_names[variable].clone();
                let kind = ModelErrorKind::StartOutOfRange { variable: name, start, min, max };
                return Err(StartError { variable, kind });
            }
        }
        let mut registers = self.absorbing_condition.create_registers();
        if self.evaluate_condition(&mut registers, self.start_state.iter().copied()) != 0.0 {
            let kind = ModelErrorKind::StartAbsorbed(self.format_label(&self.start_state));
            return Err(StartError { variable: 0, kind });
        }
        Ok(())
    }

    /// Returns the value of each variable in `label`, or `None` unless it assigns each once.
    pub fn parse_label(&self, label: &str) -> Option<Vec<i32>> {
        states::parse_label(&self.variable_names, label)
    }

    pub(super) fn format_label(&self, state: &[i32]) -> String {
        states::format_label(&self.variable_names, state)
    }

    /// Returns whether the absorbing condition reads the variable with index `variable`. A closure
    /// is assumed to read every variable.
    pub fn affects_absorption(&self, variable: usize) -> bool {
        self.absorbing_condition.reads_variable(variable)
    }

    /// Returns the definition that the model was compiled from.
    pub fn get_definition(&self) -> &Definition {
        &self.definition
    }

    /// Returns the name and value of each parameter.
    pub fn iter_parameters(&self) -> impl Iterator<Item = (&str, f64)> {
        let names = self.definition.parameters.iter().map(|(name, _)| name.text.as_str());
        names.zip(self.parameter_values.iter().copied())
    }

    /// Returns the name of each variable.
    pub fn get_variable_names(&self) -> &[String] {
        &self.variable_names
    }

    /// Returns the value of each variable in the start state.
    pub fn get_start_state(&self) -> &[i32] {
        &self.start_state
    }

    /// Returns the least value of each variable.
    pub fn get_min_values(&self) -> &[i32] {
        &self.min_values
    }

    /// Returns the greatest value of each variable, or `None` where it is unbounded.
    pub fn get_max_values(&self) -> &[Option<i32>] {
        &self.max_values
    }

    /// Returns the largest increase of the variable with index `variable` in one transition.
    pub fn get_max_increment(&self, variable: usize) -> i32 {
        self.transitions.iter().map(|transition| transition.change[variable]).fold(0, i32::max)
    }

    /// Returns each variable's greatest value, or [`MAX_VARIABLE_VALUE`] where it is unbounded.
    pub(super) fn build_widest_caps(&self) -> Vec<i32> {
        self.max_values.iter().map(|max| max.unwrap_or(MAX_VARIABLE_VALUE)).collect()
    }

    /// Returns whether each value of `state` is between its least value and its entry in `caps`.
    #[inline]
    pub(super) fn is_within_caps(&self, state: &[i32], caps: &[i32]) -> bool {
        let bounds = self.min_values.iter().zip(caps);
        state.iter().zip(bounds).all(|(value, (min, cap))| (min..=cap).contains(&value))
    }

    #[inline]
    pub(super) fn is_discrete(&self) -> bool {
        self.definition.time == Time::Discrete
    }

    /// Returns the value of the absorbing condition in `state`: zero if false, and NaN if invalid.
    #[inline]
    pub(super) fn evaluate_condition(
        &self,
        registers: &mut [f64],
        state: impl Iterator<Item = i32>,
    ) -> f64 {
        self.absorbing_condition.compute_value(registers, state.map(f64::from))
    }
}

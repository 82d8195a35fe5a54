//! The definition of a population model, before validation and compilation.
//!
//! The serialised field names are a stored format: trained distributions embed a definition.

use qsd_core::Time;
use serde::{Deserialize, Serialize};

use crate::error::{ModelError, ModelErrorKind};
use crate::expression::{Expression, SourceText};

/// An integer variable. Its start and bounds are expressions in the parameters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Variable {
    /// The name.
    pub name: SourceText,
    /// The value in the start state, rounded to the nearest integer.
    pub start: Expression,
    /// The least value, rounded up; `None` means 0.
    pub min: Option<Expression>,
    /// The greatest value, rounded down; `None` means unbounded.
    pub max: Option<Expression>,
}

impl Variable {
    /// Creates a variable with the least value 0 and no greatest value.
    pub fn new(name: impl Into<SourceText>, start: impl Into<Expression>) -> Variable {
        Variable { name: name.into(), start: start.into(), min: None, max: None }
    }

    /// Returns the variable with the least value `min`.
    pub fn with_min(self, min: impl Into<Expression>) -> Variable {
        Variable { min: Some(min.into()), ..self }
    }

    /// Returns the variable with the greatest value `max`.
    pub fn with_max(self, max: impl Into<Expression>) -> Variable {
        Variable { max: Some(max.into()), ..self }
    }
}

/// A change of the variables by fixed amounts, with a state-dependent weight.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Transition {
    /// The name, which identifies the transition in errors.
    pub name: String,
    /// The name of each changed variable, with an integer amount that may use the parameters.
    pub change: Vec<(SourceText, Expression)>,
    /// The rate in continuous time, or the probability in discrete time.
    pub weight: Expression,
}

impl Transition {
    /// Creates a transition. Each amount in `change` is a number or text, and `weight` may also be
    /// a closure from [`Expression::from_fn`].
    pub fn new(
        name: impl Into<String>,
        change: impl IntoIterator<Item = (impl Into<SourceText>, impl Into<Expression>)>,
        weight: impl Into<Expression>,
    ) -> Transition {
        let change =
            change.into_iter().map(|(variable, amount)| (variable.into(), amount.into())).collect();
        Transition { name: name.into(), change, weight: weight.into() }
    }
}

/// The definition of a population model, which [`Population::new`](crate::Population::new)
/// validates and compiles.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Definition {
    /// In discrete time, the remaining probability of each state is a self-transition.
    pub time: Time,
    /// The absorbing condition. A transition to a target that satisfies it is an absorption, even
    /// if the target is outside the variables' ranges.
    pub absorbed_when: Expression,
    /// The name and value of each parameter. A value may use the preceding parameters.
    pub parameters: Vec<(SourceText, Expression)>,
    /// The variables.
    pub variables: Vec<Variable>,
    /// The transitions. One whose target is outside the variables' ranges is blocked.
    pub transitions: Vec<Transition>,
}

impl Definition {
    /// Creates a definition with no parameters, variables or transitions. `absorbed_when` is text,
    /// or a closure from [`Expression::from_predicate`].
    pub fn new(time: Time, absorbed_when: impl Into<Expression>) -> Definition {
        Definition {
            time,
            absorbed_when: absorbed_when.into(),
            parameters: Vec::new(),
            variables: Vec::new(),
            transitions: Vec::new(),
        }
    }

    /// Returns the definition with a parameter appended. Its `value` is a number or text.
    pub fn with_parameter(
        mut self,
        name: impl Into<SourceText>,
        value: impl Into<Expression>,
    ) -> Definition {
        self.parameters.push((name.into(), value.into()));
        self
    }

    /// Returns the definition with `variable` appended.
    pub fn with_variable(mut self, variable: Variable) -> Definition {
        self.variables.push(variable);
        self
    }

    /// Returns the definition with `transition` appended.
    pub fn with_transition(mut self, transition: Transition) -> Definition {
        self.transitions.push(transition);
        self
    }

    /// Overrides the parameter `name` with `value`, a number or text.
    ///
    /// The value is not part of the definition's source, so an error in it has no
    /// [`span`](ModelError::span), and is identified by its [`parameter`](ModelError::parameter).
    ///
    /// # Errors
    /// Returns [`ModelErrorKind::UnknownName`] if no parameter has that name.
    pub fn set_parameter(
        &mut self,
        name: &str,
        value: impl Into<Expression>,
    ) -> Result<(), ModelError> {
        let names = self.parameters.iter().map(|(name, _)| name.text.as_str());
        let Some(index) = names.clone().position(|candidate| candidate == name) else {
            return Err(ModelErrorKind::from_unknown_name(name, names).into());
        };
        let (_, parameter_value) = &mut self.parameters[index];
        *parameter_value = value.into().with_span(None);
        Ok(())
    }
}

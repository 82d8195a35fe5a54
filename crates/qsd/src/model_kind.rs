//! The trait through which every command sees a model.

use std::sync::Arc;

use qsd_load::Listed;
use qsd_models::{DifferentiationVariable, Singularity};

use crate::answer::Answer;
use crate::context::Context;
use crate::enumeration::{EnumeratedModel, EnumerationRequest};
use crate::error::{Capability, Error};
use crate::options::SolveOptions;

/// A kind of model. Every capability is optional, and each command uses those that it needs.
///
/// [`Model::new`](crate::Model::new) gives an implementation every command, report and plot.
pub trait ModelKind: Send + Sync {
    /// Returns the names of the variables that describe a state.
    fn get_variable_names(&self) -> Vec<String>;

    /// Enumerates the states that the start leads to. The exact methods and analyses need this.
    ///
    /// # Errors
    /// One for which [`Error::is_size_limit`] holds if the states are too many; a simulator is then
    /// used where there is one.
    fn enumerate_states(
        self: Arc<Self>,
        _request: &EnumerationRequest,
    ) -> Result<EnumeratedModel, Error> {
        Err(Error::Unsupported(Capability::Enumeration))
    }

    /// Returns the simulator, if the model can be simulated without enumerating its states.
    fn get_simulator(&self) -> Option<&dyn Simulator> {
        None
    }

    /// Trains an autoregressive network, which needs the transitions into each state.
    ///
    /// # Errors
    /// If the states have no encoding that a network can take.
    fn train_network(&self, _options: &SolveOptions, _context: &Context) -> Result<Answer, Error> {
        Err(Error::Unsupported(Capability::NetworkTraining))
    }

    /// Returns the parameters, for sensitivities and for cost formulas.
    fn get_parameters(&self) -> Vec<Parameter> {
        Vec::new()
    }

    /// Returns this model with the parameter `name` set to `value`. Sweeps need this, and so do
    /// sensitivities without exact derivatives.
    ///
    /// # Errors
    /// If there is no such parameter, or `value` is invalid.
    fn with_parameter(&self, _name: &str, _value: f64) -> Result<Arc<dyn ModelKind>, Error> {
        Err(Error::Unsupported(Capability::ParameterOverride))
    }

    /// Returns the exact derivatives of the weights, if the model has them.
    fn get_differentiator(&self) -> Option<&dyn Differentiator> {
        None
    }
}

/// The capability to estimate the QSD by particles. See
/// [`simulate_process`](crate::simulate_process).
pub trait Simulator {
    /// Returns the estimate.
    ///
    /// # Errors
    /// Any that simulation reveals.
    fn run_simulation(&self, options: &SolveOptions, context: &Context) -> Result<Answer, Error>;

    /// Returns whether the estimate has each state's probability where the states are few. If not,
    /// a small model is enumerated first, and its chain is simulated.
    fn can_label_states(&self) -> bool {
        false
    }
}

/// The capability to differentiate the weights of an enumerated chain.
pub trait Differentiator {
    /// Returns the derivative by `variable` of each transition weight of `listed`, and then of each
    /// exit.
    ///
    /// # Errors
    /// The reason why there is none.
    fn differentiate_weights(
        &self,
        variable: DifferentiationVariable,
        listed: &Listed,
    ) -> Result<Vec<f64>, Singularity>;

    /// Returns the names of the rules that generate transitions, by index.
    fn get_transition_names(&self) -> Vec<String> {
        Vec::new()
    }

    /// If the parameter at `index` changes the states of `listed` or a condition, returns the step
    /// of the finite difference that replaces its derivative.
    fn find_structural_step(&self, _index: usize, _listed: &Listed) -> Option<f64> {
        None
    }
}

/// A parameter of a model.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    /// Its name.
    pub name: String,
    /// Its value; `None` for a common factor on a sequence of values.
    pub value: Option<f64>,
}

impl Parameter {
    /// Returns the parameter `name` with a single `value`.
    pub fn new(name: impl Into<String>, value: f64) -> Parameter {
        Parameter { name: name.into(), value: Some(value) }
    }
}

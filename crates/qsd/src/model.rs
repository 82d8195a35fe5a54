//! A model of any kind, with what the user's options add to it.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use qsd_exact::{Resolvent, estimate_time_uncertainty};
use qsd_load::{Listed, ModelDiagnostic};

use crate::context::Context;
use crate::enumeration::{EnumeratedModel, EnumerationPurpose, EnumerationRequest};
use crate::error::{Capability, Error};
use crate::model_kind::ModelKind;
use crate::options::SolveOptions;
use crate::solvers::exact::build_exact_options;

/// A method that needs no enumeration still uses one of up to this many states, for their labels.
const MAX_LABELED_STATES: usize = 1 << 20;

/// A chain, or a description from which one can be enumerated or simulated. Cloning is cheap.
#[derive(Clone)]
pub struct Model {
    pub(crate) kind: Arc<dyn ModelKind>,
    /// The labels of more states to treat as absorbing.
    pub(crate) absorbing_labels: Vec<String>,
    pub(crate) load_seconds: f64,
    /// Every file that was read for it.
    pub(crate) input_paths: Vec<PathBuf>,
}

impl Model {
    /// Returns a model of any `kind`.
    pub fn new(kind: impl ModelKind + 'static) -> Model {
        Model {
            kind: Arc::new(kind),
            absorbing_labels: Vec::new(),
            load_seconds: 0.0,
            input_paths: Vec::new(),
        }
    }

    /// Returns the names of the model's variables.
    pub fn get_variable_names(&self) -> Vec<String> {
        self.kind.get_variable_names()
    }

    /// Returns every file that was read for this model.
    pub fn get_input_paths(&self) -> &[PathBuf] {
        &self.input_paths
    }

    /// Returns this model with the parameter `name` set to `value`.
    ///
    /// # Errors
    /// Those of [`ModelKind::with_parameter`].
    pub fn with_parameter(&self, name: &str, value: f64) -> Result<Model, Error> {
        Ok(Model { kind: self.kind.with_parameter(name, value)?, ..self.clone() })
    }

    /// Enumerates every state, including the absorbing ones. A population model with an unbounded
    /// variable is solved to find how far it must be followed.
    ///
    /// # Errors
    /// Those of [`ModelKind::enumerate_states`].
    pub fn into_listed(self, options: &SolveOptions, context: &Context) -> Result<Listed, Error> {
        Ok(self.enumerate_for(EnumerationPurpose::Solution, options, context)?.listed)
    }

    /// Enumerates the chain for a matrix file that gives the same results as this model: it keeps
    /// the start and each absorbing state, and an unbounded variable holds the paths from the start.
    ///
    /// # Errors
    /// Those of [`into_listed`](Self::into_listed), and an error if the
    /// exits are mostly rounding, which the file would present as exact.
    pub fn enumerate_for_export(self, context: &Context) -> Result<Listed, Error> {
        let options = SolveOptions::default();
        let purpose = EnumerationPurpose::Analysis { targets: &[] };
        let EnumeratedModel { mut listed, absorbing_states, .. } =
            self.enumerate_for(purpose, &options, context)?;
        if !listed.exit_uncertainty.is_empty() {
            let mut resolvent =
                Resolvent::new(&listed.chain, &build_exact_options(&listed, &options, context));
            if let Some(relative_error) = estimate_time_uncertainty(
                &listed.chain,
                &listed.exit_uncertainty,
                &mut resolvent,
                options.tolerance,
            )? {
                listed
                    .diagnostics
                    .push(ModelDiagnostic::UncertainAbsorptionTimes { relative_error });
            }
        }
        if absorbing_states.is_some() {
            listed = listed.with_explicit_absorbing_states(absorbing_states);
        }
        Ok(listed)
    }

    /// Returns the surviving states, unless they are too many for a simulation to label.
    pub(crate) fn enumerate_if_small(
        &self,
        options: &SolveOptions,
        context: &Context,
    ) -> Result<Option<Listed>, Error> {
        let purpose = EnumerationPurpose::Labeling { max_states: MAX_LABELED_STATES };
        match self.clone().enumerate_for(purpose, options, context) {
            Err(Error::Unsupported(Capability::Enumeration) | Error::TooManyStates { .. }) => {
                Ok(None)
            }
            Err(error) if error.is_size_limit() && !context.disable_fallback => Ok(None),
            result => Ok(Some(result?.listed.surviving()?)),
        }
    }

    pub(crate) fn enumerate_for(
        self,
        purpose: EnumerationPurpose,
        options: &SolveOptions,
        context: &Context,
    ) -> Result<EnumeratedModel, Error> {
        context.check_interrupt()?;
        let absorbing_labels = &self.absorbing_labels;
        let request = EnumerationRequest { purpose, absorbing_labels, options, context };
        let mut enumerated = self.kind.enumerate_states(&request)?;
        enumerated.listed.make_absorbing(absorbing_labels)?;
        Ok(enumerated)
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_struct("Model")
            .field("variables", &self.get_variable_names())
            .field("input_paths", &self.input_paths)
            .finish_non_exhaustive()
    }
}

//! One chain of an experiment, with its initial distribution and the methods to compare on it.

use ndarray::{Array1, ArrayView1};
use qsd_core::{Chain, Estimator, Random, SetupError};

use crate::error::ExperimentError;
use crate::facade::{self, Error, Listed};
use crate::method::{BenchmarkMethod, RunSetup};

/// A chain, and the methods to compare on it.
#[derive(Clone, Debug)]
pub struct Case {
    pub(crate) name: String,
    /// The chain on the transient states, with their labels.
    pub(crate) listed: Listed,
    theta: Array1<f64>,
    pub(crate) methods: Vec<BenchmarkMethod>,
}

impl Case {
    /// Returns an unnamed case with the uniform initial distribution and no methods. Any absorbing
    /// states of `chain` are removed, and the transitions into them become exits.
    ///
    /// # Errors
    /// If `chain` has no QSD from the uniform start.
    pub fn from_chain(chain: Chain) -> Result<Case, Error> {
        Case::from_listed(facade::number_states(chain))
    }

    /// Returns a case as [`from_chain`](Self::from_chain) does, but with the labels and variables
    /// of `listed`. Its start state is ignored.
    ///
    /// # Errors
    /// If the chain has no QSD from the uniform start, or its start state is absorbing.
    pub fn from_listed(listed: Listed) -> Result<Case, Error> {
        let listed = facade::restrict_to_transient_states(listed)?;
        let theta = Array1::zeros(listed.chain.states() - 1);
        Ok(Case { name: String::new(), listed, theta, methods: Vec::new() })
    }

    /// Returns the case with `name`, which distinguishes it from the other cases in the results.
    pub fn with_name(self, name: impl Into<String>) -> Case {
        Case { name: name.into(), ..self }
    }

    /// Returns the case with every sampler starting from `softmax(theta, 0)`.
    ///
    /// # Errors
    /// Unless `theta` has a finite value for each transient state but the last.
    pub fn with_theta(self, theta: impl Into<Array1<f64>>) -> Result<Case, ExperimentError> {
        let theta = theta.into();
        let expected = self.theta.len();
        if theta.len() != expected {
            return Err(ExperimentError::ThetaLengthMismatch { actual: theta.len(), expected });
        }
        if let Some(index) = theta.iter().position(|value| !value.is_finite()) {
            return Err(ExperimentError::InvalidTheta { index, value: theta[index] });
        }
        Ok(Case { theta, ..self })
    }

    /// Returns the case with `method` appended.
    ///
    /// # Errors
    /// If the label of `method` is already in use, or its budget is missing, zero or inapplicable.
    pub fn with_method(mut self, method: BenchmarkMethod) -> Result<Case, ExperimentError> {
        method.validate_budget()?;
        if self.methods.iter().any(|other| other.label == method.label) {
            return Err(ExperimentError::DuplicateLabel { label: method.label });
        }
        self.methods.push(method);
        Ok(self)
    }

    /// Returns the name, which is empty by default.
    pub fn get_name(&self) -> &str {
        &self.name
    }

    /// Returns the chain on the transient states.
    pub fn get_chain(&self) -> &Chain {
        &self.listed.chain
    }

    /// Returns the parameters of the initial distribution, `softmax(theta, 0)`.
    pub fn get_theta(&self) -> ArrayView1<'_, f64> {
        self.theta.view()
    }

    /// Returns the methods, in the order in which they were added.
    pub fn get_methods(&self) -> &[BenchmarkMethod] {
        &self.methods
    }

    /// Returns a new run of `method` on this case, or `None` if `method` is not a sampler.
    ///
    /// # Errors
    /// [`SetupError`] if the estimator cannot start on this chain or from this `theta`.
    pub fn create_estimator(
        &self,
        method: &BenchmarkMethod,
        random: Random,
    ) -> Option<Result<Box<dyn Estimator>, SetupError>> {
        method.create_estimator(RunSetup {
            chain: self.get_chain(),
            theta: self.get_theta(),
            random,
        })
    }

    /// Returns `label`, prefixed with the name of the case if it has one.
    pub(crate) fn qualify_label(&self, label: &str) -> String {
        if self.name.is_empty() { label.to_owned() } else { format!("{}: {label}", self.name) }
    }
}

//! One method in a comparison: a built-in method or the user's own estimator, with its budget.

use std::fmt;
use std::sync::Arc;

use ndarray::{Array1, ArrayView1};
use qsd_core::{Chain, Estimator, Random, SetupError, Work};
use qsd_rl::Softmax;

use crate::error::ExperimentError;
use crate::facade::{self, Method, MethodName};

/// The value of a count in a [`Work`] that sets no limit.
pub(crate) const NO_LIMIT: u64 = u64::MAX;

/// The inputs of one run of an estimator.
#[derive(Debug)]
#[non_exhaustive]
pub struct RunSetup<'a> {
    /// The chain on the transient states.
    pub chain: &'a Chain,
    /// The parameters of the initial distribution, `softmax(theta, 0)`.
    pub theta: ArrayView1<'a, f64>,
    /// The random stream of this run. Runs with the same index get the same stream in every method.
    pub random: Random,
}

impl RunSetup<'_> {
    /// Returns `softmax(theta, 0)`, the distribution from which every method starts.
    ///
    /// # Errors
    /// [`SetupError`] if an entry of `theta` is too large in magnitude.
    pub fn compute_initial_distribution(&self) -> Result<Array1<f64>, SetupError> {
        Ok(Softmax::new(self.theta)?.get_probabilities().to_vec().into())
    }
}

type EstimatorFactory = dyn Fn(RunSetup) -> Result<Box<dyn Estimator>, SetupError> + Send + Sync;

#[derive(Clone)]
enum Algorithm {
    Builtin(Method),
    Custom(Arc<EstimatorFactory>),
}

impl fmt::Debug for Algorithm {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Algorithm::Builtin(method) => method.fmt(formatter),
            Algorithm::Custom(_) => formatter.write_str("Custom"),
        }
    }
}

/// A method to compare, with its label and budget.
///
/// A sampler runs once for each seed, is measured as it runs, and needs a budget. Any other method
/// runs once, to completion.
#[derive(Clone, Debug)]
pub struct BenchmarkMethod {
    /// The name in figures and tables.
    pub label: String,
    /// A run stops when it reaches either limit.
    pub budget: Work,
    /// A published time to reach the first threshold, which the report shows.
    pub published_seconds: Option<f64>,
    algorithm: Algorithm,
}

impl BenchmarkMethod {
    /// Returns a built-in method, labelled with its name and without a budget. `method` is a
    /// [`Method`], or a [`MethodName`] for the default settings.
    pub fn from_builtin(method: impl Into<Method>) -> BenchmarkMethod {
        let method = method.into();
        let label = method.get_name().as_str().to_owned();
        BenchmarkMethod::from_algorithm(label, Algorithm::Builtin(method))
    }

    /// Returns the user's own sampler, without a budget. `create_estimator` is called once for each
    /// run, on the thread that runs it, and is not timed.
    ///
    /// The estimate is measured at geometrically spaced iteration counts, so the estimator must
    /// count its iterations. A run ends early if the estimator stops making progress, and has
    /// diverged if its estimate is not finite.
    pub fn from_estimator<E: Estimator + 'static>(
        label: impl Into<String>,
        create_estimator: impl Fn(RunSetup) -> Result<E, SetupError> + Send + Sync + 'static,
    ) -> BenchmarkMethod {
        let factory: Arc<EstimatorFactory> =
            Arc::new(move |setup| Ok(Box::new(create_estimator(setup)?)));
        BenchmarkMethod::from_algorithm(label.into(), Algorithm::Custom(factory))
    }

    fn from_algorithm(label: String, algorithm: Algorithm) -> BenchmarkMethod {
        let budget = Work { iterations: NO_LIMIT, transitions: NO_LIMIT };
        BenchmarkMethod { label, budget, published_seconds: None, algorithm }
    }

    /// Returns the method with another `label`.
    pub fn with_label(self, label: impl Into<String>) -> BenchmarkMethod {
        BenchmarkMethod { label: label.into(), ..self }
    }

    /// Returns the method with another `budget`.
    pub fn with_budget(self, budget: Work) -> BenchmarkMethod {
        BenchmarkMethod { budget, ..self }
    }

    /// Returns the built-in method, or `None` for the user's own estimator.
    pub fn get_builtin(&self) -> Option<Method> {
        match self.algorithm {
            Algorithm::Builtin(method) => Some(method),
            Algorithm::Custom(_) => None,
        }
    }

    pub(crate) fn get_builtin_name(&self) -> Option<MethodName> {
        self.get_builtin().map(|method| method.get_name())
    }

    /// Returns whether the method runs as an [`Estimator`].
    pub fn is_sampler(&self) -> bool {
        self.get_builtin().is_none_or(|method| method.is_sampler())
    }

    /// Returns a new run, or `None` if the method is not a sampler.
    pub(crate) fn create_estimator(
        &self,
        setup: RunSetup,
    ) -> Option<Result<Box<dyn Estimator>, SetupError>> {
        match &self.algorithm {
            Algorithm::Builtin(method) => {
                let result = facade::create_builtin_estimator(
                    *method,
                    setup.chain,
                    setup.theta,
                    setup.random,
                )?;
                Some(result.map(|estimator| estimator as Box<dyn Estimator>))
            }
            Algorithm::Custom(factory) => Some(factory(setup)),
        }
    }

    /// Checks that the budget is one that the method can use.
    pub(crate) fn validate_budget(&self) -> Result<(), ExperimentError> {
        let label = self.label.clone();
        let Work { iterations, transitions } = self.budget;
        if iterations == 0 || transitions == 0 {
            Err(ExperimentError::EmptyBudget { label, budget: self.budget })
        } else if !self.is_sampler() && iterations != NO_LIMIT {
            Err(ExperimentError::UnsupportedIterationLimit { label })
        } else if self.is_sampler() && iterations == NO_LIMIT && transitions == NO_LIMIT {
            Err(ExperimentError::MissingBudget { label })
        } else {
            Ok(())
        }
    }
}

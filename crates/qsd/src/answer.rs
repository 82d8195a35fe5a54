//! The result of [`solve`](crate::solve()).

use ndarray::Array1;
use qsd_core::{Solution, Stop, Time, Wide};
use qsd_exact::{ClassStructure, Gap, OperationCounts};
use qsd_load::{ModelDiagnostic, StateNames, TrainedDistribution};
use qsd_models::Marginal;

use crate::accuracy::{Accuracy, IntervalKind};
use crate::diagnostic::{Diagnostic, SolveDiagnostic};
use crate::method::MethodName;
use crate::outcome::{Outcome, Timings};

/// The result of [`solve`](crate::solve()).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Answer {
    /// The model's kind of time.
    pub time: Time,
    /// The names of the surviving states; `None` if they were not enumerated.
    pub names: Option<StateNames>,
    /// The method that gave the answer; never [`MethodName::Auto`].
    pub method: MethodName,
    /// The QSD and its decay rate. [`get_qsd`](Self::get_qsd) and
    /// [`get_decay_rate`](Self::get_decay_rate) return them only where they are known.
    pub solution: Solution,
    /// What the solution's `decay_rate_bounds` mean.
    pub decay_rate_bounds_kind: IntervalKind,
    /// What only this kind of method gives.
    pub detail: Detail,
    /// The name and marginal distribution of each of the model's variables.
    pub marginals: Vec<(String, Marginal)>,
    /// The network, if one was trained.
    pub trained_distribution: Option<Box<TrainedDistribution>>,
    /// How the model was read, and whatever qualifies the answer.
    pub diagnostics: Vec<Diagnostic>,
    /// The time that the command took.
    pub timings: Timings,
}

/// What one kind of method adds to an answer.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Detail {
    /// See [`qsd_exact::ExactSolution`].
    #[allow(missing_docs, reason = "documented there")]
    Exact {
        right_vector: Option<Array1<Wide>>,
        gap: Gap,
        structure: ClassStructure,
        operation_counts: OperationCounts,
    },
    /// The power method adds nothing.
    Power,
    /// A sampler, a learner or particles.
    Stochastic {
        /// The transitions simulated; for the natural actor, the states sampled.
        transition_count: u64,
        /// The chain's own time, summed over the runs.
        simulated_time: f64,
        /// The standard errors, if the method estimates any.
        standard_errors: Option<StandardErrors>,
    },
}

/// The standard errors of a stochastic method. `None` means that the method has no estimate of one.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct StandardErrors {
    /// That of the decay rate.
    pub decay_rate: Option<f64>,
    /// That of each variable's mean.
    pub means: Option<Vec<f64>>,
    /// That of each variable's variance.
    pub variances: Option<Vec<f64>>,
}

impl Answer {
    /// Returns an answer without names, marginals or diagnostics.
    pub(crate) fn new(
        time: Time,
        method: MethodName,
        solution: Solution,
        decay_rate_bounds_kind: IntervalKind,
        detail: Detail,
    ) -> Answer {
        Answer {
            time,
            names: None,
            method,
            solution,
            decay_rate_bounds_kind,
            detail,
            marginals: Vec::new(),
            trained_distribution: None,
            diagnostics: Vec::new(),
            timings: Timings::default(),
        }
    }

    /// Names the states of the QSD, and computes the marginal distribution of each variable.
    pub(crate) fn set_names(&mut self, names: StateNames) {
        if let Some(states) = names.get_variables() {
            let compute_marginal = |(index, name): (usize, &String)| {
                (name.clone(), states.compute_marginal(index, self.solution.qsd.view()))
            };
            self.marginals =
                states.get_variable_names().iter().enumerate().map(compute_marginal).collect();
        }
        self.names = Some(names);
    }

    pub(crate) fn add_diagnostic(&mut self, diagnostic: impl Into<Diagnostic>) {
        self.diagnostics.push(diagnostic.into());
    }

    /// Inserts the diagnostics of the model before those of the method.
    pub(crate) fn prepend_diagnostics(
        &mut self,
        diagnostics: impl IntoIterator<Item: Into<Diagnostic>>,
    ) {
        self.diagnostics.splice(0..0, diagnostics.into_iter().map(Into::into));
    }

    pub(crate) fn mark_not_converged(&mut self, cause: SolveDiagnostic) {
        self.solution.stop = Stop::NotConverged;
        self.add_diagnostic(cause);
    }

    /// Returns [`Outcome::converged`], without the need to import that trait.
    pub fn converged(&self) -> bool {
        Outcome::converged(self)
    }

    /// Returns the probability of each state, if the states were enumerated.
    pub fn get_qsd(&self) -> Option<&Array1<Wide>> {
        self.names.as_ref().map(|_| &self.solution.qsd)
    }

    /// Returns the decay rate, unless the method has no estimate of it.
    pub fn get_decay_rate(&self) -> Option<Wide> {
        Some(self.solution.decay_rate).filter(|rate| rate.is_positive())
    }

    /// Returns each variable's name and marginal distribution.
    pub fn iter_marginals(&self) -> impl Iterator<Item = (&str, &Marginal)> + Clone {
        self.marginals.iter().map(|(name, marginal)| (name.as_str(), marginal))
    }

    /// Returns the standard errors, if the method estimates any.
    pub fn get_standard_errors(&self) -> Option<&StandardErrors> {
        match &self.detail {
            Detail::Stochastic { standard_errors, .. } => standard_errors.as_ref(),
            _ => None,
        }
    }

    /// Returns whether a variable's `min` or `max` blocks transitions from states that hold more
    /// probability than the tolerance.
    pub fn has_truncating_bound(&self) -> bool {
        let is_truncation = |diagnostic| {
            matches!(diagnostic, &Diagnostic::Model(ModelDiagnostic::TruncatingBound { .. }))
        };
        self.diagnostics.iter().any(is_truncation)
    }

    /// Returns the accuracy of the decay rate, which is unknown if there is no estimate of it.
    pub fn get_decay_rate_accuracy(&self) -> Accuracy {
        let [lower, upper] = self.solution.decay_rate_bounds;
        if self.get_decay_rate().is_none() {
            return Accuracy::Unknown;
        }
        if let Some(standard_errors) = self.get_standard_errors() {
            return self.get_statistical_accuracy(standard_errors.decay_rate);
        }
        match self.decay_rate_bounds_kind {
            IntervalKind::Bounded => Accuracy::Bounded { lower, upper },
            _ => Accuracy::from_relative_error(
                self.solution.error.map(|_| lower.relative_error(upper)),
            ),
        }
    }

    /// Returns the accuracy of each probability of the QSD and of its marginals.
    pub fn get_qsd_accuracy(&self) -> Accuracy {
        // A sampler or a network has a bias that no standard error includes.
        let is_particle_estimate = self.decay_rate_bounds_kind == IntervalKind::Statistical
            && self.trained_distribution.is_none();
        if is_particle_estimate {
            self.get_statistical_accuracy(None)
        } else {
            Accuracy::from_relative_error(self.solution.error)
        }
    }

    /// Returns the accuracy of the mean of the variable at `index` in
    /// [`marginals`](Self::marginals).
    pub fn get_mean_accuracy(&self, index: usize) -> Accuracy {
        self.get_moment_accuracy(index, |standard_errors| &standard_errors.means)
    }

    /// Returns the accuracy of the variance of the variable at `index`.
    pub fn get_variance_accuracy(&self, index: usize) -> Accuracy {
        self.get_moment_accuracy(index, |standard_errors| &standard_errors.variances)
    }

    fn get_moment_accuracy(
        &self,
        index: usize,
        select_errors: fn(&StandardErrors) -> &Option<Vec<f64>>,
    ) -> Accuracy {
        match self.get_standard_errors().map(select_errors) {
            Some(Some(errors)) => self.get_statistical_accuracy(Some(errors[index])),
            _ => self.get_qsd_accuracy(),
        }
    }

    /// A standard error says nothing about an estimate that has not converged.
    fn get_statistical_accuracy(&self, standard_error: Option<f64>) -> Accuracy {
        if self.converged() { Accuracy::Statistical { standard_error } } else { Accuracy::Unknown }
    }
}

impl Outcome for Answer {
    fn get_stop_reason(&self) -> Stop {
        self.solution.stop
    }

    fn get_diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    fn get_timings(&self) -> Timings {
        self.timings
    }
}

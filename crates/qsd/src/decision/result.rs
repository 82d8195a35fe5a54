//! The result of [`decide`](crate::decide).

use qsd_core::Stop;
use qsd_load::{DecisionModel, Listed};
use qsd_mdp::{LearningMetrics, Objective, Plan};

use super::options::AppliedMethod;
use crate::accuracy::Accuracy;
use crate::diagnostic::Diagnostic;
use crate::outcome::{Outcome, Timings};

/// A policy and its values, which are rewards if those of the model are.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Decision {
    /// The process.
    pub model: DecisionModel,
    /// The objective.
    pub objective: Objective,
    /// The method that was run.
    pub method: AppliedMethod,
    /// The policy, its values and the stop reason.
    pub plan: Plan,
    /// The comparison of a learner with the exact solution.
    pub learning: Option<LearningMetrics>,
    /// The accuracy of the values. An interval contains all the finite ones, and
    /// [`Plan::error_bound`] then bounds the error of each.
    pub accuracy: Accuracy,
    /// How the model was read, and whatever qualifies the result.
    pub diagnostics: Vec<Diagnostic>,
    /// The time that the command took.
    pub timings: Timings,
}

impl Decision {
    /// Returns the chain under the policy, for [`solve`](crate::solve()) or
    /// [`analyze`](crate::analyze).
    pub fn build_chain(&self) -> Listed {
        let chain = self.plan.policy.build_chain(&self.model.process);
        Listed::new(chain, self.model.states.clone().into())
    }

    /// Iterates over the name and probability of each action that the policy may take in `state`.
    pub fn iter_actions(&self, state: usize) -> impl Iterator<Item = (&str, f64)> + Clone {
        let actions = self.plan.policy.actions(&self.model.process, state);
        actions.map(|(action, probability)| (self.model.actions[action].as_str(), probability))
    }
}

impl Outcome for Decision {
    fn get_stop_reason(&self) -> Stop {
        self.plan.stop
    }

    fn get_diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    fn get_timings(&self) -> Timings {
        self.timings
    }
}

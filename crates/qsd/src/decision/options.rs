//! The request of [`decide`](crate::decide).

use std::path::Path;

use qsd_core::{DEFAULT_SEED, DEFAULT_TOLERANCE};
use qsd_load::{DecisionModel, GivenPolicy, ObjectiveName};
use qsd_mdp::{LearningMethod, Objective};
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::options::values;

/// How a policy is found or evaluated.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "see `qsd_mdp`")]
pub enum DecisionMethod {
    PolicyIteration,
    ValueIteration,
    Td0,
    Sarsa,
    QLearning,
    RLearning,
}

impl DecisionMethod {
    /// Returns the learner that this method runs, if it learns from simulation.
    pub fn to_learning_method(self) -> Option<LearningMethod> {
        match self {
            DecisionMethod::PolicyIteration | DecisionMethod::ValueIteration => None,
            DecisionMethod::Td0 => Some(LearningMethod::Td0),
            DecisionMethod::Sarsa => Some(LearningMethod::Sarsa),
            DecisionMethod::QLearning => Some(LearningMethod::QLearning),
            DecisionMethod::RLearning => Some(LearningMethod::RLearning),
        }
    }

    /// Returns whether this method learns a policy, and not only the values of a given one.
    pub fn is_policy_learner(self) -> bool {
        self.to_learning_method().is_some_and(|method| method != LearningMethod::Td0)
    }
}

/// The method that produced a [`Decision`](crate::Decision).
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum AppliedMethod {
    /// A given policy was evaluated exactly.
    #[strum(to_string = "evaluation")]
    Evaluation,
    /// The method of the options was run.
    #[strum(to_string = "{0}")]
    Requested(DecisionMethod),
}

impl AppliedMethod {
    /// Returns whether the policy was learned from simulation.
    pub fn is_policy_learner(self) -> bool {
        matches!(self, AppliedMethod::Requested(method) if method.is_policy_learner())
    }
}

/// Settings of [`decide`](crate::decide).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct DecisionOptions {
    /// What to optimise; by default the file's own, or else the total if a state is absorbing, or
    /// the average.
    #[cfg_attr(feature = "clap", arg(long, value_name = "O", value_parser = values::create_enum_parser::<ObjectiveName, ObjectiveName>()))]
    pub objective: Option<ObjectiveName>,
    /// The discount factor per step, from 0 to 1; 1 gives the total.
    #[cfg_attr(feature = "clap", arg(long, value_name = "X", allow_negative_numbers = true))]
    pub discount: Option<f64>,
    /// How to solve.
    #[cfg_attr(feature = "clap", arg(long, value_name = "M", value_parser = values::create_enum_parser::<DecisionMethod, DecisionMethod>()))]
    pub method: DecisionMethod,
    /// Evaluate this policy: its name in the file, a table, or STATE=ACTION,… with an optional
    /// :PROBABILITY.
    #[cfg_attr(feature = "clap", arg(long, value_name = "POLICY"))]
    pub policy: Option<GivenPolicy>,
    /// The relative error that value iteration must prove.
    #[cfg_attr(feature = "clap", arg(long, value_name = "X"))]
    pub tolerance: f64,
    /// The budget of a learner; by default 2e4 for each state-action pair, from 5e6 to 1e8.
    #[serde(deserialize_with = "values::deserialize_optional_count")]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", value_parser = values::parse_count))]
    pub transitions: Option<u64>,
    /// The seed of a learner.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub seed: u64,
}

impl Default for DecisionOptions {
    fn default() -> DecisionOptions {
        DecisionOptions {
            objective: None,
            discount: None,
            method: DecisionMethod::PolicyIteration,
            policy: None,
            tolerance: DEFAULT_TOLERANCE,
            transitions: None,
            seed: DEFAULT_SEED,
        }
    }
}

impl DecisionOptions {
    /// Returns the policy file that these options may make [`decide`](crate::decide) read.
    pub fn get_input_path(&self) -> Option<&Path> {
        self.policy.as_ref()?.get_input_path()
    }

    pub(super) fn validate_values(&self) -> Result<(), Error> {
        values::validate_tolerance(self.tolerance)?;
        values::validate_transition_budget(self.transitions)?;
        if self.policy.is_some() && self.method.is_policy_learner() {
            let target = "a method that learns its own policy";
            return Err(Error::InapplicableOption { option: "policy", target });
        }
        Ok(())
    }

    pub(super) fn to_applied_method(&self) -> AppliedMethod {
        if self.policy.is_some() && self.method.to_learning_method().is_none() {
            AppliedMethod::Evaluation
        } else {
            AppliedMethod::Requested(self.method)
        }
    }

    /// Returns the objective that these options imply, or else `model`; `None` if neither does.
    pub(super) fn resolve_objective(
        &self,
        model: &DecisionModel,
    ) -> Result<Option<Objective>, Error> {
        let name = (self.objective)
            .or(self.discount.map(|_| ObjectiveName::Discounted))
            .or((self.method == DecisionMethod::RLearning).then_some(ObjectiveName::Average))
            .or(model.objective)
            .or(model.discount.map(|_| ObjectiveName::Discounted));
        let Some(name) = name else {
            return Ok(None);
        };
        let reject_discount =
            |requirement| Err(Error::InvalidOption { option: "discount", requirement });
        match (name, self.discount.or(model.discount)) {
            (ObjectiveName::Discounted | ObjectiveName::Total, Some(1.0)) => {
                Ok(Some(Objective::Total))
            }
            (ObjectiveName::Discounted, Some(discount @ 0.0..1.0)) => {
                Ok(Some(Objective::Discounted(discount)))
            }
            (ObjectiveName::Discounted, Some(discount)) => {
                reject_discount(format!("between 0 and 1, got {discount}"))
            }
            (ObjectiveName::Discounted, None) => {
                reject_discount("given for the discounted objective".to_owned())
            }
            _ if self.discount.is_some() => Err(Error::InapplicableOption {
                option: "discount",
                target: "the average or the total",
            }),
            (ObjectiveName::Total, _) => Ok(Some(Objective::Total)),
            (ObjectiveName::Average, _) => Ok(Some(Objective::Average)),
        }
    }
}

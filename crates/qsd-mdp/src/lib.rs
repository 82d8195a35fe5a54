//! Markov decision processes in discrete time, for the average, discounted or total cost.
//!
//! A [`Choice`] is a state-action pair. In each state a [`Policy`] selects one choice, incurs its
//! cost and samples the next state from its transition probabilities. A state with no choices is
//! absorbing and has zero cost. To maximise rewards, pass their negatives as costs. Periodic and
//! multichain processes are supported.
//!
//! ```
//! use qsd_mdp::{Choice, DecisionProcess, Objective, policy_iteration};
//!
//! // Action 0 costs 1 and is absorbed with probability 1/4. Action 1 costs 3 and is always absorbed.
//! let choices = [Choice { state: 0, action: 0, cost: 1.0 }, Choice { state: 0, action: 1, cost: 3.0 }];
//! let process = DecisionProcess::new(2, &choices, [(0, 0, 0.75), (0, 1, 0.25), (1, 1, 1.0)].into_iter())?;
//! let best = policy_iteration(&process, Objective::Total, &Default::default())?;
//! assert_eq!(best.values, [3.0, 0.0]);
//! assert_eq!(best.policy.actions(&process, 0).collect::<Vec<_>>(), [(1, 1.0)]);
//! # Ok::<(), qsd_mdp::Error>(())
//! ```
//!
//! | task | function |
//! |---|---|
//! | find an optimal policy | [`policy_iteration`], [`run_value_iteration`] |
//! | compute the values of a given policy | [`evaluate_policy`] |
//! | learn from simulation, and compare with the exact values | [`run_learner`] |
//! | learn from simulation in the caller's own loop | [`Learner`] |

mod action_comparator;
mod closed_classes;
mod error;
mod evaluation;
mod forbidden_choices;
mod learner;
mod learning_run;
mod objective;
mod plan;
mod policy;
mod policy_iteration;
mod policy_values;
mod process;
mod term;
mod tracked_value;
mod value_iteration;

pub use error::{Error, MAX_COST};
pub use evaluation::evaluate_policy;
pub use learner::{Learner, UpdateRule};
pub use learning_run::{
    CurvePoint, LearningMethod, LearningMetrics, LearningOptions, LearningResult, run_learner,
};
pub use objective::Objective;
pub use plan::Plan;
pub use policy::{Policy, PolicyEntry};
pub use policy_iteration::policy_iteration;
pub use process::{Choice, ChoiceTransition, DecisionProcess};
pub use value_iteration::run_value_iteration;

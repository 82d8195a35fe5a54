//! The text of the diagnostics of a decision process, and the remedies for its errors.

use qsd::qsd_io::format_truncated_list;
use qsd::qsd_load::MisspelledState;
use qsd::{DecisionDiagnostic, Error, ValueKind, qsd_mdp};

use crate::front_end::FrontEnd;
use crate::text::format_number;

/// The significant digits of a learner's relative error.
const ERROR_DIGITS: usize = 2;

pub(super) fn format_decision_diagnostic(
    diagnostic: &DecisionDiagnostic,
    front_end: FrontEnd,
) -> String {
    let budget_option = front_end.format_option("transitions");
    match diagnostic {
        DecisionDiagnostic::Process { state_count, action_count } => {
            format!("A decision process with {state_count} states and {action_count} actions.")
        }
        DecisionDiagnostic::StatesWithoutActions(states) => {
            format!("Absorbing, since they have no actions: {states}.")
        }
        DecisionDiagnostic::RescaledChoices(choices) => format!(
            "Rescaled the probabilities of {}, which rounding keeps from summing to 1.",
            format_truncated_list(choices)
        ),
        DecisionDiagnostic::MisspelledState(MisspelledState { label, nearest }) => {
            format!("`{label}` has no actions; did you mean `{nearest}`?")
        }
        DecisionDiagnostic::TotalObjectiveAssumed => format!(
            "Some states are absorbing, so the objective is the total; {} chooses another.",
            front_end.format_option("objective")
        ),
        DecisionDiagnostic::PolicyIterationFallback => {
            "The error bound of value iteration did not converge, so policy iteration continued \
             from its policy."
                .to_owned()
        }
        DecisionDiagnostic::OptimalityUnverified => {
            "Policy iteration did not converge: the optimality equations could not be verified \
             within its limits on evaluations and metastable sets."
                .to_owned()
        }
        DecisionDiagnostic::OptimalPolicyAssumed => format!(
            "No {} was given, so TD(0) learned the values of an optimal one.",
            front_end.format_option("policy")
        ),
        DecisionDiagnostic::SuboptimalPolicy { relative_loss } => format!(
            "The learned policy is not optimal: its relative loss is up to {}. Raise \
             {budget_option}.",
            format_number(*relative_loss, ERROR_DIGITS)
        ),
        DecisionDiagnostic::UnboundedPolicy { value_kind } => {
            format!("The learned policy's total {value_kind} is unbounded. Raise {budget_option}.")
        }
        DecisionDiagnostic::InaccurateValues { relative_error } => format!(
            "The learner has not converged: its values have a relative error of up to {}. Raise \
             {budget_option}, or use {}.",
            format_number(*relative_error, ERROR_DIGITS),
            front_end.format_setting("method", "policy-iteration")
        ),
        DecisionDiagnostic::UnlearnableValues => {
            "The learner has not converged: it cannot estimate an infinite value.".to_owned()
        }
        DecisionDiagnostic::InfiniteValues { value_kind, states } => {
            let quantity = if *value_kind == ValueKind::Reward { "loss" } else { "cost" };
            format!("The {quantity} is infinite from {states}.")
        }
        other => format!("{other:?}"),
    }
}

/// Returns the clause that follows `error` after a semicolon, if it is one of a decision process.
pub(super) fn format_decision_remedy(error: &Error, front_end: FrontEnd) -> Option<String> {
    let format_method = |method| front_end.format_setting("method", method);
    let discount_option = front_end.format_option("discount");
    let remedy = match error {
        Error::UnboundedTotal { .. } => format!(
            "use {}, or give a {discount_option}",
            front_end.format_setting("objective", "average")
        ),
        Error::InapplicableOption { option: "policy", .. } => {
            format!("{} learns the values of a given one", format_method("td0"))
        }
        Error::Decision(qsd_mdp::Error::AverageObjectiveUnsupported) => {
            format!("use {}, or give a {discount_option}", format_method("r-learning"))
        }
        Error::Decision(qsd_mdp::Error::AverageObjectiveRequired) => {
            format!("use {}", format_method("q-learning"))
        }
        Error::Decision(qsd_mdp::Error::StateDependentAverage) => {
            format!("use {}", format_method("policy-iteration"))
        }
        _ => return None,
    };
    Some(remedy)
}

//! The text of the diagnostics about a model.

use qsd::qsd_models::MAX_ENUMERATED_SITES;
use qsd::{Bound, ModelDiagnostic};

use crate::text::format_number;

pub(super) fn format_model_diagnostic(diagnostic: &ModelDiagnostic) -> String {
    match diagnostic {
        ModelDiagnostic::Read(note) => note.to_string(),
        ModelDiagnostic::Loopy { epsilon } => format!("The loopy chain with ε = {epsilon}."),
        ModelDiagnostic::Queue { state_count } => format!("A queue with {state_count} states."),
        ModelDiagnostic::Contact { site_count, edge_count, dropped_edge_count, site_names } => {
            let mut text =
                format!("A contact process on {site_count} sites and {edge_count} edges.");
            if *dropped_edge_count > 0 {
                text += &format!(" {dropped_edge_count} loop(s) or repeated edge(s) were dropped.");
            }
            if *site_count <= MAX_ENUMERATED_SITES {
                let order =
                    site_names.as_ref().map(|names| format!(", in the order {}", names.join(" ")));
                text += &format!(
                    " A label has a 1 for each infected site{}.",
                    order.unwrap_or_default()
                );
            }
            text
        }
        ModelDiagnostic::PopulationEnumerated { state_count, start } => {
            format!("A population model: {state_count} states are reachable from {start}.")
        }
        ModelDiagnostic::PopulationSimulated => {
            "A population model, simulated without enumerating its states.".to_owned()
        }
        ModelDiagnostic::RangesCapped { caps, is_from_start } => {
            let ranges: Vec<String> =
                caps.iter().map(|(variable, cap)| format!("`{variable}` up to {cap}")).collect();
            let (unchanged, affected) = if *is_from_start {
                ("result from this start", "values for states")
            } else {
                ("decay rate, mean or variance", "tiny probabilities")
            };
            format!(
                "With no max given, the enumeration has {}. Extending it changes no {unchanged}; \
                 only the {affected} near that boundary depend on it.",
                ranges.join(" and ")
            )
        }
        ModelDiagnostic::TruncatingBound { variable, bound, fraction, is_of_time } => {
            let remedy = if *bound == Bound::Max {
                "Raise it"
            } else {
                "Lower it, or extend `absorbed_when`,"
            };
            let measure = if *is_of_time { "time" } else { "mass" };
            format!(
                "The {bound} of `{variable}` truncates the model: the states where it blocks a \
                 transition hold {} of the {measure}. {remedy} unless the bound is real.",
                format_number(*fraction, 2)
            )
        }
        ModelDiagnostic::AbsorbingStates(states) => format!("Absorbing: {states}."),
        ModelDiagnostic::UncertainDecayRate { relative_error } => {
            format_uncertainty("The decay rate", *relative_error)
        }
        ModelDiagnostic::UncertainAbsorptionTimes { relative_error } => {
            format_uncertainty("Each time to absorption", *relative_error)
        }
        other => format!("{other:?}"),
    }
}

fn format_uncertainty(quantity: &str, relative_error: f64) -> String {
    format!(
        "{quantity} has a relative uncertainty of {relative_error:.0e}, because the input's \
         rounding limits the precision of the exits."
    )
}

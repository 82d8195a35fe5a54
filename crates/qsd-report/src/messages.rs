//! Errors and diagnostics as text, with remedies in the terms of one front end.

mod analysis;
mod decision;
mod errors;
mod model;
mod read;
mod solve;
mod sweep;

pub use errors::format_error;
use qsd::Diagnostic;

use crate::front_end::FrontEnd;

/// Returns the sentences that explain `diagnostic` to a user of `front_end`.
pub fn format_diagnostic(diagnostic: &Diagnostic, front_end: FrontEnd) -> String {
    match diagnostic {
        Diagnostic::Model(diagnostic) => model::format_model_diagnostic(diagnostic),
        Diagnostic::Solve(diagnostic) => solve::format_solve_diagnostic(diagnostic, front_end),
        Diagnostic::Analysis(diagnostic) => {
            analysis::format_analysis_diagnostic(diagnostic, front_end)
        }
        Diagnostic::Interrupted => {
            "The run was interrupted; this is its estimate so far.".to_owned()
        }
        Diagnostic::Decision(diagnostic) => {
            decision::format_decision_diagnostic(diagnostic, front_end)
        }
        Diagnostic::Sweep(diagnostic) => sweep::format_sweep_diagnostic(diagnostic),
        other => format!("{other:?}"),
    }
}

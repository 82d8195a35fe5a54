//! The text of the diagnostics of an analysis.

use qsd::AnalysisDiagnostic;

use crate::front_end::FrontEnd;

pub(super) fn format_analysis_diagnostic(
    diagnostic: &AnalysisDiagnostic,
    front_end: FrontEnd,
) -> String {
    match diagnostic {
        AnalysisDiagnostic::AbsorptionProbabilitiesOmitted { absorbing_state_count } => format!(
            "The probabilities of the {absorbing_state_count} absorbing states are given from the \
             start alone; {} gives one from every state.",
            front_end.format_option("target")
        ),
        AnalysisDiagnostic::QuantilesOmitted => {
            "Some quantiles exceed the time budget, and are omitted.".to_owned()
        }
        AnalysisDiagnostic::SurvivalCurveOmitted => {
            "The survival curve exceeds the time budget, and is omitted.".to_owned()
        }
        AnalysisDiagnostic::AbsoluteAccuracy { absolute_error } => format!(
            "At that time the probabilities given survival have an absolute error of about \
             {absolute_error:.0e}; any that are smaller may be noise."
        ),
        AnalysisDiagnostic::Periodic { period } => {
            format!(
                "The chain has period {period}, so the conditioned distribution need not converge."
            )
        }
        other => format!("{other:?}"),
    }
}

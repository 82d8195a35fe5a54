//! The text of the diagnostics and errors of a sweep.

use qsd::SweepDiagnostic;
use qsd::qsd_sweep::{CheckpointError, PLOT_FILE_NAME, SweepError, TABLE_FILE_NAME};

use crate::front_end::FrontEnd;

/// The one key of a manifest that is not the name of an option.
const MODEL_KEY: &str = "model";

pub(super) fn format_sweep_diagnostic(diagnostic: &SweepDiagnostic) -> String {
    match diagnostic {
        SweepDiagnostic::SimulatedInstead { point_count } => {
            format!(
                "{point_count} point(s) could not be enumerated, and were simulated by the \
                 Fleming–Viot method."
            )
        }
        SweepDiagnostic::IllConditioned { point_count } => {
            format!(
                "{point_count} point(s) are ill conditioned; `relative_error` gives the accuracy \
                 of each."
            )
        }
        SweepDiagnostic::TruncatingBound { point_count, first_point } => format!(
            "A variable's min or max truncates the model at {point_count} point(s), the first \
             being {first_point}. Widen the range unless the bound is real."
        ),
        SweepDiagnostic::FilesWritten { directory } => {
            format!("Wrote {TABLE_FILE_NAME} and {PLOT_FILE_NAME} in {}.", directory.display())
        }
        other => format!("{other:?}"),
    }
}

/// Returns the cause of `error` with the option that it concerns, as `front_end` spells that.
pub(super) fn format_sweep_error(error: &SweepError, front_end: FrontEnd) -> String {
    let Some(option) = error.get_option().map(|option| front_end.format_option(option)) else {
        return error.to_string();
    };
    match error {
        SweepError::Checkpoint { path, cause: CheckpointError::SettingsMismatch { keys } } => {
            let format_key = |key: &String| {
                if key == MODEL_KEY { key.clone() } else { front_end.format_option(key) }
            };
            let settings = keys.iter().map(format_key).collect::<Vec<_>>().join(" and ");
            format!(
                "{} holds a sweep with another {settings}; choose another {option}",
                path.display()
            )
        }
        SweepError::Checkpoint { .. } => format!("{error}; choose another {option}"),
        _ => format!("{option}: {error}"),
    }
}

//! The written forms that every command's result has.

use std::io::{self, Write};

use qsd::Outcome;

use crate::fields::{Field, Fields};
use crate::front_end::FrontEnd;
use crate::messages::format_diagnostic;

/// How a result is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReportOptions {
    /// The front end in whose terms remedies are worded.
    pub front_end: FrontEnd,
    /// Whether to omit the per-state values.
    pub is_summary: bool,
}

/// A result that can be written.
pub trait Report: Outcome {
    /// Returns its named values, which are the JSON's keys and the Python attributes.
    fn build_fields(&self, options: ReportOptions) -> Fields<'_>;

    /// Writes a readable report.
    ///
    /// # Errors
    /// Those of `writer`.
    fn write_report(&self, writer: &mut dyn Write, options: ReportOptions) -> io::Result<()>;

    /// Writes a table with a row for each state or point.
    ///
    /// # Errors
    /// Those of `writer`.
    fn write_csv(&self, writer: &mut dyn Write) -> io::Result<()>;

    /// Returns the warning that a front end shows if the result did not converge.
    fn format_convergence_warning(&self) -> String {
        let reason = self.get_stop_reason();
        format!("the method did not converge ({reason}); the result is only its best estimate")
    }

    /// Writes its fields as one JSON object, and a line break.
    ///
    /// # Errors
    /// Those of `writer`.
    fn write_json(&self, writer: &mut dyn Write, options: ReportOptions) -> io::Result<()> {
        self.build_fields(options).write_json(writer)
    }
}

/// Adds the fields that every result has: `stop_reason`, `diagnostics`, `notes` and `seconds`.
pub(crate) fn add_outcome_fields<'a>(
    fields: &mut Fields<'a>,
    outcome: &'a impl Outcome,
    front_end: FrontEnd,
) {
    let diagnostics = outcome.get_diagnostics().iter();
    let timings = outcome.get_timings();
    fields.add_field("stop_reason", outcome.get_stop_reason().as_str());
    fields.add_field(
        "diagnostics",
        Field::from_items(diagnostics.clone().map(|diagnostic| diagnostic.get_code())),
    );
    let notes = diagnostics.map(move |diagnostic| format_diagnostic(diagnostic, front_end));
    fields.add_field("notes", Field::from_items(notes));
    fields.add_field(
        "seconds",
        Field::from_entries([("read", timings.read_seconds), ("solve", timings.solve_seconds)]),
    );
}

/// Writes a line for each diagnostic.
pub(crate) fn write_diagnostics(
    writer: &mut dyn Write,
    outcome: &impl Outcome,
    front_end: FrontEnd,
) -> io::Result<()> {
    for diagnostic in outcome.get_diagnostics() {
        writeln!(writer, "{}", format_diagnostic(diagnostic, front_end))?;
    }
    Ok(())
}

/// Writes the diagnostics and a blank line, after a warning if the result did not converge.
pub(crate) fn write_preamble(
    writer: &mut dyn Write,
    outcome: &impl Outcome,
    front_end: FrontEnd,
) -> io::Result<()> {
    if !outcome.converged() {
        writeln!(writer, "NOT CONVERGED: this is the best estimate, and it may be far off.\n")?;
    }
    write_diagnostics(writer, outcome, front_end)?;
    writeln!(writer)
}

//! What the results of all commands have in common.

use qsd_core::Stop;

use crate::diagnostic::Diagnostic;

/// The result of any command. `qsd_report::Report` writes one as a report, JSON or CSV.
pub trait Outcome {
    /// Returns why the computation stopped.
    fn get_stop_reason(&self) -> Stop;

    /// Returns how the model was read, and whatever qualifies the result.
    fn get_diagnostics(&self) -> &[Diagnostic];

    /// Returns the time that the command took.
    fn get_timings(&self) -> Timings;

    /// Returns whether the result is within the tolerance, as accurate as the chain's conditioning
    /// allows, or an estimate that passed its checks.
    fn converged(&self) -> bool {
        self.get_stop_reason().is_success()
    }
}

/// The wall-clock time of a command.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Timings {
    /// The time spent reading and enumerating the model.
    pub read_seconds: f64,
    /// The time spent on everything else.
    pub solve_seconds: f64,
}

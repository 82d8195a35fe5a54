//! Progress and cancellation callbacks for the functions that run a method to completion.

use std::fmt;

/// The callbacks of a long computation. Either may be called from any thread.
///
/// The default ignores progress and never cancels.
#[derive(Clone, Copy)]
pub struct RunCallbacks<'a> {
    /// Receives the fraction of the budget that has been used.
    pub report_progress: &'a (dyn Fn(f64) + Sync),
    /// Returns whether the computation must stop early, with the estimate that it has.
    pub is_cancelled: &'a (dyn Fn() -> bool + Sync),
}

impl Default for RunCallbacks<'_> {
    fn default() -> Self {
        RunCallbacks { report_progress: &|_| {}, is_cancelled: &|| false }
    }
}

impl fmt::Debug for RunCallbacks<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("RunCallbacks").finish_non_exhaustive()
    }
}

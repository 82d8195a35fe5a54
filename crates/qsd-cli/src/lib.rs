//! The `qsd` command: arguments, progress and printing. `cargo xtask` runs experiments through
//! the same [`run`] function.

mod arguments;
mod commands;
mod status;
mod terminal;

use std::process::ExitCode;

pub use arguments::{GlobalOptions, RunOptions};
use clap::FromArgMatches;
pub use commands::run;
pub use status::{CommandError, CommandStatus, report_exit_status};
pub use terminal::ProgressDisplay;

use crate::arguments::{Arguments, build_command};

/// Runs the command in the process's arguments, and returns its exit status.
pub fn main() -> ExitCode {
    let matches = build_command().get_matches();
    let Arguments { command, global } =
        Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    report_exit_status(global.configure_process().and_then(|()| commands::run_command(command)))
}

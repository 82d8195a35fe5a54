//! A command's output streams and its exit status.

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use qsd::Error;
use qsd_report::{FrontEnd, format_error};

const ERROR_EXIT_CODE: u8 = 2;
const NOT_CONVERGED_EXIT_CODE: u8 = 3;

/// The status of a command that gave a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommandStatus {
    /// The result has the requested accuracy.
    Success,
    /// A method did not converge, or diverged.
    NotConverged,
}

/// Why a command gave no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum CommandError {
    #[error("{}", format_error(.0, FrontEnd::CommandLine))]
    Qsd(#[from] Error),
    #[error("cannot write to standard output: {0}")]
    Stdout(io::Error),
}

/// Prints the error in `result`, if any, and returns the process's exit status.
pub fn report_exit_status(result: Result<CommandStatus, CommandError>) -> ExitCode {
    match result {
        Ok(CommandStatus::Success) => ExitCode::SUCCESS,
        Ok(CommandStatus::NotConverged) => ExitCode::from(NOT_CONVERGED_EXIT_CODE),
        Err(error) => {
            write_stderr(format_args!("error: {error}"));
            ExitCode::from(ERROR_EXIT_CODE)
        }
    }
}

/// Writes a line to stderr. A failure is ignored, since there is no other stream to report it on.
pub(crate) fn write_stderr(message: std::fmt::Arguments) {
    writeln!(io::stderr(), "{message}").ok();
}

pub(crate) fn write_stdout(
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), CommandError> {
    let mut writer = BufWriter::new(io::stdout().lock());
    write(&mut writer).and_then(|()| writer.flush()).map_err(CommandError::Stdout)
}

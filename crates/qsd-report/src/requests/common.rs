//! What the requests of all commands share.

use std::ops::Range;
use std::path::PathBuf;

use qsd::{Context, Error};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::file_registry::FileRegistry;
use crate::files::ResultFiles;
use crate::front_end::FrontEnd;
use crate::picture::Pictured;

/// The most threads that a front end may be asked to start.
pub const MAX_THREADS: u16 = 1024;

const BYTES_PER_GIGABYTE: f64 = 1e9;
/// From a megabyte to the most whose bytes fit in a `u64`.
const MEMORY_RANGE_GIGABYTES: Range<f64> = 1e-3..1e9;

/// A command with all its options. Its serialized [`Default`] lists them, with their defaults.
pub trait Request: Default + Serialize + DeserializeOwned + Send + 'static {
    /// The model that the command works on.
    type Input;
    /// The command's result.
    type Output: Pictured + Send + Sync + 'static;

    /// Options that come with a shared group, but do not apply to this command.
    const INAPPLICABLE_OPTIONS: &'static [&'static str] = &[];

    /// Returns the options that every command has.
    fn get_common_options(&self) -> &CommonOptions;

    /// Checks the output files, loads `input` and computes the result. Nothing is written yet.
    ///
    /// # Errors
    /// Those of the command, or of an output file.
    fn execute_request(
        self,
        input: Self::Input,
        context: &Context,
    ) -> Result<Execution<Self::Output>, Error>;
}

type FileWriter<T> = Box<dyn FnOnce(&T, FrontEnd) -> Result<(), Error> + Send>;

/// A result whose files have been checked but not yet written.
#[must_use]
pub struct Execution<T> {
    result: T,
    writer: FileWriter<T>,
}

impl<T> Execution<T> {
    pub(super) fn new(
        result: T,
        writer: impl FnOnce(&T, FrontEnd) -> Result<(), Error> + Send + 'static,
    ) -> Execution<T> {
        Execution { result, writer: Box::new(writer) }
    }

    /// Writes the requested files, and returns the result.
    ///
    /// # Errors
    /// [`Error::Write`].
    pub fn write_files(self, front_end: FrontEnd) -> Result<T, Error> {
        (self.writer)(&self.result, front_end)?;
        Ok(self.result)
    }
}

/// The limits and the outputs of any command.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct CommonOptions {
    /// The memory limit in gigabytes; by default, what is free.
    #[cfg_attr(feature = "clap", arg(long, value_name = "GB"))]
    pub memory: Option<f64>,
    /// Omit the per-state values from what is shown.
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Output"))]
    pub summary: bool,
    /// Write the full result to a .csv or .json file.
    #[cfg_attr(feature = "clap", arg(short, long, value_name = "FILE", help_heading = "Output"))]
    pub output: Option<PathBuf>,
    /// Draw the result in a .png or .svg file.
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE", help_heading = "Output"))]
    pub plot: Option<PathBuf>,
}

impl CommonOptions {
    /// Returns `context` with the limits that these options set.
    pub(super) fn apply_limits<'a>(&self, context: &Context<'a>) -> Result<Context<'a>, Error> {
        let Some(gigabytes) = self.memory else {
            return Ok(*context);
        };
        if !MEMORY_RANGE_GIGABYTES.contains(&gigabytes) {
            let Range { start, end } = MEMORY_RANGE_GIGABYTES;
            let requirement =
                format!("a number of gigabytes from {start} to {end:e}, got {gigabytes}");
            return Err(Error::InvalidOption { option: "memory", requirement });
        }
        Ok(Context { memory_limit: Some((gigabytes * BYTES_PER_GIGABYTE) as u64), ..*context })
    }

    pub(super) fn register_files(&self, registry: &mut FileRegistry) -> Result<ResultFiles, Error> {
        let data = self.output.as_deref().map(|path| (path, "output"));
        ResultFiles::new(data, self.plot.as_deref().map(|path| (path, "plot")), registry)
    }
}

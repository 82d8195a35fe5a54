//! The command on a grid of parameters: `sweep`.

use std::path::Path;

use qsd::qsd_sweep::{JOURNAL_DIRECTORY_NAME, MANIFEST_FILE_NAME, PLOT_FILE_NAME, TABLE_FILE_NAME};
use qsd::{Context, Diagnostic, Error, ModelSource, Sweep, SweepDiagnostic, SweepOptions};
use serde::{Deserialize, Serialize};

use super::common::{CommonOptions, Execution, Request};
use crate::file_registry::FileRegistry;
use crate::files::ResultFiles;

/// The request of `sweep`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct SweepRequest {
    /// The limits and outputs. The memory limit is for all the points together.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub common: CommonOptions,
    /// The grid, and how to load and solve each point.
    #[serde(flatten)]
    #[cfg_attr(feature = "clap", command(flatten))]
    pub options: SweepOptions,
}

/// Registers what a sweep writes in `directory`, and returns its table and plot. A request in
/// `common` for either is dropped, since that file is written anyway.
fn register_directory(
    directory: &Path,
    common: &mut CommonOptions,
    registry: &mut FileRegistry,
) -> Result<ResultFiles, Error> {
    registry.register_new_directory(directory);
    for name in [MANIFEST_FILE_NAME, JOURNAL_DIRECTORY_NAME] {
        registry.register_output(&directory.join(name), "out")?;
    }
    let table_path = directory.join(TABLE_FILE_NAME);
    let plot_path = directory.join(PLOT_FILE_NAME);
    common.output.take_if(|path| FileRegistry::is_same_path(path, &table_path));
    common.plot.take_if(|path| FileRegistry::is_same_path(path, &plot_path));
    ResultFiles::new(Some((&table_path, "out")), Some((&plot_path, "out")), registry)
}

impl Request for SweepRequest {
    type Input = ModelSource<'static>;
    type Output = Sweep;

    const INAPPLICABLE_OPTIONS: &'static [&'static str] = &["gap", "right_vector"];

    fn get_common_options(&self) -> &CommonOptions {
        &self.common
    }

    fn execute_request(
        self,
        source: ModelSource,
        context: &Context,
    ) -> Result<Execution<Sweep>, Error> {
        let SweepRequest { mut common, options } = self;
        let context = &common.apply_limits(context)?;
        let mut registry = FileRegistry::new(source.get_input_paths().last().map(AsRef::as_ref));
        registry.register_inputs(source.get_input_paths())?;
        let directory_files = match &options.out {
            Some(directory) => Some(register_directory(directory, &mut common, &mut registry)?),
            None => None,
        };
        let files = common.register_files(&mut registry)?;
        let mut sweep = qsd::sweep_with_context(&source, &options, context)?;
        // Concurrent shards would overwrite each other's table, so only a complete run writes it.
        let directory_files =
            directory_files.filter(|_| options.shard.is_none() && sweep.is_complete());
        if directory_files.is_some()
            && let Some(directory) = options.out
        {
            sweep.diagnostics.push(Diagnostic::Sweep(SweepDiagnostic::FilesWritten { directory }));
        }
        Ok(Execution::new(sweep, move |sweep, front_end| {
            if let Some(directory_files) = directory_files {
                directory_files.write_result(sweep, front_end)?;
            }
            files.write_result(sweep, front_end)
        }))
    }
}

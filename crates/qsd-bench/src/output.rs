//! Writes the files of an experiment, so that a failure leaves earlier results intact.
//!
//! An experiment that was read from TOML also saves its configuration and models. That copy may be
//! run again from its own results directory, where the saved files are the inputs. An input is
//! never written: an identical copy is skipped, and a different one is saved under another name.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use qsd::{Error, ModelTable};
use qsd_io::{write_atomically, write_matrix_market};
use qsd_report::FileRegistry;
use tempfile::TempDir;

use crate::case::Case;
use crate::config::{Config, create_key};
use crate::experiment::Experiment;
use crate::outcome::Outcome;

const REPORT_NAME: &str = "report.md";
const CURVES_NAME: &str = "curves.csv";
const CONFIG_NAME: &str = "config.toml";
/// The prefix of a copy whose usual name belongs to an input with different content.
const ALTERNATIVE_PREFIX: &str = "resolved-";
/// The option that names the output directory, for errors.
const OUTPUT_OPTION: &str = "out";

impl Experiment {
    /// Runs the experiment and writes its files in `output_directory/NAME`, which is returned.
    ///
    /// The files are `NAME.svg`, `NAME.png`, `report.md` and `curves.csv`. An experiment that was
    /// read from TOML adds `config.toml` and its models, without any case or method that was added
    /// in code. They are written in a staging directory, and moved only once all are complete.
    ///
    /// # Errors
    /// If a file cannot be written or is an input, and those of [`run`](Self::run).
    pub fn run_and_save(
        &self,
        output_directory: &Path,
        report_progress: &(dyn Fn(f64) + Sync),
    ) -> Result<(Outcome<'_>, PathBuf), Error> {
        let directory = output_directory.join(&self.name);
        let convert_error = |source| Error::Write { path: directory.clone(), source };

        let mut registry = self.register_inputs()?;
        let copies = self.build_input_copies(&directory, &registry).map_err(convert_error)?;
        let svg_name = self.format_figure_name("svg");
        let png_name = self.format_figure_name("png");
        let result_names = [&svg_name, &png_name, REPORT_NAME, CURVES_NAME];
        for name in result_names.into_iter().chain(copies.iter().map(|copy| copy.name.as_str())) {
            registry.register_output(&directory.join(name), OUTPUT_OPTION)?;
        }
        // An unwritable directory is detected before the runs.
        create_staging_directory(output_directory).map_err(convert_error)?;
        if directory.is_file() {
            return Err(convert_error(io::ErrorKind::NotADirectory.into()));
        }

        let outcome = self.run(report_progress)?;
        let staging = create_staging_directory(output_directory).map_err(convert_error)?;
        write_files(&outcome, &copies, staging.path()).map_err(convert_error)?;
        move_files(staging.path(), &directory).map_err(convert_error)?;
        Ok((outcome, directory))
    }

    fn format_figure_name(&self, extension: &str) -> String {
        format!("{}.{extension}", self.name)
    }

    /// Returns a registry of the files that the experiment was read from.
    fn register_inputs(&self) -> Result<FileRegistry, Error> {
        let Some(source) = &self.source else { return Ok(FileRegistry::default()) };
        let mut registry = FileRegistry::new(Some(&source.path));
        registry.register_inputs(&source.model_paths)?;
        Ok(registry)
    }

    /// Returns the copies of the configuration and models to write in `directory`, none of which is
    /// an input in `registry`.
    fn build_input_copies(
        &self,
        directory: &Path,
        registry: &FileRegistry,
    ) -> io::Result<Vec<InputCopy>> {
        let Some(source) = &self.source else { return Ok(Vec::new()) };
        let mut config = Config {
            name: create_key(self.name.clone()),
            title: Some(self.title.clone()),
            seeds: create_key(self.seed_count),
            seed: Some(self.seed),
            points_per_decade: create_key(self.points_per_decade),
            thresholds: create_key(self.thresholds.clone()),
            ..source.config.clone()
        };
        let mut builder = InputCopyBuilder { directory, registry, copies: Vec::new() };
        if let Some(model) = &mut config.model {
            builder.add_model("model.mtx", &self.cases[0], model.get_mut())?;
        }
        for (index, table) in config.cases.iter_mut().flatten().enumerate() {
            let name = format!("model-{}.mtx", index + 1);
            builder.add_model(&name, &self.cases[index], table.get_mut().model.get_mut())?;
        }
        let text = toml::to_string(&config).map_err(io::Error::other)?;
        builder.add_file(CONFIG_NAME, text.into_bytes())?;
        Ok(builder.copies)
    }
}

/// A copy of an input, to be written in the results directory.
struct InputCopy {
    name: String,
    content: Vec<u8>,
}

/// Chooses names in `directory` for copies, avoiding the inputs in `registry`.
struct InputCopyBuilder<'a> {
    directory: &'a Path,
    registry: &'a FileRegistry,
    copies: Vec<InputCopy>,
}

impl InputCopyBuilder<'_> {
    /// Adds a copy, unless it is already an input. Returns the name of the file with `content`.
    fn add_file(&mut self, preferred_name: &str, content: Vec<u8>) -> io::Result<String> {
        let mut name = preferred_name.to_owned();
        while self.registry.is_input(&self.directory.join(&name)) {
            if fs::read(self.directory.join(&name))? == content {
                return Ok(name);
            }
            name.insert_str(0, ALTERNATIVE_PREFIX);
        }
        self.copies.push(InputCopy { name: name.clone(), content });
        Ok(name)
    }

    /// Adds the chain of `case` as a file and points `table` to it, unless `table` is
    /// self-contained.
    fn add_model(
        &mut self,
        preferred_name: &str,
        case: &Case,
        table: &mut ModelTable,
    ) -> io::Result<()> {
        if !table.is_self_contained() {
            let mut content = Vec::new();
            write_matrix_market(&mut content, case.get_chain(), &case.listed.to_labels(), None)?;
            let name = self.add_file(preferred_name, content)?;
            *table = ModelTable::from_file(Path::new(&name));
        }
        Ok(())
    }
}

/// Returns a new hidden directory in `parent`, which is removed when it is dropped.
fn create_staging_directory(parent: &Path) -> io::Result<TempDir> {
    fs::create_dir_all(parent)?;
    tempfile::Builder::new().prefix(".draft-").tempdir_in(parent)
}

/// Writes the figure, the report, the curves and `copies` in `directory`.
fn write_files(outcome: &Outcome, copies: &[InputCopy], directory: &Path) -> io::Result<()> {
    let write_bytes = |name: &str, content: &[u8]| {
        write_atomically(&directory.join(name), |writer| writer.write_all(content))
    };
    let drawing = outcome.build_figure().draw();
    write_bytes(&outcome.experiment.format_figure_name("svg"), drawing.svg().as_bytes())?;
    write_bytes(&outcome.experiment.format_figure_name("png"), &drawing.to_png()?)?;
    write_atomically(&directory.join(REPORT_NAME), |writer| outcome.write_report(writer))?;
    write_atomically(&directory.join(CURVES_NAME), |writer| outcome.write_curves(writer))?;
    for copy in copies {
        write_bytes(&copy.name, &copy.content)?;
    }
    Ok(())
}

/// Moves every file from `source` to `destination`, or none if one would replace a directory.
fn move_files(source: &Path, destination: &Path) -> io::Result<()> {
    fs::create_dir_all(destination)?;
    let mut names = Vec::new();
    for entry in fs::read_dir(source)? {
        names.push(entry?.file_name());
    }
    if names.iter().any(|name| destination.join(name).is_dir()) {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    for name in &names {
        fs::rename(source.join(name), destination.join(name))?;
    }
    Ok(())
}

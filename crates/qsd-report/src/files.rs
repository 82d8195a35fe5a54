//! Output files, which are checked before the work that fills them.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use qsd::qsd_io::{get_extension, write_atomically, write_edge_list, write_matrix_market};
use qsd::{Error, Listed};

use crate::file_registry::FileRegistry;
use crate::front_end::FrontEnd;
use crate::picture::Pictured;
use crate::report::ReportOptions;

/// A file whose extension selects its format, in a directory that exists.
#[derive(Clone, Debug)]
pub struct OutputFile {
    path: PathBuf,
    extension: String,
}

impl OutputFile {
    /// Checks the file that `option` names, and registers it as an output.
    ///
    /// # Errors
    /// If its extension is none of `extensions`, its directory is missing, or it is an input or
    /// another output.
    pub fn new(
        path: &Path,
        option: &'static str,
        extensions: &'static [&'static str],
        registry: &mut FileRegistry,
    ) -> Result<OutputFile, Error> {
        let extension = get_extension(path);
        if !extensions.contains(&extension.as_str()) {
            return Err(Error::UnsupportedExtension { path: path.to_owned(), option, extensions });
        }
        registry.register_output(path, option)?;
        registry.check_parent_directory(path)?;
        Ok(OutputFile { path: path.to_owned(), extension })
    }

    /// Writes the whole file, or leaves any earlier one as it was.
    ///
    /// # Errors
    /// [`Error::Write`].
    pub fn write_content(
        &self,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Error> {
        write_atomically(&self.path, write)
            .map_err(|source| Error::Write { path: self.path.clone(), source })
    }
}

/// The files for a result's table or JSON, and for its picture.
#[derive(Clone, Debug)]
pub(crate) struct ResultFiles {
    data: Option<OutputFile>,
    plot: Option<OutputFile>,
    plot_title: String,
}

impl ResultFiles {
    /// Checks and registers a data file and a plot, each with the option that names it.
    pub(crate) fn new(
        data: Option<(&Path, &'static str)>,
        plot: Option<(&Path, &'static str)>,
        registry: &mut FileRegistry,
    ) -> Result<ResultFiles, Error> {
        let data = data
            .map(|(path, option)| OutputFile::new(path, option, &["csv", "json"], registry))
            .transpose()?;
        let plot = plot
            .map(|(path, option)| OutputFile::new(path, option, &["png", "svg"], registry))
            .transpose()?;
        let input_name = registry.get_main_input().and_then(Path::file_name);
        let plot_title =
            input_name.map_or("Model".into(), |name| name.to_string_lossy().into_owned());
        Ok(ResultFiles { data, plot, plot_title })
    }

    pub(crate) fn write_result(
        &self,
        result: &impl Pictured,
        front_end: FrontEnd,
    ) -> Result<(), Error> {
        if let Some(file) = &self.data {
            file.write_content(|writer| match file.extension.as_str() {
                "csv" => result.write_csv(writer),
                _ => result.write_json(writer, ReportOptions { front_end, is_summary: false }),
            })?;
        }
        if let Some(file) = &self.plot {
            let drawing = result.picture(&self.plot_title).draw();
            file.write_content(|writer| match file.extension.as_str() {
                "png" => writer.write_all(&drawing.to_png()?),
                _ => writer.write_all(drawing.svg().as_bytes()),
            })?;
        }
        Ok(())
    }
}

/// The file for a chain, as Matrix Market or an edge list.
#[derive(Clone, Debug)]
pub struct ChainFile(OutputFile);

impl ChainFile {
    /// Checks and registers the `.mtx`, `.csv` or `.tsv` file that `option` names.
    ///
    /// # Errors
    /// Those of [`OutputFile::new`].
    pub fn new(
        path: &Path,
        option: &'static str,
        registry: &mut FileRegistry,
    ) -> Result<ChainFile, Error> {
        OutputFile::new(path, option, &["mtx", "csv", "tsv"], registry).map(ChainFile)
    }

    /// Writes `listed` with its labels and its start.
    ///
    /// # Errors
    /// [`Error::Write`].
    pub fn write_chain(&self, listed: &Listed) -> Result<(), Error> {
        let labels = listed.to_labels();
        self.0.write_content(|writer| match self.0.extension.as_str() {
            "mtx" => write_matrix_market(writer, &listed.chain, &labels, listed.start),
            "tsv" => write_edge_list(writer, &listed.chain, &labels, listed.start, b'\t'),
            _ => write_edge_list(writer, &listed.chain, &labels, listed.start, b','),
        })
    }
}

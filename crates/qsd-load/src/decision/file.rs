//! Selection of the reader for the file of a decision process.

use std::path::Path;
use std::time::Instant;

use qsd_io::{Format, ReadErrorKind, ReadOptions};

use super::model::DecisionModel;
use crate::document::Document;
use crate::error::LoadError;

impl DecisionModel {
    /// Reads the file at `path`: TOML, or a table in a text file or a workbook. Of the `options`,
    /// the sheet, the column map and the filters apply to a table.
    ///
    /// # Errors
    /// If the file cannot be read or does not define a decision process, or if one of those options
    /// is set for a TOML file.
    pub fn from_file(path: &Path, options: &ReadOptions) -> Result<DecisionModel, LoadError> {
        let start_time = Instant::now();
        let model = if qsd_io::get_extension(path) == "toml" {
            reject_table_options(path, options)?;
            DecisionModel::from_document(&Document::from_file(path)?)?
        } else {
            let bytes = std::fs::read(path)
                .map_err(|error| LoadError::from_read_error(path, ReadErrorKind::Io(error)))?;
            DecisionModel::from_table(&bytes, Format::from_path(path), options)
                .map_err(|error| LoadError::from_read_error(path, error))?
        };
        Ok(DecisionModel { read_seconds: start_time.elapsed().as_secs_f64(), ..model })
    }
}

fn reject_table_options(path: &Path, options: &ReadOptions) -> Result<(), LoadError> {
    if options.sheet.is_some() {
        return Err(LoadError::from_read_error(path, ReadErrorKind::NotAWorkbook));
    }
    if options.selects_columns() {
        let option = if options.column_map.is_empty() { "filter" } else { "column_map" };
        return Err(LoadError::InapplicableOption { option, target: "a TOML model" });
    }
    Ok(())
}

//! The entry points that read a chain: each parses one format, then interprets its matrix.

use std::path::Path;

use qsd_core::SparseMatrixBuilder;

use crate::entry::UncheckedEntry;
use crate::error::{ReadError, ReadErrorKind};
use crate::format::Format;
use crate::labels::Labels;
use crate::meaning::{LabelledChain, interpret_matrix};
use crate::note::InputKind;
use crate::options::ReadOptions;
use crate::precision::Precision;
use crate::raw_matrix::{RawMatrix, validate_shape};
use crate::source::{StreamedFile, TextSource, decode_text};
use crate::{matrix_market, numpy, tabular, tra, xlsx};

/// A file is binary if a NUL occurs within this many bytes of its decoded text.
const BINARY_PROBE_BYTES: usize = 4096;

/// Reads the file at `path`, in the format of its extension.
///
/// # Errors
/// [`ReadErrorKind::Io`] if the file cannot be read, and otherwise as [`parse`].
pub fn read(path: &Path, options: &ReadOptions) -> Result<LabelledChain, ReadError> {
    let format = Format::from_path(path);
    let raw_matrix = match try_stream_matrix(path, format, options) {
        Some(raw_matrix) => raw_matrix,
        None => {
            let bytes = std::fs::read(path).map_err(ReadErrorKind::Io)?;
            parse_bytes(&bytes, format, options)?
        }
    };
    interpret_matrix(raw_matrix, options)
}

/// Parses `bytes`, the content of a file in `format`.
///
/// # Errors
/// If the content is malformed, is not a Markov chain, has more than one interpretation under
/// `options`, or has a format to which one of `options` does not apply.
pub fn parse(
    bytes: &[u8],
    format: Format,
    options: &ReadOptions,
) -> Result<LabelledChain, ReadError> {
    interpret_matrix(parse_bytes(bytes, format, options)?, options)
}

/// Interprets a matrix in memory by the rules of a binary file. `iter_row` yields the
/// `(column, value)` entries of a row, and `entry_count` is their number in all rows.
///
/// # Errors
/// If the matrix is not square, if an entry is out of range, not finite or negative, or if its
/// interpretation fails as in [`parse`].
pub fn from_rows<I: Iterator<Item = (usize, f64)>>(
    [row_count, column_count]: [usize; 2],
    iter_row: impl Fn(usize) -> I,
    entry_count: usize,
    labels: Labels,
    options: &ReadOptions,
) -> Result<LabelledChain, ReadError> {
    check_no_sheet(options)?;
    check_no_columns(options)?;
    let state_count = validate_shape(row_count as u64, column_count as u64, entry_count as u64)?;
    let mut builder = SparseMatrixBuilder::with_capacity(state_count, entry_count);
    for row in 0..state_count {
        for (column, value) in iter_row(row).filter(|&(_, value)| value != 0.0) {
            let is_valid =
                column < state_count && value.is_finite() && (value > 0.0 || column == row);
            if !is_valid {
                // This accepts a negative value that may be a rounding error.
                UncheckedEntry { row: row as f64, column: column as f64, value }
                    .validate_entry(state_count)?;
            }
            builder.push_entry(column, value);
        }
        builder.finish_row();
    }
    let matrix = builder.into_matrix();
    let raw_matrix = RawMatrix::new(InputKind::InMemoryMatrix, matrix, Precision::Binary);
    interpret_matrix(RawMatrix { labels, ..raw_matrix }, options)
}

fn check_no_sheet(options: &ReadOptions) -> Result<(), ReadErrorKind> {
    if options.sheet.is_some() { Err(ReadErrorKind::NotAWorkbook) } else { Ok(()) }
}

fn check_no_columns(options: &ReadOptions) -> Result<(), ReadErrorKind> {
    if options.selects_columns() { Err(ReadErrorKind::NoColumns) } else { Ok(()) }
}

fn parse_bytes(
    bytes: &[u8],
    format: Format,
    options: &ReadOptions,
) -> Result<RawMatrix, ReadError> {
    if format == Format::Xlsx {
        let grid = xlsx::read_grid(bytes, options.sheet.as_deref(), tabular::contains_table)?;
        return tabular::parse_grid(&grid, options);
    }
    check_no_sheet(options)?;
    if !format.is_binary() {
        return parse_text(TextSource::from_text(&decode_text(bytes)), format, options);
    }
    check_no_columns(options)?;
    if format == Format::Npy { numpy::parse_npy(bytes) } else { numpy::parse_npz(bytes) }
}

/// Parses a large list of entries without holding its text in memory. Returns `None` for any other
/// file and after any error, since only the whole text gives an error's line number.
fn try_stream_matrix(path: &Path, format: Format, options: &ReadOptions) -> Option<RawMatrix> {
    if format.is_binary() || options.sheet.is_some() {
        return None;
    }
    let file = StreamedFile::open_if_large(path)?;
    let head = file.read_head()?;
    parse_text(TextSource::from_file_head(&head, file), format, options).ok()
}

fn parse_text(
    source: TextSource,
    format: Format,
    options: &ReadOptions,
) -> Result<RawMatrix, ReadError> {
    if source.text.bytes().take(BINARY_PROBE_BYTES).any(|byte| byte == 0) {
        return Err(ReadErrorKind::NotText.into());
    }
    if source.text.trim_start().is_empty() {
        return Err(ReadErrorKind::Empty.into());
    }
    if format == Format::Text && !matrix_market::has_banner(source.text) {
        return tabular::parse_text(source, options);
    }
    check_no_columns(options)?;
    if format == Format::Tra {
        tra::parse_transitions(source, options)
    } else {
        matrix_market::parse_matrix(source)
    }
}

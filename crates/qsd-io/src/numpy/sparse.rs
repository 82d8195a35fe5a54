//! SciPy's sparse formats: COO, DIA, CSR, CSC and BSR.

use qsd_core::SparseMatrix;

use super::array::{Array, assemble_entries, create_format_error, parse_header};
use crate::archive::Archive;
use crate::entry::UncheckedEntry;
use crate::error::{ReadError, ReadErrorKind};
use crate::raw_matrix::validate_shape;

/// The member of an archive that names its sparse format.
pub(super) const FORMAT_MEMBER: &str = "format.npy";
/// The letters of a format's name that are read, which bounds their length in an error.
const MAX_FORMAT_NAME_LENGTH: usize = 8;

/// The size of the dense blocks of a compressed matrix, which is 1 by 1 except in BSR.
#[derive(Clone, Copy)]
struct BlockShape {
    height: usize,
    width: usize,
}

/// An archive whose shape and values have been read.
struct SparseReader<'a, 'bytes> {
    archive: &'a mut Archive<'bytes>,
    state_count: usize,
    data: &'a Array,
}

/// Reads the matrix that `scipy.sparse.save_npz` wrote to `archive`.
pub(super) fn read_sparse_matrix(archive: &mut Archive) -> Result<SparseMatrix, ReadError> {
    let format = read_format_name(archive)?;
    let shape = read_array(archive, "shape")?.values;
    let data = read_array(archive, "data")?;
    let [row_count, column_count] = shape[..] else {
        let reason = format_args!("its `shape` must have 2 elements, got {}", shape.len());
        return Err(create_format_error(reason).into());
    };
    let state_count =
        validate_shape(row_count as u64, column_count as u64, data.values.len() as u64)?;
    let reader = SparseReader { archive, state_count, data: &data };
    let scalar = BlockShape { height: 1, width: 1 };
    match (format.as_str(), &data.shape[..]) {
        ("coo", [_]) => reader.read_coordinates(),
        ("dia", &[diagonal_count, length]) => {
            reader.read_diagonals(diagonal_count, length as usize)
        }
        ("csr", [_]) => reader.read_compressed(scalar, |entry| entry),
        ("csc", [_]) => reader.read_compressed(scalar, UncheckedEntry::to_transposed),
        ("bsr", &[_, height, width]) => {
            let block_shape = BlockShape { height: height as usize, width: width as usize };
            reader.read_compressed(block_shape, |entry| entry)
        }
        _ => Err(ReadErrorKind::Unsupported(format!("the sparse format `{format}`")).into()),
    }
}

/// Reads the name of the format, which is stored as bytes or as UTF-32.
fn read_format_name(archive: &mut Archive) -> Result<String, ReadErrorKind> {
    let content = archive.read_member(FORMAT_MEMBER)?;
    let letters =
        parse_header(&content)?.into_inner().iter().filter(|byte| byte.is_ascii_lowercase());
    Ok(letters.take(MAX_FORMAT_NAME_LENGTH).map(|&byte| char::from(byte)).collect())
}

fn read_array(archive: &mut Archive, name: &str) -> Result<Array, ReadErrorKind> {
    Array::from_bytes(&archive.read_member(&format!("{name}.npy"))?)
}

/// Returns the error for index arrays, called `names`, that do not match the values.
fn create_mismatch_error(names: &str) -> ReadError {
    create_format_error(format_args!("its `data` is inconsistent with its {names}")).into()
}

impl SparseReader<'_, '_> {
    /// Reads COO, whose indices are in `coords`, or in `row` and `col`.
    fn read_coordinates(self) -> Result<SparseMatrix, ReadError> {
        let indices = match read_array(self.archive, "coords") {
            Ok(coordinates) if !coordinates.is_column_major => coordinates.values,
            _ => {
                let mut indices = read_array(self.archive, "row")?.values;
                indices.extend(read_array(self.archive, "col")?.values);
                indices
            }
        };
        let values = &self.data.values;
        if indices.len() != 2 * values.len() {
            return Err(create_mismatch_error("coordinates"));
        }
        let (rows, columns) = indices.split_at(values.len());
        let entries = (0..values.len()).map(|index| UncheckedEntry {
            row: rows[index],
            column: columns[index],
            value: values[index],
        });
        assemble_entries(self.state_count, entries)
    }

    /// Reads DIA. Each diagonal is indexed by column, and padded to `length` outside the matrix.
    fn read_diagonals(self, diagonal_count: u64, length: usize) -> Result<SparseMatrix, ReadError> {
        let offsets = read_array(self.archive, "offsets")?.values;
        if offsets.len() as u64 != diagonal_count {
            return Err(create_mismatch_error("`offsets`"));
        }
        let entries = (0..self.data.values.len()).map(|index| {
            let column = (index % length) as f64;
            let row = column - offsets[index / length];
            UncheckedEntry { row, column, value: self.data.get_value(index) }
        });
        let valid_indices = 0.0..self.state_count as f64;
        let is_in_matrix = |entry: &UncheckedEntry| {
            valid_indices.contains(&entry.row) && valid_indices.contains(&entry.column)
        };
        assemble_entries(self.state_count, entries.filter(is_in_matrix))
    }

    /// Reads compressed rows of blocks, and applies `orient_entry` to each entry.
    fn read_compressed(
        self,
        BlockShape { height, width }: BlockShape,
        orient_entry: impl Fn(UncheckedEntry) -> UncheckedEntry,
    ) -> Result<SparseMatrix, ReadError> {
        let data = self.data;
        let block_count = data.shape[0];
        let row_starts = read_array(self.archive, "indptr")?.values;
        let block_columns = read_array(self.archive, "indices")?.values;
        if block_columns.len() as u64 != block_count
            || !row_starts.is_sorted()
            || row_starts.last().is_none_or(|&end| end > block_count as f64)
            || data.values.len() < block_columns.len()
        {
            return Err(create_mismatch_error("`indptr` or `indices`"));
        }
        let blocks = row_starts.windows(2).enumerate().flat_map(|(block_row, bounds)| {
            (bounds[0] as usize..bounds[1] as usize).map(move |block| (block_row, block))
        });
        let entries = blocks.flat_map(|(block_row, block)| {
            let first_column = block_columns[block] * width as f64;
            (0..height * width).map(move |offset| UncheckedEntry {
                row: (block_row * height + offset / width) as f64,
                column: first_column + (offset % width) as f64,
                value: data.get_value(block * height * width + offset),
            })
        });
        assemble_entries(self.state_count, entries.map(orient_entry))
    }
}

//! NumPy's `.npy` arrays, and the `.npz` archives of `scipy.sparse.save_npz` and `numpy.savez`.

mod array;
mod sparse;

use qsd_core::SparseMatrix;

use self::array::{Array, FORMAT_NAME, assemble_entries};
use self::sparse::{FORMAT_MEMBER, read_sparse_matrix};
use crate::archive::Archive;
use crate::entry::UncheckedEntry;
use crate::error::{ReadError, ReadErrorKind};
use crate::excerpt::format_truncated_list;
use crate::note::InputKind;
use crate::precision::Precision;
use crate::raw_matrix::{RawMatrix, validate_shape};

/// The largest uncompressed size of an archive.
const MAX_UNCOMPRESSED_BYTES: u64 = 4 << 30;
/// The largest ratio of an archive's uncompressed size to its compressed size. Real matrices
/// compress by far less.
const MAX_COMPRESSION_RATIO: u64 = 500;
/// The uncompressed size up to which any ratio is allowed, as a dense array of mostly zeros needs.
const ALWAYS_ALLOWED_BYTES: u64 = 256 << 20;

/// Parses the dense matrix in an `.npy` file.
pub(crate) fn parse_npy(bytes: &[u8]) -> Result<RawMatrix, ReadError> {
    let matrix = convert_dense_array(&Array::from_bytes(bytes)?)?;
    Ok(RawMatrix::new(InputKind::NumpyArray, matrix, Precision::Binary))
}

/// Parses the sparse matrix, or the only array, in an `.npz` file.
pub(crate) fn parse_npz(bytes: &[u8]) -> Result<RawMatrix, ReadError> {
    let max_uncompressed_bytes = (bytes.len() as u64)
        .saturating_mul(MAX_COMPRESSION_RATIO)
        .clamp(ALWAYS_ALLOWED_BYTES, MAX_UNCOMPRESSED_BYTES);
    let mut archive = Archive::new(bytes, FORMAT_NAME, max_uncompressed_bytes)?;
    let names = archive.list_member_names();
    if let [name] = &names[..] {
        return parse_npy(&archive.read_member(name)?);
    }
    if !names.iter().any(|name| name == FORMAT_MEMBER) {
        let content = format!("an archive of several arrays ({})", format_truncated_list(&names));
        return Err(ReadErrorKind::Unsupported(content).into());
    }
    let matrix = read_sparse_matrix(&mut archive)?;
    Ok(RawMatrix::new(InputKind::ScipyMatrix, matrix, Precision::Binary))
}

fn convert_dense_array(array: &Array) -> Result<SparseMatrix, ReadError> {
    let [row_count, column_count] = array.shape[..] else {
        let content = format!("an array with {} dimensions", array.shape.len());
        return Err(ReadErrorKind::Unsupported(content).into());
    };
    let state_count = validate_shape(row_count, column_count, array.values.len() as u64)?;
    let entries = array.values.chunks(state_count).enumerate().flat_map(|(major, values)| {
        values.iter().enumerate().map(move |(minor, &value)| {
            let entry = UncheckedEntry { row: major as f64, column: minor as f64, value };
            if array.is_column_major { entry.to_transposed() } else { entry }
        })
    });
    assemble_entries(state_count, entries)
}

//! Decoding of one `.npy` array, and assembly of a matrix from the entries of arrays.

use npyz::{DType, NpyFile, Order, TypeChar};
use qsd_core::SparseMatrix;

use crate::entry::{UncheckedEntry, assemble_matrix};
use crate::error::{ReadError, ReadErrorKind};

pub(super) const FORMAT_NAME: &str = "NumPy";
/// The length of the magic string, which the version and the header's length follow.
const MAGIC_BYTES: usize = 6;
/// The longest header. Version 1 of the format cannot declare a longer one.
const MAX_HEADER_BYTES: u32 = 1 << 16;

pub(super) fn create_format_error(reason: impl std::fmt::Display) -> ReadErrorKind {
    ReadErrorKind::from_malformed_file(FORMAT_NAME, reason)
}

/// Parses the header of `bytes`, and returns it with the data that follows.
pub(super) fn parse_header(bytes: &[u8]) -> Result<NpyFile<&[u8]>, ReadErrorKind> {
    // Versions 2 and 3 give the header's length in four bytes, and npyz allocates it unchecked.
    if let Some(&[2 | 3, _minor_version, length_bytes @ ..]) =
        bytes.get(MAGIC_BYTES..).and_then(|suffix| suffix.first_chunk::<6>())
    {
        let length = u32::from_le_bytes(length_bytes);
        if length > MAX_HEADER_BYTES {
            return Err(create_format_error(format_args!(
                "the header length must be at most {MAX_HEADER_BYTES} bytes, got {length}"
            )));
        }
    }
    NpyFile::new(bytes).map_err(create_format_error)
}

/// An array of integers or floating-point numbers, converted to `f64`.
pub(super) struct Array {
    pub(super) shape: Vec<u64>,
    /// Whether `values` are in Fortran order.
    pub(super) is_column_major: bool,
    pub(super) values: Vec<f64>,
}

impl Array {
    /// Decodes the content of an `.npy` file.
    pub(super) fn from_bytes(bytes: &[u8]) -> Result<Array, ReadErrorKind> {
        let file = parse_header(bytes)?;
        let shape = file.shape().to_vec();
        let is_column_major = file.order() == Order::Fortran;
        let dtype = file.dtype();
        let create_type_error =
            || ReadErrorKind::Unsupported(format!("an array of type {}", dtype.descr()));
        let DType::Plain(element_type) = &dtype else {
            return Err(create_type_error());
        };
        let declared = shape.iter().copied().fold(1, u64::saturating_mul);
        let capacity = bytes.len() as u64 / element_type.size_field().max(1);
        if declared > capacity {
            return Err(ReadErrorKind::EntryCountMismatch { declared, found: capacity });
        }
        let values = match (element_type.type_char(), element_type.size_field()) {
            (TypeChar::Float, 8) => read_values(file, |value: f64| value),
            (TypeChar::Float, 4) => read_values(file, |value: f32| f64::from(value)),
            (TypeChar::Int, 8) => read_values(file, |value: i64| value as f64),
            (TypeChar::Int, 4) => read_values(file, |value: i32| f64::from(value)),
            (TypeChar::Int, 2) => read_values(file, |value: i16| f64::from(value)),
            (TypeChar::Int, 1) => read_values(file, |value: i8| f64::from(value)),
            (TypeChar::Uint, 8) => read_values(file, |value: u64| value as f64),
            (TypeChar::Uint, 4) => read_values(file, |value: u32| f64::from(value)),
            (TypeChar::Uint, 2) => read_values(file, |value: u16| f64::from(value)),
            (TypeChar::Uint, 1) => read_values(file, |value: u8| f64::from(value)),
            _ => Err(create_type_error()),
        }?;
        Ok(Array { shape, is_column_major, values })
    }

    /// Returns the value at the row-major `index`, whatever the storage order.
    pub(super) fn get_value(&self, index: usize) -> f64 {
        if !self.is_column_major {
            return self.values[index];
        }
        // The last axis changes fastest in `index`, and slowest in `values`.
        let mut remainder = index;
        let mut storage_index = 0;
        for &length in self.shape.iter().rev() {
            let length = length as usize;
            storage_index = storage_index * length + remainder % length;
            remainder /= length;
        }
        self.values[storage_index]
    }
}

/// Reads the elements of `file`, and applies `convert` to each.
fn read_values<T: npyz::Deserialize>(
    file: NpyFile<&[u8]>,
    convert: impl Fn(T) -> f64,
) -> Result<Vec<f64>, ReadErrorKind> {
    let elements = file.data::<T>().map_err(create_format_error)?;
    let values: std::io::Result<Vec<f64>> = elements.map(|element| element.map(&convert)).collect();
    values.map_err(create_format_error)
}

/// Validates the non-zero `entries`, and returns their matrix.
pub(super) fn assemble_entries(
    state_count: usize,
    entries: impl Iterator<Item = UncheckedEntry>,
) -> Result<SparseMatrix, ReadError> {
    let valid_entries = entries
        .filter(|entry| entry.value != 0.0)
        .map(|entry| entry.validate_entry(state_count))
        .collect::<Result<Vec<_>, _>>()?;
    Ok(assemble_matrix(state_count, &[valid_entries]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn get_value_converts_row_major_index_for_fortran_order() {
        // Element (i, j, k) has its row-major index as its value, and `i` changes fastest.
        let mut values = Vec::new();
        for k in 0..4 {
            for j in 0..3 {
                values.extend((0..2).map(|i| f64::from(12 * i + 4 * j + k)));
            }
        }
        let array = Array { shape: vec![2, 3, 4], is_column_major: true, values };
        for index in 0..24 {
            assert_eq!(array.get_value(index), index as f64);
        }
    }
}

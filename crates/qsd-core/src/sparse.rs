//! Square sparse matrices in compressed sparse row (CSR) format.

use std::ops::Range;

use ndarray::ArrayView2;

/// The maximum state count of a chain. Column indices are 32-bit, with the top bit reserved for
/// sentinel values.
pub const MAX_STATES: usize = i32::MAX as usize;

/// A square CSR matrix. Column indices increase within each row, and no stored value is zero.
#[derive(Clone, Debug, PartialEq)]
pub struct SparseMatrix {
    /// The index of each row's first entry, followed by the entry count.
    row_offsets: Vec<usize>,
    column_indices: Vec<u32>,
    values: Vec<f64>,
}

impl SparseMatrix {
    /// Creates a matrix from `(row, column, value)` entries in any order. Duplicates are summed.
    ///
    /// # Panics
    /// Panics if a row index is not below `row_count`.
    pub fn from_entries(
        row_count: usize,
        entries: impl Iterator<Item = (u32, u32, f64)> + Clone,
    ) -> SparseMatrix {
        let row_indices = entries.clone().map(|(row, _, _)| row);
        let mut matrix = SparseMatrix::sort_by_row(row_count, row_indices, entries);
        let mut read_index = 0;
        let mut write_index = 0;
        let mut scratch_buffer = Vec::new();
        for row in 0..row_count {
            let source_range = read_index..matrix.row_offsets[row + 1];
            read_index = source_range.end;
            write_index = matrix.canonicalize_row(source_range, write_index, &mut scratch_buffer);
            matrix.row_offsets[row + 1] = write_index;
        }
        matrix.truncate_entries(write_index);
        matrix
    }

    /// Creates a matrix from the non-zero entries of `dense`.
    pub(crate) fn from_dense(dense: ArrayView2<f64>) -> SparseMatrix {
        let mut builder = SparseMatrixBuilder::with_capacity(dense.nrows(), 0);
        for row in dense.rows() {
            for (column, &value) in row.iter().enumerate() {
                if value != 0.0 {
                    builder.push_entry(column, value);
                }
            }
            builder.finish_row();
        }
        builder.into_matrix()
    }

    /// Groups `entries` by row with a stable counting sort. `row_indices` yields the row index of
    /// each entry, in any order.
    fn sort_by_row(
        row_count: usize,
        row_indices: impl Iterator<Item = u32>,
        entries: impl Iterator<Item = (u32, u32, f64)>,
    ) -> SparseMatrix {
        // Both iterators are usually `flat_map`s, which `for_each` compiles to nested loops.
        let mut row_offsets = vec![0; row_count + 2];
        row_indices.for_each(|row| row_offsets[row as usize + 2] += 1);
        for row in 2..row_count + 2 {
            row_offsets[row] += row_offsets[row - 1];
        }
        let entry_count = row_offsets.pop().unwrap_or(0);
        let mut column_indices = vec![0; entry_count];
        let mut values = vec![0.0; entry_count];
        // `row_offsets[row + 1]` is the write index of `row`, and finishes at the end of the row.
        entries.for_each(|(row, column, value)| {
            let write_index = &mut row_offsets[row as usize + 1];
            column_indices[*write_index] = column;
            values[*write_index] = value;
            *write_index += 1;
        });
        SparseMatrix { row_offsets, column_indices, values }
    }

    /// Sorts the entries in `source_range` by column, sums duplicates, drops zeros, and writes the
    /// result from `write_index`, which must not exceed the range's start. Returns the end index.
    #[inline]
    fn canonicalize_row(
        &mut self,
        source_range: Range<usize>,
        mut write_index: usize,
        scratch_buffer: &mut Vec<(u32, f64)>,
    ) -> usize {
        let columns = &self.column_indices[source_range.clone()];
        let values = &self.values[source_range.clone()];
        if write_index == source_range.start
            && columns.is_sorted_by(|left, right| left < right)
            && !values.contains(&0.0)
        {
            return source_range.end;
        }
        scratch_buffer.clear();
        scratch_buffer.extend(columns.iter().copied().zip(values.iter().copied()));
        scratch_buffer.sort_by_key(|&(column, _)| column);
        for duplicates in scratch_buffer.chunk_by(|(left, _), (right, _)| left == right) {
            let (column, _) = duplicates[0];
            let sum: f64 = duplicates.iter().map(|&(_, value)| value).sum();
            if sum != 0.0 {
                self.column_indices[write_index] = column;
                self.values[write_index] = sum;
                write_index += 1;
            }
        }
        write_index
    }

    fn truncate_entries(&mut self, entry_count: usize) {
        self.column_indices.truncate(entry_count);
        self.values.truncate(entry_count);
    }

    /// Returns the number of rows, which is also the number of columns.
    #[inline]
    pub fn get_row_count(&self) -> usize {
        self.row_offsets.len() - 1
    }

    /// Returns the index range of `row` in [`get_column_indices`](Self::get_column_indices) and
    /// [`get_values`](Self::get_values).
    #[inline]
    pub fn get_row_range(&self, row: usize) -> Range<usize> {
        self.row_offsets[row]..self.row_offsets[row + 1]
    }

    /// Returns the column index of every stored entry, in row-major order.
    #[inline]
    pub fn get_column_indices(&self) -> &[u32] {
        &self.column_indices
    }

    /// Returns the value of every stored entry, in row-major order.
    #[inline]
    pub fn get_values(&self) -> &[f64] {
        &self.values
    }

    /// Returns the column indices and the values of `row`.
    #[inline]
    pub fn get_row_slices(&self, row: usize) -> (&[u32], &[f64]) {
        (&self.column_indices[self.get_row_range(row)], &self.values[self.get_row_range(row)])
    }

    /// Returns the `(column, value)` entries of `row`.
    #[inline]
    pub fn iter_row(&self, row: usize) -> impl ExactSizeIterator<Item = (usize, f64)> + Clone + '_ {
        let (columns, values) = self.get_row_slices(row);
        columns.iter().zip(values).map(|(&column, &value)| (column as usize, value))
    }

    /// Returns the sum of the values of `row`.
    #[inline]
    pub fn sum_row(&self, row: usize) -> f64 {
        self.values[self.get_row_range(row)].iter().sum()
    }

    /// Returns every `(row, column, value)` entry, in row-major order.
    pub fn iter_entries(&self) -> impl Iterator<Item = (usize, usize, f64)> + Clone + '_ {
        (0..self.get_row_count())
            .flat_map(|row| self.iter_row(row).map(move |(column, value)| (row, column, value)))
    }

    /// Returns the value at (`row`, `column`), or 0 if none is stored.
    #[inline]
    pub fn get_entry(&self, row: usize, column: usize) -> f64 {
        let (columns, values) = self.get_row_slices(row);
        columns.binary_search(&(column as u32)).map_or(0.0, |index| values[index])
    }

    /// Returns the transpose.
    pub fn to_transposed(&self) -> SparseMatrix {
        let entries =
            self.iter_entries().map(|(row, column, value)| (column as u32, row as u32, value));
        let row_indices = self.column_indices.iter().copied();
        SparseMatrix::sort_by_row(self.get_row_count(), row_indices, entries)
    }

    /// Replaces each stored value by `map_value(row, column, value)`, and drops the zeros.
    pub fn update_values(&mut self, mut map_value: impl FnMut(usize, usize, f64) -> f64) {
        let mut row_start = 0;
        let mut write_index = 0;
        for row in 0..self.get_row_count() {
            let row_end = self.row_offsets[row + 1];
            for read_index in row_start..row_end {
                let column = self.column_indices[read_index];
                let value = map_value(row, column as usize, self.values[read_index]);
                self.column_indices[write_index] = column;
                self.values[write_index] = value;
                write_index += usize::from(value != 0.0);
            }
            row_start = row_end;
            self.row_offsets[row + 1] = write_index;
        }
        self.truncate_entries(write_index);
    }

    /// Removes the rows and columns for which `is_removed` is true, and renumbers the others.
    /// The removed rows and columns must be empty.
    pub(crate) fn remove_empty_indices(&mut self, is_removed: &[bool]) {
        let mut retained_count = 0;
        let mut new_indices = Vec::with_capacity(is_removed.len());
        for (row, &is_row_removed) in is_removed.iter().enumerate() {
            new_indices.push(retained_count as u32);
            if !is_row_removed {
                retained_count += 1;
                self.row_offsets[retained_count] = self.row_offsets[row + 1];
            }
        }
        self.row_offsets.truncate(retained_count + 1);
        for column in &mut self.column_indices {
            *column = new_indices[*column as usize];
        }
    }
}

/// Builds a [`SparseMatrix`] row by row.
#[derive(Clone, Debug)]
pub struct SparseMatrixBuilder {
    /// The entries after the last row offset belong to the current row.
    matrix: SparseMatrix,
    scratch_buffer: Vec<(u32, f64)>,
}

impl SparseMatrixBuilder {
    /// Creates an empty builder with capacity for `row_count` rows and `entry_count` entries.
    pub fn with_capacity(row_count: usize, entry_count: usize) -> SparseMatrixBuilder {
        let mut row_offsets = Vec::with_capacity(row_count + 1);
        row_offsets.push(0);
        let matrix = SparseMatrix {
            row_offsets,
            column_indices: Vec::with_capacity(entry_count),
            values: Vec::with_capacity(entry_count),
        };
        SparseMatrixBuilder { matrix, scratch_buffer: Vec::new() }
    }

    /// Adds `value` to `column` of the current row. Columns may be in any order.
    #[inline]
    pub fn push_entry(&mut self, column: usize, value: f64) {
        self.matrix.column_indices.push(column as u32);
        self.matrix.values.push(value);
    }

    /// Finishes the current row and starts the next.
    #[inline]
    pub fn finish_row(&mut self) {
        let row_start = self.get_current_row_offset();
        let source_range = row_start..self.matrix.column_indices.len();
        let row_end =
            self.matrix.canonicalize_row(source_range, row_start, &mut self.scratch_buffer);
        self.matrix.truncate_entries(row_end);
        self.matrix.row_offsets.push(row_end);
    }

    /// Returns the matrix of the finished rows.
    pub fn into_matrix(mut self) -> SparseMatrix {
        self.matrix.truncate_entries(self.get_current_row_offset());
        self.matrix
    }

    #[inline]
    fn get_current_row_offset(&self) -> usize {
        self.matrix.row_offsets[self.matrix.get_row_count()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn from_entries_sorts_merges_and_drops_zeros() {
        let entries = [(2, 1, 1.0), (0, 2, 2.0), (0, 0, 0.0), (0, 1, 3.0), (2, 1, 4.0)];
        let matrix = SparseMatrix::from_entries(3, entries.into_iter());
        let stored_entries: Vec<_> = matrix.iter_entries().collect();
        assert_eq!(stored_entries, [(0, 1, 3.0), (0, 2, 2.0), (2, 1, 5.0)]);
        let transposed_entries: Vec<_> = matrix.to_transposed().iter_entries().collect();
        assert_eq!(transposed_entries, [(1, 0, 3.0), (1, 2, 5.0), (2, 0, 2.0)]);
    }
}

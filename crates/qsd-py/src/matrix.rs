//! Sparse matrices as SciPy holds them.

use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// A matrix in compressed sparse rows: `CsrMatrix` in `_inputs.py`.
#[derive(FromPyObject)]
pub(crate) struct PyCsrMatrix<'py> {
    pub(crate) column_count: usize,
    indptr: PyReadonlyArray1<'py, i64>,
    indices: PyReadonlyArray1<'py, i32>,
    data: PyReadonlyArray1<'py, f64>,
}

/// The same matrix, with valid row offsets. It does not need the interpreter's lock.
#[derive(Clone, Copy)]
pub(crate) struct CsrView<'a> {
    pub(crate) shape: [usize; 2],
    row_offsets: &'a [i64],
    column_indices: &'a [i32],
    pub(crate) values: &'a [f64],
}

impl PyCsrMatrix<'_> {
    pub(crate) fn to_view(&self) -> PyResult<CsrView<'_>> {
        let row_offsets = self.indptr.as_slice()?;
        let column_indices = self.indices.as_slice()?;
        let values = self.data.as_slice()?;
        let is_valid = row_offsets.first() == Some(&0)
            && row_offsets.is_sorted()
            && row_offsets[row_offsets.len() - 1] as usize
                <= column_indices.len().min(values.len());
        if !is_valid {
            return Err(PyValueError::new_err(
                "the sparse matrix's indptr does not fit its entries",
            ));
        }
        Ok(CsrView {
            shape: [row_offsets.len() - 1, self.column_count],
            row_offsets,
            column_indices,
            values,
        })
    }
}

impl CsrView<'_> {
    /// Returns the column and the value of each entry in `row`.
    pub(crate) fn iter_row(self, row: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        let range = self.row_offsets[row] as usize..self.row_offsets[row + 1] as usize;
        let columns = self.column_indices[range.clone()].iter().map(|&column| column as usize);
        columns.zip(self.values[range].iter().copied())
    }
}

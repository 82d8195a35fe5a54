//! Errors as Python exceptions.

use pyo3::PyErr;
use pyo3::exceptions::PyValueError;
use qsd_report::{FrontEnd, format_error};

/// Returns `error` as a `ValueError`, whose message names keywords.
pub(crate) fn convert_error(error: impl Into<qsd::Error>) -> PyErr {
    PyValueError::new_err(format_error(&error.into(), FrontEnd::Python))
}

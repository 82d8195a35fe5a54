//! Requests to and from dicts of keywords.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};
use pythonize::{depythonize, pythonize};
use qsd_report::Request;

/// Deserializes `keywords`. An error names the keyword that caused it.
pub(crate) fn parse_request<R: Request>(keywords: &Bound<PyDict>) -> PyResult<R> {
    let error = match depythonize(keywords) {
        Ok(request) => return Ok(request),
        Err(error) => error,
    };
    // Serde does not report which field of a flattened struct failed, so each is tried alone.
    for (name, value) in keywords {
        let single_keyword = [(&name, value)].into_py_dict(keywords.py())?;
        if let Err(error) = depythonize::<R>(&single_keyword) {
            return Err(PyValueError::new_err(format!("`{name}` is invalid: {error}")));
        }
    }
    Err(PyValueError::new_err(error.to_string()))
}

/// Returns the keywords of the request `R`, with their defaults.
pub(crate) fn build_defaults<R: Request>(py: Python) -> PyResult<Bound<PyAny>> {
    let defaults = pythonize(py, &R::default())?;
    for option in R::INAPPLICABLE_OPTIONS {
        defaults.del_item(option)?;
    }
    Ok(defaults)
}

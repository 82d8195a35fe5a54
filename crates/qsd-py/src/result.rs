//! Results as Python objects. A value is converted only when it is first accessed.

use numpy::PyArray1;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};
use qsd::TrainedDistribution;
use qsd_report::{Field, FrontEnd, Report, ReportOptions};

use crate::distribution::Law;

fn convert_field<'py>(py: Python<'py>, field: Field) -> PyResult<Bound<'py, PyAny>> {
    match field {
        Field::Null => Ok(py.None().into_bound(py)),
        Field::Bool(value) => value.into_bound_py_any(py),
        Field::Integer(value) => value.into_bound_py_any(py),
        Field::Number(value) => value.into_bound_py_any(py),
        Field::Text(text) => text.into_bound_py_any(py),
        Field::Numbers(iter_values) => Ok(PyArray1::from_iter(py, iter_values()).into_any()),
        Field::List(iter_items) => {
            let list = PyList::empty(py);
            for item in iter_items() {
                list.append(convert_field(py, item)?)?;
            }
            Ok(list.into_any())
        }
        Field::Object(fields) => {
            let dict = PyDict::new(py);
            for (key, value) in fields.0 {
                dict.set_item(key, convert_field(py, value)?)?;
            }
            Ok(dict.into_any())
        }
    }
}

/// The result of any command.
#[pyclass(frozen, module = "qsd._native")]
pub(crate) struct NativeResult {
    report: Box<dyn Report + Send + Sync>,
    options: ReportOptions,
    distribution: Option<Law>,
}

impl NativeResult {
    pub(crate) fn new(
        report: impl Report + Send + Sync + 'static,
        is_summary: bool,
    ) -> NativeResult {
        let options = ReportOptions { front_end: FrontEnd::Python, is_summary };
        NativeResult { report: Box::new(report), options, distribution: None }
    }

    pub(crate) fn with_distribution(
        self,
        distribution: Option<TrainedDistribution>,
    ) -> NativeResult {
        NativeResult { distribution: distribution.map(Law), ..self }
    }
}

#[pymethods]
impl NativeResult {
    fn get_convergence_warning(&self) -> Option<String> {
        (!self.report.converged()).then(|| self.report.format_convergence_warning())
    }

    fn get_keys(&self) -> Vec<String> {
        self.report
            .build_fields(self.options)
            .0
            .into_iter()
            .map(|(key, _)| key.into_owned())
            .collect()
    }

    fn get_value<'py>(&self, py: Python<'py>, key: &str) -> PyResult<Bound<'py, PyAny>> {
        match self.report.build_fields(self.options).0.into_iter().find(|(name, _)| name == key) {
            Some((_, field)) => convert_field(py, field),
            None => Err(PyKeyError::new_err(key.to_owned())),
        }
    }

    fn format_report(&self) -> PyResult<String> {
        let mut bytes = Vec::new();
        self.report.write_report(&mut bytes, self.options)?;
        Ok(String::from_utf8_lossy(&bytes).trim().to_owned())
    }

    fn get_distribution(&self) -> Option<Law> {
        self.distribution.clone()
    }
}

//! A trained distribution as a Python object.

use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use qsd::{DEFAULT_SEED, TrainedDistribution};
use qsd_report::{FileRegistry, OutputFile, describe_distribution, write_distribution};

use crate::error::convert_error;
use crate::job;

/// The number of samples between checks for a signal.
const SAMPLE_BATCH_SIZE: usize = 5000;

/// A trained autoregressive distribution, which gives any state's probability and samples states.
#[pyclass(frozen, module = "qsd._native")]
#[derive(Clone)]
pub(crate) struct Law(pub(crate) TrainedDistribution);

#[pymethods]
impl Law {
    /// Parses the `text` of a saved distribution.
    #[new]
    fn new(text: &str) -> PyResult<Law> {
        TrainedDistribution::from_json(text).map(Law).map_err(PyValueError::new_err)
    }

    /// Reads the saved distribution at `path`.
    #[staticmethod]
    #[pyo3(name = "load")]
    fn from_file(path: PathBuf) -> PyResult<Law> {
        TrainedDistribution::from_file(&path).map(Law).map_err(convert_error)
    }

    /// Writes the distribution to the .json file at `path`.
    #[pyo3(name = "save")]
    fn write_file(&self, path: PathBuf) -> PyResult<()> {
        let file = OutputFile::new(&path, "path", &["json"], &mut FileRegistry::default())
            .map_err(convert_error)?;
        file.write_content(|writer| write_distribution(writer, &self.0)).map_err(convert_error)
    }

    /// Returns the probability of the state with `label`.
    #[pyo3(name = "probability")]
    fn compute_probability(&self, label: &str) -> PyResult<f64> {
        Ok(self.0.compute_probability(label).map_err(convert_error)?.to_f64())
    }

    /// Returns the decimal logarithm of the probability of the state with `label`.
    #[pyo3(name = "log10_probability")]
    fn compute_log10_probability(&self, label: &str) -> PyResult<f64> {
        Ok(self.0.compute_probability(label).map_err(convert_error)?.log10())
    }

    /// Returns the labels of `count` independent samples.
    #[pyo3(name = "sample", signature = (count, seed = DEFAULT_SEED))]
    fn sample_labels(&self, py: Python, count: usize, seed: u64) -> PyResult<Vec<String>> {
        let mut samples = self.0.sample_labels(seed).take(count);
        let mut labels = Vec::new();
        loop {
            let previous_count = labels.len();
            let sample_batch = || {
                labels.extend(samples.by_ref().take(SAMPLE_BATCH_SIZE));
                Ok(())
            };
            job::run_blocking(py, None, sample_batch).map_err(convert_error)?;
            py.check_signals()?;
            if labels.len() == previous_count {
                return Ok(labels);
            }
        }
    }

    fn __getnewargs__(&self) -> PyResult<(String,)> {
        let mut bytes = Vec::new();
        write_distribution(&mut bytes, &self.0)?;
        Ok((String::from_utf8_lossy(&bytes).into_owned(),))
    }

    fn __repr__(&self) -> String {
        describe_distribution(&self.0)
    }
}

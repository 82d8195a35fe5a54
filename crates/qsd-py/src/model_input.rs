//! Models as `python/qsd/_inputs.py` passes them.

use std::path::PathBuf;

use numpy::{PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyBytes, PyDict};
use qsd::qsd_io::{self, Format, Graph, LabelledChain, Labels, ReadError, ReadOptions};
use qsd::{Context, Error, LoadOptions, Model, ModelInput, ModelSource, ParameterValue};

use crate::error::convert_error;
use crate::job;
use crate::matrix::PyCsrMatrix;

/// A matrix of up to this many states is read and solved on the calling thread, since handing it to
/// another would take longer.
const MAX_SMALL_STATES: usize = 200;

/// A model. Python passes a tag, its data and its labels.
pub(crate) enum PyModel<'py> {
    Dense { matrix: PyReadonlyArray2<'py, f64>, labels: Option<Vec<String>> },
    Sparse(PyCsrMatrix<'py>),
    Path(PathBuf),
    Csv(Bound<'py, PyBytes>),
    Graph { edges: PyReadonlyArray2<'py, u32>, labels: Vec<String> },
}

impl<'py> FromPyObject<'_, 'py> for PyModel<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (tag, data, labels): (PyBackedStr, Bound<PyAny>, Bound<PyAny>) = object.extract()?;
        Ok(match &*tag {
            "dense" => PyModel::Dense { matrix: data.extract()?, labels: labels.extract()? },
            "sparse" => PyModel::Sparse(data.extract()?),
            "path" => PyModel::Path(data.extract()?),
            "csv" => PyModel::Csv(data.cast_into()?),
            _ => PyModel::Graph { edges: data.extract()?, labels: labels.extract()? },
        })
    }
}

impl PyModel<'_> {
    pub(crate) fn is_small(&self) -> bool {
        match self {
            PyModel::Dense { matrix, .. } => matrix.shape()[0] <= MAX_SMALL_STATES,
            PyModel::Sparse(matrix) => matrix.column_count <= MAX_SMALL_STATES,
            _ => false,
        }
    }

    /// Copies the model out of Python's objects.
    pub(crate) fn into_input(self, py: Python, options: &ReadOptions) -> PyResult<ModelInput> {
        let is_small = self.is_small();
        let read_detached = |read: &(dyn Fn() -> Result<LabelledChain, ReadError> + Sync)| {
            let matrix = if is_small {
                job::run_blocking(py, None, || Ok(read()?))
            } else {
                py.detach(|| Ok(job::acquire_pool(None)?.install(read)?))
            };
            Ok(ModelInput::Matrix(Box::new(matrix.map_err(convert_error)?)))
        };
        match self {
            PyModel::Dense { matrix, labels } => {
                let values = matrix.as_slice()?;
                let shape @ [_, column_count] = [matrix.shape()[0], matrix.shape()[1]];
                let iter_row = |row: usize| {
                    values[row * column_count..][..column_count].iter().copied().enumerate()
                };
                let labels = labels.map_or(Labels::Numbered(1), Labels::Named);
                read_detached(&|| {
                    let entry_count = values.iter().filter(|&&value| value != 0.0).count();
                    qsd_io::from_rows(shape, iter_row, entry_count, labels.clone(), options)
                })
            }
            PyModel::Sparse(matrix) => {
                let view = matrix.to_view()?;
                let iter_row = |row: usize| view.iter_row(row);
                read_detached(&|| {
                    qsd_io::from_rows(
                        view.shape,
                        iter_row,
                        view.values.len(),
                        Labels::Numbered(1),
                        options,
                    )
                })
            }
            PyModel::Csv(text) => {
                let bytes = text.as_bytes();
                read_detached(&|| qsd_io::parse(bytes, Format::Text, options))
            }
            PyModel::Path(path) => Ok(ModelInput::File(path)),
            PyModel::Graph { edges, labels } => {
                let (pairs, _) = edges.as_slice()?.as_chunks();
                let edges = pairs.iter().map(|&[first, second]| (first, second)).collect();
                Ok(ModelInput::Graph(Graph {
                    node_count: labels.len(),
                    labels: Labels::Named(labels),
                    edges,
                }))
            }
        }
    }
}

/// What a sweep is given: a model, or a function from a dict of parameters to one.
#[derive(FromPyObject)]
pub(crate) enum PySweepModel<'py> {
    Model(PyModel<'py>),
    Function(Bound<'py, PyAny>),
}

/// The same, independent of the interpreter's lock.
pub(crate) enum SweepInput {
    Model(ModelInput),
    Function(Py<PyAny>),
}

impl PySweepModel<'_> {
    pub(crate) fn into_input(self, py: Python, options: &ReadOptions) -> PyResult<SweepInput> {
        match self {
            PySweepModel::Model(model) => model.into_input(py, options).map(SweepInput::Model),
            PySweepModel::Function(function) => Ok(SweepInput::Function(function.unbind())),
        }
    }
}

impl SweepInput {
    pub(crate) fn into_source(self) -> Result<ModelSource<'static>, Error> {
        match self {
            SweepInput::Model(input) => ModelSource::from_input(input, &Context::default()),
            SweepInput::Function(function) => {
                Ok(ModelSource::from_fn(move |options| call_model_function(&function, options)))
            }
        }
    }
}

/// Returns the model that `function` builds from the parameters in `options`.
fn call_model_function(function: &Py<PyAny>, options: &LoadOptions) -> Result<Model, Error> {
    let input = Python::attach(|py| {
        let parameters = PyDict::new(py);
        for (name, value) in &options.set {
            match value {
                ParameterValue::Number(number) => parameters.set_item(name, number)?,
                ParameterValue::Text(text) => parameters.set_item(name, text)?,
            }
        }
        function.bind(py).call1((parameters,))?.extract::<PyModel>()?.into_input(py, &options.read)
    });
    let input = input.map_err(|error| Error::Process(error.into()))?;
    input.load_model(&LoadOptions { set: Vec::new(), ..options.clone() }, &Context::default())
}

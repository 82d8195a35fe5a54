//! Decision processes as `python/qsd/_inputs.py` passes them.

use std::path::PathBuf;

use numpy::PyReadonlyArray2;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use qsd::qsd_io::{Format, ReadError, ReadErrorKind, ReadOptions};
use qsd::qsd_load::ActionTransition;
use qsd::{DecisionModel, ValueKind};
use qsd_report::DecisionInput;

use crate::error::convert_error;
use crate::job;
use crate::matrix::PyCsrMatrix;

/// A decision process: the text of a table, a file, or arrays.
#[derive(FromPyObject)]
pub(crate) enum PyDecisionProcess<'py> {
    Csv(Bound<'py, PyBytes>),
    Path(PathBuf),
    Arrays(PyDecisionArrays<'py>),
}

/// `DecisionArrays` in `_inputs.py`.
#[derive(FromPyObject)]
pub(crate) struct PyDecisionArrays<'py> {
    /// The transition matrix of each action.
    matrices: Vec<PyCsrMatrix<'py>>,
    /// A row for each state, and a column for each action.
    costs: PyReadonlyArray2<'py, f64>,
    is_reward: bool,
}

impl PyDecisionProcess<'_> {
    /// Copies the process out of Python's objects.
    pub(crate) fn into_input(self, py: Python, options: &ReadOptions) -> PyResult<DecisionInput> {
        let model = match self {
            PyDecisionProcess::Path(path) => return Ok(DecisionInput::File(path)),
            PyDecisionProcess::Csv(text) => {
                let bytes = text.as_bytes();
                job::run_blocking(py, None, || {
                    Ok(DecisionModel::from_table(bytes, Format::Text, options)?)
                })
                .map_err(convert_error)?
            }
            PyDecisionProcess::Arrays(_) if options.selects_columns() => {
                return Err(convert_error(ReadError::from(ReadErrorKind::NoColumns)));
            }
            PyDecisionProcess::Arrays(arrays) => arrays.build_model(py)?,
        };
        Ok(DecisionInput::Model(Box::new(model)))
    }
}

impl PyDecisionArrays<'_> {
    fn build_model(&self, py: Python) -> PyResult<DecisionModel> {
        let matrices: Vec<_> =
            self.matrices.iter().map(PyCsrMatrix::to_view).collect::<PyResult<_>>()?;
        let costs = self.costs.as_array();
        let (state_count, action_count) = costs.dim();
        if matrices.len() != action_count
            || matrices.iter().any(|matrix| matrix.shape != [state_count; 2])
        {
            return Err(PyValueError::new_err(format!(
                "{state_count} states and {action_count} actions need {action_count} matrices of \
                 {state_count} by {state_count}"
            )));
        }
        let choices =
            (0..state_count).flat_map(|state| (0..action_count).map(move |action| (state, action)));
        let transitions = choices.flat_map(|(state, action)| {
            matrices[action].iter_row(state).map(move |(next_state, probability)| {
                ActionTransition { action, state, next_state, probability }
            })
        });
        let kind = if self.is_reward { ValueKind::Reward } else { ValueKind::Cost };
        job::run_blocking(py, None, || Ok(DecisionModel::from_arrays(costs, transitions, kind)?))
            .map_err(convert_error)
    }
}

//! The native part of the Python package `qsd`: conversions, and nothing numerical.
//!
//! `python/qsd` has the documented functions. Each passes its keywords to one function here, as a
//! dict that is deserialized as the command's request.

mod distribution;
mod error;
mod job;
mod matrix;
mod model_input;
mod process_input;
mod request;
mod result;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use qsd::Method;
use qsd_report::{AnalyzeRequest, DecisionRequest, SolveRequest, SweepRequest};

use self::job::Scheduling;
use self::model_input::{PyModel, PySweepModel};
use self::process_input::PyDecisionProcess;
use self::request::{build_defaults, parse_request};
use self::result::NativeResult;

#[pyfunction]
fn solve(
    py: Python,
    model: PyModel,
    keywords: &Bound<PyDict>,
    threads: Option<usize>,
) -> PyResult<NativeResult> {
    let request: SolveRequest = parse_request(keywords)?;
    let is_exact =
        matches!(request.options.method, Method::Exact(_)) && request.options.family.is_none();
    let scheduling =
        if is_exact && model.is_small() { Scheduling::Blocking } else { Scheduling::Interruptible };
    let input = model.into_input(py, &request.load.read)?;
    let is_summary = request.common.summary;
    let answer = job::run_request(py, request, || Ok(input), threads, scheduling)?;
    let distribution = answer.trained_distribution.as_deref().cloned();
    Ok(NativeResult::new(answer, is_summary).with_distribution(distribution))
}

#[pyfunction]
fn analyze(
    py: Python,
    model: PyModel,
    keywords: &Bound<PyDict>,
    threads: Option<usize>,
) -> PyResult<NativeResult> {
    let request: AnalyzeRequest = parse_request(keywords)?;
    let input = model.into_input(py, &request.load.read)?;
    let is_summary = request.common.summary;
    let analysis = job::run_request(py, request, || Ok(input), threads, Scheduling::Interruptible)?;
    Ok(NativeResult::new(analysis, is_summary))
}

#[pyfunction]
fn mdp(
    py: Python,
    process: PyDecisionProcess,
    keywords: &Bound<PyDict>,
    threads: Option<usize>,
) -> PyResult<NativeResult> {
    let request: DecisionRequest = parse_request(keywords)?;
    let input = process.into_input(py, &request.read)?;
    let is_summary = request.common.summary;
    let decision = job::run_request(py, request, || Ok(input), threads, Scheduling::Interruptible)?;
    Ok(NativeResult::new(decision, is_summary))
}

#[pyfunction]
fn sweep(
    py: Python,
    model: PySweepModel,
    keywords: &Bound<PyDict>,
    threads: Option<usize>,
) -> PyResult<NativeResult> {
    let request: SweepRequest = parse_request(keywords)?;
    let input = model.into_input(py, &request.options.load.read)?;
    let is_summary = request.common.summary;
    let sweep =
        job::run_request(py, request, || input.into_source(), threads, Scheduling::Interruptible)?;
    Ok(NativeResult::new(sweep, is_summary))
}

/// Returns each command's options, with their defaults.
#[pyfunction]
fn get_defaults(py: Python) -> PyResult<Bound<PyDict>> {
    let defaults = PyDict::new(py);
    defaults.set_item("solve", build_defaults::<SolveRequest>(py)?)?;
    defaults.set_item("analyze", build_defaults::<AnalyzeRequest>(py)?)?;
    defaults.set_item("mdp", build_defaults::<DecisionRequest>(py)?)?;
    defaults.set_item("sweep", build_defaults::<SweepRequest>(py)?)?;
    Ok(defaults)
}

#[pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use super::distribution::Law;
    #[pymodule_export]
    use super::{NativeResult, analyze, get_defaults, mdp, solve, sweep};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

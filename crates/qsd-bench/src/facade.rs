//! The calls into the `qsd` crate that an experiment needs in order to run.
//!
//! The only other modules that use `qsd` are those that read a configuration (`config`, `loading`)
//! and the one that writes files (`output`).

use std::collections::HashSet;

use ndarray::ArrayView1;
pub(crate) use qsd::Listed;
pub use qsd::{Error, Method, MethodName};
use qsd::{Model, SolveOptions, StateNames};
use qsd_core::{Chain, Estimator, Random, Reachability, SetupError, Solution};
pub(crate) use qsd_report::format_number;

/// The result of a method that runs once, to completion.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SolverResult {
    /// The QSD, the decay rate and the stop reason.
    pub solution: Solution,
    /// The time of the solve.
    pub seconds: f64,
}

impl SolverResult {
    /// Returns whether the solver reached its tolerance.
    pub fn is_converged(&self) -> bool {
        self.solution.stop.is_success()
    }
}

/// A model's only variable, where it has a different value in every state.
pub(crate) struct StateVariable {
    pub(crate) name: String,
    /// The value in each state.
    pub(crate) values: Vec<i32>,
}

/// Returns `chain` with its states numbered from 1.
pub(crate) fn number_states(chain: Chain) -> Listed {
    Listed::new(chain, StateNames::default())
}

/// Removes the absorbing states of `listed`, and checks that it has a QSD from the uniform start.
pub(crate) fn restrict_to_transient_states(listed: Listed) -> Result<Listed, Error> {
    let mut listed = listed.surviving()?;
    // Every method starts from a distribution on all the states, so the reference must too.
    listed.start = None;
    Reachability::validate_chain(&listed.chain, None)
        .map_err(|error| Error::from_no_qsd(error, &listed.names))?;
    Ok(listed)
}

/// Returns the label of `state`.
pub(crate) fn get_state_label(listed: &Listed, state: usize) -> String {
    listed.names.get_label(state).into_owned()
}

/// Returns the variable that identifies the states of `listed`, if it has exactly one.
pub(crate) fn find_state_variable(listed: &Listed) -> Option<StateVariable> {
    let states = listed.names.get_variables()?;
    let [name] = states.get_variable_names() else { return None };
    let values: Vec<i32> =
        (0..listed.chain.states()).map(|state| states.get_values(state)[0]).collect();
    let distinct_count = values.iter().collect::<HashSet<_>>().len();
    (distinct_count == values.len()).then(|| StateVariable { name: name.clone(), values })
}

/// Solves `listed` with `method`, which may simulate at most `max_transitions`.
pub(crate) fn solve_chain(
    listed: &Listed,
    method: Method,
    max_transitions: Option<u64>,
) -> Result<SolverResult, Error> {
    let options = SolveOptions { method, transitions: max_transitions, ..SolveOptions::default() };
    let answer = qsd::solve(Model::from(listed.clone()), &options)?;
    Ok(SolverResult { solution: answer.solution, seconds: answer.timings.solve_seconds })
}

/// Returns a run of `method` from `softmax(theta, 0)`, or `None` if `method` is not a sampler.
pub(crate) fn create_builtin_estimator(
    method: Method,
    chain: &Chain,
    theta: ArrayView1<f64>,
    random: Random,
) -> Option<Result<Box<dyn Estimator + Send>, SetupError>> {
    method.create_estimator(chain, theta, random)
}

/// Converts an estimator's `error` to the error of a run.
pub(crate) fn convert_setup_error(error: SetupError) -> Error {
    Error::Setup(error)
}

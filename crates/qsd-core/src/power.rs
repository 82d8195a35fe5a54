//! The lazy power method, `α ← α (I + K) / 2` with normalisation, which converges on periodic
//! chains too.
//!
//! An iteration costs one pass over the transitions, and the iteration count is about the
//! reciprocal of the kernel's spectral gap. A small change does not imply convergence, because the
//! flux between metastable sets can be below rounding error. A second iterate therefore starts from
//! a very different distribution, and convergence requires the two to agree in every entry.
//! Probabilities below about `1e-290` underflow.

use rand::RngExt;

use crate::chain::Chain;
use crate::kernel::Kernel;
use crate::random::stream;
use crate::reachability::{NoQsdError, Reachability};
use crate::solution::{DEFAULT_TOLERANCE, Solution, Stop};
use crate::wide::Wide;

/// Smaller probabilities are flushed to zero, which avoids slow subnormal arithmetic.
const MIN_PROBABILITY: f64 = 1e-290;
/// Below this, a probability may have lost a significant contribution that was flushed to zero.
const MIN_ACCURATE_PROBABILITY: f64 = 1e20 * MIN_PROBABILITY;
/// The minimum number of iterations between convergence checks.
const MIN_CHECK_INTERVAL: u64 = 16;
/// The check interval is the iteration count divided by this, so that slow drift accumulates to a
/// measurable change.
const CHECK_INTERVAL_DIVISOR: u64 = 8;
/// The ratio of the error estimate to the largest observed relative difference.
const ERROR_SAFETY_FACTOR: f64 = 10.0;

/// The probabilities of one state in the two iterates, adjacent so that they share vector
/// instructions. Indexed by [`PRIMARY`] and [`CONTROL`].
type ProbabilityPair = [f64; 2];
/// The iterate that starts from the requested distribution and is returned.
const PRIMARY: usize = 0;
/// The iterate that starts from a random distribution and only verifies convergence.
const CONTROL: usize = 1;

/// The options of [`power_method`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PowerOptions {
    /// The target relative error of every probability.
    pub tolerance: f64,
    /// The maximum number of evaluations of entries of `K`, summed over the iterations.
    pub max_transitions: u64,
}

impl Default for PowerOptions {
    fn default() -> PowerOptions {
        PowerOptions { tolerance: DEFAULT_TOLERANCE, max_transitions: 2_000_000_000 }
    }
}

/// Computes the QSD of `chain` from state `start`, or from the uniform distribution if it is
/// `None`, by power iteration.
///
/// # Errors
/// Returns [`NoQsdError`] if `chain` has no QSD from `start`. Non-convergence and underflow are
/// reported in [`Solution::stop`].
pub fn power_method(
    chain: &Chain,
    start: Option<usize>,
    options: &PowerOptions,
) -> Result<Solution, NoQsdError> {
    Reachability::validate_chain(chain, start)?;
    let kernel = Kernel::new(chain);
    let mut iterates = create_initial_iterates(&kernel, start);
    let error = iterate_to_tolerance(&kernel, &mut iterates, options);
    let stop = if has_underflowed(chain, &iterates) {
        Stop::Underflow
    } else if error <= options.tolerance {
        Stop::Converged
    } else {
        Stop::NotConverged
    };
    let total: f64 = iterates.iter().map(|pair| pair[PRIMARY]).sum();
    let qsd = iterates.iter().map(|pair| Wide::from(pair[PRIMARY] / total)).collect();
    Ok(Solution::from_distribution(chain, qsd, (stop == Stop::Converged).then_some(error), stop))
}

/// Returns the unnormalised initial iterates. The control is random on the states reachable from
/// `start`, with a heavy tail so that it weights even large sets of states unevenly.
fn create_initial_iterates(kernel: &Kernel, start: Option<usize>) -> Vec<ProbabilityPair> {
    let mut random = stream(0, 0);
    let mut iterates = vec![[0.0; 2]; kernel.get_state_count()];
    let mut pending_states: Vec<usize> = match start {
        Some(start) => vec![start],
        None => (0..kernel.get_state_count()).collect(),
    };
    for &state in &pending_states {
        iterates[state][PRIMARY] = 1.0;
    }
    while let Some(state) = pending_states.pop() {
        if iterates[state][CONTROL] == 0.0 {
            iterates[state][CONTROL] = (1.0 - random.random::<f64>()).powi(-2);
            let successors = kernel.get_matrix().iter_row(state).map(|(to, _)| to);
            pending_states.extend(successors.filter(|&to| iterates[to][CONTROL] == 0.0));
        }
    }
    iterates
}

/// Updates `iterates` until the error estimate meets the tolerance or the budget is exhausted.
/// Returns the last error estimate.
fn iterate_to_tolerance(
    kernel: &Kernel,
    iterates: &mut Vec<ProbabilityPair>,
    options: &PowerOptions,
) -> f64 {
    let iteration_cost = kernel.get_matrix().get_values().len() + kernel.get_state_count();
    let max_iterations = options.max_transitions / iteration_cost as u64;
    let mut next_iterates = iterates.clone();
    let mut checked_iterates = iterates.clone();
    let mut iteration_count = 0;
    loop {
        let check_interval = (iteration_count / CHECK_INTERVAL_DIVISOR)
            .max(MIN_CHECK_INTERVAL)
            .min(max_iterations.saturating_sub(iteration_count))
            .max(1);
        for _ in 0..check_interval {
            apply_lazy_kernel(kernel, iterates, &mut next_iterates);
            std::mem::swap(iterates, &mut next_iterates);
        }
        iteration_count += check_interval;
        let error = estimate_error(iterates, &checked_iterates);
        if error <= options.tolerance || iteration_count >= max_iterations {
            return error;
        }
        checked_iterates.copy_from_slice(iterates);
    }
}

/// Writes the normalised product `input (I + K)` to `output`.
fn apply_lazy_kernel(kernel: &Kernel, input: &[ProbabilityPair], output: &mut [ProbabilityPair]) {
    let mut totals = [0.0; 2];
    for (state, pair) in output.iter_mut().enumerate() {
        let incoming = kernel.get_transposed_matrix().iter_row(state);
        *pair = incoming.fold(input[state], |sum, (source, probability)| {
            [
                sum[PRIMARY] + input[source][PRIMARY] * probability,
                sum[CONTROL] + input[source][CONTROL] * probability,
            ]
        });
        totals = [totals[PRIMARY] + pair[PRIMARY], totals[CONTROL] + pair[CONTROL]];
    }
    let scales = totals.map(f64::recip);
    for pair in output {
        *pair = [pair[PRIMARY] * scales[PRIMARY], pair[CONTROL] * scales[CONTROL]]
            .map(|probability| if probability < MIN_PROBABILITY { 0.0 } else { probability });
    }
}

/// Estimates the relative error of the primary iterate in `current`, from its differences to the
/// control and to its own value in `previous`.
fn estimate_error(current: &[ProbabilityPair], previous: &[ProbabilityPair]) -> f64 {
    let differences = current.iter().zip(previous).map(|(current, previous)| {
        let disagreement = compute_relative_difference(current[PRIMARY], current[CONTROL]);
        let drift = compute_relative_difference(current[PRIMARY], previous[PRIMARY]);
        disagreement.max(drift)
    });
    ERROR_SAFETY_FACTOR * differences.fold(0.0, f64::max)
}

/// Returns the difference of two non-negative numbers relative to the larger, or 0 if both are 0.
fn compute_relative_difference(left: f64, right: f64) -> f64 {
    if left == right { 0.0 } else { (left - right).abs() / left.max(right) }
}

/// Returns whether a state of positive probability has a successor whose probability is too small
/// to be accurate.
fn has_underflowed(chain: &Chain, iterates: &[ProbabilityPair]) -> bool {
    chain.get_transitions().iter_entries().any(|(from, to, _)| {
        iterates[from][PRIMARY] > 0.0 && iterates[to][PRIMARY] < MIN_ACCURATE_PROBABILITY
    })
}

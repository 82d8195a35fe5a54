//! The iterative solver, for classes whose separators are too large for elimination.
//!
//! Symmetric Gauss–Seidel iteration on the balance equations, `αᵢ ← (inflowᵢ + θ αᵢ) / outflowᵢ`
//! with `θ = α · exits`, has no subtraction, so every entry has a small relative error. Anderson's
//! method accelerates it. An iteration moves almost no probability between metastable sets, so
//! convergence is reported only once those sets are identified and the aggregated chain is in
//! balance too.
//!
//! The number of iterations grows about as the square root of the chain's mixing time. The solver
//! does not converge on chains that mix far more slowly than their size suggests.

mod anderson;
mod balance;
mod basins;
mod iteration;
mod metastable_sets;
mod schedule;
mod strip;

use qsd_core::{SparseMatrix, Wide};

pub(crate) use self::iteration::solve_left_eigenpair;
use crate::class::{ClassSolution, IrreducibleClass};
use crate::cost_model;
use crate::options::{Options, Solver};
use crate::order::LevelStructure;
use crate::result::Gap;

/// The expected number of iterations on a class of depth zero.
const BASE_ITERATIONS: f64 = 30.0;
/// The expected number of further iterations for each breadth-first level of the class.
const ITERATIONS_PER_LEVEL: f64 = 2.0;
/// The memory of the solver for each transition.
const BYTES_PER_TRANSITION: f64 = 16.0;
/// The memory of the solver for each state, including the history of Anderson acceleration.
const BYTES_PER_STATE: f64 = 280.0;
/// The iteration limit is at least this multiple of the expected number of iterations.
const MIN_LIMIT_FACTOR: f64 = 3.0;
/// The largest such multiple on a class whose iterations are slow.
const MAX_LIMIT_FACTOR_IF_SLOW: f64 = 8.0;
/// The largest such multiple on a class whose iterations are fast.
const MAX_LIMIT_FACTOR_IF_FAST: f64 = 300.0;

/// The predicted cost of Gauss–Seidel iteration on one class.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CostEstimate {
    iteration_count: f64,
    pub(crate) seconds: f64,
    pub(crate) bytes: f64,
}

impl CostEstimate {
    pub(crate) fn new(transitions: &SparseMatrix, levels: &LevelStructure) -> CostEstimate {
        let state_count = transitions.get_row_count() as f64;
        let transition_count = transitions.get_values().len() as f64;
        let iteration_count = BASE_ITERATIONS + ITERATIONS_PER_LEVEL * levels.get_depth() as f64;
        let iteration_seconds = cost_model::GAUSS_SEIDEL_SECONDS_PER_TRANSITION * transition_count
            + cost_model::GAUSS_SEIDEL_SECONDS_PER_STATE * state_count;
        CostEstimate {
            iteration_count,
            seconds: iteration_count * iteration_seconds,
            bytes: BYTES_PER_TRANSITION * transition_count + BYTES_PER_STATE * state_count,
        }
    }

    /// Returns the iteration limit: about as many iterations as take `elimination_seconds`, the
    /// predicted time of the alternative, within fixed multiples of the expected number.
    pub(crate) fn compute_iteration_limit(&self, elimination_seconds: f64) -> usize {
        let max_factor = (cost_model::GAUSS_SEIDEL_ALLOWANCE_SECONDS / self.seconds)
            .clamp(MAX_LIMIT_FACTOR_IF_SLOW, MAX_LIMIT_FACTOR_IF_FAST);
        let factor = (elimination_seconds / self.seconds).clamp(MIN_LIMIT_FACTOR, max_factor);
        (self.iteration_count * factor) as usize
    }
}

/// Solves `class` in at most `max_iterations` iterations for each eigenvector. The decay rate
/// excludes the common exit.
pub(crate) fn solve_class(
    class: &IrreducibleClass,
    levels: &LevelStructure,
    max_iterations: usize,
    options: &Options,
) -> ClassSolution {
    let IrreducibleClass { transitions, exits, .. } = class;
    let (left, operation_counts) =
        solve_left_eigenpair(transitions, exits, levels, options.tolerance, max_iterations);
    let mut solution = ClassSolution {
        left_vector: left.vector,
        right_vector: None,
        decay_rate: left.decay_rate,
        decay_rate_bounds: left.decay_rate_bounds,
        error: left.error,
        converged: left.converged,
        gap: Gap::Unknown,
        solver: Solver::Iterative,
        operation_counts,
    };
    if options.compute_right_vector {
        // The time reversal's stationary distribution is the product of the two eigenvectors.
        let reversal = build_time_reversal(transitions, &solution.left_vector);
        let (product, operation_counts) = solve_left_eigenpair(
            &reversal,
            &vec![0.0; exits.len()],
            &LevelStructure::from_transitions(&reversal, exits),
            options.tolerance,
            max_iterations,
        );
        let entries = product.vector.iter().zip(&solution.left_vector);
        solution.right_vector = Some(entries.map(|(&product, &left)| product / left).collect());
        solution.error += product.error;
        solution.converged &= product.converged;
        solution.operation_counts += operation_counts;
    }
    solution
}

/// Returns the time reversal of `transitions` with respect to the positive vector `measure`.
pub(crate) fn build_time_reversal(transitions: &SparseMatrix, measure: &[Wide]) -> SparseMatrix {
    let mut reversal = transitions.to_transposed();
    reversal.update_values(|source, target, weight| {
        (measure[target] / measure[source] * weight).to_f64().clamp(f64::MIN_POSITIVE, f64::MAX)
    });
    reversal
}

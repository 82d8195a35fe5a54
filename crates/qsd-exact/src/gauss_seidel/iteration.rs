//! The loop of Gauss–Seidel iteration: acceleration, aggregation and the stopping rule.

use qsd_core::{SparseMatrix, Wide};

use super::anderson::AndersonAccelerator;
use super::balance::BalanceEquations;
use super::metastable_sets::MetastablePartition;
use crate::eigenpair::{Eigenpair, RateBounds};
use crate::order::LevelStructure;
use crate::result::OperationCounts;

/// The loosest tolerance. The error estimate needs the convergence rate of the slowest mode, which
/// a looser tolerance may not reveal.
const MAX_TOLERANCE: f64 = 1e-9;
/// A relative change of at most this is dominated by rounding errors.
const ROUNDING_CHANGE: f64 = 16.0 * f64::EPSILON;
/// The error estimate assumes at least this relative change.
const MIN_CHANGE: f64 = ROUNDING_CHANGE / 4.0;
/// The safety factor of the error estimate.
const ERROR_SAFETY_FACTOR: f64 = 3.0;
/// A change at the level of rounding counts as convergence if the error estimate is below this.
const MAX_ROUNDING_LIMITED_ERROR: f64 = 1e-6;
/// A reduction of the change by this factor counts as progress.
const PROGRESS_FACTOR: f64 = 10.0;
/// After this many iterations without progress, metastable sets are searched for.
const MAX_STALLED_ITERATIONS: usize = 50;
/// The unaccelerated iterations before that search, which remove spurious local maxima.
const SMOOTHING_ITERATIONS: usize = 10;
/// An imbalance between metastable sets is significant above this multiple of the change or error.
const IMBALANCE_FACTOR: f64 = 10.0;

/// Returns the left eigenpair of an irreducible class, in at most `max_iterations` iterations.
pub(crate) fn solve_left_eigenpair(
    transitions: &SparseMatrix,
    exits: &[f64],
    levels: &LevelStructure,
    tolerance: f64,
    max_iterations: usize,
) -> (Eigenpair, OperationCounts) {
    let mut solver = IterativeSolver::new(transitions, exits, levels, tolerance);
    let mut status = Status::Running;
    for _ in 0..max_iterations {
        status = solver.run_iteration();
        if status != Status::Running {
            break;
        }
    }
    let operation_counts = solver.operation_counts;
    (solver.into_eigenpair(exits, status == Status::Converged), operation_counts)
}

/// The state of the solver after an iteration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Running,
    Converged,
    /// The iterate is not finite, or aggregation over its metastable sets is impossible.
    Failed,
}

/// The stage of the solver with respect to its last progress.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    /// Iterations are accelerated.
    Accelerating,
    /// The iteration has stalled, and runs without acceleration.
    Smoothing,
    /// Smoothing is complete, so metastable sets are searched for.
    Smoothed,
}

/// Counts the iterations since the change last decreased by [`PROGRESS_FACTOR`].
#[derive(Clone, Copy, Debug)]
struct StallDetector {
    reference_change: f64,
    stalled_count: usize,
}

impl StallDetector {
    fn new(reference_change: f64) -> StallDetector {
        StallDetector { reference_change, stalled_count: 0 }
    }

    fn get_phase(&self) -> Phase {
        if self.stalled_count < MAX_STALLED_ITERATIONS {
            Phase::Accelerating
        } else if self.stalled_count < MAX_STALLED_ITERATIONS + SMOOTHING_ITERATIONS {
            Phase::Smoothing
        } else {
            Phase::Smoothed
        }
    }

    fn record_change(&mut self, change: f64) {
        let is_progress = change < self.reference_change / PROGRESS_FACTOR;
        if is_progress && self.get_phase() == Phase::Accelerating {
            *self = StallDetector::new(change);
        } else {
            self.stalled_count += 1;
        }
    }
}

/// The state of one Gauss–Seidel solve.
struct IterativeSolver {
    equations: BalanceEquations,
    accelerator: AndersonAccelerator,
    /// The scaled unknowns of `equations`.
    iterate: Vec<f64>,
    /// The image of `iterate` under one unaccelerated iteration.
    image: Vec<f64>,
    /// The metastable sets that each iteration balances, once several are found.
    partition: Option<MetastablePartition>,
    stall_detector: StallDetector,
    tolerance: f64,
    /// The estimated relative error of `iterate`.
    error: f64,
    operation_counts: OperationCounts,
}

impl IterativeSolver {
    fn new(
        transitions: &SparseMatrix,
        exits: &[f64],
        levels: &LevelStructure,
        tolerance: f64,
    ) -> IterativeSolver {
        IterativeSolver {
            equations: BalanceEquations::new(transitions, exits, levels),
            accelerator: AndersonAccelerator::new(exits.len()),
            iterate: vec![1.0; exits.len()],
            image: vec![1.0; exits.len()],
            partition: None,
            stall_detector: StallDetector::new(f64::INFINITY),
            tolerance: tolerance.min(MAX_TOLERANCE),
            error: f64::INFINITY,
            operation_counts: OperationCounts::default(),
        }
    }

    fn run_iteration(&mut self) -> Status {
        self.equations.apply_iteration(&self.iterate, &mut self.image);
        let counts = &mut self.operation_counts;
        counts.gauss_seidel_iteration_count += 1;
        if let Some(partition) = &self.partition {
            let Some(scales) =
                partition.compute_balancing_scales(&self.equations, &self.image, counts)
            else {
                return Status::Failed;
            };
            partition.apply_scales(&scales, &mut self.image);
        }
        if self.stall_detector.get_phase() != Phase::Accelerating {
            self.accelerator.clear_history();
        }
        let change = self.accelerator.update_iterate(&mut self.iterate, &self.image);
        if change.is_nan() {
            self.iterate.fill(1.0);
            return Status::Failed;
        }
        self.stall_detector.record_change(change);
        self.equations.rescale_unknowns(&mut self.iterate);
        self.error =
            ERROR_SAFETY_FACTOR * change.max(MIN_CHANGE) * self.accelerator.get_amplification();
        tracing::trace!(change, error = self.error, "Gauss-Seidel iteration");

        let appears_converged = self.error <= self.tolerance
            || (change <= ROUNDING_CHANGE && self.error < MAX_ROUNDING_LIMITED_ERROR);
        if !appears_converged && self.stall_detector.get_phase() != Phase::Smoothed {
            return Status::Running;
        }
        self.stall_detector = StallDetector::new(change);
        self.check_metastable_sets(change, appears_converged).unwrap_or(Status::Failed)
    }

    /// Finds the metastable sets of the iterate. Confirms convergence if none is new and they are
    /// in balance, and otherwise updates `self.partition`. Returns `None` if aggregation is
    /// impossible.
    fn check_metastable_sets(&mut self, change: f64, appears_converged: bool) -> Option<Status> {
        let partition = MetastablePartition::from_iterate(&mut self.equations, &self.iterate)?;
        let counts = &mut self.operation_counts;
        let scales = partition.compute_balancing_scales(&self.equations, &self.iterate, counts)?;
        let imbalance = scales.iter().map(|scale| (scale - 1.0).abs()).fold(0.0, f64::max);
        let set_count = partition.get_set_count();
        let known_set_count = self.partition.as_ref().map_or(1, MetastablePartition::get_set_count);
        if appears_converged
            && set_count <= known_set_count
            && imbalance <= IMBALANCE_FACTOR * self.error.max(self.tolerance)
        {
            self.error = self.error.max(imbalance);
            return Some(Status::Converged);
        }
        if set_count == 1 {
            self.partition = None;
        } else if set_count != known_set_count || imbalance > IMBALANCE_FACTOR * change {
            self.partition = Some(partition);
            self.accelerator.clear_history();
        }
        Some(Status::Running)
    }

    /// Returns the iterate as an eigenpair of the class with `exits`.
    fn into_eigenpair(self, exits: &[f64], converged: bool) -> Eigenpair {
        // These are freed before the result is allocated, which lowers the peak memory.
        drop(self.accelerator);
        drop(self.image);
        let vector = self.equations.into_distribution(&self.iterate);
        let decay_rate: Wide =
            vector.iter().zip(exits).map(|(&probability, &exit)| probability * exit).sum();
        let decay_rate_bounds = if converged {
            RateBounds::from_exact_rate(decay_rate).widen_by_error(self.error)
        } else {
            let max_exit = exits.iter().copied().fold(0.0, f64::max);
            RateBounds { lower: Wide::ZERO, upper: Wide::from(max_exit) }
        };
        Eigenpair {
            vector,
            decay_rate,
            decay_rate_bounds,
            error: self.error,
            converged,
            gap_bound: None,
            is_gap_bound_tight: false,
        }
    }
}

//! Linear systems in a class that is too expensive to factor, by Gauss-Seidel iteration.
//!
//! Every exit is redirected to an additional restart state, whose transitions are proportional to
//! the right-hand side `b`. The stationary distribution of that chain is proportional to `b M⁻¹`,
//! and the iterative solver finds it with a small relative error in each entry, also on metastable
//! chains. A right system is solved as a left system of the time reversal.

use qsd_core::{SparseMatrix, SparseMatrixBuilder, Wide};

use crate::factor::Side;
use crate::gauss_seidel;
use crate::order::LevelStructure;

/// The iteration stores weights as `f64`, so at least one exit must be this large.
const MIN_EXIT: f64 = 1e-290;

/// Caches the Gauss-Seidel ordering, iteration limit and time-reversal scales of one matrix.
#[derive(Debug, Default)]
pub(super) struct IterativeSolveCache {
    plan: Option<IterationPlan>,
    /// `1 · M⁻¹`, the measure with respect to which time is reversed.
    reversal_scales: Option<Vec<Wide>>,
}

impl IterativeSolveCache {
    /// Solves the system in `M + killing_rate · I` on `side` for the right-hand side `source`.
    /// Returns `None` if the iteration does not converge to `tolerance`.
    pub(super) fn solve_system(
        &mut self,
        transitions: &SparseMatrix,
        exits: &[f64],
        killing_rate: Wide,
        side: Side,
        source: &[Wide],
        tolerance: f64,
    ) -> Option<Vec<Wide>> {
        let plan = self.plan.get_or_insert_with(|| IterationPlan::new(transitions, exits));
        let exits: Vec<Wide> = exits.iter().map(|&exit| Wide::from(exit) + killing_rate).collect();
        if side == Side::Left {
            return plan.solve_signed(transitions, &exits, source, tolerance);
        }
        if self.reversal_scales.is_none() {
            let ones = vec![Wide::ONE; source.len()];
            self.reversal_scales = plan.solve_signed(transitions, &exits, &ones, tolerance);
        }
        let scales = self.reversal_scales.as_ref()?;
        let reversed_exits: Vec<Wide> = scales.iter().map(|scale| scale.recip()).collect();
        let scaled_source: Vec<Wide> =
            source.iter().zip(scales).map(|(&value, &scale)| value * scale).collect();
        let reversed_transitions = gauss_seidel::build_time_reversal(transitions, scales);
        let scaled_solution =
            plan.solve_signed(&reversed_transitions, &reversed_exits, &scaled_source, tolerance)?;
        Some(scaled_solution.into_iter().zip(scales).map(|(value, &scale)| value / scale).collect())
    }
}

#[derive(Debug)]
struct IterationPlan {
    /// The Gauss-Seidel ordering, in which the restart state is last.
    levels: LevelStructure,
    iteration_limit: usize,
}

impl IterationPlan {
    fn new(transitions: &SparseMatrix, exits: &[f64]) -> IterationPlan {
        // The restart state may be adjacent to every state, so the search excludes it.
        let mut levels = LevelStructure::from_transitions(transitions, exits);
        let iteration_limit = gauss_seidel::CostEstimate::new(transitions, &levels)
            .compute_iteration_limit(f64::INFINITY);
        levels.distances.push(levels.get_depth() as u32);
        levels.order.push(exits.len() as u32);
        IterationPlan { levels, iteration_limit }
    }

    /// Returns `source · M⁻¹`, by separate solves for the positive and negative parts of `source`.
    fn solve_signed(
        &self,
        transitions: &SparseMatrix,
        exits: &[Wide],
        source: &[Wide],
        tolerance: f64,
    ) -> Option<Vec<Wide>> {
        let mut solution = vec![Wide::ZERO; source.len()];
        for sign in [1.0, -1.0] {
            let source_part: Vec<Wide> =
                source.iter().map(|&value| (value * sign).max(Wide::ZERO)).collect();
            if source_part.iter().any(|value| value.is_positive()) {
                let solution_part =
                    self.solve_nonnegative(transitions, exits, &source_part, tolerance)?;
                for (sum, value) in solution.iter_mut().zip(solution_part) {
                    *sum += value * sign;
                }
            }
        }
        Some(solution)
    }

    /// Returns `source · M⁻¹` for a nonnegative `source` that is not zero.
    fn solve_nonnegative(
        &self,
        transitions: &SparseMatrix,
        exits: &[Wide],
        source: &[Wide],
        tolerance: f64,
    ) -> Option<Vec<Wide>> {
        if exits.iter().all(|exit| exit.to_f64() < MIN_EXIT) {
            return None;
        }
        let source_total: Wide = source.iter().copied().sum();
        let closed_transitions = add_restart_state(transitions, exits, source, source_total);
        let zero_exits = vec![0.0; source.len() + 1];
        let (mut stationary, _) = gauss_seidel::solve_left_eigenpair(
            &closed_transitions,
            &zero_exits,
            &self.levels,
            tolerance,
            self.iteration_limit,
        );
        let restart_probability = stationary.vector.pop()?;
        let scale = source_total / restart_probability;
        stationary
            .converged
            .then(|| stationary.vector.into_iter().map(|mass| mass * scale).collect())
    }
}

/// Returns `transitions` with an additional last state, which receives `exits` and has the
/// transition weights `source / source_total`.
fn add_restart_state(
    transitions: &SparseMatrix,
    exits: &[Wide],
    source: &[Wide],
    source_total: Wide,
) -> SparseMatrix {
    let restart_state = source.len();
    let max_entry_count = transitions.get_values().len() + 2 * source.len();
    let mut builder = SparseMatrixBuilder::with_capacity(restart_state + 1, max_entry_count);
    for (state, exit) in exits.iter().enumerate() {
        for (to, weight) in transitions.iter_row(state) {
            builder.push_entry(to, weight);
        }
        if exit.is_positive() {
            builder.push_entry(restart_state, exit.to_f64().max(f64::MIN_POSITIVE));
        }
        builder.finish_row();
    }
    for (state, &value) in source.iter().enumerate() {
        if value.is_positive() {
            builder.push_entry(state, (value / source_total).to_f64().max(f64::MIN_POSITIVE));
        }
    }
    builder.finish_row();
    builder.into_matrix()
}

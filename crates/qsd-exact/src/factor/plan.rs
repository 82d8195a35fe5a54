//! The selection of an elimination order, and the prediction of its time and memory.

use qsd_core::SparseMatrix;

use super::symbolic::{FactorizationCost, SymbolicFactorization};
use super::tridiagonal::is_tridiagonal;
use crate::cost_model;
use crate::order::{self, Graph, LevelStructure};

/// A class of up to this many states is factored as a dense matrix.
const MAX_SMALL_DENSE_STATES: usize = 48;
/// A class is factored as a dense matrix if at least one in this many entries is non-zero.
const DENSE_FILL_DIVISOR: usize = 6;
/// The memory per state of the factors and the iteration vectors of a birth–death chain.
const TRIDIAGONAL_BYTES_PER_STATE: f64 = 112.0;
/// The memory per state of the indices and the iteration vectors of a multifrontal factorization.
const MULTIFRONTAL_BYTES_PER_STATE: f64 = 200.0;
/// The memory of one entry of a front or of the factors.
pub(crate) const BYTES_PER_ENTRY: f64 = size_of::<f64>() as f64;

/// The method and order by which a class is factored.
#[derive(Clone, Debug)]
pub(crate) enum EliminationPlan {
    /// A birth–death chain, eliminated in its own order.
    Tridiagonal { state_count: usize },
    /// Any other class, including a dense one as a single front.
    Multifrontal { symbolic: SymbolicFactorization, cost: FactorizationCost },
}

impl EliminationPlan {
    /// Returns the plan of a tridiagonal, small or dense class, which needs no ordering.
    pub(crate) fn select_trivial_plan(transitions: &SparseMatrix) -> Option<EliminationPlan> {
        let state_count = transitions.get_row_count();
        if is_tridiagonal(transitions) {
            return Some(EliminationPlan::Tridiagonal { state_count });
        }
        let is_dense = state_count <= MAX_SMALL_DENSE_STATES
            || transitions.get_values().len() >= state_count * state_count / DENSE_FILL_DIVISOR;
        is_dense.then(|| Self::from_symbolic(SymbolicFactorization::new_dense(state_count)))
    }

    /// Returns the faster of the nested-dissection and minimum-degree plans. The second is computed
    /// only if that takes less time than it can save.
    pub(crate) fn select_ordered_plan(
        transitions: &SparseMatrix,
        levels: &LevelStructure,
    ) -> EliminationPlan {
        let graph = Graph::new(transitions);
        let create_plan = |tree| Self::from_symbolic(SymbolicFactorization::new(&graph, &tree));
        let dissection_plan = create_plan(order::order_by_dissection(&graph, levels));
        let ordering_flops =
            cost_model::MINIMUM_DEGREE_FLOPS_PER_TRANSITION * transitions.get_values().len() as f64;
        if let EliminationPlan::Multifrontal { cost, .. } = &dissection_plan
            && cost.flop_count > ordering_flops
            && let Some(tree) = order::order_by_minimum_degree(&graph, cost.flop_count)
        {
            let degree_plan = create_plan(tree);
            if degree_plan.estimate_factor_seconds() < dissection_plan.estimate_factor_seconds() {
                return degree_plan;
            }
        }
        dissection_plan
    }

    fn from_symbolic(symbolic: SymbolicFactorization) -> EliminationPlan {
        let cost = symbolic.compute_cost();
        tracing::debug!(
            flop_count = cost.flop_count,
            factor_entry_count = cost.factor_entry_count,
            block_count = symbolic.blocks.len(),
            "symbolic factorization"
        );
        EliminationPlan::Multifrontal { symbolic, cost }
    }

    /// Returns the predicted time of one factorization.
    pub(crate) fn estimate_factor_seconds(&self) -> f64 {
        match self {
            EliminationPlan::Tridiagonal { state_count } => {
                cost_model::TRIDIAGONAL_FACTOR_SECONDS_PER_STATE * *state_count as f64
            }
            EliminationPlan::Multifrontal { cost, .. } => {
                cost.flop_count / cost_model::FLOPS_PER_SECOND
                    + cost_model::FACTOR_SECONDS_PER_ENTRY * cost.factor_entry_count
            }
        }
    }

    /// Returns the predicted time of one pair of triangular solves.
    pub(crate) fn estimate_solve_seconds(&self) -> f64 {
        match self {
            EliminationPlan::Tridiagonal { state_count } => {
                cost_model::TRIDIAGONAL_SOLVE_SECONDS_PER_STATE * *state_count as f64
            }
            EliminationPlan::Multifrontal { symbolic, cost } => {
                cost_model::SOLVE_SECONDS_PER_ENTRY * cost.factor_entry_count
                    + cost_model::SOLVE_SECONDS_PER_STATE * symbolic.get_state_count() as f64
            }
        }
    }

    /// Returns the predicted memory of the factors and the iteration vectors, if nothing
    /// underflows.
    pub(crate) fn estimate_bytes(&self) -> f64 {
        match self {
            EliminationPlan::Tridiagonal { state_count } => {
                TRIDIAGONAL_BYTES_PER_STATE * *state_count as f64
            }
            EliminationPlan::Multifrontal { symbolic, cost } => {
                BYTES_PER_ENTRY * (cost.factor_entry_count + cost.peak_front_entry_count)
                    + MULTIFRONTAL_BYTES_PER_STATE * symbolic.get_state_count() as f64
            }
        }
    }
}

//! The creation of an elimination plan for one class within the memory limit.

use std::sync::Arc;

use crate::class::{ClassPlan, IrreducibleClass};
use crate::cost_model::FLOPS_PER_SECOND;
use crate::error::Error;
use crate::factor::{BYTES_PER_ENTRY, EliminationPlan};
use crate::options::Options;
use crate::order::LevelStructure;
use crate::plan_cache::PlanCache;

/// The floating-point operations that factor a lattice, per cubed size of its middle separator.
const FLOPS_PER_CUBED_SEPARATOR_SIZE: f64 = 6.0;
/// A class with fewer transitions than this per two states is close to a tree, which has four.
const MIN_LATTICE_TRANSITIONS_PER_TWO_STATES: usize = 5;
/// A state is a hub if its squared number of transitions exceeds this multiple of the state count.
const HUB_SQUARED_DEGREE_FACTOR: usize = 100;
/// The memory that ordering a class needs for each state.
const ORDERING_BYTES_PER_STATE: f64 = 100.0;
/// The memory that ordering a class needs for each transition.
const ORDERING_BYTES_PER_TRANSITION: f64 = 20.0;

impl IrreducibleClass<'_> {
    /// Returns a plan, whatever its predicted time.
    pub(crate) fn create_plan(&self, options: &Options) -> Result<ClassPlan, Error> {
        match self.create_trivial_plan(options)? {
            Some(class_plan) => Ok(class_plan),
            None => self.create_ordered_plan(&self.compute_levels()?, options, None),
        }
    }

    /// Returns the plan of a tridiagonal, small or dense class, and `None` for any other class.
    pub(crate) fn create_trivial_plan(
        &self,
        options: &Options,
    ) -> Result<Option<ClassPlan>, Error> {
        let Some(plan) = EliminationPlan::select_trivial_plan(&self.transitions) else {
            return Ok(None);
        };
        self.check_memory(plan.estimate_bytes(), options)?;
        let depth = match plan {
            EliminationPlan::Tridiagonal { state_count } => state_count,
            EliminationPlan::Multifrontal { .. } => 0,
        };
        Ok(Some(ClassPlan { plan: Arc::new(plan), depth }))
    }

    /// Returns a plan with a fill-reducing order, from `plan_cache` if it has one.
    pub(crate) fn create_ordered_plan(
        &self,
        levels: &LevelStructure,
        options: &Options,
        plan_cache: Option<&PlanCache>,
    ) -> Result<ClassPlan, Error> {
        // Ordering can take minutes, so refuse at once if the separator's front alone cannot fit.
        let separator_size = self.estimate_separator_size(levels) as f64;
        self.check_memory(BYTES_PER_ENTRY * separator_size.powi(2), options)?;
        let ordering_bytes = ORDERING_BYTES_PER_STATE * self.get_state_count() as f64
            + ORDERING_BYTES_PER_TRANSITION * self.get_transition_count() as f64;
        self.check_memory(ordering_bytes, options)?;
        let plan = match plan_cache {
            Some(cache) => cache.get_or_compute_plan(&self.transitions, levels),
            None => Arc::new(EliminationPlan::select_ordered_plan(&self.transitions, levels)),
        };
        self.check_memory(plan.estimate_bytes(), options)?;
        Ok(ClassPlan { plan, depth: levels.get_depth() })
    }

    /// Returns the breadth-first level structure, from which ordering and Gauss–Seidel iteration
    /// start. Both index the transitions by `u32`.
    pub(crate) fn compute_levels(&self) -> Result<LevelStructure, Error> {
        let transition_count = self.get_transition_count();
        if u32::try_from(transition_count).is_err() {
            return Err(Error::TooManyTransitions { transition_count });
        }
        Ok(LevelStructure::from_transitions(&self.transitions, &self.exits))
    }

    /// Returns a rough prediction of the time of a factorization, without ordering the class.
    pub(crate) fn estimate_factor_seconds_from_levels(&self, levels: &LevelStructure) -> f64 {
        let separator_size = self.estimate_separator_size(levels) as f64;
        FLOPS_PER_CUBED_SEPARATOR_SIZE * separator_size.powi(3) / FLOPS_PER_SECOND
    }

    /// Returns the size of the middle level, or zero if it does not predict the cost of
    /// elimination. Trees and graphs with hubs have large levels, and yet factor cheaply.
    fn estimate_separator_size(&self, levels: &LevelStructure) -> usize {
        let state_count = self.get_state_count();
        let is_tree_like =
            self.get_transition_count() < MIN_LATTICE_TRANSITIONS_PER_TWO_STATES * state_count / 2;
        let is_hub = |state: usize| {
            let degree = self.transitions.get_row_range(state).len();
            degree.pow(2) > HUB_SQUARED_DEGREE_FACTOR * state_count
        };
        if is_tree_like || (0..state_count).any(is_hub) {
            0
        } else {
            levels.get_middle_level().len()
        }
    }
}

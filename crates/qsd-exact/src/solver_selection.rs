//! The choice between elimination and Gauss–Seidel iteration, by their predicted time and memory.

use crate::class::{ClassPlan, ClassSolution, IrreducibleClass};
use crate::cost_model;
use crate::error::Error;
use crate::gauss_seidel::{self, CostEstimate};
use crate::options::{GapMode, Options, Solver};
use crate::order::LevelStructure;
use crate::plan_cache::PlanCache;

/// The relative rounding error of subtracting the common exit and adding it back.
const COMMON_EXIT_ROUNDING_ERROR: f64 = 2.0 * f64::EPSILON;
/// Once a plan exists, elimination may exceed its time allowance by this factor.
const PLANNED_ALLOWANCE_FACTOR: f64 = 2.0;
/// The typical number of linear solves that share one factorization.
const TYPICAL_SOLVE_COUNT: f64 = 6.0;
/// The memory of an iterative linear solve, relative to that of an iterative eigenproblem.
const LINEAR_SOLVE_MEMORY_FACTOR: f64 = 3.0;

/// The way to solve a class that has no trivial plan.
enum Strategy {
    /// Elimination with this plan.
    Elimination(ClassPlan),
    /// Gauss–Seidel iteration, with no fallback.
    Iteration,
    /// Gauss–Seidel iteration for about `elimination_seconds`, and then elimination if that fails.
    IterationWithFallback {
        elimination_seconds: f64,
        /// The plan of the fallback, if it is already computed.
        class_plan: Option<ClassPlan>,
    },
}

impl IrreducibleClass<'_> {
    /// Returns the eigenvectors and the decay rate, which includes the common exit.
    pub(crate) fn solve_eigenproblem(
        &self,
        options: &Options,
        plan_cache: Option<&PlanCache>,
    ) -> Result<ClassSolution, Error> {
        let mut solution = match self.select_trivial_plan(options)? {
            Some(class_plan) => self.solve_by_elimination(&class_plan, options),
            None => SolverSelector::new(self, options, plan_cache)?.solve_class()?,
        };
        solution.add_common_exit(self.common_exit, COMMON_EXIT_ROUNDING_ERROR);
        Ok(solution)
    }

    /// Returns a plan for many linear solves, or `None` if Gauss–Seidel iteration is requested, is
    /// predicted to be faster, or is the only method that fits in memory.
    pub(crate) fn select_plan_for_repeated_solves(
        &self,
        options: &Options,
    ) -> Result<Option<ClassPlan>, Error> {
        match self.select_trivial_plan(options)? {
            Some(class_plan) => Ok(Some(class_plan)),
            None => SolverSelector::new(self, options, None)?.select_plan_for_repeated_solves(),
        }
    }

    /// Returns the trivial plan, if the class has one and `options.solver` allows elimination.
    fn select_trivial_plan(&self, options: &Options) -> Result<Option<ClassPlan>, Error> {
        match options.solver {
            Solver::Iterative => Ok(None),
            Solver::Auto | Solver::Direct => self.create_trivial_plan(options),
        }
    }
}

/// A class with the inputs of the choice of its solver.
struct SolverSelector<'a> {
    class: &'a IrreducibleClass<'a>,
    options: &'a Options,
    plan_cache: Option<&'a PlanCache>,
    levels: LevelStructure,
    iteration_cost: CostEstimate,
}

impl<'a> SolverSelector<'a> {
    fn new(
        class: &'a IrreducibleClass<'a>,
        options: &'a Options,
        plan_cache: Option<&'a PlanCache>,
    ) -> Result<SolverSelector<'a>, Error> {
        let levels = class.compute_levels()?;
        let iteration_cost = CostEstimate::new(&class.transitions, &levels);
        Ok(SolverSelector { class, options, plan_cache, levels, iteration_cost })
    }

    fn solve_class(&self) -> Result<ClassSolution, Error> {
        let strategy = match self.options.solver {
            Solver::Auto => self.select_strategy()?,
            Solver::Direct => Strategy::Elimination(self.create_plan()?),
            Solver::Iterative => Strategy::Iteration,
        };
        match strategy {
            Strategy::Elimination(class_plan) => {
                Ok(self.class.solve_by_elimination(&class_plan, self.options))
            }
            Strategy::Iteration => self.solve_by_iteration(f64::INFINITY),
            Strategy::IterationWithFallback { elimination_seconds, class_plan } => {
                self.solve_with_fallback(elimination_seconds, class_plan)
            }
        }
    }

    /// Returns the strategy of [`Solver::Auto`].
    fn select_strategy(&self) -> Result<Strategy, Error> {
        // Elimination is more reliable and is the only method that gives the gap, so it is
        // preferred up to a fixed time even if iteration is faster.
        let min_allowance_seconds = match self.options.gap_mode {
            GapMode::Skip => cost_model::ELIMINATION_ALLOWANCE_SECONDS,
            GapMode::IfCheap => cost_model::ELIMINATION_ALLOWANCE_SECONDS_FOR_CHEAP_GAP,
            GapMode::Always => cost_model::ELIMINATION_ALLOWANCE_SECONDS_FOR_GAP,
        };
        let allowance_seconds = self.iteration_cost.seconds.max(min_allowance_seconds);

        // Ordering a class with large separators is itself slow, so a rough prediction comes first.
        let elimination_seconds = self.class.estimate_factor_seconds_from_levels(&self.levels);
        if elimination_seconds > allowance_seconds {
            return Ok(Strategy::IterationWithFallback { elimination_seconds, class_plan: None });
        }
        let class_plan = match self.create_plan() {
            Ok(class_plan) => class_plan,
            Err(error) if self.options.disable_fallback => return Err(error),
            Err(_) => return Ok(Strategy::Iteration),
        };
        let elimination_seconds = class_plan.plan.estimate_factor_seconds();
        if elimination_seconds <= PLANNED_ALLOWANCE_FACTOR * allowance_seconds {
            return Ok(Strategy::Elimination(class_plan));
        }
        Ok(Strategy::IterationWithFallback { elimination_seconds, class_plan: Some(class_plan) })
    }

    /// Solves by iteration, and by elimination if iteration does not converge or does not fit.
    fn solve_with_fallback(
        &self,
        elimination_seconds: f64,
        class_plan: Option<ClassPlan>,
    ) -> Result<ClassSolution, Error> {
        let failed_iteration = match self.solve_by_iteration(elimination_seconds) {
            Ok(solution) if solution.converged => return Ok(solution),
            Err(error) if self.options.disable_fallback => return Err(error),
            result => result,
        };
        let class_plan = match class_plan.map_or_else(|| self.create_plan(), Ok) {
            Ok(class_plan) => class_plan,
            Err(error) if self.options.disable_fallback => return Err(error),
            Err(_) => return failed_iteration,
        };
        let mut solution = self.class.solve_by_elimination(&class_plan, self.options);
        if let Ok(unconverged_solution) = failed_iteration {
            solution.operation_counts += unconverged_solution.operation_counts;
        }
        Ok(solution)
    }

    /// Solves by iteration, with an iteration limit that depends on `elimination_seconds`.
    fn solve_by_iteration(&self, elimination_seconds: f64) -> Result<ClassSolution, Error> {
        self.class.check_memory(self.iteration_cost.bytes, self.options)?;
        let max_iterations = self.iteration_cost.compute_iteration_limit(elimination_seconds);
        Ok(gauss_seidel::solve_class(self.class, &self.levels, max_iterations, self.options))
    }

    fn select_plan_for_repeated_solves(&self) -> Result<Option<ClassPlan>, Error> {
        let allowance_seconds = (TYPICAL_SOLVE_COUNT * self.iteration_cost.seconds)
            .max(cost_model::ELIMINATION_ALLOWANCE_SECONDS_FOR_REPEATED_SOLVES);
        if self.options.solver == Solver::Direct {
            return self.create_plan().map(Some);
        }
        if self.options.solver == Solver::Auto
            && self.class.estimate_factor_seconds_from_levels(&self.levels) <= allowance_seconds
            && let Ok(class_plan) = self.create_plan()
            && class_plan.plan.estimate_factor_seconds() <= allowance_seconds
        {
            return Ok(Some(class_plan));
        }
        let iteration_bytes = LINEAR_SOLVE_MEMORY_FACTOR * self.iteration_cost.bytes;
        self.class.check_memory(iteration_bytes, self.options)?;
        Ok(None)
    }

    fn create_plan(&self) -> Result<ClassPlan, Error> {
        self.class.create_ordered_plan(&self.levels, self.options, self.plan_cache)
    }
}

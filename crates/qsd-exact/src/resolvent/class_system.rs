//! The linear system of one communicating class, and the choice of its solver.

use std::borrow::Cow;

use qsd_core::{SparseMatrix, Wide};

use super::iterative::IterativeSolveCache;
use crate::class::{ClassPlan, IrreducibleClass};
use crate::error::Error;
use crate::factor::{EliminationPlan, Side};
use crate::inverse::{CachedFactors, ShiftedInverse};
use crate::options::{GapMode, Options, Solver};

/// How the system of a class is solved.
#[derive(Debug)]
enum SolveMethod {
    Undecided,
    /// Gauss-Seidel iteration, which is replaced by elimination if it does not converge.
    Iteration,
    Elimination(ClassPlan),
}

/// The matrix `M` restricted to a class of several states.
#[derive(Debug)]
pub(super) struct ClassSystem<'a> {
    transitions: Cow<'a, SparseMatrix>,
    /// The exits, including the transitions to other classes.
    exits: Vec<f64>,
    method: SolveMethod,
    cached_factors: Option<CachedFactors>,
    iterative_cache: IterativeSolveCache,
}

impl<'a> ClassSystem<'a> {
    pub(super) fn new(transitions: Cow<'a, SparseMatrix>, exits: Vec<f64>) -> ClassSystem<'a> {
        ClassSystem {
            transitions,
            exits,
            method: SolveMethod::Undecided,
            cached_factors: None,
            iterative_cache: IterativeSolveCache::default(),
        }
    }

    /// Returns whether Gauss-Seidel iteration has been selected.
    pub(super) fn is_iterative(&self) -> bool {
        matches!(self.method, SolveMethod::Iteration)
    }

    /// Discards the results that depend on the killing rate.
    pub(super) fn clear_caches(&mut self) {
        self.cached_factors = None;
        self.iterative_cache = IterativeSolveCache::default();
    }

    /// Returns the elimination plan, or `None` if the class is solved iteratively.
    pub(super) fn get_plan(
        &mut self,
        options: &Options,
    ) -> Result<Option<&EliminationPlan>, Error> {
        self.select_method(options)?;
        Ok(match &self.method {
            SolveMethod::Elimination(ClassPlan { plan, .. }) => Some(plan),
            SolveMethod::Undecided | SolveMethod::Iteration => None,
        })
    }

    /// Returns the stationary distribution of the class, which must be closed.
    pub(super) fn compute_stationary_distribution(
        &self,
        options: &Options,
    ) -> Result<Vec<Wide>, Error> {
        let options = Options { compute_right_vector: false, gap_mode: GapMode::Skip, ..*options };
        let solution = self.as_class().solve_eigenproblem(&options, None)?;
        if solution.converged {
            Ok(solution.left_vector)
        } else {
            Err(Error::NotConverged { state_count: self.exits.len() })
        }
    }

    /// Solves the system in `M + killing_rate · I` on `side` for the right-hand side `source`.
    /// [`Self::clear_caches`] must be called whenever `killing_rate` changes.
    pub(super) fn solve_system(
        &mut self,
        side: Side,
        killing_rate: Wide,
        source: &[Wide],
        solution: &mut [Wide],
        options: &Options,
    ) -> Result<(), Error> {
        self.select_method(options)?;
        if self.is_iterative() {
            let iterative_solution = self.iterative_cache.solve_system(
                &self.transitions,
                &self.exits,
                killing_rate,
                side,
                source,
                options.tolerance,
            );
            if let Some(iterative_solution) = iterative_solution {
                solution.copy_from_slice(&iterative_solution);
                return Ok(());
            }
            if options.solver == Solver::Iterative {
                return Err(Error::NotConverged { state_count: source.len() });
            }
            self.method = SolveMethod::Elimination(self.as_class().create_plan(options)?);
        }
        let SolveMethod::Elimination(ClassPlan { plan, depth }) = &self.method else {
            unreachable!("a method is selected, and a failed iteration is replaced by elimination");
        };
        let mut inverse = ShiftedInverse::new(&self.transitions, &self.exits, plan, *depth);
        inverse.set_killing_rate(killing_rate);
        if let Some(factors) = self.cached_factors.take() {
            inverse.restore_factors(factors);
        }
        if source.iter().any(|&value| value < Wide::ZERO) {
            inverse.solve_signed(side, source, solution);
        } else {
            inverse.solve_nonnegative(side, source, solution);
        }
        self.cached_factors = Some(inverse.into_cached_factors());
        Ok(())
    }

    fn as_class(&self) -> IrreducibleClass<'_> {
        IrreducibleClass::from_borrowed(&self.transitions, &self.exits)
    }

    fn select_method(&mut self, options: &Options) -> Result<(), Error> {
        if matches!(self.method, SolveMethod::Undecided) {
            let plan = self.as_class().select_plan_for_repeated_solves(options)?;
            self.method = plan.map_or(SolveMethod::Iteration, SolveMethod::Elimination);
        }
        Ok(())
    }
}

//! Building and solving the model at one point of a sweep.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use qsd_sweep::{Attempt, Grid, PointStatus, WorkerBudget, select_spaced_indices};

use super::options::SweepOptions;
use super::result::{Point, is_simulated, summarize_answer};
use crate::answer::{Answer, Detail};
use crate::cache::SolveCache;
use crate::context::Context;
use crate::error::Error;
use crate::method::MethodName;
use crate::model::Model;
use crate::solve::{solve_enumerated, solve_with_context};
use crate::source::ModelSource;

/// A model that is invalid at this many evenly spaced points is taken to be invalid at all of them.
const MAX_PROBED_POINTS: usize = 64;

/// What the workers of one sweep share.
pub(super) struct PointSolver<'a> {
    source: &'a ModelSource<'a>,
    grid: &'a Grid,
    options: &'a SweepOptions,
    context: &'a Context<'a>,
    cache: SolveCache,
    errors: Mutex<BTreeMap<usize, Arc<Error>>>,
}

impl<'a> PointSolver<'a> {
    pub(super) fn new(
        source: &'a ModelSource,
        grid: &'a Grid,
        options: &'a SweepOptions,
        context: &'a Context,
    ) -> Self {
        PointSolver {
            source,
            grid,
            options,
            context,
            cache: SolveCache::default(),
            errors: Mutex::default(),
        }
    }

    /// Returns the model's variables, or the first point's error if no probed point has a model.
    pub(super) fn probe_variable_names(&self) -> Result<Vec<String>, Error> {
        let mut models = select_spaced_indices(self.grid.get_point_count(), MAX_PROBED_POINTS)
            .map(|index| self.build_model(index, self.context));
        let first_model = models.next().expect("a grid has at least one point");
        let model = first_model.or_else(|error| models.find_map(Result::ok).ok_or(error))?;
        Ok(model.get_variable_names())
    }

    /// Returns whether `stored_point` is pending, or was simulated only for lack of memory.
    pub(super) fn needs_solve(&self, stored_point: &Point) -> bool {
        let is_auto = self.options.solve.method.get_name() == MethodName::Auto;
        stored_point.is_pending() || (is_auto && is_simulated(stored_point))
    }

    /// Solves the point `index` within `budget`. Only an exact result replaces a `stored_point`.
    pub(super) fn solve_point(
        &self,
        index: usize,
        stored_point: &Point,
        budget: WorkerBudget,
    ) -> Attempt<MethodName> {
        let context = &Context {
            progress: None,
            memory_limit: Some(budget.memory_bytes),
            disable_fallback: budget.can_defer || self.context.disable_fallback,
            cache: Some(self.context.cache.unwrap_or(&self.cache)),
            ..*self.context
        };
        let is_retry = !stored_point.is_pending();
        let solve_model = if is_retry { solve_enumerated } else { solve_with_context };
        match self
            .build_model(index, context)
            .and_then(|model| solve_model(model, &self.options.solve, context))
        {
            // An interruption also shortens the checks that follow a simulation, so neither a
            // stochastic answer nor a failure is final after one.
            Ok(Answer { detail: Detail::Stochastic { .. }, .. }) | Err(_)
                if context.is_interrupted() =>
            {
                Attempt::Interrupted
            }
            Ok(answer) => Attempt::Finished(summarize_answer(&answer)),
            Err(error) if error.is_size_limit() && (budget.can_defer || is_retry) => {
                Attempt::MemoryExceeded(None)
            }
            Err(error) if error.is_size_limit() => {
                Attempt::MemoryExceeded(Some(self.record_failure(index, error)))
            }
            Err(_) if is_retry => Attempt::Skipped,
            Err(error) => Attempt::Finished(self.record_failure(index, error)),
        }
    }

    /// Returns the error of each point that failed, by its index.
    pub(super) fn into_errors(self) -> BTreeMap<usize, Arc<Error>> {
        self.errors.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    fn build_model(&self, index: usize, context: &Context) -> Result<Model, Error> {
        let mut load_options = self.options.load.clone();
        let assignments = self.grid.iter_assignments(index);
        load_options.set.extend(assignments.map(|(name, value)| (name.to_owned(), value.into())));
        self.source.build_model(&load_options, context)
    }

    /// Keeps `error` as that of the point `index`, and returns the failed point.
    fn record_failure(&self, index: usize, error: Error) -> Point {
        let point = Point::new(PointStatus::from_error_message(&error.to_string()));
        self.errors.lock().unwrap_or_else(PoisonError::into_inner).insert(index, Arc::new(error));
        point
    }
}

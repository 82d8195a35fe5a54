//! The long-run distribution of a truncated population, and what must not change when its caps
//! grow.

use ndarray::{Array1, ArrayView1};
use qsd_core::{Stop, Wide};
use qsd_exact::{ExactSolution, Resolvent, Solver};
use qsd_load::{Listed, StateNames};
use qsd_models::States;

use crate::context::Context;
use crate::error::Error;
use crate::options::SolveOptions;
use crate::solvers::exact::{build_exact_options, solve_exactly};

/// Two solutions may differ by this multiple of the sum of their error estimates.
const SOLVER_ERROR_FACTOR: f64 = 4.0;

pub(super) struct LimitDistribution {
    names: StateNames,
    kind: LimitKind,
}

enum LimitKind {
    /// On the surviving states.
    QuasiStationary(Box<ExactSolution>),
    /// On all the states, where the chain may never be absorbed.
    Stationary(Array1<Wide>),
}

/// The quantities that larger caps must not change.
pub(super) struct LimitSummary {
    /// The probability of each target state, and the decay rate.
    values: Vec<Wide>,
    moments: Vec<VariableMoments>,
    solver_error: f64,
}

struct VariableMoments {
    mean: f64,
    standard_deviation: f64,
}

impl LimitDistribution {
    pub(super) fn from_qsd(
        listed: Listed,
        options: &SolveOptions,
        context: &Context,
    ) -> Result<LimitDistribution, Error> {
        let surviving = listed.surviving()?;
        let solution = solve_exactly(&surviving, Solver::Auto, options, context)?;
        Ok(LimitDistribution {
            names: surviving.names,
            kind: LimitKind::QuasiStationary(Box::new(solution)),
        })
    }

    /// Returns the mean of the stationary distributions of the closed classes with several states.
    pub(super) fn from_stationary(
        listed: Listed,
        options: &SolveOptions,
        context: &Context,
    ) -> Result<LimitDistribution, Error> {
        let mut resolvent =
            Resolvent::new(&listed.chain, &build_exact_options(&listed, options, context));
        let mut probabilities = Array1::from(resolvent.compute_stationary_distributions()?);
        for (state, probability) in probabilities.iter_mut().enumerate() {
            if listed.chain.is_absorbing(state) {
                *probability = Wide::ZERO;
            }
        }
        let total = probabilities.sum();
        if total.is_positive() {
            probabilities.mapv_inplace(|probability| probability / total);
        }
        Ok(LimitDistribution { kind: LimitKind::Stationary(probabilities), names: listed.names })
    }

    /// Adds a `relative_error` that the truncation may have left.
    pub(super) fn add_truncation_error(&mut self, relative_error: f64) {
        let LimitKind::QuasiStationary(exact) = &mut self.kind else {
            return;
        };
        let solution = &mut exact.solution;
        let [lower, upper] = solution.decay_rate_bounds;
        solution.decay_rate_bounds =
            [lower * (1.0 - relative_error).max(0.0), upper * (1.0 + relative_error)];
        solution.error = solution.error.map(|solver_error| solver_error + relative_error);
        if solution.stop == Stop::Converged {
            solution.stop = Stop::IllConditioned;
        }
    }

    pub(super) fn into_exact_solution(self) -> Option<ExactSolution> {
        if let LimitKind::QuasiStationary(exact) = self.kind { Some(*exact) } else { None }
    }

    fn get_states(&self) -> &States {
        self.names.get_variables().expect("a population has variables")
    }

    fn get_probabilities(&self) -> ArrayView1<'_, Wide> {
        match &self.kind {
            LimitKind::QuasiStationary(exact) => exact.solution.qsd.view(),
            LimitKind::Stationary(probabilities) => probabilities.view(),
        }
    }

    pub(super) fn sum_probability(&self, subset: &States) -> Wide {
        self.get_states().sum_subset_probability(subset, self.get_probabilities())
    }

    /// Returns the variables' values in the first state of the greatest probability.
    pub(super) fn find_most_probable_state(&self) -> Vec<i32> {
        let probabilities = self.get_probabilities();
        let select_larger = |best: usize, state: usize| {
            if probabilities[state] > probabilities[best] { state } else { best }
        };
        self.get_states().get_values((0..probabilities.len()).fold(0, select_larger)).to_vec()
    }

    pub(super) fn compute_summary(&self, targets: &[String]) -> LimitSummary {
        let states = self.get_states();
        let probabilities = self.get_probabilities();
        let (decay_rate, solver_error) = match &self.kind {
            LimitKind::QuasiStationary(exact) => {
                (exact.solution.decay_rate, exact.solution.error.unwrap_or(0.0))
            }
            LimitKind::Stationary(_) => (Wide::ZERO, 0.0),
        };
        let get_probability = |label: &String| {
            states.find_by_label(label).map_or(Wide::ZERO, |state| probabilities[state])
        };
        let compute_moments = |variable| {
            let marginal = states.compute_marginal(variable, probabilities);
            VariableMoments { mean: marginal.mean, standard_deviation: marginal.variance.sqrt() }
        };
        LimitSummary {
            values: targets.iter().map(get_probability).chain([decay_rate]).collect(),
            moments: (0..states.get_variable_names().len()).map(compute_moments).collect(),
            solver_error,
        }
    }
}

impl LimitSummary {
    pub(super) fn collect_means(&self) -> Vec<f64> {
        self.moments.iter().map(|moments| moments.mean).collect()
    }

    /// Returns the largest relative change from `previous`, if that is within `tolerance` or the
    /// solver's own error.
    pub(super) fn find_negligible_change(
        &self,
        previous: &LimitSummary,
        tolerance: f64,
    ) -> Option<f64> {
        let scale_change =
            |change: f64, scale: f64| if change == 0.0 { 0.0 } else { change.abs() / scale };
        let mut changes = Vec::new();
        for (new, old) in self.moments.iter().zip(&previous.moments) {
            changes
                .push(scale_change(new.mean - old.mean, new.mean.abs() + new.standard_deviation));
            changes.push(scale_change(
                new.standard_deviation - old.standard_deviation,
                new.standard_deviation,
            ));
        }
        changes.extend(
            self.values.iter().zip(&previous.values).map(|(new, &old)| new.relative_error(old)),
        );
        let max_change =
            tolerance.max(SOLVER_ERROR_FACTOR * (self.solver_error + previous.solver_error));
        let is_negligible = changes.iter().all(|&change| change <= max_change);
        is_negligible.then(|| changes.into_iter().fold(0.0, f64::max))
    }
}

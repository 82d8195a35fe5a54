//! The linear operators of a chain that the transient methods share, and their predicted costs.

use std::iter::Sum;
use std::sync::OnceLock;

use qsd_core::{Chain, Time, Wide};

use super::budget::TimeBudget;
use super::stepping::{KernelStepper, estimate_step_seconds};
use crate::class::compute_common_period;
use crate::cost_model::ITERATIVE_SOLVE_STEPS;
use crate::error::Error;
use crate::options::Options;
use crate::resolvent::{Resolvent, SolveCost};
use crate::reversibility::is_reversible;

/// Stepping in continuous time is predicted to stop this many standard deviations, plus
/// [`EXTRA_STEP_COUNT`] steps, beyond the mean number of steps.
const STEP_COUNT_DEVIATIONS: f64 = 9.0;
const EXTRA_STEP_COUNT: f64 = 20.0;
/// A reversible kernel whose self-loops all have this probability has no negative eigenvalue.
const MIN_LAZY_PROBABILITY: f64 = 0.5;

/// The kernel and the resolvent of a chain, its cached properties, and the time budget of the
/// current query.
#[derive(Debug)]
pub(crate) struct ChainOperators<'a> {
    pub(crate) chain: &'a Chain,
    pub(crate) resolvent: Resolvent<'a>,
    /// The absorbing states, in increasing order.
    pub(crate) absorbing_states: Vec<usize>,
    pub(super) budget: TimeBudget,
    stepper: OnceLock<KernelStepper>,
    max_outflow: OnceLock<f64>,
    period: OnceLock<usize>,
    has_monotone_modes: OnceLock<bool>,
}

impl<'a> ChainOperators<'a> {
    pub(super) fn new(chain: &'a Chain, options: &Options) -> ChainOperators<'a> {
        ChainOperators {
            chain,
            resolvent: Resolvent::new(chain, options),
            absorbing_states: (0..chain.states())
                .filter(|&state| chain.is_absorbing(state))
                .collect(),
            budget: TimeBudget::default(),
            stepper: OnceLock::new(),
            max_outflow: OnceLock::new(),
            period: OnceLock::new(),
            has_monotone_modes: OnceLock::new(),
        }
    }

    pub(super) fn is_discrete(&self) -> bool {
        self.chain.get_time() == Time::Discrete
    }

    pub(crate) fn get_stepper(&self) -> &KernelStepper {
        self.stepper.get_or_init(|| KernelStepper::new(self.chain))
    }

    /// Returns the resolvent, with its killing rate set to zero.
    pub(crate) fn get_unkilled_resolvent(&mut self) -> &mut Resolvent<'a> {
        self.resolvent.set_killing_rate(Wide::ZERO);
        &mut self.resolvent
    }

    pub(crate) fn get_max_outflow(&self) -> f64 {
        *self.max_outflow.get_or_init(|| {
            (0..self.chain.states()).map(|state| self.chain.get_outflow(state)).fold(0.0, f64::max)
        })
    }

    /// Returns the least common multiple of the periods of the classes.
    pub(crate) fn get_period(&self) -> usize {
        *self.period.get_or_init(|| {
            let classes = self.resolvent.get_classes();
            let periods = (0..classes.get_class_count())
                .map(|class| classes.compute_period(self.chain, class));
            compute_common_period(periods)
        })
    }

    /// Returns whether the surviving states form one class whose modes all decay without changing
    /// sign.
    pub(super) fn has_monotone_modes(&self) -> bool {
        *self.has_monotone_modes.get_or_init(|| {
            let chain = self.chain;
            let class_count = self.resolvent.get_classes().get_class_count();
            let is_surviving = |state: usize| !chain.is_absorbing(state);
            let is_lazy =
                || (0..chain.states()).all(|state| chain.stay(state) >= MIN_LAZY_PROBABILITY);
            let first_state = (0..chain.states()).find(|&state| is_surviving(state));
            class_count == self.absorbing_states.len() + 1
                && (!self.is_discrete() || is_lazy())
                && first_state.is_some_and(|state| {
                    is_reversible(chain.get_transitions(), state, is_surviving)
                })
        })
    }

    /// Returns the sum of `vector` over the states that are not absorbing.
    pub(crate) fn sum_surviving_mass<T: Copy + Sum>(&self, vector: &[T]) -> T {
        let range_starts =
            [0].into_iter().chain(self.absorbing_states.iter().map(|state| state + 1));
        let range_ends = self.absorbing_states.iter().copied().chain([vector.len()]);
        range_starts
            .zip(range_ends)
            .map(|(start, end)| vector[start..end].iter().copied().sum::<T>())
            .sum()
    }

    /// Sets the entries of `vector` for the absorbing states to zero.
    pub(super) fn clear_absorbing_states<T: Default>(&self, vector: &mut [T]) {
        for &state in &self.absorbing_states {
            vector[state] = T::default();
        }
    }

    /// Returns `2 · vector · R`, where `R = (I + scale · M)⁻¹`, and deducts the solve from the
    /// budget.
    pub(super) fn apply_doubled_resolvent(
        &mut self,
        vector: &[Wide],
        scale: Wide,
    ) -> Result<Vec<Wide>, Error> {
        let solve_seconds = self.estimate_solve_cost()?.solve_seconds;
        self.budget.consume_seconds(solve_seconds)?;
        self.resolvent.set_killing_rate(scale.recip());
        let factor = Wide::from(2.0) / scale;
        self.resolvent.solve_left(vector.iter().map(|&mass| mass * factor).collect())
    }

    /// Returns whether the resolvent solves any class iteratively.
    pub(crate) fn is_iterative(&mut self) -> Result<bool, Error> {
        Ok(self.resolvent.estimate_elimination_cost()?.is_none())
    }

    /// Returns the predicted cost of a solve, by elimination or by iteration.
    pub(crate) fn estimate_solve_cost(&mut self) -> Result<SolveCost, Error> {
        let iterative_cost = SolveCost {
            factor_seconds: 0.0,
            solve_seconds: ITERATIVE_SOLVE_STEPS * estimate_step_seconds(self.chain),
        };
        Ok(self.resolvent.estimate_elimination_cost()?.unwrap_or(iterative_cost))
    }

    /// Returns the mean number of kernel steps in `duration`.
    pub(super) fn compute_mean_step_count(&self, duration: Wide) -> Wide {
        if self.is_discrete() { duration } else { duration * self.get_max_outflow() }
    }

    /// Returns the predicted time of stepping for `duration` in [`Wide`] arithmetic, if
    /// `completed_step_count` of the steps are already cached.
    pub(super) fn estimate_stepping_seconds(
        &self,
        duration: Wide,
        completed_step_count: usize,
    ) -> f64 {
        let mean_count = self.compute_mean_step_count(duration).to_f64();
        let tail_count = if self.is_discrete() {
            0.0
        } else {
            STEP_COUNT_DEVIATIONS * mean_count.sqrt() + EXTRA_STEP_COUNT
        };
        let remaining_count = (mean_count + tail_count - completed_step_count as f64).max(0.0);
        remaining_count * estimate_step_seconds(self.chain)
    }
}

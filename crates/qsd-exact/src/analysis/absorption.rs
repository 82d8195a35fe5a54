//! [`Analysis`], and its per-state results: mean absorption times, absorption probabilities and
//! costs.

use qsd_core::{Chain, DEFAULT_TOLERANCE, Wide};

use super::evolution::{Evolver, Stride};
use super::vectors::{mark_infinite_times, to_indicator};
use crate::error::Error;
use crate::options::Options;
use crate::resolvent::Resolvent;

/// Queries on one chain, which share its factorization.
///
/// ```
/// use qsd_core::{Chain, Time};
///
/// // A state that fails at rate 3.
/// let chain = Chain::from_moves(Time::Continuous, [(0, 1, 3.0)], vec![0.0; 2])?;
/// let mut analysis = qsd_exact::Analysis::new(&chain, &Default::default());
/// let lifetime = analysis.lifetime(&[1.0.into(), 0.0.into()], &[0.5])?;
/// assert!(lifetime.quantiles[0].unwrap().relative_error((2f64.ln() / 3.0).into()) < 1e-9);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Analysis<'a> {
    pub(super) chain: &'a Chain,
    pub(super) evolver: Evolver<'a>,
}

impl<'a> Analysis<'a> {
    /// Finds the communicating classes of `chain`. All other results are computed on demand.
    pub fn new(chain: &'a Chain, options: &Options) -> Analysis<'a> {
        // With less accurate solves, quantiles need far slower methods.
        let options = Options { tolerance: options.tolerance.min(DEFAULT_TOLERANCE), ..*options };
        Analysis { chain, evolver: Evolver::new(chain, &options) }
    }

    /// Returns the absorbing states, in increasing order.
    pub fn get_absorbing_states(&self) -> &[usize] {
        &self.evolver.operators.absorbing_states
    }

    /// Returns the shared resolvent, with its killing rate set to zero. It also provides the
    /// communicating classes and their stationary distributions.
    pub fn get_resolvent(&mut self) -> &mut Resolvent<'a> {
        self.evolver.operators.get_unkilled_resolvent()
    }

    /// Returns the mean time from each state until absorption or entry into a closed class.
    ///
    /// # Errors
    ///
    /// Fails if [`Resolvent::solve_right`] fails.
    pub fn compute_mean_times_to_closed_class(&mut self) -> Result<Vec<Wide>, Error> {
        let states = 0..self.chain.states();
        let resolvent = self.get_resolvent();
        let is_transient = states.map(|state| to_indicator(!resolvent.is_recurrent(state)));
        resolvent.solve_right(is_transient.collect())
    }

    /// Returns the mean absorption time from each state; infinite unless absorption is certain.
    ///
    /// # Errors
    ///
    /// Fails if [`Resolvent::solve_right`] fails.
    pub fn compute_mean_absorption_times(&mut self) -> Result<Vec<Wide>, Error> {
        let mean_times = self.compute_mean_times_to_closed_class()?;
        Ok(mark_infinite_times(mean_times, &self.find_states_with_uncertain_absorption()))
    }

    /// Returns the probability from each state of absorption in `absorbing_state`.
    ///
    /// # Errors
    ///
    /// Fails if [`Resolvent::solve_right`] fails.
    pub fn compute_absorption_probabilities(
        &mut self,
        absorbing_state: usize,
    ) -> Result<Vec<Wide>, Error> {
        let exits = self.chain.get_exits();
        let resolvent = self.get_resolvent();
        let classes = resolvent.get_classes();
        let absorbing_class = classes.get_class_index(absorbing_state);
        let is_certain = exits.iter().all(|&exit| exit == 0.0)
            && (0..classes.get_class_count())
                .all(|class| class == absorbing_class || !resolvent.is_closed(class));
        if is_certain {
            return Ok(vec![Wide::ONE; exits.len()]);
        }
        let is_target = (0..exits.len()).map(|state| to_indicator(state == absorbing_state));
        resolvent.solve_right(is_target.collect())
    }

    /// Returns the long-run average cost from each state. `costs` holds the cost per step, or per
    /// unit of time, in each state. The cost after an exit is zero.
    ///
    /// # Errors
    ///
    /// Fails if [`Resolvent::compute_stationary_distributions`] or [`Resolvent::solve_right`]
    /// fails.
    pub fn compute_average_costs(&mut self, costs: &[f64]) -> Result<Vec<Wide>, Error> {
        let resolvent = self.get_resolvent();
        // In each class, the stationary probabilities are overwritten by the average cost.
        let mut values = resolvent.compute_stationary_distributions()?;
        for class in 0..resolvent.get_classes().get_class_count() {
            let members = resolvent.get_classes().iter_members(class);
            let average_cost: Wide =
                members.clone().map(|state| values[state] * costs[state]).sum();
            for state in members {
                values[state] = average_cost;
            }
        }
        resolvent.solve_right(values)
    }

    /// Returns the expected total cost from each state until absorption or entry into a closed
    /// class. `costs` holds the cost per step, or per unit of time, in each state.
    ///
    /// # Errors
    ///
    /// Fails if [`Resolvent::solve_right`] fails.
    pub fn compute_total_costs(&mut self, costs: &[f64]) -> Result<Vec<Wide>, Error> {
        let resolvent = self.get_resolvent();
        let transient_costs = costs
            .iter()
            .enumerate()
            .map(|(state, &cost)| to_indicator(!resolvent.is_recurrent(state)) * cost);
        resolvent.solve_right(transient_costs.collect())
    }

    /// Returns for each state whether a closed class of several states is reachable from it.
    pub(super) fn find_states_with_uncertain_absorption(&self) -> Vec<bool> {
        let resolvent = &self.evolver.operators.resolvent;
        resolvent.compute_reachability(|class| {
            resolvent.is_closed(class) && resolvent.get_classes().iter_members(class).len() > 1
        })
    }

    pub(super) fn get_options(&self) -> &Options {
        self.evolver.operators.resolvent.get_options()
    }

    /// Returns an analysis of the chain of `stride`, with the same options.
    pub(super) fn create_strided_analysis<'s>(&self, stride: &'s Stride) -> Analysis<'s> {
        Analysis::new(&stride.chain, self.get_options())
    }
}

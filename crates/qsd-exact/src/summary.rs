//! The whole analysis of a chain from one start, in one call.

mod request;
mod result;

use qsd_core::{Chain, CommunicatingClasses, RunCallbacks, Wide};
pub use request::SummaryRequest;
pub use result::{AnalysisDiagnostic, ChainSummary, Costs, Hitting, Snapshot};

use crate::analysis::{
    Analysis, Lifetime, SurvivalHistory, compute_first_passage, compute_first_passage_distribution,
};
use crate::chain_solver::solve;
use crate::error::Error;
use crate::exit_uncertainty::estimate_time_uncertainty;
use crate::options::{Options, Solver};
use crate::surviving_states::SurvivingStates;

/// The probability of each absorbing state is given from every state if there are at most this many
/// absorbing states, or if that makes at most this many numbers.
const MAX_TABULATED_ABSORBING_STATES: usize = 16;
const MAX_TABULATED_PROBABILITIES: usize = 1_000_000;

/// Returns the classes of `chain`, its absorption times from `options.start`, and whatever else
/// `request` asks. Cancellation is checked between solves.
///
/// ```
/// use qsd_core::{Chain, Time};
/// use qsd_exact::{Options, summarize_chain};
///
/// // Two stages, each of mean duration 1/4, lead to the absorbing state 2.
/// let chain = Chain::from_moves(Time::Continuous, [(0, 1, 4.0), (1, 2, 4.0)], vec![0.0; 3])?;
/// let options = Options { start: Some(0), ..Options::default() };
/// let summary = summarize_chain(&chain, &Default::default(), &options, Default::default())?;
/// assert!((summary.lifetime.mean.to_f64() / 0.5 - 1.0).abs() < 1e-14);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If a solve exceeds a limit or does not converge, or the run is cancelled.
pub fn summarize_chain(
    chain: &Chain,
    request: &SummaryRequest,
    options: &Options,
    callbacks: RunCallbacks,
) -> Result<ChainSummary, Error> {
    let builder = SummaryBuilder {
        chain,
        engine: Analysis::new(chain, options),
        start_distribution: build_start_distribution(chain, options.start),
        diagnostics: Vec::new(),
        request,
        options,
        callbacks,
    };
    builder.build_summary()
}

/// Returns `start` as a distribution. Without one, it is uniform on the surviving states, if any.
fn build_start_distribution(chain: &Chain, start: Option<usize>) -> Vec<Wide> {
    let states = 0..chain.states();
    let surviving_count = states.clone().filter(|&state| !chain.is_absorbing(state)).count();
    let get_probability = |state: usize| match (start, surviving_count) {
        (Some(start), _) => f64::from(state == start),
        (None, 0) => 1.0 / chain.states() as f64,
        (None, _) => f64::from(!chain.is_absorbing(state)) / surviving_count as f64,
    };
    states.map(|state| get_probability(state).into()).collect()
}

struct SummaryBuilder<'a> {
    chain: &'a Chain,
    engine: Analysis<'a>,
    start_distribution: Vec<Wide>,
    diagnostics: Vec<AnalysisDiagnostic>,
    request: &'a SummaryRequest<'a>,
    options: &'a Options,
    callbacks: RunCallbacks<'a>,
}

impl SummaryBuilder<'_> {
    fn build_summary(mut self) -> Result<ChainSummary, Error> {
        let chain = self.chain;
        let time_uncertainty = estimate_time_uncertainty(
            chain,
            self.request.exit_uncertainty,
            self.engine.get_resolvent(),
            self.options.tolerance,
        )?;
        let absorbing_states = self.engine.get_absorbing_states().to_vec();
        let hitting = self.compute_hitting()?;
        let resolvent = self.engine.get_resolvent();
        let classes = resolvent.get_classes().clone();
        let class_indices = 0..classes.get_class_count();
        let is_closed: Vec<bool> =
            class_indices.clone().map(|class| resolvent.is_closed(class)).collect();
        let stationary = resolvent.compute_stationary_distributions()?;

        self.check_cancellation()?;
        let mut mean_absorption_times = None;
        let mut absorption_probabilities = None;
        if !self.request.is_start_only {
            mean_absorption_times = Some(self.engine.compute_mean_absorption_times()?);
            absorption_probabilities = self.compute_absorption_probabilities(&absorbing_states)?;
        }
        let has_other_closed_class =
            is_closed.iter().filter(|&&is_closed| is_closed).count() > absorbing_states.len();
        let mean_times_to_closed_class = has_other_closed_class
            .then(|| self.engine.compute_mean_times_to_closed_class())
            .transpose()?;
        let costs = self
            .request
            .state_costs
            .map(|state_costs| self.compute_costs(state_costs))
            .transpose()?;
        let lifetime = self.compute_lifetime()?;
        let snapshot = self.request.time.map(|time| self.compute_snapshot(time)).transpose()?;
        let history = self.compute_history(&lifetime)?;

        let expected_times = compute_expected_times(&lifetime, &classes, &is_closed);
        Ok(ChainSummary {
            start: self.options.start,
            start_distribution: self.start_distribution,
            periods: class_indices.map(|class| classes.compute_period(chain, class)).collect(),
            classes,
            is_closed,
            stationary,
            absorbing_states,
            mean_absorption_times,
            mean_times_to_closed_class,
            absorption_probabilities,
            lifetime,
            quantile_probabilities: self.request.quantile_probabilities.to_vec(),
            expected_times,
            history,
            hitting,
            snapshot,
            costs,
            time_uncertainty,
            diagnostics: self.diagnostics,
        })
    }

    fn check_cancellation(&self) -> Result<(), Error> {
        if (self.callbacks.is_cancelled)() { Err(Error::Cancelled) } else { Ok(()) }
    }

    fn compute_hitting(&self) -> Result<Option<Hitting>, Error> {
        let mut targets = self.request.targets.to_vec();
        if targets.is_empty() {
            return Ok(None);
        }
        targets.sort_unstable();
        targets.dedup();
        let chain = self.chain;
        let step_count = self.request.step_count;
        let first_passage_distribution = compute_first_passage_distribution(
            chain,
            &targets,
            &self.start_distribution,
            step_count,
        )?;
        let passage = compute_first_passage(chain, &targets, self.options)?;
        Ok(Some(Hitting { targets, passage, first_passage_distribution }))
    }

    fn compute_absorption_probabilities(
        &mut self,
        absorbing_states: &[usize],
    ) -> Result<Option<Vec<Vec<Wide>>>, Error> {
        let absorbing_state_count = absorbing_states.len();
        if absorbing_state_count > MAX_TABULATED_ABSORBING_STATES
            && absorbing_state_count.saturating_mul(self.chain.states())
                > MAX_TABULATED_PROBABILITIES
        {
            self.diagnostics
                .push(AnalysisDiagnostic::AbsorptionProbabilitiesOmitted { absorbing_state_count });
            return Ok(None);
        }
        let columns = absorbing_states
            .iter()
            .map(|&state| self.engine.compute_absorption_probabilities(state));
        Ok(Some(columns.collect::<Result<_, _>>()?))
    }

    fn compute_costs(&mut self, state_costs: &[f64]) -> Result<Costs, Error> {
        let average = self.engine.compute_average_costs(state_costs)?;
        Ok(Costs { average, total: self.engine.compute_total_costs(state_costs)? })
    }

    fn compute_lifetime(&mut self) -> Result<Lifetime, Error> {
        self.check_cancellation()?;
        let lifetime =
            self.engine.lifetime(&self.start_distribution, self.request.quantile_probabilities)?;
        if lifetime.quantiles.contains(&None) {
            self.diagnostics.push(AnalysisDiagnostic::QuantilesOmitted);
        }
        Ok(lifetime)
    }

    fn compute_snapshot(&mut self, time: f64) -> Result<Snapshot, Error> {
        self.check_cancellation()?;
        let distribution =
            self.engine.compute_transient_distribution(&self.start_distribution, time.into())?;
        if let Some(absolute_error) = distribution.absolute_error {
            self.diagnostics.push(AnalysisDiagnostic::AbsoluteAccuracy { absolute_error });
        }
        Ok(Snapshot { time, distribution })
    }

    /// Returns the survival curve, with the distance to the QSD if the conditioned distribution has
    /// that limit.
    fn compute_history(&mut self, lifetime: &Lifetime) -> Result<Option<SurvivalHistory>, Error> {
        if !self.request.has_history || !lifetime.probability.is_positive() {
            return Ok(None);
        }
        self.check_cancellation()?;
        let limit = self.compute_conditioned_limit();
        let limit = limit.as_ref().map(|(qsd, decay_rate)| (&qsd[..], *decay_rate));
        match self.engine.compute_history(
            &self.start_distribution,
            limit,
            1.0 - lifetime.probability.to_f64(),
        ) {
            Err(Error::TimeLimitExceeded { .. }) => {
                self.diagnostics.push(AnalysisDiagnostic::SurvivalCurveOmitted);
                Ok(None)
            }
            result => Ok(Some(result?)),
        }
    }

    /// Returns the QSD on all the states with its decay rate, if the conditioned distribution
    /// converges to it.
    fn compute_conditioned_limit(&mut self) -> Option<(Vec<Wide>, Wide)> {
        let surviving_states = SurvivingStates::new(self.chain);
        let start = surviving_states.convert_start(self.options.start).ok()?;
        let surviving_chain = surviving_states.build_chain()?;
        let exact =
            solve(&surviving_chain, &Options { start, solver: Solver::Auto, ..*self.options })
                .ok()?;
        if !exact.solution.stop.is_success() {
            return None;
        }
        if exact.structure.period > 1 {
            self.diagnostics.push(AnalysisDiagnostic::Periodic { period: exact.structure.period });
            return None;
        }
        Some((surviving_states.expand_values(exact.solution.qsd), exact.solution.decay_rate))
    }
}

/// Returns the time in each state before absorption. It is infinite in a closed class that is
/// entered, and zero in an absorbing state.
fn compute_expected_times(
    lifetime: &Lifetime,
    classes: &CommunicatingClasses,
    is_closed: &[bool],
) -> Vec<Wide> {
    let mut times = lifetime.visits.clone();
    for class in (0..classes.get_class_count()).filter(|&class| is_closed[class]) {
        let members = classes.iter_members(class);
        let is_infinite =
            members.len() > 1 && members.clone().any(|state| times[state].is_positive());
        for state in members {
            times[state] = if is_infinite { Wide::INFINITY } else { Wide::ZERO };
        }
    }
    times
}

//! The result of [`summarize_chain`](crate::summarize_chain).

use qsd_core::{CommunicatingClasses, Wide};

use crate::analysis::{FirstPassage, Lifetime, SurvivalHistory, TransientDistribution};

/// The result of [`summarize_chain`](crate::summarize_chain). Each per-state vector includes the
/// absorbing states.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ChainSummary {
    /// The start state; `None` is the uniform distribution on the surviving states.
    pub start: Option<usize>,
    /// The probability of each state at the start.
    pub start_distribution: Vec<Wide>,
    /// The communicating classes.
    pub classes: CommunicatingClasses,
    /// The period of each class.
    pub periods: Vec<usize>,
    /// Whether each class is closed.
    pub is_closed: Vec<bool>,
    /// For each state of a closed class, its probability in that class's stationary distribution.
    pub stationary: Vec<Wide>,
    /// The absorbing states, in increasing order.
    pub absorbing_states: Vec<usize>,
    /// From each state, unless only the start was asked about.
    pub mean_absorption_times: Option<Vec<Wide>>,
    /// From each state, if some closed class is not an absorbing state.
    pub mean_times_to_closed_class: Option<Vec<Wide>>,
    /// For each absorbing state, its probability from each state; `None` if they are too many, or
    /// only the start was asked about.
    pub absorption_probabilities: Option<Vec<Vec<Wide>>>,
    /// The time to absorption from the start.
    pub lifetime: Lifetime,
    /// The probabilities of its quantiles.
    pub quantile_probabilities: Vec<f64>,
    /// From the start, the expected time in each state before absorption.
    pub expected_times: Vec<Wide>,
    /// Survival, and the distance to the QSD, over time.
    pub history: Option<SurvivalHistory>,
    /// How the target states are reached.
    pub hitting: Option<Hitting>,
    /// The distribution at the requested time.
    pub snapshot: Option<Snapshot>,
    /// The costs from each state.
    pub costs: Option<Costs>,
    /// The relative uncertainty that the exits leave in each time, if it exceeds the tolerance.
    pub time_uncertainty: Option<f64>,
    /// What was omitted or approximated.
    pub diagnostics: Vec<AnalysisDiagnostic>,
}

/// How a set of target states is reached.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Hitting {
    /// The target states, in increasing order.
    pub targets: Vec<usize>,
    /// The probabilities and mean times.
    pub passage: FirstPassage,
    /// From the start, the probability that each of the steps `1, 2, …` is the first to end in a
    /// target.
    pub first_passage_distribution: Vec<Wide>,
}

/// The distribution at one time.
#[derive(Clone, Debug)]
pub struct Snapshot {
    /// The time.
    pub time: f64,
    /// The distribution from the start, with its accuracy.
    pub distribution: TransientDistribution,
}

/// The costs from each state.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Costs {
    /// The long-run average cost.
    pub average: Vec<Wide>,
    /// The total cost until absorption or a closed class.
    pub total: Vec<Wide>,
}

impl ChainSummary {
    /// Returns the number of states.
    pub fn get_state_count(&self) -> usize {
        self.start_distribution.len()
    }

    /// Returns the fraction of its lifetime that the chain spends in `state`. A chain that is never
    /// absorbed divides its time by the stationary distributions.
    pub fn compute_time_fraction(&self, state: usize) -> Wide {
        match self.expected_times[state] {
            time if time == Wide::INFINITY => self.stationary[state],
            _ if self.lifetime.mean == Wide::INFINITY => Wide::ZERO,
            time => time / self.lifetime.mean,
        }
    }

    /// Returns the mean of per-state `values` under the start distribution.
    pub fn average_over_start(&self, values: &[Wide]) -> Wide {
        let terms = self
            .start_distribution
            .iter()
            .zip(values)
            .filter(|(probability, _)| probability.is_positive());
        if terms.clone().any(|(_, &value)| value == Wide::INFINITY) {
            return Wide::INFINITY;
        }
        terms.map(|(&probability, &value)| probability * value).sum()
    }

    /// Returns the distribution at the requested time given survival; `None` if nothing survives.
    pub fn iter_conditioned_distribution(&self) -> Option<impl Iterator<Item = Wide> + Clone> {
        let distribution = &self.snapshot.as_ref()?.distribution;
        let condition_state = |(state, &probability): (usize, &Wide)| {
            let is_absorbing = self.absorbing_states.binary_search(&state).is_ok();
            if is_absorbing { Wide::ZERO } else { probability / distribution.survival }
        };
        let probabilities = distribution.probabilities.iter().enumerate();
        distribution.survival.is_positive().then(|| probabilities.map(condition_state))
    }
}

/// What [`summarize_chain`](crate::summarize_chain) left out or approximated.
#[derive(Clone, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's comment explains its fields")]
pub enum AnalysisDiagnostic {
    /// The absorbing states are so many that their probabilities are given only from the start.
    AbsorptionProbabilitiesOmitted { absorbing_state_count: usize },
    /// Some quantiles exceed the time budget.
    QuantilesOmitted,
    /// The survival curve exceeds the time budget.
    SurvivalCurveOmitted,
    /// The conditioned transient distribution has only this absolute accuracy.
    AbsoluteAccuracy { absolute_error: f64 },
    /// The conditioned distribution has this period, and so need not converge.
    Periodic { period: usize },
}

//! The natural actor on an autoregressive network, whose result is checked against particles.

use qsd_core::{Arrivals, BitString, Random, Solution, Stop, Wide, stream};
use qsd_load::{StateNames, StateSpace, TrainedDistribution};
use qsd_models::Marginal;
use qsd_rl::{
    AutoregressiveNetwork, Moments, PolicyGradient, PolicyGradientOptions, ReferenceMoments,
    SampleStatistics, compute_normalized_probabilities,
};
use qsd_sa::{DecayRate, Estimate, FlemingViotOptions};

use super::particles::{build_particle_options, run_particles};
use crate::accuracy::IntervalKind;
use crate::answer::{Answer, Detail, StandardErrors};
use crate::context::Context;
use crate::diagnostic::{ReferenceVariable, SolveDiagnostic};
use crate::error::Error;
use crate::method::MethodName;
use crate::options::SolveOptions;

/// The budget of the particles that check a network, for each of its bits.
const CHECK_TRANSITIONS_PER_BIT: u64 = 500_000;

/// An untrained network for a model.
pub(crate) struct NetworkSetup {
    pub(crate) network: AutoregressiveNetwork,
    pub(crate) space: StateSpace,
    /// The name and the code of each state, if the states are few.
    pub(crate) states: Option<(StateNames, Vec<BitString>)>,
}

/// Returns the random stream of a network's initial weights, which training does not use.
pub(crate) fn create_weight_stream(options: &SolveOptions) -> Random {
    stream(options.seed, u64::MAX)
}

pub(crate) fn train_network<P: Arrivals<Code = BitString>>(
    process: &P,
    setup: NetworkSetup,
    options: &SolveOptions,
    context: &Context,
    convert_error: impl Fn(P::Error) -> Error,
) -> Result<Answer, Error> {
    let bit_count = setup.network.get_bit_count();
    let check_options = FlemingViotOptions {
        transitions: CHECK_TRANSITIONS_PER_BIT * bit_count as u64,
        max_transitions: None,
        seed: !options.seed,
        ..build_particle_options(0, options, context)
    };
    let check_context = Context { progress: Some(&|_| context.report_progress(0.0)), ..*context };
    let reference = run_particles(process, check_options, &check_context, &convert_error)?.estimate;

    let mut training_options = PolicyGradientOptions::from_bit_count(bit_count);
    training_options.seed = options.seed;
    if let Some(sample_count) = options.transitions {
        training_options = training_options.with_sample_budget(sample_count);
    }
    let mut training =
        PolicyGradient::new(setup.network, process, training_options).map_err(convert_error)?;
    let stop = context.run_with_callbacks(|callbacks| training.train_family(callbacks));
    let transition_count = training.get_sample_count();
    let network = training.into_family();

    let statistics = SampleStatistics::from_family(&network, process, options.seed);
    let sampled_rate = statistics.estimate_decay_rate();
    let [lower, upper] = reference.decay_rate.interval();
    let (decay_rate, decay_rate_error) = match (sampled_rate, reference.decay_rate) {
        (Some(rate), _) => (rate.value, Some(rate.standard_error)),
        (None, DecayRate::Estimated(rate)) => (rate.value, Some(rate.standard_error)),
        (None, DecayRate::UpperBound(_)) => (0.0, None),
    };
    let codes = setup.states.as_ref().map_or(&[][..], |(_, codes)| codes);
    let solution = Solution {
        qsd: compute_normalized_probabilities(&network, codes),
        decay_rate: decay_rate.into(),
        decay_rate_bounds: [lower.min(decay_rate), upper.max(decay_rate)].map(Wide::from),
        error: None,
        stop,
    };
    let variable_names = process.variables();
    let sample_mean_errors =
        (0..variable_names.len()).map(|index| statistics.estimate_mean(index).standard_error);
    let standard_errors = StandardErrors {
        decay_rate: decay_rate_error,
        means: setup.states.is_none().then(|| sample_mean_errors.collect()),
        variances: None,
    };
    let detail = Detail::Stochastic {
        transition_count,
        simulated_time: 0.0,
        standard_errors: Some(standard_errors),
    };
    let mut answer = Answer::new(
        process.time(),
        MethodName::NaturalActor,
        solution,
        IntervalKind::Statistical,
        detail,
    );
    match setup.states {
        Some((names, _)) => answer.set_names(names),
        None => answer.marginals = collect_sample_marginals(&statistics, variable_names),
    }
    if sampled_rate.is_none() {
        answer.add_diagnostic(SolveDiagnostic::DecayRateFromParticles);
    }
    check_against_particles(&mut answer, &reference);
    answer.trained_distribution = Some(Box::new(TrainedDistribution::new(setup.space, network)));
    Ok(answer)
}

fn collect_sample_marginals(
    statistics: &SampleStatistics,
    variable_names: Vec<String>,
) -> Vec<(String, Marginal)> {
    let build_marginal = |(index, name)| {
        let probabilities =
            statistics.iter_marginal(index).map(|(value, probability)| (value, probability.into()));
        (name, Marginal::from_probabilities(probabilities))
    };
    variable_names.into_iter().enumerate().map(build_marginal).collect()
}

/// Records what the particles measured, and marks `answer` as not converged if that contradicts it.
fn check_against_particles(answer: &mut Answer, reference: &Estimate) {
    let mut is_consistent = reference.is_mixed;
    let mut variables = Vec::new();
    for ((name, marginal), expected) in answer.marginals.iter().zip(&reference.variables) {
        let moments = Moments { mean: marginal.mean, variance: marginal.variance };
        is_consistent &= moments.is_consistent_with(&ReferenceMoments {
            mean: expected.mean.value,
            mean_standard_error: expected.mean.standard_error,
            variance: expected.variance.value,
            variance_standard_error: expected.variance.standard_error,
        });
        variables.push(ReferenceVariable {
            name: name.clone(),
            mean: expected.mean,
            variance: expected.variance,
        });
    }
    answer.add_diagnostic(SolveDiagnostic::NetworkChecked(variables));
    if answer.solution.stop == Stop::BudgetExhausted && !is_consistent {
        answer.mark_not_converged(SolveDiagnostic::NetworkCheckFailed {
            is_mixed: reference.is_mixed,
        });
    }
}

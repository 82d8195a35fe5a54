//! The Fleming–Viot method on any process, with each state's probability where the states are few.

use std::convert::Infallible;

use ndarray::Array1;
use qsd_core::{ChainProcess, ObservedProcess, Process, Solution, Time, Wide};
use qsd_load::{Listed, StateNames};
use qsd_models::Marginal;
use qsd_sa::{DecayRate, FlemingViot, FlemingViotOptions, FlemingViotRun, VariableEstimate};

use crate::accuracy::IntervalKind;
use crate::answer::{Answer, Detail, StandardErrors};
use crate::context::Context;
use crate::diagnostic::SolveDiagnostic;
use crate::error::Error;
use crate::method::MethodName;
use crate::options::SolveOptions;

/// The smallest run holds this many states: a particle in each of 16 groups, and the start.
const MIN_STORED_STATES: f64 = 17.0;
/// The particles may use the available memory divided by this. The rest is for the model and the estimate.
const MEMORY_DIVISOR: usize = 2;

/// Converts the error of a process that has none.
pub(crate) fn convert_infallible(error: Infallible) -> Error {
    match error {}
}

/// Returns the settings of a run that estimates the marginals of the first `marginal_count` variables.
pub(crate) fn build_particle_options(
    marginal_count: usize,
    options: &SolveOptions,
    context: &Context,
) -> FlemingViotOptions {
    let defaults = FlemingViotOptions::default();
    FlemingViotOptions {
        transitions: options.transitions.unwrap_or(defaults.transitions),
        max_transitions: options.transitions,
        seed: options.seed,
        max_memory_bytes: defaults
            .max_memory_bytes
            .min(context.get_available_bytes() as usize / MEMORY_DIVISOR),
        marginal_count,
    }
}

/// With `disable_fallback`, checks that the memory does not reduce the limit on the particles, which
/// would change the estimate.
pub(crate) fn check_particle_memory(context: &Context) -> Result<(), Error> {
    if !context.disable_fallback {
        return Ok(());
    }
    let required_bytes = MEMORY_DIVISOR * FlemingViotOptions::default().max_memory_bytes;
    context.check_memory(required_bytes as f64, || "the full number of particles".to_owned())
}

/// Runs the method to its end, or until it is interrupted.
pub(crate) fn run_particles<P: Process>(
    process: &P,
    particle_options: FlemingViotOptions,
    context: &Context,
    convert_error: impl Fn(P::Error) -> Error,
) -> Result<FlemingViotRun, Error> {
    check_particle_memory(context)?;
    context.check_memory(MIN_STORED_STATES * process.get_state_bytes() as f64, || {
        "the particles".to_owned()
    })?;
    let particles = FlemingViot::new(process, particle_options).map_err(&convert_error)?;
    let run = context.run_with_callbacks(|callbacks| particles.run_with_callbacks(callbacks));
    run.map_err(convert_error)?.ok_or(Error::TooStiff)
}

/// Estimates the decay rate of `process` and the marginal of each of its variables, rounded to
/// integers. This is the body of a [`Simulator`](crate::Simulator) for any process.
///
/// # Errors
/// An error of the process, through `convert_error`; [`Error::TooStiff`]; or
/// [`Error::MemoryLimitExceeded`].
pub fn simulate_process<P: Process>(
    process: &P,
    options: &SolveOptions,
    context: &Context,
    convert_error: impl Fn(P::Error) -> Error,
) -> Result<Answer, Error> {
    let particle_options = build_particle_options(process.variables().len(), options, context);
    let run = run_particles(process, particle_options, context, convert_error)?;
    Ok(build_marginal_answer(process, &run))
}

/// Estimates each state's probability too. `get_state_index` maps a state to its index in `names`.
pub(crate) fn simulate_indexed_process<P: Process<Error = Infallible>>(
    process: &P,
    names: &StateNames,
    state_count: usize,
    get_state_index: impl Fn(&P::State) -> usize + Sync,
    options: &SolveOptions,
    context: &Context,
) -> Result<Answer, Error> {
    // The index is observed as a first variable, whose marginal is then the QSD.
    let variable_names = [&["state".to_owned()], names.get_variable_names()].concat();
    let observe_state = |state: &P::State, values: &mut [f64]| {
        let index = get_state_index(state);
        values[0] = index as f64;
        if let Some(states) = names.get_variables() {
            for (value, &count) in values[1..].iter_mut().zip(states.get_values(index)) {
                *value = f64::from(count);
            }
        }
    };
    let observed = ObservedProcess::new(process, variable_names, observe_state);
    let run = run_particles(
        &observed,
        build_particle_options(1, options, context),
        context,
        convert_infallible,
    )?;
    let (state_index, variables) =
        run.estimate.variables.split_first().expect("the index is observed");
    let mut answer = build_answer(process.time(), &run, variables);
    answer.solution.qsd = Array1::from_elem(state_count, Wide::ZERO);
    for &(state, probability) in &state_index.marginal {
        answer.solution.qsd[state as usize] = probability.into();
    }
    Ok(answer)
}

pub(crate) fn simulate_chain(
    listed: &Listed,
    options: &SolveOptions,
    context: &Context,
) -> Result<Answer, Error> {
    let process = ChainProcess::new(&listed.chain, listed.start)
        .map_err(|error| Error::from_no_qsd(error, &listed.names))?;
    let get_state_index = |&state: &u32| state as usize;
    simulate_indexed_process(
        &process,
        &listed.names,
        listed.chain.states(),
        get_state_index,
        options,
        context,
    )
}

/// Returns the answer of a `run` that estimated the marginal of every variable of `process`.
pub(crate) fn build_marginal_answer(process: &impl Process, run: &FlemingViotRun) -> Answer {
    let convert_marginal = |variable: &VariableEstimate| Marginal {
        values: variable.marginal.iter().map(|&(value, _)| value as i32).collect(),
        probabilities: variable
            .marginal
            .iter()
            .map(|&(_, probability)| probability.into())
            .collect(),
        mean: variable.mean.value,
        variance: variable.variance.value,
    };
    let variables = &run.estimate.variables;
    let mut answer = build_answer(process.time(), run, variables);
    answer.marginals =
        process.variables().into_iter().zip(variables.iter().map(convert_marginal)).collect();
    answer
}

/// Returns the decay rate of `run` and the standard errors of the model's `variables`, without a QSD.
fn build_answer(time: Time, run: &FlemingViotRun, variables: &[VariableEstimate]) -> Answer {
    let estimate = &run.estimate;
    let solution = Solution {
        qsd: Array1::default(0),
        decay_rate: estimate.decay_rate.get_value().unwrap_or(0.0).into(),
        decay_rate_bounds: estimate.decay_rate.interval().map(Wide::from),
        error: None,
        stop: run.stop,
    };
    let standard_errors = StandardErrors {
        decay_rate: match estimate.decay_rate {
            DecayRate::Estimated(rate) => Some(rate.standard_error),
            DecayRate::UpperBound(_) => None,
        },
        means: Some(variables.iter().map(|variable| variable.mean.standard_error).collect()),
        variances: Some(
            variables.iter().map(|variable| variable.variance.standard_error).collect(),
        ),
    };
    let detail = Detail::Stochastic {
        transition_count: run.transition_count,
        simulated_time: run.simulated_time,
        standard_errors: Some(standard_errors),
    };
    let mut answer =
        Answer::new(time, MethodName::FlemingViot, solution, IntervalKind::Statistical, detail);
    answer.add_diagnostic(SolveDiagnostic::Particles {
        group_count: estimate.group_count,
        particles_per_group: estimate.particles_per_group,
    });
    if let DecayRate::UpperBound(_) = estimate.decay_rate {
        answer.add_diagnostic(SolveDiagnostic::NoAbsorptionObserved);
    }
    if !estimate.is_mixed {
        answer.add_diagnostic(SolveDiagnostic::ParticlesNotMixed);
    }
    answer
}

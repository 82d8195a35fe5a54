//! From a model and some questions to its analysis.

mod costs;
mod options;
mod sensitivity;

use std::time::Instant;

use ndarray::Array1;
pub use options::AnalyzeOptions;
use qsd_core::{DEFAULT_TOLERANCE, Stop, Time, Wide};
use qsd_exact::{ChainSummary, Solver, SummaryRequest, summarize_chain};
use qsd_load::{Listed, ModelDiagnostic, StateNames};
pub use sensitivity::{ParameterSensitivity, Sensitivity, WeightSensitivity};

use crate::accuracy::Accuracy;
use crate::context::Context;
use crate::diagnostic::Diagnostic;
use crate::enumeration::{BlockingBound, EnumerationPurpose};
use crate::error::Error;
use crate::method::Method;
use crate::model::Model;
use crate::options::SolveOptions;
use crate::outcome::{Outcome, Timings};
use crate::solvers::exact::build_exact_options;

/// A chain of up to this many states gets its survival curve without being asked.
const MAX_AUTOMATIC_CURVE_STATES: usize = 1000;
/// The memory of the results, and of the copies of the chain.
const BYTES_PER_STATE: u64 = 200;
const BYTES_PER_TRANSITION: u64 = 24;

/// The result of [`analyze`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Analysis {
    /// The model's kind of time.
    pub time: Time,
    /// The labels and variables of the states, including the absorbing ones.
    pub names: StateNames,
    /// The classes, times, probabilities and costs.
    pub results: ChainSummary,
    /// The accuracy of the means, probabilities and costs, which come from linear solves.
    pub solve_accuracy: Accuracy,
    /// The derivatives of the decay rate.
    pub sensitivity: Option<Sensitivity>,
    /// How the model was read, and whatever qualifies the result.
    pub diagnostics: Vec<Diagnostic>,
    /// The time that the command took.
    pub timings: Timings,
}

impl Outcome for Analysis {
    /// An analysis that cannot converge returns an error instead.
    fn get_stop_reason(&self) -> Stop {
        Stop::Converged
    }

    fn get_diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    fn get_timings(&self) -> Timings {
        self.timings
    }
}

/// Returns the classes of `model`, its absorption times, and whatever else `options` ask.
///
/// # Errors
/// If an option is invalid, a requested quantity does not exist, or the model exceeds a limit.
pub fn analyze(model: Model, options: &AnalyzeOptions) -> Result<Analysis, Error> {
    analyze_with_context(model, options, &Context::default())
}

/// Returns the analysis of `model`, with the cancellation and limits of `context`.
///
/// # Errors
/// Those of [`analyze`].
pub fn analyze_with_context(
    model: Model,
    options: &AnalyzeOptions,
    context: &Context,
) -> Result<Analysis, Error> {
    options.validate_values()?;
    let start_time = Instant::now();
    let load_seconds = model.load_seconds;
    let method = Method::Exact(options.method);
    let solve_options =
        SolveOptions { method, tolerance: options.tolerance, ..SolveOptions::default() }
            .to_auxiliary();
    let parameters = model.kind.get_parameters();
    let differentiated_model = options.sensitivity.then(|| model.clone());
    let purpose = EnumerationPurpose::Analysis { targets: &options.target };
    let enumerated = model.enumerate_for(purpose, &solve_options, context)?;
    options.validate_for_time(enumerated.listed.chain.get_time())?;
    let enumeration_seconds = start_time.elapsed().as_secs_f64();

    let exact_options =
        reserve_memory(&enumerated.listed, options.method, &solve_options, context)?;
    let sensitivity = differentiated_model
        .map(|model| {
            sensitivity::compute_sensitivity(
                &model,
                &enumerated.listed,
                &exact_options,
                &solve_options,
                context,
            )
        })
        .transpose()?;
    let mut listed = enumerated.listed.with_explicit_absorbing_states(enumerated.absorbing_states);
    let state_costs = costs::resolve_costs(&listed, &parameters, options)?;
    let request = SummaryRequest {
        quantile_probabilities: &options.quantiles,
        targets: &listed.find_states(options.target.iter().map(String::as_str))?,
        step_count: options.steps as usize,
        time: options.at,
        state_costs: state_costs.as_deref(),
        has_history: options.curve || listed.chain.states() <= MAX_AUTOMATIC_CURVE_STATES,
        is_start_only: options.is_start_only,
        exit_uncertainty: &listed.exit_uncertainty,
    };
    let results = context.run_with_callbacks(|callbacks| {
        summarize_chain(&listed.chain, &request, &exact_options, callbacks)
    })?;

    if let Some(relative_error) = results.time_uncertainty {
        listed.diagnostics.push(ModelDiagnostic::UncertainAbsorptionTimes { relative_error });
    }
    let mut diagnostics: Vec<Diagnostic> =
        listed.diagnostics.into_iter().map(Diagnostic::Model).collect();
    diagnostics.extend(results.diagnostics.iter().cloned().map(Diagnostic::Analysis));
    diagnostics.extend(check_blocking_bounds(
        enumerated.blocking_bounds,
        &listed.names,
        &results,
        options.tolerance,
    ));
    // Rounding in a large elimination can exceed a tolerance below the default.
    let input_error = results.time_uncertainty.unwrap_or(options.tolerance);
    Ok(Analysis {
        time: listed.chain.get_time(),
        names: listed.names,
        solve_accuracy: Accuracy::Heuristic { relative_error: input_error.max(DEFAULT_TOLERANCE) },
        results,
        sensitivity,
        diagnostics,
        timings: Timings {
            read_seconds: load_seconds + enumeration_seconds,
            solve_seconds: start_time.elapsed().as_secs_f64() - enumeration_seconds,
        },
    })
}

/// Returns the solver's options, with the memory that the results and the chain's copies leave.
fn reserve_memory(
    listed: &Listed,
    solver: Solver,
    options: &SolveOptions,
    context: &Context,
) -> Result<qsd_exact::Options, Error> {
    let exact_options = build_exact_options(listed, options, context);
    let transition_count = listed.chain.get_transitions().get_values().len();
    let reserved_bytes = BYTES_PER_STATE * listed.chain.states() as u64
        + BYTES_PER_TRANSITION * transition_count as u64;
    let limited_context = Context { memory_limit: Some(exact_options.memory_limit), ..*context };
    limited_context.check_memory(reserved_bytes as f64, || "the analysis".to_owned())?;
    let memory_limit = exact_options.memory_limit.saturating_sub(reserved_bytes);
    Ok(qsd_exact::Options { solver, memory_limit, ..exact_options })
}

/// Returns a diagnostic for each of `bounds` whose states hold more than `tolerance` of the time.
fn check_blocking_bounds(
    bounds: Vec<BlockingBound>,
    names: &StateNames,
    results: &ChainSummary,
    tolerance: f64,
) -> Vec<Diagnostic> {
    let Some(states) = names.get_variables().filter(|_| !bounds.is_empty()) else {
        return Vec::new();
    };
    let time_fractions: Array1<Wide> =
        (0..results.get_state_count()).map(|state| results.compute_time_fraction(state)).collect();
    let check_bound = |bound: BlockingBound| {
        let fraction = states.sum_subset_probability(&bound.states, time_fractions.view());
        bound.check_fraction(fraction, true, tolerance).map(Diagnostic::Model)
    };
    bounds.into_iter().filter_map(check_bound).collect()
}

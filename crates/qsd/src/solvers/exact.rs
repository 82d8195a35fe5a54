//! The deterministic methods on an enumerated chain.

use qsd_core::{PowerOptions, Stop, power_method};
use qsd_exact::{ClassStructure, ExactSolution, GapMode, Solver};
use qsd_load::{Listed, ModelDiagnostic};

use crate::accuracy::IntervalKind;
use crate::answer::{Answer, Detail};
use crate::context::Context;
use crate::diagnostic::SolveDiagnostic;
use crate::error::Error;
use crate::method::{Method, MethodName};
use crate::options::SolveOptions;

/// A chain of up to this many states always fits, so the free memory is not queried for it.
const MAX_UNCHECKED_STATES: usize = 1000;

/// Returns the bytes that the exact solver may use on a chain of `state_count` states.
pub(crate) fn get_memory_limit(state_count: usize, context: &Context) -> u64 {
    if state_count > MAX_UNCHECKED_STATES {
        context.get_available_bytes()
    } else {
        qsd_exact::Options::default().memory_limit
    }
}

/// Returns the exact solver's options for `listed`, with [`Solver::Auto`].
pub(crate) fn build_exact_options(
    listed: &Listed,
    options: &SolveOptions,
    context: &Context,
) -> qsd_exact::Options {
    qsd_exact::Options {
        tolerance: options.tolerance,
        start: listed.start,
        solver: Solver::Auto,
        compute_right_vector: options.right_vector,
        gap_mode: match options.gap {
            Some(true) => GapMode::Always,
            Some(false) => GapMode::Skip,
            None => GapMode::IfCheap,
        },
        memory_limit: get_memory_limit(listed.chain.states(), context),
        disable_fallback: context.disable_fallback,
    }
}

/// Solves `listed`, which has no absorbing states, by `solver`.
pub(crate) fn solve_exactly(
    listed: &Listed,
    solver: Solver,
    options: &SolveOptions,
    context: &Context,
) -> Result<ExactSolution, Error> {
    let exact_options =
        qsd_exact::Options { solver, ..build_exact_options(listed, options, context) };
    let plans = context.cache.map(|cache| &cache.plans);
    qsd_exact::solve_with_cache(&listed.chain, &exact_options, plans).map_err(|error| match error {
        qsd_exact::Error::NoQsd(error) => Error::from_no_qsd(error, &listed.names),
        other => Error::Exact(other),
    })
}

/// Returns the `exact` solution of `listed` as an answer.
pub(crate) fn build_exact_answer(listed: &Listed, exact: ExactSolution) -> Answer {
    let mut diagnostics = describe_structure(listed, &exact.structure);
    diagnostics.extend(describe_stop_reason(&exact));
    let ExactSolution { solution, right_vector, gap, structure, solver, operation_counts, .. } =
        exact;
    // Gauss–Seidel iteration derives its bounds from its error estimate.
    let bounds_kind =
        if solver == Solver::Iterative { IntervalKind::Heuristic } else { IntervalKind::Bounded };
    let detail = Detail::Exact { right_vector, gap, structure, operation_counts };
    let method = Method::Exact(solver).get_name();
    let mut answer = Answer::new(listed.chain.get_time(), method, solution, bounds_kind, detail);
    answer.prepend_diagnostics(diagnostics);
    answer
}

fn describe_structure(listed: &Listed, structure: &ClassStructure) -> Vec<SolveDiagnostic> {
    let mut diagnostics = Vec::new();
    if structure.class_count > 1
        && let [first, tied @ ..] = &structure.dominant_classes[..]
    {
        diagnostics.push(SolveDiagnostic::Reducible {
            class_count: structure.class_count,
            dominant_class: listed.names.list_states(first.iter().copied()),
            tie_count: tied.len(),
        });
    }
    let get_start = || listed.start.map(|start| listed.names.get_label(start).into_owned());
    if structure.depends_on_start {
        diagnostics.push(SolveDiagnostic::DependsOnStart { start: get_start() });
    } else if structure.unreachable_state_count > 0 {
        let state_count = structure.unreachable_state_count;
        diagnostics.push(SolveDiagnostic::UnreachableStates { state_count, start: get_start() });
    }
    if structure.period > 1 {
        diagnostics.push(SolveDiagnostic::Periodic { period: structure.period });
    }
    diagnostics
}

fn describe_stop_reason(exact: &ExactSolution) -> Option<SolveDiagnostic> {
    match (exact.solution.stop, exact.solution.error, exact.solver) {
        (Stop::IllConditioned, ..) => Some(SolveDiagnostic::IllConditioned),
        (Stop::NotConverged, Some(_), _) => Some(SolveDiagnostic::NearlyDegenerate),
        (Stop::NotConverged, None, Solver::Iterative) => {
            Some(SolveDiagnostic::GaussSeidelNotConverged)
        }
        (Stop::NotConverged, None, _) => Some(SolveDiagnostic::InverseIterationNotConverged),
        _ => None,
    }
}

/// Widens the error and the bounds of `answer` by the rounding of the input of `listed`.
pub(crate) fn widen_answer(
    listed: &Listed,
    answer: &mut Answer,
    options: &SolveOptions,
    context: &Context,
) -> Result<(), Error> {
    if listed.exit_uncertainty.is_empty() {
        return Ok(());
    }
    let options = build_exact_options(listed, &options.to_auxiliary(), context);
    let uncertainty = qsd_exact::widen_solution(
        &listed.chain,
        &listed.exit_uncertainty,
        &mut answer.solution,
        &options,
    )?;
    if let Some(relative_error) = uncertainty {
        answer.add_diagnostic(ModelDiagnostic::UncertainDecayRate { relative_error });
    }
    Ok(())
}

pub(crate) fn solve_by_power_method(
    listed: &Listed,
    options: &SolveOptions,
) -> Result<Answer, Error> {
    let max_transitions = options.transitions.unwrap_or(PowerOptions::default().max_transitions);
    let power_options = PowerOptions { tolerance: options.tolerance, max_transitions };
    let solution = power_method(&listed.chain, listed.start, &power_options)
        .map_err(|error| Error::from_no_qsd(error, &listed.names))?;
    let time = listed.chain.get_time();
    let mut answer =
        Answer::new(time, MethodName::Power, solution, IntervalKind::Bounded, Detail::Power);
    match answer.solution.stop {
        Stop::Underflow => answer.add_diagnostic(SolveDiagnostic::PowerMethodUnderflow),
        Stop::NotConverged => answer.add_diagnostic(SolveDiagnostic::PowerMethodNotConverged),
        _ => {}
    }
    Ok(answer)
}

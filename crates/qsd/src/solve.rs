//! From a model and a method to an answer.

use std::time::Instant;

use qsd_core::Stop;
use qsd_exact::Solver;

use crate::accuracy::IntervalKind;
use crate::answer::Answer;
use crate::context::Context;
use crate::diagnostic::{Diagnostic, SolveDiagnostic};
use crate::enumeration::{EnumeratedModel, EnumerationPurpose};
use crate::error::{Capability, Error};
use crate::method::Method;
use crate::model::Model;
use crate::model_kind::Simulator;
use crate::options::SolveOptions;
use crate::solvers::{exact, particles, samplers, verification};

/// Returns the QSD of `model`. Check [`Answer::converged`] before using it.
///
/// # Errors
/// If an option is invalid, the model has no QSD, or it exceeds a limit.
pub fn solve(model: Model, options: &SolveOptions) -> Result<Answer, Error> {
    solve_with_context(model, options, &Context::default())
}

/// Returns the QSD of `model`, with the progress, cancellation and limits of `context`.
///
/// # Errors
/// Those of [`solve`].
pub fn solve_with_context(
    model: Model,
    options: &SolveOptions,
    context: &Context,
) -> Result<Answer, Error> {
    let options = &options.to_validated()?;
    let start_time = Instant::now();
    let load_seconds = model.load_seconds;
    let mut answer = match (options.method, model.kind.get_simulator()) {
        (Method::Autoregressive, _) => {
            refuse_absorbing_labels(&model, "the autoregressive family")?;
            model.kind.train_network(options, context)?
        }
        (Method::FlemingViot, Some(simulator)) => {
            simulate_model(&model, simulator, options, context)?
        }
        (Method::Exact(Solver::Auto), Some(simulator)) => {
            solve_or_simulate(&model, simulator, options, context)?
        }
        _ => solve_enumerated(model, options, context)?,
    };
    if answer.solution.stop == Stop::Interrupted {
        answer.add_diagnostic(Diagnostic::Interrupted);
    }
    answer.timings.solve_seconds = start_time.elapsed().as_secs_f64() - answer.timings.read_seconds;
    answer.timings.read_seconds += load_seconds;
    Ok(answer)
}

/// Only an enumerated chain can have states made absorbing by their labels.
fn refuse_absorbing_labels(model: &Model, target: &'static str) -> Result<(), Error> {
    if model.absorbing_labels.is_empty() {
        Ok(())
    } else {
        Err(Error::InapplicableOption { option: "absorbing", target })
    }
}

fn simulate_model(
    model: &Model,
    simulator: &dyn Simulator,
    options: &SolveOptions,
    context: &Context,
) -> Result<Answer, Error> {
    // Memory that passes this check also holds the most states that are labeled.
    particles::check_particle_memory(context)?;
    let needs_enumeration = !simulator.can_label_states() || !model.absorbing_labels.is_empty();
    if needs_enumeration && let Some(listed) = model.enumerate_if_small(options, context)? {
        return solve_enumerated(listed.into(), options, context);
    }
    refuse_absorbing_labels(model, "a model whose states are not enumerated")?;
    simulator.run_simulation(options, context)
}

/// Solves `model` exactly, or simulates it if its states cannot be enumerated.
fn solve_or_simulate(
    model: &Model,
    simulator: &dyn Simulator,
    options: &SolveOptions,
    context: &Context,
) -> Result<Answer, Error> {
    let can_fall_back = !context.disable_fallback && model.absorbing_labels.is_empty();
    match solve_enumerated(model.clone(), options, context) {
        Err(Error::Unsupported(Capability::Enumeration)) => {
            simulate_model(model, simulator, options, context)
        }
        Err(error) if error.is_size_limit() && can_fall_back => {
            tracing::info!(%error, "simulating instead");
            let mut answer = simulator.run_simulation(options, context)?;
            answer.prepend_diagnostics([SolveDiagnostic::SimulatedInstead]);
            Ok(answer)
        }
        result => result,
    }
}

/// Enumerates `model` and solves its chain. The answer's `read_seconds` are those of the
/// enumeration.
pub(crate) fn solve_enumerated(
    model: Model,
    options: &SolveOptions,
    context: &Context,
) -> Result<Answer, Error> {
    let start_time = Instant::now();
    let EnumeratedModel { listed, blocking_bounds, is_truncated, solution, .. } =
        model.enumerate_for(EnumerationPurpose::Solution, options, context)?;
    let listed = listed.surviving()?;
    // Enumeration counts as reading, unless it needed solves.
    let read_seconds = if solution.is_some() { 0.0 } else { start_time.elapsed().as_secs_f64() };
    let transitions = listed.chain.get_transitions().get_values().len();
    tracing::info!(states = listed.chain.states(), transitions, "solving");

    let mut answer = match options.method {
        Method::Exact(solver) => {
            let solution = match solution {
                Some(solution) if solver == Solver::Auto || solver == solution.solver => solution,
                _ => exact::solve_exactly(&listed, solver, options, context)?,
            };
            exact::build_exact_answer(&listed, solution)
        }
        Method::Power => exact::solve_by_power_method(&listed, options)?,
        Method::NaturalActor(_) => samplers::solve_by_natural_actor(&listed, options, context)?,
        Method::FlemingViot => particles::simulate_chain(&listed, options, context)?,
        _ => samplers::solve_by_replicates(&listed, options, context)?,
    };
    // Bounds that are proved for the truncated chain are not proved for the model.
    if is_truncated && answer.decay_rate_bounds_kind == IntervalKind::Bounded {
        answer.decay_rate_bounds_kind = IntervalKind::Heuristic;
    }
    verification::verify_estimate(&listed, &mut answer, options, context)?;
    exact::widen_answer(&listed, &mut answer, options, context)?;
    for bound in blocking_bounds {
        let states = listed.names.get_variables().expect("only a variable has a bound");
        let probability = states.sum_subset_probability(&bound.states, answer.solution.qsd.view());
        if let Some(diagnostic) = bound.check_fraction(probability, false, options.tolerance) {
            answer.add_diagnostic(diagnostic);
        }
    }
    answer.prepend_diagnostics(listed.diagnostics);
    answer.set_names(listed.names);
    answer.timings.read_seconds = read_seconds;
    Ok(answer)
}

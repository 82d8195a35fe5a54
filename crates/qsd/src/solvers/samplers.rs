//! The paper's samplers and the natural actor, on an enumerated chain.

use ndarray::Array1;
use qsd_core::{Chain, ReachableChain, ReplicateOptions, ReplicatedEstimate, run_replicates};
use qsd_load::Listed;
use qsd_rl::NaturalActorOptions;

use crate::accuracy::IntervalKind;
use crate::answer::{Answer, Detail, StandardErrors};
use crate::context::Context;
use crate::diagnostic::SolveDiagnostic;
use crate::error::Error;
use crate::method::MethodName;
use crate::options::SolveOptions;

fn find_reachable_chain(listed: &Listed) -> Result<ReachableChain<'_>, Error> {
    ReachableChain::new(&listed.chain, listed.start)
        .map_err(|error| Error::from_no_qsd(error, &listed.names))
}

/// Returns the mean of independent runs of the sampler `options.method`, from the uniform start.
pub(crate) fn solve_by_replicates(
    listed: &Listed,
    options: &SolveOptions,
    context: &Context,
) -> Result<Answer, Error> {
    let reachable = find_reachable_chain(listed)?;
    let state_count = reachable.get_chain().states();
    let method = options.method.with_scaled_batch(state_count);
    let theta = Array1::zeros(state_count - 1);
    let create_estimator = |chain: &Chain, random| {
        method.create_estimator(chain, theta.view(), random).expect("the method is a sampler")
    };
    let defaults = ReplicateOptions::default();
    let max_transitions = options.transitions.unwrap_or(defaults.max_transitions);
    let replicate_options = ReplicateOptions { max_transitions, seed: options.seed, ..defaults };
    let estimate = context.run_with_callbacks(|callbacks| {
        run_replicates(&reachable, create_estimator, &replicate_options, callbacks)
    })?;

    let means = listed.names.get_variables().and_then(|states| {
        let compute_error = |variable: usize| {
            estimate.compute_standard_error(|state| f64::from(states.get_values(state)[variable]))
        };
        (0..states.get_variable_names().len()).map(compute_error).collect()
    });
    let detail = Detail::Stochastic {
        transition_count: estimate.sum_work().transitions,
        simulated_time: estimate.sum_simulated_time(),
        standard_errors: Some(StandardErrors {
            decay_rate: estimate.decay_rate_standard_error,
            means,
            variances: None,
        }),
    };
    let diagnostics = describe_replicates(&estimate);
    let time = listed.chain.get_time();
    let mut answer =
        Answer::new(time, method.get_name(), estimate.solution, IntervalKind::Bounded, detail);
    answer.prepend_diagnostics(diagnostics);
    Ok(answer)
}

fn describe_replicates(estimate: &ReplicatedEstimate) -> Vec<SolveDiagnostic> {
    let mut diagnostics =
        vec![SolveDiagnostic::Replicated { run_count: estimate.replicates.len() }];
    if let Some(divergence) = estimate.find_earliest_divergence() {
        diagnostics.push(SolveDiagnostic::RunDiverged { iteration: divergence.iteration });
    }
    if !estimate.has_updated_all_replicates() {
        diagnostics.push(SolveDiagnostic::RunWithoutUpdate);
    }
    let truncated_count = estimate.count_truncated_tours();
    if truncated_count > 0 {
        let tour_count = estimate.sum_work().iterations;
        diagnostics.push(SolveDiagnostic::ToursTruncated { truncated_count, tour_count });
    }
    if estimate.solution.decay_rate.is_zero() {
        diagnostics.push(SolveDiagnostic::NoExitProbability);
    }
    diagnostics
}

pub(crate) fn solve_by_natural_actor(
    listed: &Listed,
    options: &SolveOptions,
    context: &Context,
) -> Result<Answer, Error> {
    let reachable = find_reachable_chain(listed)?;
    let actor_options = NaturalActorOptions {
        tolerance: options.tolerance,
        max_updates: options.transitions,
        seed: options.seed,
    };
    let result = context.run_with_callbacks(|callbacks| {
        qsd_rl::solve_by_natural_actor(&reachable, &actor_options, callbacks)
    })?;
    // An error estimate narrows the proved bounds.
    let bounds_kind = if result.solution.error.is_some() {
        IntervalKind::Heuristic
    } else {
        IntervalKind::Bounded
    };
    let detail = Detail::Stochastic {
        transition_count: result.update_count,
        simulated_time: 0.0,
        standard_errors: None,
    };
    let time = listed.chain.get_time();
    let mut answer =
        Answer::new(time, MethodName::NaturalActor, result.solution, bounds_kind, detail);
    if let Some(cause) = result.non_convergence_cause {
        answer.add_diagnostic(SolveDiagnostic::NaturalActorNotConverged(cause));
    }
    Ok(answer)
}

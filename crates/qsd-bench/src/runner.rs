//! Runs the methods of an experiment, and measures their errors against the exact solver.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use ndarray::Array1;
use qsd_core::{Estimator, Work, stream};
use rayon::prelude::*;

use crate::case::Case;
use crate::experiment::Experiment;
use crate::facade::{self, Error, Method, MethodName};
use crate::method::{BenchmarkMethod, NO_LIMIT};
use crate::outcome::{CaseOutcome, Measurement, MethodOutcome, Outcome, Run, compute_l2_distance};

/// The resolution of one run's progress, which is summed in an atomic integer.
const TICKS_PER_RUN: f64 = 1e6;

impl Experiment {
    /// Runs every method, with the seeds of a sampler in parallel. Only the times depend on the
    /// number of threads. `report_progress` receives the completed fraction, from any thread.
    ///
    /// # Errors
    /// If a solver fails, or an estimator cannot start. Divergence is part of the outcome.
    ///
    /// # Panics
    /// If the user's own estimator returns an estimate whose length is not the number of states.
    pub fn run(&self, report_progress: &(dyn Fn(f64) + Sync)) -> Result<Outcome<'_>, Error> {
        let methods = self.cases.iter().flat_map(|case| &case.methods);
        let sampler_count = methods.filter(|method| method.is_sampler()).count();
        let runner = Runner {
            experiment: self,
            run_count: sampler_count * self.seed_count as usize,
            completed_ticks: AtomicU64::new(0),
            report_progress,
        };
        let cases = self.cases.iter().map(|case| runner.run_case(case));
        Ok(Outcome { experiment: self, cases: cases.collect::<Result<_, _>>()? })
    }
}

/// The state that the runs of one experiment share.
struct Runner<'a> {
    experiment: &'a Experiment,
    /// The number of sampler runs in all cases.
    run_count: usize,
    completed_ticks: AtomicU64,
    report_progress: &'a (dyn Fn(f64) + Sync),
}

impl Runner<'_> {
    /// Solves `case` exactly, then runs each of its methods.
    fn run_case(&self, case: &Case) -> Result<CaseOutcome, Error> {
        let reference = facade::solve_chain(&case.listed, MethodName::Auto.into(), None)?;
        let exact_qsd = reference.solution.to_probabilities();
        let mut races = Vec::new();
        for method in &case.methods {
            let label = case.qualify_label(&method.label);
            tracing::info!(experiment = self.experiment.name, method = label, "running");
            races.push(match method.get_builtin() {
                Some(solver) if !method.is_sampler() => {
                    run_solver(case, solver, method.budget, &exact_qsd)?
                }
                _ => self.run_sampler(case, method, &exact_qsd)?,
            });
        }
        Ok(CaseOutcome { reference, races })
    }

    /// Runs every seed of the sampler `method` in parallel.
    fn run_sampler(
        &self,
        case: &Case,
        method: &BenchmarkMethod,
        exact_qsd: &Array1<f64>,
    ) -> Result<MethodOutcome, Error> {
        let run_indices = (0..self.experiment.seed_count).into_par_iter().with_max_len(1);
        let runs = run_indices.map(|run_index| {
            let random = stream(self.experiment.seed, run_index.into());
            let result = case.create_estimator(method, random).expect("the method is a sampler");
            let mut estimator = result.map_err(facade::convert_setup_error)?;
            Ok(self.measure_run(estimator.as_mut(), method, exact_qsd))
        });
        Ok(MethodOutcome { runs: runs.collect::<Result<_, Error>>()?, solver_result: None })
    }

    /// Advances `estimator` to the budget of `method`, and measures its error at each checkpoint.
    fn measure_run(
        &self,
        estimator: &mut dyn Estimator,
        method: &BenchmarkMethod,
        exact_qsd: &Array1<f64>,
    ) -> Run {
        let budget = method.budget;
        let mut measurements = Vec::new();
        let mut divergence_iteration = None;
        let mut seconds = 0.0;
        let mut reported_fraction = 0.0;
        for iterations in iter_checkpoint_iterations(self.experiment.points_per_decade) {
            let previous_work = estimator.get_work();
            if previous_work.has_reached(budget) || divergence_iteration.is_some() {
                break;
            }
            if iterations <= previous_work.iterations {
                continue;
            }
            let limit = Work { iterations: iterations.min(budget.iterations), ..budget };
            let start_time = Instant::now();
            let result = estimator.advance(limit);
            seconds += start_time.elapsed().as_secs_f64();

            let work = estimator.get_work();
            if let Err(divergence) = result {
                divergence_iteration = Some(divergence.iteration);
            } else if work == previous_work {
                // The estimator has stopped before its budget.
                break;
            } else {
                let error =
                    compute_l2_distance(&read_estimate(estimator, method, exact_qsd), exact_qsd);
                if error.is_finite() {
                    measurements.push(Measurement { work, seconds, error });
                } else {
                    divergence_iteration = Some(work.iterations);
                }
            }
            let fraction = compute_budget_fraction(work, budget);
            self.add_progress(fraction - reported_fraction);
            reported_fraction = fraction;
        }
        Run {
            measurements,
            estimate: read_estimate(estimator, method, exact_qsd),
            truncated_tour_count: estimator.get_truncated_tour_count(),
            divergence_iteration,
        }
    }

    /// Records that a further `run_fraction` of one run is complete, and reports the total.
    fn add_progress(&self, run_fraction: f64) {
        let ticks = (run_fraction * TICKS_PER_RUN) as u64;
        let completed_ticks = self.completed_ticks.fetch_add(ticks, Ordering::Relaxed) + ticks;
        (self.report_progress)(completed_ticks as f64 / TICKS_PER_RUN / self.run_count as f64);
    }
}

/// Runs `solver` once on `case`, within the transitions of `budget`.
fn run_solver(
    case: &Case,
    solver: Method,
    budget: Work,
    exact_qsd: &Array1<f64>,
) -> Result<MethodOutcome, Error> {
    let max_transitions = (budget.transitions != NO_LIMIT).then_some(budget.transitions);
    let result = facade::solve_chain(&case.listed, solver, max_transitions)?;
    let estimate = result.solution.to_probabilities();
    let measurement = Measurement {
        work: Work::default(),
        seconds: result.seconds,
        error: compute_l2_distance(&estimate, exact_qsd),
    };
    let run = Run {
        measurements: vec![measurement],
        estimate,
        truncated_tour_count: None,
        divergence_iteration: None,
    };
    Ok(MethodOutcome { runs: vec![run], solver_result: Some(result) })
}

/// Returns the estimate of `estimator`, which must have the length of `exact_qsd`.
fn read_estimate(
    estimator: &dyn Estimator,
    method: &BenchmarkMethod,
    exact_qsd: &Array1<f64>,
) -> Array1<f64> {
    let estimate = estimator.estimate();
    assert!(
        estimate.len() == exact_qsd.len(),
        "the estimate of the method `{}` must have {} values, got {}",
        method.label,
        exact_qsd.len(),
        estimate.len()
    );
    estimate
}

/// Returns the unending sequence `round(10^(k / points_per_decade))` for `k = 0, 1, …`.
fn iter_checkpoint_iterations(points_per_decade: u32) -> impl Iterator<Item = u64> {
    (0u32..).map(move |index| {
        10f64.powf(f64::from(index) / f64::from(points_per_decade)).round() as u64
    })
}

/// Returns the fraction of `budget` that `work` has used, by whichever limit is nearer.
fn compute_budget_fraction(work: Work, budget: Work) -> f64 {
    let iteration_fraction = work.iterations as f64 / budget.iterations as f64;
    let transition_fraction = work.transitions as f64 / budget.transitions as f64;
    iteration_fraction.max(transition_fraction).min(1.0)
}

//! The results of an experiment, and their statistics over the runs.

use ndarray::Array1;
use qsd_core::Work;

use crate::case::Case;
use crate::experiment::Experiment;
use crate::facade::SolverResult;
use crate::method::BenchmarkMethod;

/// One measurement of a run's error.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Measurement {
    /// The cumulative work.
    pub work: Work,
    /// The cumulative time of the method, excluding the time to measure the error.
    pub seconds: f64,
    /// The Euclidean distance to the exact QSD.
    pub error: f64,
}

impl Measurement {
    pub(crate) fn get_iterations(&self) -> f64 {
        self.work.iterations as f64
    }

    pub(crate) fn get_transitions(&self) -> f64 {
        self.work.transitions as f64
    }
}

/// One seed of one method.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Run {
    /// The measurements, at the same iterations as those of the other seeds until the run stops.
    pub measurements: Vec<Measurement>,
    /// The final estimate of the QSD.
    pub estimate: Array1<f64>,
    /// The number of tours that were truncated, if the method simulates tours.
    pub truncated_tour_count: Option<u64>,
    /// The iteration at which the run diverged, if it did.
    pub divergence_iteration: Option<u64>,
}

/// Every run of one method.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MethodOutcome {
    /// One run for each seed. A method that is not a sampler has one run with one measurement.
    pub runs: Vec<Run>,
    /// The full result of a method that is not a sampler.
    pub solver_result: Option<SolverResult>,
}

/// The results on one chain.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CaseOutcome {
    /// The result of the exact solver, from which errors are measured.
    pub reference: SolverResult,
    /// One outcome for each method of the case, in the same order.
    pub races: Vec<MethodOutcome>,
}

/// The results of an experiment.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome<'a> {
    /// The experiment that was run.
    pub experiment: &'a Experiment,
    /// One outcome for each case of the experiment, in the same order.
    pub cases: Vec<CaseOutcome>,
}

/// Returns the quantile of `values` at `probability`, by linear interpolation.
pub(crate) fn compute_quantile(values: impl Iterator<Item = f64>, probability: f64) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    let rank = probability * (values.len() - 1) as f64;
    let lower = values[rank.floor() as usize];
    let upper = values[rank.ceil() as usize];
    // Interpolating between equal infinite values would give NaN.
    if lower == upper { lower } else { lower + (upper - lower) * rank.fract() }
}

/// Returns the median of `values`.
pub(crate) fn compute_median(values: impl Iterator<Item = f64>) -> f64 {
    compute_quantile(values, 0.5)
}

/// Returns the Euclidean distance between two distributions on the same states.
pub(crate) fn compute_l2_distance(actual: &Array1<f64>, expected: &Array1<f64>) -> f64 {
    let squares = actual.iter().zip(expected).map(|(actual, expected)| (actual - expected).powi(2));
    squares.sum::<f64>().sqrt()
}

impl MethodOutcome {
    /// Returns, for each checkpoint that every run reached, the measurements of all the runs.
    pub(crate) fn iter_checkpoints(
        &self,
    ) -> impl Iterator<Item = impl Iterator<Item = &Measurement> + Clone> {
        let checkpoint_count = self.runs.iter().map(|run| run.measurements.len()).min();
        (0..checkpoint_count.unwrap_or(0))
            .map(|index| self.runs.iter().map(move |run| &run.measurements[index]))
    }

    /// Returns the median error after `iterations`, if every run was measured at that count.
    pub fn median_error_at(&self, iterations: u64) -> Option<f64> {
        let checkpoint = self.iter_checkpoints().find(|checkpoint| {
            checkpoint.clone().all(|measurement| measurement.work.iterations == iterations)
        })?;
        Some(compute_median(checkpoint.map(|measurement| measurement.error)))
    }

    /// Returns the median error at the last checkpoint that every run reached, unless a run failed.
    pub fn compute_final_median_error(&self) -> Option<f64> {
        if self.has_failed() {
            return None;
        }
        let checkpoint = self.iter_checkpoints().last()?;
        Some(compute_median(checkpoint.map(|measurement| measurement.error)))
    }

    /// Returns the median over the runs of `get_cost` at the first measurement whose error is at
    /// most `threshold`, or `None` unless more than half of the runs reached it.
    pub fn compute_median_cost(
        &self,
        threshold: f64,
        get_cost: impl Fn(&Measurement) -> f64,
    ) -> Option<f64> {
        let costs = self.runs.iter().map(|run| {
            let first = run.measurements.iter().find(|measurement| measurement.error <= threshold);
            first.map_or(f64::INFINITY, &get_cost)
        });
        let median = compute_median(costs);
        median.is_finite().then_some(median)
    }

    /// Returns the run whose final error is the lower median.
    pub(crate) fn find_median_run(&self) -> &Run {
        let get_final_error = |run: &Run| {
            run.measurements.last().map_or(f64::INFINITY, |measurement| measurement.error)
        };
        let mut runs: Vec<&Run> = self.runs.iter().collect();
        runs.sort_by(|left, right| get_final_error(left).total_cmp(&get_final_error(right)));
        runs[(runs.len() - 1) / 2]
    }

    /// Returns whether a run diverged, or a method that is not a sampler did not converge.
    pub fn has_failed(&self) -> bool {
        self.runs.iter().any(|run| run.divergence_iteration.is_some())
            || self.solver_result.as_ref().is_some_and(|result| !result.is_converged())
    }
}

/// A case together with its results.
#[derive(Clone, Copy)]
pub(crate) struct CaseView<'a> {
    pub(crate) case: &'a Case,
    pub(crate) outcome: &'a CaseOutcome,
}

/// A method together with its results.
#[derive(Clone, Copy)]
pub(crate) struct MethodView<'a> {
    /// The index of the method in its case.
    pub(crate) index: usize,
    pub(crate) method: &'a BenchmarkMethod,
    pub(crate) outcome: &'a MethodOutcome,
}

impl<'a> CaseView<'a> {
    pub(crate) fn iter_methods(self) -> impl Iterator<Item = MethodView<'a>> {
        let pairs = self.case.methods.iter().zip(&self.outcome.races);
        pairs.enumerate().map(|(index, (method, outcome))| MethodView { index, method, outcome })
    }

    pub(crate) fn iter_samplers(self) -> impl Iterator<Item = MethodView<'a>> {
        self.iter_methods().filter(|view| view.method.is_sampler())
    }

    pub(crate) fn has_samplers(self) -> bool {
        self.iter_samplers().next().is_some()
    }
}

impl Outcome<'_> {
    pub(crate) fn iter_cases(&self) -> impl Iterator<Item = CaseView<'_>> {
        let pairs = self.experiment.cases.iter().zip(&self.cases);
        pairs.map(|(case, outcome)| CaseView { case, outcome })
    }

    /// Returns the labels of the methods that diverged or did not converge.
    pub fn get_failed_labels(&self) -> Vec<String> {
        let mut labels = Vec::new();
        for case_view in self.iter_cases() {
            let CaseView { case, outcome } = case_view;
            if !outcome.reference.is_converged() {
                labels.push(format!("the exact solver {}", case.name).trim_end().to_owned());
            }
            for view in case_view.iter_methods().filter(|view| view.outcome.has_failed()) {
                labels.push(case.qualify_label(&view.method.label));
            }
        }
        labels
    }
}

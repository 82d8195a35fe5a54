//! The result of [`sweep`](crate::sweep()), and the summary that it keeps of each answer.

use std::collections::BTreeMap;
use std::f64::consts::LN_10;
use std::sync::Arc;

use qsd_core::Stop;
use qsd_sweep::{Grid, PointErrors, PointStatus};

use crate::answer::Answer;
use crate::diagnostic::{Diagnostic, SweepDiagnostic};
use crate::error::Error;
use crate::method::{Method, MethodName};
use crate::outcome::{Outcome, Timings};

/// A point is ill conditioned if its relative error exceeds both this and the tolerance.
const MAX_OK_RELATIVE_ERROR: f64 = 1e-6;

/// The summary of one point's answer.
pub type Point = qsd_sweep::Point<MethodName>;

/// The result of [`sweep`](crate::sweep()).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sweep {
    /// The varied parameters, and their values at each point.
    pub grid: Grid,
    /// The names of the model's variables.
    pub variable_names: Vec<String>,
    /// Every point of the grid.
    pub points: Vec<Point>,
    /// The error of each point that failed in this run, by its index. A resumed one has only its status.
    pub errors: BTreeMap<usize, Arc<Error>>,
    /// The number of points that were read from the checkpoint.
    pub resumed_count: usize,
    /// The number of points that were solved, or failed, in this run.
    pub solved_count: usize,
    /// The relative error that was requested.
    pub tolerance: f64,
    /// The first that applies of `Interrupted`, `NotConverged` (some point failed or did not
    /// converge), `IllConditioned` (some point is) and `Converged`. Other shards' points do not count.
    pub stop: Stop,
    /// Whatever qualifies the result.
    pub diagnostics: Vec<Diagnostic>,
    /// The time spent reading the model and the checkpoint, and solving.
    pub timings: Timings,
}

impl Sweep {
    /// Returns whether no point is pending.
    pub fn is_complete(&self) -> bool {
        !self.points.iter().any(Point::is_pending)
    }
}

impl Outcome for Sweep {
    fn get_stop_reason(&self) -> Stop {
        self.stop
    }

    fn get_diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    fn get_timings(&self) -> Timings {
        self.timings
    }
}

pub(super) fn is_simulated(point: &Point) -> bool {
    point.method == Some(MethodName::FlemingViot)
}

fn is_ill_conditioned(point: &Point) -> bool {
    point.status == PointStatus::IllConditioned
}

fn filter_finite(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}

pub(super) fn summarize_answer(answer: &Answer) -> Point {
    let solution = &answer.solution;
    let relative_error = solution.error.and_then(filter_finite);
    let mut point = Point::new(match solution.stop {
        Stop::IllConditioned if relative_error > Some(MAX_OK_RELATIVE_ERROR) => {
            PointStatus::IllConditioned
        }
        stop if stop.is_success() => PointStatus::Ok,
        _ => PointStatus::NotConverged,
    });
    point.method = Some(answer.method);
    point.log10_decay_rate = answer.get_decay_rate().and_then(|rate| filter_finite(rate.log10()));
    point.means =
        answer.iter_marginals().map(|(_, marginal)| filter_finite(marginal.mean)).collect();
    point.has_truncating_bound = answer.has_truncating_bound();
    point.relative_error = relative_error;
    if let Some(errors) = answer.get_standard_errors() {
        let convert_to_log10 =
            |error: f64| filter_finite(error / solution.decay_rate.to_f64() / LN_10);
        point.standard_errors = Some(PointErrors {
            log10_decay_rate: errors.decay_rate.and_then(convert_to_log10),
            means: errors.means.iter().flatten().copied().map(filter_finite).collect(),
        });
        let [_, upper_bound] = solution.decay_rate_bounds;
        point.log10_decay_rate_upper_bound = filter_finite(upper_bound.log10());
    }
    point
}

pub(super) fn select_stop_reason(points: &[Point], is_interrupted: bool) -> Stop {
    if is_interrupted {
        Stop::Interrupted
    } else if points.iter().any(Point::is_unsuccessful) {
        Stop::NotConverged
    } else if points.iter().any(is_ill_conditioned) {
        Stop::IllConditioned
    } else {
        Stop::Converged
    }
}

pub(super) fn collect_diagnostics(
    grid: &Grid,
    points: &[Point],
    method: Method,
) -> Vec<Diagnostic> {
    let count_points =
        |predicate: fn(&Point) -> bool| points.iter().filter(|point| predicate(point)).count();
    let mut diagnostics = Vec::new();
    let point_count = count_points(is_simulated);
    if point_count > 0 && method != Method::FlemingViot {
        diagnostics.push(SweepDiagnostic::SimulatedInstead { point_count });
    }
    let point_count = count_points(is_ill_conditioned);
    if point_count > 0 {
        diagnostics.push(SweepDiagnostic::IllConditioned { point_count });
    }
    if let Some(first_index) = points.iter().position(|point| point.has_truncating_bound) {
        let point_count = count_points(|point| point.has_truncating_bound);
        diagnostics.push(SweepDiagnostic::TruncatingBound {
            point_count,
            first_point: grid.format_point(first_index),
        });
    }
    diagnostics.into_iter().map(Diagnostic::Sweep).collect()
}

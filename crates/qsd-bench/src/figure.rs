//! The figure of an experiment.
//!
//! One case gets a panel of errors for each method, all the methods together against transitions
//! (and seconds, if that fills the grid), and the final estimates with the exact QSD. Several cases
//! get a row each.

use qsd_core::Solution;
use qsd_plot::{Axis, Content, Figure, Panel, Series};

use crate::facade::{self, MethodName};
use crate::outcome::{
    CaseView, Measurement, MethodView, Outcome, compute_median, compute_quantile,
};

const COLUMN_COUNT: usize = 2;
const ERROR_LABEL: &str = "L2 error";
/// The smallest error that is drawn, so that an error of zero appears on a logarithmic axis.
const MIN_PLOTTED_ERROR: f64 = 1e-17;
/// The quantiles over the runs at the edges of a curve's band.
const BAND_LOWER_QUANTILE: f64 = 0.1;
const BAND_UPPER_QUANTILE: f64 = 0.9;
/// The decades that a combined panel shows below the smallest error on the shared scale.
const MARGIN_DECADES: f64 = 1.0;
/// A probability below this fraction of the largest one is indistinguishable from a linear axis.
const MIN_VISIBLE_FRACTION: f64 = 1e-4;
/// The states that are kept on each side of those with a visible probability.
const MARGIN_STATES: usize = 2;

/// The panel that all the methods with one built-in name share.
struct BuiltinPanel {
    name: MethodName,
    title: &'static str,
    x_label: &'static str,
}

const BUILTIN_PANELS: [BuiltinPanel; 5] = [
    BuiltinPanel { name: MethodName::Vanilla, title: "Vanilla", x_label: "iterations (tours)" },
    BuiltinPanel {
        name: MethodName::Projection,
        title: "Projection",
        x_label: "iterations (tours)",
    },
    BuiltinPanel {
        name: MethodName::Polyak,
        title: "Polyak averaging",
        x_label: "iterations (tours)",
    },
    BuiltinPanel { name: MethodName::ActorCritic, title: "Actor-critic", x_label: "iterations" },
    BuiltinPanel {
        name: MethodName::NaturalActor,
        title: "Natural actor (ours, not the paper's)",
        x_label: "iterations (single states)",
    },
];

/// Returns the horizontal coordinate of a measurement.
type GetCost = fn(&Measurement) -> f64;

/// The scale of the probabilities in a panel of distributions.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ProbabilityScale {
    Linear,
    Logarithmic,
}

impl Outcome<'_> {
    /// Returns the figure of the error curves and the final estimates.
    pub fn build_figure(&self) -> Figure {
        let mut panels = Vec::new();
        for case in self.iter_cases() {
            panels.extend(build_case_panels(case, self.cases.len() == 1));
        }
        let mut title = self.experiment.title.clone();
        let seed_count = self.experiment.seed_count;
        if seed_count > 1 && self.iter_cases().any(CaseView::has_samplers) {
            title += &format!(" (median and 10–90% of {seed_count} seeds)");
        }
        Figure { title, columns: COLUMN_COUNT, panels }
    }
}

/// Returns the panels of `case`, which fill whole rows.
fn build_case_panels(case: CaseView, is_only_case: bool) -> Vec<Panel> {
    if !case.has_samplers() {
        return vec![
            build_distribution_panel(case, ProbabilityScale::Linear),
            build_distribution_panel(case, ProbabilityScale::Logarithmic),
        ];
    }
    let by_transitions = build_combined_panel(case, "transitions", Measurement::get_transitions);
    let by_seconds = build_combined_panel(case, "seconds", |measurement| measurement.seconds);
    if !is_only_case {
        return vec![by_transitions, by_seconds];
    }
    let mut panels = build_method_panels(case);
    let has_incomplete_row = !panels.len().is_multiple_of(COLUMN_COUNT);
    panels.push(by_transitions);
    if has_incomplete_row {
        panels.push(by_seconds);
    }
    panels.push(build_distribution_panel(case, ProbabilityScale::Linear));
    panels
}

/// Returns whether the errors of `view` set the scale that the methods share. The natural actor's
/// do not, because they reach rounding error and would flatten the other curves.
fn is_on_shared_scale(view: MethodView) -> bool {
    view.method.get_builtin_name() != Some(MethodName::NaturalActor)
}

/// Returns the median error against the median of `get_cost`, with a band over the runs.
fn build_error_curve(view: MethodView, get_cost: GetCost) -> Series {
    let mut series = Series::new(&view.method.label, view.index, Vec::new());
    if view.outcome.has_failed() {
        series.label += " (diverged)";
    }
    for checkpoint in view.outcome.iter_checkpoints() {
        let log_cost = compute_median(checkpoint.clone().map(get_cost)).log10();
        let compute_log_error = |probability: f64| {
            let errors = checkpoint.clone().map(|measurement| measurement.error);
            compute_quantile(errors, probability).max(MIN_PLOTTED_ERROR).log10()
        };
        let lower = compute_log_error(BAND_LOWER_QUANTILE);
        let upper = compute_log_error(BAND_UPPER_QUANTILE);
        series.points.push((log_cost, compute_log_error(0.5)));
        series.band.push((log_cost, lower, upper));
    }
    series
}

/// Returns the logarithms of the errors at the band edges of the samplers on the shared scale.
fn collect_shared_log_errors(case: CaseView) -> Vec<f64> {
    let mut log_errors = Vec::new();
    for view in case.iter_samplers().filter(|&view| is_on_shared_scale(view)) {
        for (_, lower, upper) in build_error_curve(view, Measurement::get_iterations).band {
            log_errors.extend([lower, upper]);
        }
    }
    log_errors
}

/// Returns panels of the error against iterations: one for each built-in name in use, then one for
/// each of the other samplers.
fn build_method_panels(case: CaseView) -> Vec<Panel> {
    let shared_log_errors = collect_shared_log_errors(case);
    // A legend is omitted where it would only repeat `default_label`.
    let build_panel = |title: &str, x_label: &str, default_label: &str, views: &[MethodView]| {
        let mut curves: Vec<Series> = views
            .iter()
            .map(|&view| build_error_curve(view, Measurement::get_iterations))
            .collect();
        if let [curve] = curves.as_mut_slice()
            && curve.label.trim_end_matches(" (ours)") == default_label
        {
            curve.label.clear();
        }
        let y_axis = Axis::log(ERROR_LABEL).with_included_values(shared_log_errors.iter().copied());
        Panel::new(title, Axis::log(x_label), y_axis, Content::Lines(curves))
    };
    let mut panels = Vec::new();
    let mut remaining: Vec<MethodView> = case.iter_samplers().collect();
    for BuiltinPanel { name, title, x_label } in BUILTIN_PANELS {
        let views: Vec<MethodView> =
            remaining.extract_if(.., |view| view.method.get_builtin_name() == Some(name)).collect();
        if !views.is_empty() {
            panels.push(build_panel(title, x_label, name.as_str(), &views));
        }
    }
    for view in remaining {
        let label = &view.method.label;
        panels.push(build_panel(label, "iterations", label, &[view]));
    }
    panels
}

/// Returns the panel of every sampler's error against `get_cost`, which is in `unit`.
fn build_combined_panel(case: CaseView, unit: &str, get_cost: GetCost) -> Panel {
    let mut curves: Vec<Series> =
        case.iter_samplers().map(|view| build_error_curve(view, get_cost)).collect();
    if let Some(min_log_error) = collect_shared_log_errors(case).into_iter().reduce(f64::min) {
        for curve in &mut curves {
            truncate_below(curve, min_log_error - MARGIN_DECADES);
        }
    }
    let title = format_title(case, &format!("All methods, by {unit}"), &format!("by {unit}"));
    Panel::new(title, Axis::log(unit), Axis::log(ERROR_LABEL), Content::Lines(curves))
}

/// Returns the panel of each method's final estimate, with the exact QSD drawn over them.
fn build_distribution_panel(case: CaseView, scale: ProbabilityScale) -> Panel {
    let variable = facade::find_state_variable(&case.case.listed);
    let build_points = |values: Vec<f64>| -> Vec<(f64, f64)> {
        let get_coordinate = |state: usize| match &variable {
            Some(variable) => f64::from(variable.values[state]),
            None => state as f64 + 1.0,
        };
        (0..values.len()).map(get_coordinate).zip(values).collect()
    };
    let mut curves = Vec::new();
    for view in case.iter_methods().filter(|view| !view.outcome.has_failed()) {
        let values = match &view.outcome.solver_result {
            Some(result) => scale.convert_qsd(&result.solution),
            None => view.outcome.find_median_run().estimate.to_vec(),
        };
        curves.push(Series::new(&view.method.label, view.index, build_points(values)));
    }
    let exact_points = build_points(scale.convert_qsd(&case.outcome.reference.solution));
    curves.push(Series { color_index: None, ..Series::new("exact", 0, exact_points) });

    let y_axis = match scale {
        ProbabilityScale::Linear => {
            trim_invisible_tails(&mut curves);
            Axis::new("probability").with_included_values([0.0])
        }
        ProbabilityScale::Logarithmic => Axis::log("probability"),
    };
    let title = match scale {
        _ if case.has_samplers() => "Final estimates (median run)".to_owned(),
        ProbabilityScale::Linear => format_title(case, "The QSD", "the QSD"),
        ProbabilityScale::Logarithmic => {
            format_title(case, "The QSD, logarithmic", "the QSD, logarithmic")
        }
    };
    let x_axis = Axis::new(variable.as_ref().map_or("state", |variable| &variable.name));
    Panel::new(title, x_axis, y_axis, Content::Lines(curves))
}

impl ProbabilityScale {
    /// Returns the QSD of `solution` as coordinates on this scale.
    fn convert_qsd(self, solution: &Solution) -> Vec<f64> {
        let coordinates = solution.qsd.iter().map(|probability| match self {
            ProbabilityScale::Linear => probability.to_f64(),
            ProbabilityScale::Logarithmic => probability.log10(),
        });
        coordinates.collect()
    }
}

/// Returns `unnamed_title` if `case` has no name, and otherwise its name followed by `suffix`.
fn format_title(case: CaseView, unnamed_title: &str, suffix: &str) -> String {
    if case.case.name.is_empty() {
        unnamed_title.to_owned()
    } else {
        case.case.qualify_label(suffix)
    }
}

/// Ends `series` where it first crosses below `min_y`, unless it starts below.
fn truncate_below(series: &mut Series, min_y: f64) {
    let Some(index @ 1..) = series.points.iter().position(|&(_, y)| y < min_y) else { return };
    let (x_above, y_above) = series.points[index - 1];
    let (x_below, y_below) = series.points[index];
    let x_crossing = x_above + (x_below - x_above) * (y_above - min_y) / (y_above - y_below);
    series.points.truncate(index);
    series.points.push((x_crossing, min_y));
    series.band.truncate(index);
    for (_, lower, _) in &mut series.band {
        *lower = lower.max(min_y);
    }
}

/// Removes the states at each end at which no curve is distinguishable from zero.
fn trim_invisible_tails(curves: &mut [Series]) {
    let probabilities = curves
        .iter()
        .flat_map(|curve| curve.points.iter().map(|&(_, probability)| probability).enumerate());
    let max_probability =
        probabilities.clone().map(|(_, probability)| probability).fold(0.0, f64::max);
    let visible_states = probabilities
        .filter(|&(_, probability)| probability > MIN_VISIBLE_FRACTION * max_probability)
        .map(|(state, _)| state);
    let first_state = visible_states.clone().min().unwrap_or(0);
    let last_state = visible_states.max().unwrap_or(0);
    for curve in curves {
        curve.points.truncate(last_state + MARGIN_STATES + 1);
        curve.points.drain(..first_state.saturating_sub(MARGIN_STATES));
    }
}

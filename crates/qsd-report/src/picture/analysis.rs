//! The picture of an analysis: survival, and the distance to the QSD, over time.

use qsd::qsd_exact::{SETTLING_DISTANCE, SurvivalHistory, TimePoint};
use qsd::{Analysis, Time};
use qsd_plot::{Axis, Content, Figure, Panel, Series};

use super::limits::{COLUMN_COUNT, MAX_BARS};
use crate::text::format_number;

/// A smaller distance is drawn at this value.
const MIN_PLOTTED_DISTANCE: f64 = 1e-5;

pub(super) fn build_figure(analysis: &Analysis, model_name: &str) -> Figure {
    let Some(history) =
        analysis.results.history.as_ref().filter(|history| history.points.len() > 1)
    else {
        let panels = vec![build_stationary_panel(analysis)];
        return Figure { title: model_name.to_owned(), columns: COLUMN_COUNT, panels };
    };
    let start = analysis
        .results
        .start
        .map_or("a uniform start".into(), |state| analysis.names.get_label(state));
    let time_axis = Axis::log(if analysis.time == Time::Discrete { "steps" } else { "time" });
    let mut panels = vec![build_survival_panel(history, time_axis.clone())];
    panels.extend(build_distance_panel(history, time_axis));
    Figure { title: format!("{model_name}, from {start}"), columns: COLUMN_COUNT, panels }
}

/// Returns `get_ordinate` against the decimal logarithm of time, wherever both exist.
fn build_curve(
    history: &SurvivalHistory,
    get_ordinate: impl Fn(&TimePoint) -> Option<f64>,
) -> Vec<(f64, f64)> {
    let points = history.points.iter().filter(|point| point.time.is_positive());
    points.filter_map(|point| Some((point.time.log10(), get_ordinate(point)?))).collect()
}

/// Returns a dashed line from `start` to `end`.
fn build_reference_line(label: String, start: (f64, f64), end: (f64, f64)) -> Series {
    Series { color_index: None, ..Series::new(label, 0, vec![start, end]) }
}

fn build_survival_panel(history: &SurvivalHistory, time_axis: Axis) -> Panel {
    let mut series =
        vec![Series::new("", 0, build_curve(history, |point| Some(point.survival.to_f64())))];
    if let Some(point) = history.settling_point
        && point.time.is_positive()
    {
        let label = format!("settled, with {} left", format_number(point.survival, 2));
        let log10_time = point.time.log10();
        series.push(build_reference_line(label, (log10_time, 0.0), (log10_time, 1.0)));
    }
    let probability_axis = Axis::new("probability").with_included_values([0.0, 1.0]);
    Panel::new("Survival", time_axis, probability_axis, Content::Lines(series))
}

/// Returns the panel of the distance to the QSD, if that is known at two times or more.
fn build_distance_panel(history: &SurvivalHistory, time_axis: Axis) -> Option<Panel> {
    let curve =
        build_curve(history, |point| Some(point.distance?.max(MIN_PLOTTED_DISTANCE).log10()));
    let [(first_time, _), .., (last_time, _)] = curve[..] else {
        return None;
    };
    let label = format!("{}%", 100.0 * SETTLING_DISTANCE);
    let log10_threshold = SETTLING_DISTANCE.log10();
    let threshold =
        build_reference_line(label, (first_time, log10_threshold), (last_time, log10_threshold));
    let content = Content::Lines(vec![Series::new("", 1, curve), threshold]);
    Some(Panel::new(
        "Distance to the QSD, given survival",
        time_axis,
        Axis::log("total variation"),
        content,
    ))
}

/// Returns the panel for a chain that is never absorbed.
fn build_stationary_panel(analysis: &Analysis) -> Panel {
    let probabilities = &analysis.results.stationary;
    let mut states: Vec<usize> =
        (0..probabilities.len()).filter(|&state| probabilities[state].is_positive()).collect();
    let title = if states.len() > MAX_BARS {
        states.sort_by(|&left, &right| {
            probabilities[right].log10().total_cmp(&probabilities[left].log10())
        });
        states.truncate(MAX_BARS);
        "Stationary distributions: the most probable states"
    } else {
        "Stationary distribution of each closed class"
    };
    let build_bar = |state: usize| {
        (analysis.names.get_label(state).into_owned(), probabilities[state].to_f64())
    };
    let bars = states.into_iter().map(build_bar).collect();
    Panel::new(title, Axis::new("probability"), Axis::new(""), Content::Bars(bars))
}

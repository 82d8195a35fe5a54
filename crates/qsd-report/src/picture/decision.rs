//! The figure of a decision: the learning curves of a learner, or else the value of each state.

use qsd::Decision;
use qsd::qsd_mdp::CurvePoint;
use qsd_plot::{Axis, Content, Figure, Panel, Series};

use super::limits::{COLUMN_COUNT, MAX_BARS};
use crate::decision::format_actions;

/// A smaller relative error, such as zero, is drawn at this value on the logarithmic axis.
const MIN_PLOTTED_ERROR: f64 = 1e-16;
/// Indices into the palette.
const VALUE_COLOR: usize = 0;
const AGREEMENT_COLOR: usize = 2;

pub(super) fn build_figure(decision: &Decision, name: &str) -> Figure {
    let mut panels = Vec::new();
    if let Some(metrics) = &decision.learning {
        panels.push(build_error_panel(&metrics.curve));
        if decision.method.is_policy_learner() {
            panels.push(build_agreement_panel(&metrics.curve));
        }
    } else {
        panels.push(build_value_panel(decision));
    }
    Figure { title: format!("{name}: {}", decision.method), columns: COLUMN_COUNT, panels }
}

/// Returns the line of `get_ordinate` against the base-10 logarithm of the transition count.
fn build_curve(
    curve: &[CurvePoint],
    color: usize,
    get_ordinate: fn(&CurvePoint) -> f64,
) -> Content {
    let points =
        curve.iter().map(|point| ((point.transition_count as f64).log10(), get_ordinate(point)));
    Content::Lines(vec![Series::new("", color, points.collect())])
}

fn build_error_panel(curve: &[CurvePoint]) -> Panel {
    Panel::new(
        "Error against the exact values",
        Axis::log("transitions"),
        Axis::log("relative error"),
        build_curve(curve, VALUE_COLOR, |point| {
            point.relative_error.max(MIN_PLOTTED_ERROR).log10()
        }),
    )
}

fn build_agreement_panel(curve: &[CurvePoint]) -> Panel {
    Panel::new(
        "Agreement with the optimal policy",
        Axis::log("transitions"),
        Axis::new("fraction of the states").with_included_values([0.0, 1.0]),
        build_curve(curve, AGREEMENT_COLOR, |point| point.policy_agreement),
    )
}

fn build_value_panel(decision: &Decision) -> Panel {
    let plan = &decision.plan;
    // If the average is equal in all states, only the bias distinguishes them.
    let is_constant = plan.values.iter().all(|&value| value == plan.values[0]);
    let bias = plan.bias.as_ref().filter(|_| is_constant);
    let title = if bias.is_some() { "Bias of each state" } else { "Value of each state" };
    let values = bias.unwrap_or(&plan.values).iter().copied().enumerate();
    let value_axis = Axis::new(decision.model.value_kind.to_string());
    if values.len() <= MAX_BARS {
        let bars = values.map(|(state, value)| build_bar(decision, state, value));
        return Panel::new(title, value_axis, Axis::new(""), Content::Bars(bars.collect()));
    }
    let points = values
        .filter(|(_, value)| value.is_finite())
        .map(|(state, value)| ((state + 1) as f64, value));
    let line = Content::Lines(vec![Series::new("", VALUE_COLOR, points.collect())]);
    Panel::new(title, Axis::new("state, in order"), value_axis, line)
}

/// Returns the label and the length of the bar of `state`.
fn build_bar(decision: &Decision, state: usize, value: f64) -> (String, f64) {
    let mut label = decision.model.states.get(state).into_owned();
    if decision.model.process.has_actions(state) {
        label = format!("{label}: {}", format_actions(decision, state));
    }
    if value.is_finite() { (label, value) } else { (format!("{label} (out of range)"), 0.0) }
}

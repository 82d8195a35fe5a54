//! The picture of a sweep: curves for one parameter, and a heat map for two.

use std::cmp::Reverse;

use qsd::qsd_sweep::{Grid, select_spaced_indices};
use qsd::{Point, Sweep, VariedParameter};
use qsd_plot::{Axis, Content, Figure, Panel, Series};

use super::limits::{COLUMN_COUNT, MAX_HEAT_MAP_CELLS};

/// The maximum number of curves in a panel.
const MAX_CURVES: usize = 6;
/// A logarithmic axis needs its largest value to be at least this many times its smallest.
const MIN_LOG_AXIS_RATIO: f64 = 10.0;
/// It also needs a median below this fraction of the largest. Evenly spaced values give about 0.5.
const MAX_LOG_AXIS_MEDIAN_FRACTION: f64 = 0.3;
const LIFETIME_LABEL: &str = "mean time to absorption";

/// A parameter that is drawn along an axis.
struct PlottedParameter<'a> {
    parameter: &'a VariedParameter,
    /// Its index among the grid's parameters.
    index: usize,
    /// The difference between the indices of the points at its consecutive values.
    stride: usize,
}

impl PlottedParameter<'_> {
    /// Returns whether its values grow by factors rather than by increments.
    fn is_logarithmic(&self) -> bool {
        let mut values = self.parameter.values.clone();
        values.sort_by(f64::total_cmp);
        let [min, _, .., max] = values[..] else {
            return false;
        };
        let median = values[(values.len() - 1) / 2];
        min > 0.0 && max >= MIN_LOG_AXIS_RATIO * min && median < MAX_LOG_AXIS_MEDIAN_FRACTION * max
    }

    fn build_axis(&self) -> Axis {
        Axis { is_log: self.is_logarithmic(), ..Axis::new(&self.parameter.name) }
    }

    /// Returns the curve of `get_ordinate` along this parameter, over the first of `points` and
    /// those that differ from it only in this parameter.
    fn build_curve(
        &self,
        points: &[Point],
        get_ordinate: impl Fn(&Point) -> f64,
    ) -> Vec<(f64, f64)> {
        let is_log = self.is_logarithmic();
        let abscissas =
            self.parameter.values.iter().map(|&value| if is_log { value.log10() } else { value });
        let mut curve: Vec<(f64, f64)> =
            abscissas.zip(points.iter().step_by(self.stride).map(get_ordinate)).collect();
        curve.sort_by(|(left, _), (right, _)| left.total_cmp(right));
        curve
    }

    /// Returns the indices of up to `max_count` evenly spaced values.
    fn select_value_indices(&self, max_count: usize) -> impl Iterator<Item = usize> {
        select_spaced_indices(self.parameter.values.len(), max_count)
    }

    /// Returns the axis of a heat map, which has a cell for each selected value.
    fn build_cell_axis(&self) -> Axis {
        let values =
            self.select_value_indices(MAX_HEAT_MAP_CELLS).map(|index| self.parameter.values[index]);
        Axis::from_tick_values(&self.parameter.name, values)
    }
}

pub(super) fn build_figure(sweep: &Sweep, model_name: &str) -> Figure {
    let plotted = select_plotted_parameters(&sweep.grid);
    let panels = match &plotted[..] {
        [horizontal, vertical] => {
            vec![
                build_heat_map_panel(sweep, horizontal, vertical),
                build_curves_panel(sweep, horizontal, vertical),
            ]
        }
        _ => build_single_parameter_panels(sweep, &plotted[0]),
    };
    Figure { title: format_title(sweep, model_name, &plotted), columns: COLUMN_COUNT, panels }
}

/// Returns the one or two parameters with the most values. The others stay at their first value.
fn select_plotted_parameters(grid: &Grid) -> Vec<PlottedParameter<'_>> {
    let parameters = grid.get_parameters();
    let mut indices: Vec<usize> =
        (0..parameters.len()).filter(|&index| parameters[index].values.len() > 1).collect();
    indices.sort_by_key(|&index| Reverse(parameters[index].values.len()));
    indices.truncate(2);
    if indices.is_empty() {
        indices.push(0);
    }
    indices
        .into_iter()
        .map(|index| PlottedParameter {
            parameter: &parameters[index],
            index,
            stride: grid.get_stride(index),
        })
        .collect()
}

/// Returns the decimal logarithm of the mean time to absorption, or NaN if that is not reliable.
fn get_log10_lifetime(point: &Point) -> f64 {
    point.log10_decay_rate.filter(|_| point.is_ok()).map_or(f64::NAN, |log10_rate| -log10_rate)
}

fn format_title(sweep: &Sweep, model_name: &str, plotted: &[PlottedParameter]) -> String {
    let mut title = model_name.to_owned();
    for (index, parameter) in sweep.grid.get_parameters().iter().enumerate() {
        if plotted.iter().all(|plotted_parameter| plotted_parameter.index != index) {
            title += &format!(", {} = {}", parameter.name, parameter.values[0]);
        }
    }
    let missing_count =
        sweep.points.iter().filter(|point| get_log10_lifetime(point).is_nan()).count();
    if missing_count > 0 {
        let color_note = if plotted.len() == 2 { ", and take the darkest colour" } else { "" };
        title += &format!(" ({missing_count} points have no time{color_note})");
    }
    title
}

fn build_heat_map_panel(
    sweep: &Sweep,
    horizontal: &PlottedParameter,
    vertical: &PlottedParameter,
) -> Panel {
    let build_row = |row: usize| {
        let points = &sweep.points[row * vertical.stride..];
        let columns = horizontal.select_value_indices(MAX_HEAT_MAP_CELLS);
        columns.map(|column| get_log10_lifetime(&points[column * horizontal.stride])).collect()
    };
    let rows = vertical.select_value_indices(MAX_HEAT_MAP_CELLS).map(build_row).collect();
    let x_axis = horizontal.build_cell_axis();
    let y_axis = vertical.build_cell_axis();
    // The cells are centred on the integers.
    let extent = [&x_axis, &y_axis].map(|axis| (-0.5, axis.tick_values.len() as f64 - 0.5));
    Panel::new(
        "Mean time to absorption",
        x_axis,
        y_axis,
        Content::HeatMap { rows, extent, is_log: true },
    )
}

/// Returns a panel with a curve along `horizontal` for each of a few values of `vertical`.
fn build_curves_panel(
    sweep: &Sweep,
    horizontal: &PlottedParameter,
    vertical: &PlottedParameter,
) -> Panel {
    let mut series = Vec::new();
    for (color_index, value_index) in vertical.select_value_indices(MAX_CURVES).enumerate() {
        let label =
            format!("{} = {}", vertical.parameter.name, vertical.parameter.values[value_index]);
        let curve = horizontal
            .build_curve(&sweep.points[value_index * vertical.stride..], get_log10_lifetime);
        series.push(Series::new(label, color_index, curve));
    }
    Panel::new(
        "The same, as curves",
        horizontal.build_axis(),
        Axis::log(LIFETIME_LABEL),
        Content::Lines(series),
    )
}

/// Returns a panel of the mean time to absorption and, if the model has variables, one of their means.
fn build_single_parameter_panels(sweep: &Sweep, horizontal: &PlottedParameter) -> Vec<Panel> {
    let lifetimes = Series::new("", 0, horizontal.build_curve(&sweep.points, get_log10_lifetime));
    let mut panels = vec![Panel::new(
        "Mean time to absorption, from the QSD",
        horizontal.build_axis(),
        Axis::log(LIFETIME_LABEL),
        Content::Lines(vec![lifetimes]),
    )];
    let mut means = Vec::new();
    for (variable, name) in sweep.variable_names.iter().enumerate().take(MAX_CURVES) {
        let get_mean =
            |point: &Point| point.get_mean(variable).filter(|_| point.is_ok()).unwrap_or(f64::NAN);
        means.push(Series::new(
            name,
            variable + 1,
            horizontal.build_curve(&sweep.points, get_mean),
        ));
    }
    if !means.is_empty() {
        let y_axis = Axis::new("mean").with_included_values([0.0]);
        panels.push(Panel::new(
            "Means under the QSD",
            horizontal.build_axis(),
            y_axis,
            Content::Lines(means),
        ));
    }
    panels
}

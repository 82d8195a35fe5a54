//! Converts one [`Panel`] to kuva's plots and layout.
//!
//! kuva's logarithmic axes clamp everything below `1e-10`, so logarithms are drawn on linear axes
//! and only the tick labels differ.

use std::sync::Arc;

use kuva::TickFormat;
use kuva::plot::{BarPlot, ColorMap, Heatmap, LinePlot};
use kuva::render::layout::Layout;
use kuva::render::plots::Plot;

use crate::figure::{Axis, Content, Panel, Series};
use crate::legend::select_legend_position;
use crate::scale::{Scale, TickKind};
use crate::series::PALETTE;
use crate::text::{escape_text, format_number, format_power_of_ten};

/// The lengths, in characters, to which text is truncated.
const MAX_TITLE_LENGTH: usize = 60;
const MAX_X_LABEL_LENGTH: usize = 50;
const MAX_Y_LABEL_LENGTH: usize = 40;
const MAX_BAR_LABEL_LENGTH: usize = 32;
const TITLE_FONT_SIZE: u32 = 15;
const LABEL_FONT_SIZE: u32 = 14;
const TICK_FONT_SIZE: u32 = 13;
/// The significant digits of one of [`Axis::tick_values`], and of a tick on a linear axis.
const TICK_VALUE_DIGITS: usize = 4;
const LINEAR_TICK_DIGITS: usize = 9;
/// Ticks are sums of steps, so a tick below this fraction of a step is zero plus rounding error.
const ZERO_TICK_TOLERANCE: f64 = 1e-6;

/// One cell of a kuva figure.
pub(crate) struct PanelPlots {
    pub(crate) plots: Vec<Plot>,
    pub(crate) layout: Layout,
}

/// Returns the plots and the layout of `panel`, under the heading `title`.
pub(crate) fn build_panel_plots(panel: &Panel, title: &str) -> PanelPlots {
    let PanelPlots { plots, layout } = match &panel.content {
        Content::Lines(curves) => build_line_chart(panel, curves),
        Content::Bars(bars) => build_bar_chart(panel, bars),
        Content::HeatMap { rows, extent, is_log } => build_heat_map(panel, rows, *extent, *is_log),
    };
    let layout = layout
        .with_title(escape_text(title, MAX_TITLE_LENGTH))
        .with_title_size(TITLE_FONT_SIZE)
        .with_label_size(LABEL_FONT_SIZE)
        .with_tick_size(TICK_FONT_SIZE)
        .with_box_axes()
        .with_x_label(escape_text(&panel.x.label, MAX_X_LABEL_LENGTH))
        .with_y_label(escape_text(&panel.y.label, MAX_Y_LABEL_LENGTH));
    PanelPlots { plots, layout }
}

/// Returns the bands of `curves`, with their lines drawn over them.
fn build_line_chart(panel: &Panel, curves: &[Series]) -> PanelPlots {
    let curves: Vec<Series> = curves.iter().map(Series::to_drawable).collect();
    let line_points = curves.iter().flat_map(|curve| curve.points.iter().copied());
    let bands = curves.iter().flat_map(|curve| &curve.band);
    let points = line_points.chain(bands.flat_map(|&(x, lower, upper)| [(x, lower), (x, upper)]));
    let x_scale = fit_scale(&panel.x, points.clone().map(|(x, _)| x));
    let y_scale = fit_scale(&panel.y, points.map(|(_, y)| y));

    let mut plots: Vec<Plot> = curves.iter().filter_map(Series::build_band_plot).collect();
    plots.extend(curves.iter().flat_map(Series::build_line_plots));
    if plots.is_empty() {
        // A line along the horizontal axis stands in for the missing data.
        let baseline = [(x_scale.min, y_scale.min), (x_scale.max, y_scale.min)];
        plots.push(Plot::Line(LinePlot::new().with_data(baseline).with_color("black")));
    }
    let legend_position = select_legend_position(&curves, x_scale, y_scale);
    let layout = Layout::auto_from_plots(&plots).with_legend_position(legend_position);
    let layout = apply_x_scale(layout, &panel.x, x_scale);
    PanelPlots { plots, layout: apply_y_scale(layout, &panel.y, y_scale) }
}

/// Returns horizontal `bars`, on a scale that includes zero.
fn build_bar_chart(panel: &Panel, bars: &[(String, f64)]) -> PanelPlots {
    // kuva draws from the bottom up.
    let reversed_bars: Vec<(String, f64)> = bars
        .iter()
        .rev()
        .map(|(label, value)| (escape_text(label, MAX_BAR_LABEL_LENGTH), *value))
        .collect();
    let chart =
        BarPlot::new().with_bars(reversed_bars).with_color(PALETTE[0]).with_horizontal(true);
    let plots = vec![Plot::Bar(chart)];
    let values = bars.iter().map(|&(_, value)| value).chain([0.0]);
    let scale = Scale::from_values(values, TickKind::Real);
    let layout = apply_x_scale(Layout::auto_from_plots(&plots), &panel.x, scale);
    PanelPlots { plots, layout }
}

/// Returns a heat map of `rows` that fills the axes, with a color bar.
fn build_heat_map(
    panel: &Panel,
    rows: &[Vec<f64>],
    extent: [(f64, f64); 2],
    is_log: bool,
) -> PanelPlots {
    let finite_values = rows.iter().flatten().copied().filter(|value| value.is_finite());
    let min_value = finite_values.fold(f64::INFINITY, f64::min);
    let replace_non_finite = |&value: &f64| if value.is_finite() { value } else { min_value };
    let cells = rows.iter().map(|row| row.iter().map(replace_non_finite).collect::<Vec<_>>());
    let [x_scale, y_scale] = extent.map(|(min, max)| Scale::from_exact_range(min, max));
    let heat_map = Heatmap::new()
        .with_data(cells)
        .with_color_map(ColorMap::Viridis)
        .with_cell_size(1.0)
        .with_x_range(x_scale.min, x_scale.max)
        .with_y_range(y_scale.min, y_scale.max);
    let plots = vec![Plot::Heatmap(heat_map)];
    let color_axis = Axis { is_log, ..Axis::new("") };
    let layout = Layout::auto_from_plots(&plots)
        .with_show_grid(false)
        .with_colorbar_tick_format(create_tick_format(&color_axis, 0.0));
    let layout = apply_x_scale(layout, &panel.x, x_scale);
    PanelPlots { plots, layout: apply_y_scale(layout, &panel.y, y_scale) }
}

/// Returns a scale that covers `values` and the included values of `axis`.
fn fit_scale(axis: &Axis, values: impl Iterator<Item = f64> + Clone) -> Scale {
    let are_counts =
        values.clone().all(|value| value.fract() == 0.0) && values.clone().any(|value| value > 1.0);
    let tick_kind = if axis.is_log || are_counts { TickKind::Integer } else { TickKind::Real };
    Scale::from_values(values.chain(axis.included_values.iter().copied()), tick_kind)
}

fn apply_x_scale(layout: Layout, axis: &Axis, scale: Scale) -> Layout {
    layout
        .with_x_axis_min(scale.min)
        .with_x_axis_max(scale.max)
        .with_x_tick_step(scale.tick_step)
        .with_x_tick_format(create_tick_format(axis, scale.tick_step))
}

fn apply_y_scale(layout: Layout, axis: &Axis, scale: Scale) -> Layout {
    layout
        .with_y_axis_min(scale.min)
        .with_y_axis_max(scale.max)
        .with_y_tick_step(scale.tick_step)
        .with_y_tick_format(create_tick_format(axis, scale.tick_step))
}

fn create_tick_format(axis: &Axis, tick_step: f64) -> TickFormat {
    let axis = axis.clone();
    TickFormat::Custom(Arc::new(move |coordinate| format_tick(&axis, tick_step, coordinate)))
}

/// Returns the label of the tick at `coordinate` on `axis`.
fn format_tick(axis: &Axis, tick_step: f64, coordinate: f64) -> String {
    if !axis.tick_values.is_empty() {
        let value = axis.tick_values.get((coordinate + 0.5).floor() as usize);
        value.map_or(String::new(), |&value| format_number(value, TICK_VALUE_DIGITS))
    } else if axis.is_log {
        format_power_of_ten(coordinate)
    } else if coordinate.abs() < ZERO_TICK_TOLERANCE * tick_step {
        "0".to_owned()
    } else {
        format_number(coordinate, LINEAR_TICK_DIGITS)
    }
}

//! The picture of an answer: bars for labelled states, a curve for one variable, a heat map for two,
//! and the marginal distributions for more.

use std::ops::Range;

use qsd::qsd_models::States;
use qsd::{Answer, StateNames, Wide};
use qsd_plot::{Axis, Content, Figure, Panel, Series};

use super::limits::{COLUMN_COUNT, MAX_BARS, MAX_HEAT_MAP_CELLS};
use crate::text::{find_largest_indices, format_number};

/// The maximum number of marginal distributions in a figure.
const MAX_MARGINALS: usize = 12;
/// On a linear scale, a smaller fraction of the largest probability is invisible.
const MIN_VISIBLE_FRACTION: f64 = 1e-4;
/// The visible range is extended on each side by at least this many values.
const MIN_MARGIN_VALUES: usize = 2;
/// That margin grows by one value for each this many in the visible range.
const VALUES_PER_MARGIN_VALUE: usize = 20;
/// The bar of a smaller probability is too short to see, so its label includes the value.
const MIN_VISIBLE_BAR_PROBABILITY: f64 = 0.002;
const QSD_TITLE: &str = "Quasi-stationary distribution";
const LOG_SCALE_TITLE: &str = "Whole range, logarithmic";
const PROBABILITY_LABEL: &str = "probability";

pub(super) fn build_figure(answer: &Answer, model_name: &str) -> Figure {
    let warning = if answer.converged() { "" } else { "NOT CONVERGED. " };
    let mut title = format!("{warning}{model_name}");
    if let Some(decay_rate) = answer.get_decay_rate() {
        title += &format!(": decay rate {}", format_number(decay_rate, 3));
    }
    Figure { title, columns: COLUMN_COUNT, panels: build_panels(answer) }
}

fn build_panels(answer: &Answer) -> Vec<Panel> {
    let states = answer.names.as_ref().and_then(StateNames::get_variables);
    match (&answer.marginals[..], states, &answer.names) {
        ([], _, Some(names)) => build_labelled_state_panels(names, &answer.solution.qsd.to_vec()),
        ([(name, marginal)], ..) => {
            build_curve_panels(name, &marginal.values, &marginal.probabilities)
        }
        ([_, _], Some(states), _) => {
            vec![
                build_heat_map_panel(answer, states, Scale::Linear),
                build_heat_map_panel(answer, states, Scale::Logarithmic),
            ]
        }
        _ => {
            let marginals = answer.iter_marginals().take(MAX_MARGINALS);
            marginals
                .map(|(name, marginal)| {
                    build_linear_panel(
                        &format!("Distribution of {name}"),
                        name,
                        &marginal.values,
                        &marginal.probabilities,
                    )
                })
                .collect()
        }
    }
}

/// Returns the indices of the `probabilities` that are visible on a linear scale, with a margin.
fn find_visible_range(probabilities: &[Wide]) -> Range<usize> {
    let threshold =
        probabilities.iter().copied().fold(Wide::ZERO, Wide::max) * MIN_VISIBLE_FRACTION;
    let is_visible = |&probability: &Wide| probability >= threshold;
    let first_index = probabilities.iter().position(is_visible).unwrap_or(0);
    let last_index = probabilities.iter().rposition(is_visible).unwrap_or(0);
    let margin = MIN_MARGIN_VALUES + (last_index - first_index) / VALUES_PER_MARGIN_VALUE;
    first_index.saturating_sub(margin)..(last_index + 1 + margin).min(probabilities.len())
}

fn build_curve(
    abscissas: impl IntoIterator<Item = i32>,
    ordinates: impl IntoIterator<Item = f64>,
) -> Content {
    Content::Lines(vec![Series::new(
        "",
        0,
        abscissas.into_iter().map(f64::from).zip(ordinates).collect(),
    )])
}

/// Returns the visible range of one variable's distribution, on a linear scale.
fn build_linear_panel(
    title: &str,
    variable_name: &str,
    values: &[i32],
    probabilities: &[Wide],
) -> Panel {
    let range = find_visible_range(probabilities);
    let ordinates = probabilities[range.clone()].iter().map(|probability| probability.to_f64());
    let curve = build_curve(values[range].iter().copied(), ordinates);
    let y_axis = Axis::new(PROBABILITY_LABEL).with_included_values([0.0]);
    Panel::new(title, Axis::new(variable_name), y_axis, curve)
}

/// Returns one variable's distribution on a linear and on a logarithmic scale.
fn build_curve_panels(variable_name: &str, values: &[i32], probabilities: &[Wide]) -> Vec<Panel> {
    let log_curve = build_curve(
        values.iter().copied(),
        probabilities.iter().map(|probability| probability.log10()),
    );
    vec![
        build_linear_panel(QSD_TITLE, variable_name, values, probabilities),
        Panel::new(
            LOG_SCALE_TITLE,
            Axis::new(variable_name),
            Axis::log(PROBABILITY_LABEL),
            log_curve,
        ),
    ]
}

/// Returns the panels of a model without variables. Many states whose labels are increasing
/// integers are drawn as one variable.
fn build_labelled_state_panels(names: &StateNames, qsd: &[Wide]) -> Vec<Panel> {
    if qsd.len() <= MAX_BARS {
        return vec![build_all_states_panel(names, qsd)];
    }
    let integer_labels: Option<Vec<i32>> =
        (0..qsd.len()).map(|state| names.get_label(state).parse().ok()).collect();
    match integer_labels {
        Some(values) if values.is_sorted() => build_curve_panels("state", &values, qsd),
        _ => vec![build_most_probable_states_panel(names, qsd), build_rank_panel(qsd)],
    }
}

fn build_bar_panel(title: &str, bars: Vec<(String, f64)>) -> Panel {
    Panel::new(title, Axis::new(PROBABILITY_LABEL), Axis::new(""), Content::Bars(bars))
}

fn build_all_states_panel(names: &StateNames, qsd: &[Wide]) -> Panel {
    let mut bars = Vec::new();
    for (state, &probability) in qsd.iter().enumerate() {
        let mut label = names.get_label(state).into_owned();
        if probability.to_f64() < MIN_VISIBLE_BAR_PROBABILITY {
            label += &format!(" ({})", format_number(probability, 2));
        }
        bars.push((label, probability.to_f64()));
    }
    build_bar_panel(QSD_TITLE, bars)
}

fn build_most_probable_states_panel(names: &StateNames, qsd: &[Wide]) -> Panel {
    let states = find_largest_indices(qsd.iter().copied(), MAX_BARS);
    let bars = states
        .into_iter()
        .map(|state| (names.get_label(state).into_owned(), qsd[state].to_f64()))
        .collect();
    build_bar_panel(&format!("The {MAX_BARS} most probable of {} states", qsd.len()), bars)
}

fn build_rank_panel(qsd: &[Wide]) -> Panel {
    let mut log10_probabilities: Vec<f64> =
        qsd.iter().map(|probability| probability.log10()).collect();
    log10_probabilities.sort_unstable_by(|left, right| right.total_cmp(left));
    let curve = build_curve(1..=qsd.len() as i32, log10_probabilities);
    Panel::new("All states, by rank", Axis::new("rank"), Axis::log(PROBABILITY_LABEL), curve)
}

/// The colour scale of a heat map. A linear one covers only the visible range of each variable.
#[derive(Clone, Copy, PartialEq)]
enum Scale {
    Linear,
    Logarithmic,
}

/// The partition of one variable's values into bins of equal width.
struct Bins {
    min_value: i64,
    /// The smallest difference between two values.
    spacing: i64,
    /// The width of a bin, which is a multiple of `spacing`.
    width: i64,
    count: usize,
}

impl Bins {
    /// Returns at most [`MAX_HEAT_MAP_CELLS`] bins that cover `values`, which are increasing.
    fn new(values: &[i32]) -> Bins {
        let min_value = i64::from(values[0]);
        let span = i64::from(values[values.len() - 1]) - min_value;
        let spacing = values.windows(2).map(|pair| i64::from(pair[1] - pair[0])).min().unwrap_or(1);
        let width = spacing * (span / spacing / MAX_HEAT_MAP_CELLS as i64 + 1);
        Bins { min_value, spacing, width, count: (span / width + 1) as usize }
    }

    /// Returns the index of the bin that holds `value`, if there is one.
    fn find_index(&self, value: i32) -> Option<usize> {
        let index = (i64::from(value) - self.min_value).div_euclid(self.width);
        usize::try_from(index).ok().filter(|&index| index < self.count)
    }

    /// Returns the outer edges of the first and the last bin.
    fn compute_extent(&self) -> (f64, f64) {
        let half_spacing = self.spacing as f64 / 2.0;
        let end_value = self.min_value + self.width * self.count as i64;
        (self.min_value as f64 - half_spacing, end_value as f64 - half_spacing)
    }
}

/// The states in one cell of a heat map.
#[derive(Clone, Copy)]
struct Cell {
    probability: Wide,
    state_count: f64,
}

impl Cell {
    /// Returns the mean probability of its states, or the decimal logarithm of that.
    fn compute_mean(&self, scale: Scale) -> f64 {
        match scale {
            Scale::Linear => self.probability.to_f64() / self.state_count.max(1.0),
            Scale::Logarithmic => self.probability.log10() - self.state_count.log10(),
        }
    }
}

/// Returns the joint distribution of a model with two variables.
fn build_heat_map_panel(answer: &Answer, states: &States, scale: Scale) -> Panel {
    let build_bins = |variable: usize| {
        let (_, marginal) = &answer.marginals[variable];
        match scale {
            Scale::Linear => {
                Bins::new(&marginal.values[find_visible_range(&marginal.probabilities)])
            }
            Scale::Logarithmic => Bins::new(&marginal.values),
        }
    };
    let x_bins = build_bins(0);
    let y_bins = build_bins(1);
    let mut cells =
        vec![vec![Cell { probability: Wide::ZERO, state_count: 0.0 }; x_bins.count]; y_bins.count];
    for (state, &probability) in answer.solution.qsd.iter().enumerate() {
        let values = states.get_values(state);
        if let Some(column) = x_bins.find_index(values[0])
            && let Some(row) = y_bins.find_index(values[1])
        {
            cells[row][column].probability += probability;
            cells[row][column].state_count += 1.0;
        }
    }
    let is_log = scale == Scale::Logarithmic;
    let content = Content::HeatMap {
        rows: cells
            .iter()
            .map(|row| row.iter().map(|cell| cell.compute_mean(scale)).collect())
            .collect(),
        extent: [x_bins.compute_extent(), y_bins.compute_extent()],
        is_log,
    };
    let title = if is_log { LOG_SCALE_TITLE } else { "Probability of each state" };
    let variable_names = states.get_variable_names();
    Panel::new(title, Axis::new(&variable_names[0]), Axis::new(&variable_names[1]), content)
}

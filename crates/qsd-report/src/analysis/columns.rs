//! The vectors of an analysis that have a value for each state.

use qsd::{Analysis, Wide};

use crate::fields::{BOTH_SCALES, LINEAR_SCALE, NumberScale};

pub(super) struct Column<'a> {
    /// Its key in the JSON and the table.
    pub(super) key: &'static str,
    /// Its header in the report, if it is shown there.
    pub(super) header: Option<&'static str>,
    pub(super) values: &'a [Wide],
    pub(super) scales: &'static [NumberScale],
}

impl<'a> Column<'a> {
    fn new(key: &'static str, header: Option<&'static str>, values: &'a [Wide]) -> Column<'a> {
        Column { key, header, values, scales: &BOTH_SCALES }
    }
}

pub(super) fn collect_columns(analysis: &Analysis) -> Vec<Column<'_>> {
    let has_absorbing_state = !analysis.results.absorbing_states.is_empty();
    let has_transient_class = analysis.results.is_closed.contains(&false);
    let mut columns = Vec::new();
    if let Some(times) = &analysis.results.mean_absorption_times {
        columns.push(Column::new(
            "mean_absorption_time",
            has_absorbing_state.then_some("Time to absorption"),
            times,
        ));
    }
    if let Some(times) = &analysis.results.mean_times_to_closed_class {
        columns.push(Column::new(
            "mean_time_to_closed_class",
            has_transient_class.then_some("To a closed class"),
            times,
        ));
    }
    columns.push(Column::new(
        "expected_time",
        has_transient_class.then_some("Time spent here"),
        &analysis.results.expected_times,
    ));
    if let Some(hitting) = &analysis.results.hitting {
        columns.push(Column::new(
            "hitting_probability",
            Some("Hitting probability"),
            &hitting.passage.probability,
        ));
        columns.push(Column::new(
            "mean_hitting_time",
            Some("Time to target"),
            &hitting.passage.mean_time,
        ));
        columns.push(Column::new(
            "mean_hitting_time_if_hit",
            None,
            &hitting.passage.mean_time_if_hit,
        ));
    }
    if let Some(snapshot) = &analysis.results.snapshot {
        columns.push(Column::new(
            "distribution",
            Some("Probability at that time"),
            &snapshot.distribution.probabilities,
        ));
    }
    if let Some(costs) = &analysis.results.costs {
        // An average cost is within the range of the given costs, so it needs no logarithm.
        columns.push(Column {
            scales: &[LINEAR_SCALE],
            ..Column::new("average_cost", Some("Average cost"), &costs.average)
        });
        columns.push(Column::new("total_cost", Some("Total cost"), &costs.total));
    }
    columns
}

//! The named values of an analysis.

use qsd::Analysis;
use qsd::qsd_exact::{Hitting, SurvivalHistory};

use super::columns::collect_columns;
use super::sensitivity::build_sensitivity_fields;
use crate::fields::{Field, Fields};
use crate::report::{ReportOptions, add_outcome_fields};

pub(super) fn build_fields(analysis: &Analysis, options: ReportOptions) -> Fields<'_> {
    let mut fields = Fields::default();
    fields.add_field("time", analysis.time.as_str());
    fields.add_field("state_count", analysis.results.get_state_count());
    fields.add_field("class_count", analysis.results.classes.get_class_count());
    fields.add_field("start", analysis.results.start.map(|start| analysis.names.get_label(start)));
    add_lifetime_fields(&mut fields, analysis);
    if let Some(history) = &analysis.results.history {
        add_history_fields(&mut fields, history, options.is_summary);
    }
    if let Some(hitting) = &analysis.results.hitting {
        add_hitting_fields(&mut fields, analysis, hitting);
    }
    if let Some(snapshot) = &analysis.results.snapshot {
        fields.add_field("at", snapshot.time);
        fields.add_with_log10("survival", snapshot.distribution.survival);
    }
    if let Some(costs) = &analysis.results.costs {
        let average = analysis.results.average_over_start(&costs.average).to_f64();
        let total = analysis.results.average_over_start(&costs.total).to_f64();
        fields.add_field("cost", Field::from_entries([("average", average), ("total", total)]));
    }
    if let Some(sensitivity) = &analysis.sensitivity {
        fields.add_with_log10("decay_rate", sensitivity.decay_rate);
        fields.add_field(
            "sensitivity",
            build_sensitivity_fields(&analysis.names, sensitivity, options.is_summary),
        );
    }
    fields
        .add_field("accuracy", Field::from_entries([("absorption_time", analysis.solve_accuracy)]));
    add_outcome_fields(&mut fields, analysis, options.front_end);
    if !options.is_summary {
        add_state_fields(&mut fields, analysis);
    }
    fields
}

fn add_lifetime_fields<'a>(fields: &mut Fields<'a>, analysis: &'a Analysis) {
    let lifetime = &analysis.results.lifetime;
    let mut time = Fields::default();
    time.add_with_log10("probability", lifetime.probability);
    time.add_with_log10("mean", lifetime.mean);
    time.add_with_log10("sd", lifetime.standard_deviation);
    time.add_built_with_log10("quantiles", |convert| {
        let quantiles = analysis.results.quantile_probabilities.iter().zip(&lifetime.quantiles);
        Field::from_entries(
            quantiles.map(|(probability, time)| (probability.to_string(), time.map(convert))),
        )
    });
    fields.add_field("absorption_time", time);
    fields.add_built_with_log10("absorbed_in", |convert| {
        let states = analysis.results.absorbing_states.iter();
        Field::from_entries(
            states.map(|&state| (analysis.names.get_label(state), convert(lifetime.visits[state]))),
        )
    });
}

fn add_history_fields<'a>(fields: &mut Fields<'a>, history: &'a SurvivalHistory, is_summary: bool) {
    let settling = history.settling_point.map(|point| {
        let mut settling = Fields::default();
        settling.add_with_log10("time", point.time);
        settling.add_with_log10("survival", point.survival);
        settling
    });
    fields.add_field("settling", settling);
    if is_summary {
        return;
    }
    let points = history.points.iter();
    let mut curve = Fields::default();
    curve.add_array_with_log10("time", points.clone().map(|point| &point.time));
    curve.add_array_with_log10("survival", points.clone().map(|point| &point.survival));
    curve.add_field(
        "distance",
        Field::from_numbers(points.map(|point| point.distance.unwrap_or(f64::NAN))),
    );
    fields.add_field("survival_curve", curve);
}

fn add_hitting_fields<'a>(fields: &mut Fields<'a>, analysis: &'a Analysis, hitting: &'a Hitting) {
    let passage = &hitting.passage;
    fields.add_field(
        "targets",
        Field::from_items(hitting.targets.iter().map(|&state| analysis.names.get_label(state))),
    );
    let mut from_start = Fields::default();
    from_start
        .add_with_log10("probability", analysis.results.average_over_start(&passage.probability));
    from_start.add_with_log10("mean", analysis.results.average_over_start(&passage.mean_time));
    fields.add_field("hitting_time", from_start);
    fields.add_array_with_log10("return_probability", &passage.return_probability);
    fields.add_array_with_log10("mean_recurrence_time", &passage.mean_recurrence_time);
    fields.add_array_with_log10("first_passage", &hitting.first_passage_distribution);
}

fn build_class_fields(analysis: &Analysis, class: usize) -> Fields<'_> {
    let members = analysis.results.classes.iter_members(class);
    let is_closed = analysis.results.is_closed[class];
    let mut fields = Fields::default();
    fields.add_field(
        "states",
        Field::from_items(members.clone().map(|state| analysis.names.get_label(state))),
    );
    fields.add_field("closed", is_closed);
    fields.add_field("period", analysis.results.periods[class]);
    let probabilities = members.map(|state| analysis.results.stationary[state]);
    fields.add_built_with_log10("stationary", |convert| {
        is_closed.then(|| Field::from_numbers(probabilities.clone().map(convert))).into()
    });
    fields
}

fn add_state_fields<'a>(fields: &mut Fields<'a>, analysis: &'a Analysis) {
    let get_label = |state: usize| analysis.names.get_label(state);
    fields.add_field(
        "states",
        Field::from_items((0..analysis.results.get_state_count()).map(get_label)),
    );
    let classes = (0..analysis.results.classes.get_class_count())
        .map(|class| build_class_fields(analysis, class));
    fields.add_field("classes", Field::from_items(classes));
    for column in collect_columns(analysis) {
        for scale in column.scales {
            let values = column.values.iter().copied().map(scale.convert);
            fields.add_field([scale.key_prefix, column.key].concat(), Field::from_numbers(values));
        }
    }
    fields.add_built_with_log10("absorption_probability", |convert| {
        let columns = analysis
            .results
            .absorbing_states
            .iter()
            .zip(analysis.results.absorption_probabilities.iter().flatten());
        Field::from_entries(columns.map(|(&state, probabilities)| {
            (get_label(state), Field::from_numbers(probabilities.iter().copied().map(convert)))
        }))
    });
    if analysis.results.snapshot.is_some() {
        fields.add_built_with_log10("conditioned", |convert| {
            let distribution = analysis.results.iter_conditioned_distribution();
            distribution.map(|probabilities| Field::from_numbers(probabilities.map(convert))).into()
        });
    }
}

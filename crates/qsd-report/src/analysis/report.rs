//! The readable form of an analysis.

use std::io::{self, Write};

use qsd::qsd_exact::{ChainSummary, Hitting, MAX_EXACT_SETTLING_STEPS};
use qsd::qsd_io::{MAX_LISTED_ITEMS, format_list_prefix};
use qsd::{Analysis, Time, Wide};

use super::columns::collect_columns;
use super::sensitivity::write_sensitivity;
use crate::report::{ReportOptions, write_preamble};
use crate::text::{find_largest_indices, format_brief, format_number, write_line, write_table};

/// A chain of up to this many states has a row for each.
const MAX_TABULATED_STATES: usize = 25;
/// The most classes, targets or states of a larger chain that are shown.
const MAX_SHOWN_ITEMS: usize = 8;
/// With more absorbing states than this, their columns would not fit on a line.
const MAX_ABSORPTION_COLUMNS: usize = 4;
/// The significant digits of a probability in a list, and of a time read from the survival curve.
const LIST_DIGITS: usize = 4;

pub(super) fn write_report(
    writer: &mut dyn Write,
    analysis: &Analysis,
    options: ReportOptions,
) -> io::Result<()> {
    write_preamble(writer, analysis, options.front_end)?;
    write_classes(writer, analysis)?;
    write_lifetime(writer, analysis)?;
    if let Some(hitting) = &analysis.results.hitting {
        write_hitting(writer, analysis, hitting)?;
    }
    if let Some(snapshot) = &analysis.results.snapshot {
        let name = format!("Survival at {}", format_brief(snapshot.time));
        write_line(writer, &name, format_brief(snapshot.distribution.survival))?;
    }
    if let Some(distribution) = analysis.results.iter_conditioned_distribution() {
        write_line(
            writer,
            "  given survival",
            format_most_probable(analysis, distribution.enumerate()),
        )?;
    }
    if let Some(costs) = &analysis.results.costs {
        write_line(
            writer,
            "Long-run average cost",
            format_brief(analysis.results.average_over_start(&costs.average)),
        )?;
        let total = format_brief(analysis.results.average_over_start(&costs.total));
        write_line(
            writer,
            "Total cost",
            format_args!("{total}, until absorption or a closed class"),
        )?;
    }
    if let Some(sensitivity) = &analysis.sensitivity {
        write_sensitivity(writer, &analysis.names, sensitivity)?;
    }
    if options.is_summary { Ok(()) } else { write_states(writer, analysis) }
}

fn format_duration(analysis: &Analysis, time: Wide) -> String {
    let has_unit = analysis.time == Time::Discrete && time != Wide::INFINITY;
    format_brief(time) + if has_unit { " steps" } else { "" }
}

/// Formats the most probable states of a `distribution`, with their probabilities.
fn format_most_probable(
    analysis: &Analysis,
    distribution: impl Iterator<Item = (usize, Wide)>,
) -> String {
    let support: Vec<(usize, Wide)> =
        distribution.filter(|(_, probability)| probability.is_positive()).collect();
    let format_entry = |index: usize| {
        let (state, probability) = support[index];
        format!("{} ({})", analysis.names.get_label(state), format_number(probability, LIST_DIGITS))
    };
    let indices =
        find_largest_indices(support.iter().map(|&(_, probability)| probability), MAX_LISTED_ITEMS);
    let entries: Vec<String> = indices.into_iter().map(format_entry).collect();
    format_list_prefix(&entries, support.len() - entries.len())
}

fn count_closed_classes(analysis: &Analysis) -> usize {
    analysis.results.is_closed.iter().filter(|&&is_closed| is_closed).count()
}

fn write_classes(writer: &mut dyn Write, analysis: &Analysis) -> io::Result<()> {
    let ChainSummary { classes, is_closed, absorbing_states, .. } = &analysis.results;
    let names = &analysis.names;
    let closed_count = count_closed_classes(analysis);
    let transient_count = classes.get_class_count() - closed_count;
    write_line(
        writer,
        "States",
        format_args!("{}, in {} time", analysis.results.get_state_count(), analysis.time),
    )?;
    write_line(
        writer,
        "Classes",
        format_args!("{transient_count} transient, {closed_count} closed"),
    )?;
    if !absorbing_states.is_empty() {
        write_line(writer, "  absorbing", names.list_states(absorbing_states.iter().copied()))?;
    }
    let format_class = |class: usize| {
        let members = names.list_states(classes.iter_members(class));
        match analysis.results.periods[class] {
            period @ 2.. => format!("{members}, with period {period}"),
            _ => members.to_string(),
        }
    };
    let class_indices = 0..classes.get_class_count();
    let recurrent_classes = class_indices
        .clone()
        .filter(|&class| is_closed[class] && classes.iter_members(class).len() > 1);
    for class in recurrent_classes.take(MAX_SHOWN_ITEMS) {
        write_line(writer, "  closed", format_class(class))?;
        let distribution =
            classes.iter_members(class).map(|state| (state, analysis.results.stationary[state]));
        write_line(writer, "    stationary", format_most_probable(analysis, distribution))?;
    }
    for class in class_indices.filter(|&class| !is_closed[class]).take(MAX_SHOWN_ITEMS) {
        write_line(writer, "  transient", format_class(class))?;
    }
    Ok(())
}

fn write_lifetime(writer: &mut dyn Write, analysis: &Analysis) -> io::Result<()> {
    let lifetime = &analysis.results.lifetime;
    match analysis.results.start {
        Some(start) => writeln!(writer, "\nFrom `{}`:", analysis.names.get_label(start))?,
        None => writeln!(writer, "\nFrom a uniform start on the surviving states:")?,
    }
    if lifetime.mean == Wide::INFINITY {
        write_line(writer, "Absorption probability", format_brief(lifetime.probability))?;
        write_line(writer, "Time to absorption", "mean infinite")?;
    } else {
        let mean = format_duration(analysis, lifetime.mean);
        let deviation = format_brief(lifetime.standard_deviation);
        write_line(
            writer,
            "Time to absorption",
            format_args!("mean {mean}, standard deviation {deviation}"),
        )?;
    }
    if lifetime.probability.is_zero() {
        return Ok(());
    }
    for (probability, time) in
        analysis.results.quantile_probabilities.iter().zip(&lifetime.quantiles)
    {
        let time = time.map_or("unknown".to_owned(), |time| format_duration(analysis, time));
        write_line(writer, &format!("  {}% by", format_brief(100.0 * probability)), time)?;
    }
    if analysis.results.absorbing_states.len() > 1 {
        let distribution =
            analysis.results.absorbing_states.iter().map(|&state| (state, lifetime.visits[state]));
        write_line(writer, "Absorbed in", format_most_probable(analysis, distribution))?;
    }
    if let Some(point) =
        analysis.results.history.as_ref().and_then(|history| history.settling_point)
    {
        let time =
            if analysis.time == Time::Discrete && point.time.to_f64() < MAX_EXACT_SETTLING_STEPS {
                format_duration(analysis, point.time)
            } else {
                format_number(point.time, LIST_DIGITS)
            };
        let survival = format_number(point.survival, 3);
        write_line(
            writer,
            "Within 1% of the QSD",
            format_args!("after {time}, when survival is {survival}"),
        )?;
    }
    Ok(())
}

fn write_hitting(writer: &mut dyn Write, analysis: &Analysis, hitting: &Hitting) -> io::Result<()> {
    let format_passage = |probability: Wide, time: Wide| {
        format!(
            "probability {}, mean time {}",
            format_brief(probability),
            format_duration(analysis, time)
        )
    };
    let passage = &hitting.passage;
    let targets = analysis.names.list_states(hitting.targets.iter().copied());
    let from_start = format_passage(
        analysis.results.average_over_start(&passage.probability),
        analysis.results.average_over_start(&passage.mean_time),
    );
    write_line(writer, "Reaching the target", format_args!("{targets}: {from_start}"))?;
    let unit = if analysis.time == Time::Discrete { "step" } else { "jump" };
    let probabilities = hitting.first_passage_distribution.iter().take(MAX_LISTED_ITEMS);
    let probabilities: Vec<String> =
        probabilities.map(|&probability| format_number(probability, LIST_DIGITS)).collect();
    write_line(writer, &format!("  first at {unit} 1, 2, …"), probabilities.join(", "))?;
    for (index, &target) in hitting.targets.iter().enumerate().take(MAX_SHOWN_ITEMS) {
        let recurrence =
            format_passage(passage.return_probability[index], passage.mean_recurrence_time[index]);
        write_line(
            writer,
            "  return",
            format_args!("from `{}`: {recurrence}", analysis.names.get_label(target)),
        )?;
    }
    Ok(())
}

fn write_states(writer: &mut dyn Write, analysis: &Analysis) -> io::Result<()> {
    let select_largest =
        |values: &[Wide]| find_largest_indices(values.iter().copied(), MAX_SHOWN_ITEMS);
    let (state_header, states) = if analysis.results.get_state_count() <= MAX_TABULATED_STATES {
        ("State", (0..analysis.results.get_state_count()).collect())
    } else if analysis.results.absorbing_states.is_empty() {
        ("Most probable states", select_largest(&analysis.results.stationary))
    } else {
        ("Most visited", select_largest(&analysis.results.expected_times))
    };
    let mut headers = vec![state_header.to_owned()];
    let mut columns = Vec::new();
    for column in collect_columns(analysis) {
        if let Some(header) = column.header {
            headers.push(header.to_owned());
            columns.push(column.values);
        }
    }
    if analysis.results.mean_times_to_closed_class.is_some() {
        headers.push("Stationary".to_owned());
        columns.push(&analysis.results.stationary);
    }
    if analysis.results.absorbing_states.len() <= MAX_ABSORPTION_COLUMNS
        && count_closed_classes(analysis) > 1
    {
        for (&state, probabilities) in analysis
            .results
            .absorbing_states
            .iter()
            .zip(analysis.results.absorption_probabilities.iter().flatten())
        {
            headers.push(format!("Absorbed in {}", analysis.names.get_label(state)));
            columns.push(probabilities);
        }
    }
    let mut rows = vec![headers];
    for state in states {
        let mut row = vec![analysis.names.get_label(state).into_owned()];
        row.extend(columns.iter().map(|values| format_brief(values[state])));
        rows.push(row);
    }
    write_table(writer, &rows)
}

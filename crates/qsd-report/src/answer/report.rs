//! The readable form of an answer, which shows only the significant digits.

use std::io::{self, Write};

use qsd::qsd_exact::Gap;
use qsd::{Accuracy, Answer, Detail, IntervalKind, StateNames, Stop, Time, Wide};

use crate::front_end::FrontEnd;
use crate::report::{ReportOptions, write_preamble};
use crate::text::{
    MAX_DIGITS, NAME_WIDTH, count_digits, find_largest_indices, format_number, write_line,
    write_table,
};

const MAX_SHOWN_STATES: usize = 10;
/// The significant digits of a value whose error is unknown.
const UNKNOWN_ERROR_DIGITS: usize = 3;
/// The significant digits of an error, a one-sided bound or a time.
const ROUGH_DIGITS: usize = 2;

pub(super) fn write_report(
    writer: &mut dyn Write,
    answer: &Answer,
    options: ReportOptions,
) -> io::Result<()> {
    write_preamble(writer, answer, options.front_end)?;
    let digit_count = answer.solution.error.map_or(UNKNOWN_ERROR_DIGITS, count_digits);
    write_decay_rate(writer, answer, digit_count)?;
    if let Detail::Exact { gap, .. } = answer.detail {
        write_line(writer, "Spectral gap", format_gap(gap, options.front_end))?;
    }
    write_line(writer, "Accuracy", format_accuracy(answer))?;
    write_line(writer, "Method", format_method(answer))?;
    let errors = answer.get_standard_errors();
    for (index, (name, marginal)) in answer.iter_marginals().enumerate() {
        let mean_error = errors.and_then(|errors| Some(errors.means.as_ref()?[index]));
        let variance_error = errors.and_then(|errors| Some(errors.variances.as_ref()?[index]));
        let mean = format_estimate(marginal.mean.into(), mean_error, digit_count);
        let variance = format_estimate(marginal.variance.into(), variance_error, digit_count);
        write_line(
            writer,
            &format!("Mean of {name}"),
            format_args!("{mean}, variance {variance}"),
        )?;
    }
    match &answer.names {
        Some(names) if !options.is_summary => write_states(writer, answer, names, digit_count),
        _ => Ok(()),
    }
}

/// Formats `value` to the second digit of its `standard_error`, or else to `digit_count` digits.
fn format_estimate(value: Wide, standard_error: Option<f64>, digit_count: usize) -> String {
    let Some(error) = standard_error.filter(|&error| error > 0.0) else {
        return format_number(value, digit_count);
    };
    let digit_count = value.abs().log10().floor() - error.log10().floor() + ROUGH_DIGITS as f64;
    let digit_count = digit_count.clamp(ROUGH_DIGITS as f64, MAX_DIGITS as f64) as usize;
    format!("{} ± {}", format_number(value, digit_count), format_number(error, ROUGH_DIGITS))
}

fn write_decay_rate(
    writer: &mut dyn Write,
    answer: &Answer,
    mut digit_count: usize,
) -> io::Result<()> {
    let [lower, upper] = answer.solution.decay_rate_bounds;
    if answer.solution.error.is_some() {
        digit_count = digit_count.max(count_digits(lower.relative_error(upper)));
    }
    let (rate_unit, time_unit) = match answer.time {
        Time::Discrete => ("per step", " steps"),
        Time::Continuous => ("per unit of time", ""),
    };
    let standard_error = answer.get_standard_errors().and_then(|errors| errors.decay_rate);
    let (rate_text, time_text) = match answer.get_decay_rate() {
        Some(rate) => (
            format!("{} {rate_unit}", format_estimate(rate, standard_error, digit_count)),
            format!("{}{time_unit}, from the QSD", format_number(rate.recip(), digit_count)),
        ),
        None if answer.decay_rate_bounds_kind == IntervalKind::Statistical => (
            format!("below {} {rate_unit}", format_number(upper, ROUGH_DIGITS)),
            format!("above {}{time_unit}", format_number(upper.recip(), ROUGH_DIGITS)),
        ),
        None => ("unknown".to_owned(), "unknown".to_owned()),
    };
    write_line(writer, "Decay rate", rate_text)?;
    // Rounding to the nearest must not move the printed bounds inside the true ones.
    let margin = 10f64.powi(-(digit_count as i32)) / 2.0;
    let lower_text = format_number(lower * (1.0 - margin), digit_count + 1);
    let upper_text = format_number(upper * (1.0 + margin), digit_count + 1);
    write_line(writer, "  bounds", format_args!("{lower_text} to {upper_text}"))?;
    write_line(writer, "Mean time to absorption", time_text)
}

fn format_gap(gap: Gap, front_end: FrontEnd) -> String {
    let switch = front_end.format_switch("gap");
    match gap {
        Gap::Estimate(gap) => format!("about {}", format_number(gap, ROUGH_DIGITS)),
        Gap::LowerBound(gap) => {
            format!("at least about {} ({switch} computes it)", format_number(gap, 1))
        }
        Gap::Infinite => "none: there is no other eigenvalue".to_owned(),
        Gap::Unknown => format!(
            "unknown ({} with {switch} searches for longer)",
            front_end.format_setting("method", "direct")
        ),
    }
}

fn format_accuracy(answer: &Answer) -> String {
    match answer.get_qsd_accuracy() {
        Accuracy::Heuristic { relative_error } => {
            format!("relative error about {relative_error:.0e} in every probability")
        }
        Accuracy::Statistical { .. } => "statistical: see the standard errors".to_owned(),
        _ if answer.solution.stop == Stop::BudgetExhausted => {
            "unknown: this is a sampler's estimate at the end of its budget".to_owned()
        }
        _ => "unknown".to_owned(),
    }
}

fn format_method(answer: &Answer) -> String {
    let states = match answer.get_qsd() {
        Some(qsd) => format!("on {} states", qsd.len()),
        None => "without enumerating the states,".to_owned(),
    };
    let work = match answer.detail {
        Detail::Stochastic { transition_count, .. } => format!(", {transition_count} transitions"),
        _ => String::new(),
    };
    let seconds = format_number(answer.timings.solve_seconds, ROUGH_DIGITS);
    format!("{}, {states} in {} time{work}, {seconds} s", answer.method, answer.time)
}

fn write_states(
    writer: &mut dyn Write,
    answer: &Answer,
    names: &StateNames,
    digit_count: usize,
) -> io::Result<()> {
    let qsd = &answer.solution.qsd;
    let (header, states) = if qsd.len() <= MAX_SHOWN_STATES {
        ("State", (0..qsd.len()).collect())
    } else {
        ("Most probable states", find_largest_indices(qsd.iter().copied(), MAX_SHOWN_STATES))
    };
    // The padding aligns the probabilities with the values on the lines above.
    let mut rows =
        vec![vec![format!("{header:<width$}", width = NAME_WIDTH - 1), "QSD".to_owned()]];
    for state in states {
        rows.push(vec![
            names.get_label(state).into_owned(),
            format_number(qsd[state], digit_count),
        ]);
    }
    write_table(writer, &rows)
}

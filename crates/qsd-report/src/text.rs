//! Numbers, lines and tables in the readable reports.

use std::fmt::Display;
use std::io::{self, Write};
use std::ops::RangeInclusive;

use qsd::Wide;
use unicode_width::UnicodeWidthStr;

/// A number with a decimal exponent in this range is written without one.
const PLAIN_EXPONENTS: RangeInclusive<i64> = -3..=5;
/// No number is written with more significant digits than the default tolerance leaves.
pub(crate) const MAX_DIGITS: usize = 10;
/// The significant digits of a number whose error is not known individually.
const BRIEF_DIGITS: usize = 7;
/// The width of the names that start the lines of a report.
pub(crate) const NAME_WIDTH: usize = 24;
/// A wider cell does not widen the rest of its column.
const MAX_COLUMN_WIDTH: usize = 200;
const COLUMN_GAP: usize = 2;

/// Formats `value` to `digit_count` significant digits, in plain notation where that is short.
pub fn format_number(value: impl Into<Wide>, digit_count: usize) -> String {
    let value: Wide = value.into();
    if value.abs() == Wide::INFINITY {
        return if value < Wide::ZERO { "-infinite" } else { "infinite" }.to_owned();
    }
    if value.is_zero() {
        return "0".to_owned();
    }
    let decimal_count = digit_count.max(1) - 1;
    let scientific = format!("{value:.decimal_count$e}");
    let exponent =
        scientific.split_once('e').and_then(|(_, exponent)| exponent.parse::<i64>().ok());
    match exponent {
        Some(exponent) if PLAIN_EXPONENTS.contains(&exponent) => {
            let rounded = scientific.parse::<f64>().unwrap_or(f64::NAN);
            format!("{rounded:.*}", (decimal_count as i64 - exponent).max(0) as usize)
        }
        _ => scientific,
    }
}

/// Returns the significant digits that `relative_error` leaves.
pub(crate) fn count_digits(relative_error: f64) -> usize {
    (-relative_error.log10()).clamp(1.0, MAX_DIGITS as f64) as usize
}

/// Formats `value` to seven significant digits, without trailing zeros in its decimals.
pub(crate) fn format_brief(value: impl Into<Wide>) -> String {
    let text = format_number(value, BRIEF_DIGITS);
    let (digits, exponent) = text.split_at(text.find('e').unwrap_or(text.len()));
    if digits.contains('.') {
        [digits.trim_end_matches('0').trim_end_matches('.'), exponent].concat()
    } else {
        text
    }
}

/// Writes a `name` and its `value` on one line.
pub(crate) fn write_line(
    writer: &mut dyn Write,
    name: &str,
    value: impl Display,
) -> io::Result<()> {
    let padding = NAME_WIDTH.saturating_sub(name.width());
    writeln!(writer, "{name}{:padding$} {value}", "")
}

/// Writes a blank line, and then `rows` in aligned columns.
pub(crate) fn write_table(writer: &mut dyn Write, rows: &[Vec<String>]) -> io::Result<()> {
    let mut widths = vec![0; rows[0].len()];
    for row in rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = (*width).max(cell.width().min(MAX_COLUMN_WIDTH) + COLUMN_GAP);
        }
    }
    writeln!(writer)?;
    for row in rows {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(&widths) {
            line.push_str(cell);
            line.push_str(&" ".repeat(width.saturating_sub(cell.width()).max(1)));
        }
        writeln!(writer, "{}", line.trim_end())?;
    }
    Ok(())
}

/// Returns the indices of the `count` largest `values`, in decreasing order of value.
pub(crate) fn find_largest_indices(values: impl Iterator<Item = Wide>, count: usize) -> Vec<usize> {
    let mut largest = Vec::<(usize, Wide)>::with_capacity(count + 1);
    for (index, value) in values.enumerate() {
        if largest.len() < count || largest.last().is_some_and(|&(_, smallest)| smallest < value) {
            largest.insert(largest.partition_point(|&(_, other)| other >= value), (index, value));
            largest.truncate(count);
        }
    }
    largest.into_iter().map(|(index, _)| index).collect()
}

/// Returns a CSV writer whose records may be tuples of any shape.
pub(crate) fn create_csv_writer(writer: &mut dyn Write) -> csv::Writer<&mut dyn Write> {
    csv::WriterBuilder::new().has_headers(false).from_writer(writer)
}

//! Notes on how a file was interpreted, and on what was skipped or repaired.

use std::fmt;

use crate::excerpt::format_truncated_list;
use crate::inexact_sums::InexactSums;
use crate::options::{Entries, Orientation, Repair};

/// The kind of input that a matrix was read from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InputKind {
    /// A matrix in delimited text.
    Table,
    /// A matrix in the workbook sheet with this name.
    Sheet(String),
    /// One transition a row, in delimited text or a sheet.
    EdgeList,
    /// A Matrix Market file.
    MatrixMarket,
    /// A PRISM or Storm `.tra` file.
    ExplicitTransitions,
    /// A dense NumPy array.
    NumpyArray,
    /// A SciPy sparse matrix.
    ScipyMatrix,
    /// A matrix that was passed to [`from_rows`](crate::from_rows).
    InMemoryMatrix,
}

/// One decision that the reader made. No note requires an action from the user.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ReadNote {
    /// How the numbers were interpreted. This is always the first note.
    Interpretation {
        /// What the numbers were read from.
        input: InputKind,
        /// The stated or inferred kind of the numbers.
        entries: Entries,
        /// Whether the source states are rows or columns.
        orientation: Orientation,
        /// The number of states, including absorbing ones.
        state_count: usize,
    },
    /// Sums that differed from the required sum were corrected.
    RepairedSums {
        /// The method of correction.
        repair: Repair,
        /// The sums before correction.
        sums: InexactSums,
    },
    /// Each source state's deficit became its exit.
    DeficitsAsExits {
        /// Whether the source states are rows or columns.
        orientation: Orientation,
        /// The sum from which deficits are measured.
        required_sum: f64,
    },
    /// Titles or footnotes around a matrix were skipped.
    SkippedLines {
        /// Their line numbers, counted from 1.
        lines: Vec<usize>,
    },
    /// A column of totals or of text beside a matrix was skipped.
    SkippedColumn {
        /// The column's header, truncated.
        header: String,
    },
    /// Footnotes, totals or units in an edge list were skipped.
    SkippedAnnotations {
        /// The number of skipped rows.
        row_count: usize,
    },
    /// The column headers differ from the row labels, so they were matched by position.
    ColumnsMatchedByPosition,
    /// Counts were converted to rates by an exposure column.
    DividedByExposure,
    /// Values were divided by the unit in their header, as in `rate per 1000`.
    DividedByUnit {
        /// The divisor.
        unit: f64,
    },
}

impl fmt::Display for InputKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            InputKind::Table => formatter.write_str("a table"),
            InputKind::Sheet(name) => write!(formatter, "sheet `{name}`"),
            InputKind::EdgeList => formatter.write_str("an edge list"),
            InputKind::MatrixMarket => formatter.write_str("Matrix Market"),
            InputKind::ExplicitTransitions => formatter.write_str("explicit transitions"),
            InputKind::NumpyArray => formatter.write_str("a NumPy array"),
            InputKind::ScipyMatrix => formatter.write_str("a SciPy sparse matrix"),
            InputKind::InMemoryMatrix => formatter.write_str("a matrix"),
        }
    }
}

impl fmt::Display for ReadNote {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ReadNote::Interpretation { input, entries, orientation, state_count } => {
                let description = match entries {
                    Entries::Probabilities => "probabilities",
                    Entries::Percent => "percentages",
                    Entries::Rates => "rates",
                    Entries::Counts => "counts, each divided by its state's total",
                };
                write!(
                    formatter,
                    "Read {input} as {description}, from {orientation}: {state_count} states."
                )
            }
            ReadNote::RepairedSums { repair: Repair::Rescale, sums } => {
                write!(formatter, "Repaired by rescaling: {sums}.")
            }
            ReadNote::RepairedSums { repair: Repair::Diagonal, sums } => {
                write!(formatter, "Repaired through the diagonal: {sums}.")
            }
            ReadNote::DeficitsAsExits { orientation, required_sum } => write!(
                formatter,
                "Each {}'s deficit from a sum of {required_sum} is taken as absorption.",
                orientation.get_axis_name()
            ),
            ReadNote::SkippedLines { lines } => write!(
                formatter,
                "Skipped the text around the table, on line(s) {}.",
                format_truncated_list(lines)
            ),
            ReadNote::SkippedColumn { header } => {
                write!(formatter, "Skipped the column `{header}`, which is not a state.")
            }
            ReadNote::SkippedAnnotations { row_count } => {
                write!(formatter, "Skipped {row_count} line(s) of text below the header.")
            }
            ReadNote::ColumnsMatchedByPosition => formatter.write_str(
                "The columns are named differently from the rows, and are taken in the same order.",
            ),
            ReadNote::DividedByExposure => {
                formatter.write_str("Each rate is a count divided by its exposure.")
            }
            ReadNote::DividedByUnit { unit } => write!(
                formatter,
                "The header gives values per {unit}, so each is divided by {unit}."
            ),
        }
    }
}

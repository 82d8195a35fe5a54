//! The error of every reader: a cause, and its location in the file.
//!
//! A message names no option. Where a field of [`ReadOptions`](crate::ReadOptions) resolves an
//! error, the variant's documentation names it, and the front end adds it in its own spelling.

use std::fmt;

use crate::excerpt::{format_truncated_list, truncate_text, truncate_to_length};
use crate::inexact_sums::InexactSums;
use crate::lines::LineCounter;
use crate::options::{Entries, Repair};

/// The number of characters of another library's error message that are quoted.
const MAX_REASON_CHARACTERS: usize = 200;

/// The reason for which a file was rejected, and its location.
#[derive(Debug)]
pub struct ReadError {
    /// A line, a cell's address or a state; `None` for an error of the whole file.
    pub location: Option<String>,
    /// The cause.
    pub kind: ReadErrorKind,
}

/// An option that refers to columns by their headers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnOption {
    /// [`ReadOptions::column_map`](crate::ReadOptions::column_map).
    ColumnMap,
    /// [`ReadOptions::filters`](crate::ReadOptions::filters).
    Filter,
}

/// An interpretation under which a matrix with invalid sums may be valid without repair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AlternativeInterpretation {
    /// No sum is too large, so the deficits are absorption once `entries` has this value.
    DeficitsAsExits(Entries),
    /// The entries were assumed to be probabilities, and may be counts, rates or percentages.
    OtherEntries,
}

/// The cause of a [`ReadError`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum ReadErrorKind {
    // The file as a whole.
    #[error("{0}")]
    Io(std::io::Error),
    /// A caller's own error in a table that it reads with [`read_records`](crate::read_records).
    #[error("{0}")]
    Invalid(String),
    #[error("the file is empty")]
    Empty,
    #[error(
        "the file is not text; save it as CSV, .xlsx, .mtx, .npy or .npz, uncompressed and with \
         that extension"
    )]
    NotText,
    #[error("this is not a readable {format} file: {reason}")]
    Malformed { format: &'static str, reason: String },
    #[error("expected {expected}, but found `{found}`")]
    UnexpectedText { expected: &'static str, found: String },
    #[error("{0} cannot be read as a Markov chain")]
    Unsupported(String),
    #[error("{what} exceeds the limit of {limit}")]
    Limit { what: &'static str, limit: u64 },
    #[error(
        "the header declares {declared} entries, but the file {} {found}",
        if found < declared { "is truncated after" } else { "has" }
    )]
    EntryCountMismatch { declared: u64, found: u64 },

    // Workbooks.
    /// `sheet` is set for another format.
    #[error("a sheet is selected, but the input is not an .xlsx workbook")]
    NotAWorkbook,
    /// Resolved by `sheet`.
    #[error("several sheets hold tables: {0}")]
    MultipleSheets(String),
    #[error("there is no sheet `{name}`; the sheets are {sheets}")]
    UnknownSheet { name: String, sheets: String },
    #[error(
        "this formula has no saved value; open the workbook in a spreadsheet program and save it \
         again"
    )]
    UncomputedFormula,

    // Numbers.
    #[error("{}", describe_invalid_number(.0))]
    NotANumber(String),
    #[error("`{0}` is not a finite number")]
    NotFinite(String),
    #[error("the sum of the entries overflows a 64-bit number")]
    SumOverflow,
    #[error("`{0}` is too small for a 64-bit number, and would be read as zero")]
    Underflow(String),
    #[error(
        "`{0}` could hold a decimal mark or a thousands separator; save numbers without thousands \
         separators, and with a decimal point"
    )]
    AmbiguousDecimalMark(String),
    #[error("{0} is negative; only the diagonal of a generator may be")]
    NegativeEntry(f64),
    #[error("there is more than one complement `C` for state {0}")]
    DuplicateComplement(String),
    #[error("a complement `C` is valid only among probabilities or on a generator's diagonal")]
    MisplacedComplement,
    #[error("the complement `C` of state {state} is negative: the other entries sum to {sum}")]
    NegativeComplement { state: String, sum: f64 },

    // Labels.
    #[error("a name is missing")]
    BlankLabel,
    #[error(
        "`{0}` is a missing value or a spreadsheet error, not a state label; fill in the label, \
         delete the row, or rename the state"
    )]
    MissingLabel(String),
    #[error(
        "`{0}` is a date, not a state label; a spreadsheet converts labels such as 1-4 to dates, \
         so format the cells as text and enter the labels again"
    )]
    DateLabel(String),
    #[error(
        "`{target}` has no outgoing transitions and differs from `{other}` only in case or \
         formatting; use one spelling if they are one state, or rename one of them"
    )]
    AmbiguousLabel { target: String, other: String },
    #[error(
        "`{source_label}` has no incoming transitions and differs from `{other}` only in case or \
         formatting; use one spelling if they are one state, or rename one of them"
    )]
    AmbiguousSourceLabel { source_label: String, other: String },
    #[error(
        "`{0}` could be a state or a line that is commented out; put a space after the `#`, or \
         rename the state"
    )]
    AmbiguousComment(String),
    #[error("the name `{0}` is used twice")]
    DuplicateLabel(String),
    #[error("state {index} is outside {first} to {last}")]
    StateOutOfRange { index: i128, first: u64, last: u64 },

    // The shape of a matrix.
    #[error("no table of numbers was found")]
    NoTable,
    #[error("there are several blocks of numbers, at {0}; keep one in the file")]
    MultipleBlocks(String),
    #[error(
        "the matrix has {row_count} rows and {column_count} columns, but it must be square unless \
         both are named"
    )]
    NotSquare { row_count: u64, column_count: u64 },
    #[error(
        "{state_count} states are too many for {entry_count} entries: nearly all would be empty"
    )]
    TooManyStates { state_count: u64, entry_count: u64 },
    #[error("this row has {found} entries where {expected} are expected")]
    RowLengthMismatch { found: usize, expected: usize },
    #[error("row `{row}` matches none of the columns, which are {columns}")]
    UnknownRow { row: String, columns: String },
    #[error(
        "the column `{0}` differs from the sum of the other columns; delete it if it holds \
         totals, and add a row for it if it is a state"
    )]
    InconsistentTotalColumn(String),
    #[error(
        "the column `{0}` equals the sum of the other columns in every row; delete it if it holds \
         totals, and add a row for it if it is a state"
    )]
    AmbiguousTotalColumn(String),
    #[error(
        "the row `{0}` differs from the sum of the other rows; delete it if it holds totals, and \
         add a column for it if it is a state"
    )]
    InconsistentTotalRow(String),

    // The selection of columns and rows.
    /// `column_map` or `filters` is set for a matrix.
    #[error("columns are selected by header, but the input has no column headers to select")]
    NoColumns,
    /// A decision table has a column that would make its steps unequal.
    #[error("a column gives each transition its own duration or discount, which is not supported")]
    DurationColumn,
    #[error("there is no column `{name}` among the headers {headers}")]
    UnknownColumn { option: ColumnOption, name: String, headers: String },
    /// `column_map` has an invalid key.
    #[error("`{role}` is not among the column roles of this file, which are {roles}")]
    UnknownRole { role: String, roles: String },
    /// `column_map` does not complete an edge list.
    #[error("no header row has {0} with a source, a target and a value column")]
    MappedHeadersNotFound(String),
    #[error("no row has the headings {0}")]
    RequiredHeadersNotFound(String),
    /// Resolved by `column_map`, and also by `entries` if `has_distinct_entries`.
    #[error("the columns {candidates} could each be the `{role}` column")]
    AmbiguousColumn { role: &'static str, candidates: String, has_distinct_entries: bool },
    /// `filters`, which the variant holds, select no row.
    #[error("no row matches {}", format_filters(.0))]
    EmptySelection(Vec<(String, String)>),

    // Edge lists. Each `column_map` is the value of that option which ignores `column`.
    /// Resolved by `filters` or `column_map`.
    #[error(
        "the column `{column}` distinguishes rows with the source state `{state}`, so the file \
         holds more than one chain"
    )]
    DistinguishingColumn { column: String, state: String, column_map: Vec<(String, String)> },
    /// Resolved by `column_map`.
    #[error("the column `{column}` may change the meaning of the values")]
    UninterpretedColumn { column: String, column_map: Vec<(String, String)> },
    /// Resolved by `column_map`.
    #[error("the column `{column}` gives different units for different rows")]
    InconsistentUnits { column: String, column_map: Vec<(String, String)> },
    #[error(
        "the rows with the source state `{state}` have different total exposures, {first} and \
         {second}; list every transition in every group, with a count of 0 where none occurred"
    )]
    InconsistentExposure { state: String, first: f64, second: f64 },
    #[error("state `{state}` has a count of {count} and an exposure of 0")]
    ZeroExposure { state: String, count: f64 },
    /// `entries` has a value that an exposure column excludes.
    #[error("entries with an exposure column must be counts or rates, got {0}")]
    InvalidEntriesForExposure(Entries),
    #[error(
        "the columns {0} hold observations of subjects, not transitions; count the transitions \
         between consecutive observations into the columns `from`, `to` and `count`"
    )]
    Observations(String),
    #[error("the column `is_initial` marks both `{first}` and `{second}`; mark one initial state")]
    MultipleInitialStates { first: String, second: String },

    // The meaning of the numbers.
    /// Resolved by `entries`.
    #[error("the edge list does not state the kind of its values")]
    UnstatedEntries,
    /// Resolved by `entries`.
    #[error("the header says percent, but no state's values sum to more than 1")]
    FractionsOrPercent,
    /// Resolved by `entries`.
    #[error(
        "the file does not state its kind of time, and the values of state {state} sum to {sum}"
    )]
    AmbiguousTime { state: usize, sum: f64 },
    /// Resolved by `entries` or `repair`.
    #[error("the diagonal is zero and {0}, so the entries could be rates, counts or probabilities")]
    ZeroDiagonal(InexactSums),
    /// Resolved by `from`.
    #[error("the rows do not have the required sum ({0}), but the columns do")]
    TransposedMatrix(InexactSums),
    /// Resolved by `from`.
    #[error("the table has no absorbing state and is valid by rows and by columns")]
    AmbiguousOrientation,
    /// Resolved by `repair`, and by `entries` if there is an `alternative`.
    #[error(
        "each {} must sum to {}, but {sums}",
        sums.orientation.get_axis_name(),
        sums.required_sum
    )]
    InvalidSums { sums: InexactSums, alternative: Option<AlternativeInterpretation> },
    /// Resolved by `repair` if the deficits are rounding errors, and by `entries` if they are
    /// exits.
    #[error("there is no absorbing state, and rounding could explain every deficit ({sums})")]
    RoundingOrAbsorption { sums: InexactSums, repair: Repair, entries: Entries },
    /// `repair` has a method that does not apply to `state`.
    #[error("the {repair} repair failed on state {state}: the off-diagonal sum is {sum}")]
    RepairFailed { repair: Repair, state: String, sum: f64 },

    // Graphs.
    #[error(
        "expected the names of two nodes, but found {node_count} in `{line}`{}",
        if *node_count > 2 { "; every edge has the same rate, so omit any weights" } else { "" }
    )]
    NotAnEdge { node_count: usize, line: String },
    #[error(
        "the edge has the weight or attribute `{0}`, but the contact process has one infection \
         rate for all edges; delete the weights to solve the unweighted graph"
    )]
    WeightedEdge(String),
    #[error("the graph is marked as directed (`% asym`), but edges must be undirected")]
    DirectedGraph,
    #[error(
        "the headers `{first_header}` and `{second_header}` suggest a bipartite graph, and node \
         `{node}` is in both columns; put `% bip` on the first line if the columns are numbered \
         separately, or rename the headers to `from` and `to`"
    )]
    AmbiguousBipartite { first_header: String, second_header: String, node: String },
}

fn describe_invalid_number(cell: &str) -> String {
    let is_digit_or_separator =
        |character: char| character.is_ascii_digit() || ",.' \u{a0}\u{202f}".contains(character);
    let starts_with_digit = cell.starts_with(|character: char| character.is_ascii_digit());
    if cell.is_empty() {
        "a number is missing".to_owned()
    } else if starts_with_digit && cell.chars().all(is_digit_or_separator) {
        format!("`{cell}` is not a number; save numbers without thousands separators")
    } else {
        format!("`{cell}` is not a number")
    }
}

fn format_filters(filters: &[(String, String)]) -> String {
    format_truncated_list(filters.iter().map(|(header, value)| format!("{header}={value}")))
}

impl ReadErrorKind {
    /// Returns this error at `location`, such as a line or a cell's address.
    pub fn with_location(self, location: impl fmt::Display) -> ReadError {
        ReadError { location: Some(location.to_string()), kind: self }
    }

    /// Returns this error at `line`, which is counted from 1.
    pub(crate) fn with_line(self, line: usize) -> ReadError {
        self.with_location(format_args!("line {line}"))
    }

    /// Returns this error at the line that contains byte `offset` of `text`.
    pub(crate) fn with_offset(self, text: &str, offset: usize) -> ReadError {
        self.with_line(LineCounter::new(text).find_line(offset))
    }

    /// Returns the error for the text `found` where `expected` is required.
    pub(crate) fn from_unexpected_text(expected: &'static str, found: &str) -> ReadErrorKind {
        ReadErrorKind::UnexpectedText { expected, found: truncate_text(found) }
    }

    /// Returns the error for a file that violates the specification of `format`.
    pub(crate) fn from_malformed_file(
        format: &'static str,
        reason: impl fmt::Display,
    ) -> ReadErrorKind {
        let reason = truncate_to_length(&reason.to_string(), MAX_REASON_CHARACTERS);
        ReadErrorKind::Malformed { format, reason }
    }
}

impl From<ReadErrorKind> for ReadError {
    fn from(kind: ReadErrorKind) -> ReadError {
        ReadError { location: None, kind }
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.location {
            Some(location) => write!(formatter, "{location}: {}", self.kind),
            None => self.kind.fmt(formatter),
        }
    }
}

impl std::error::Error for ReadError {}

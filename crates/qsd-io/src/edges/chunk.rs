//! Parsing of the rows in one chunk of an edge list, and merging of the chunks.

use csv::StringRecord;

use super::layout::EdgeLayout;
use crate::cell::{
    is_blank, is_complement, is_error_value, is_explicit_comment, is_zero_placeholder,
};
use crate::decimal_marks::DecimalMarks;
use crate::entry::Entry;
use crate::error::ReadErrorKind;
use crate::grid::{check_row_width, is_footnote};
use crate::interner::{LabelInterner, LabelledStates, assign_state_indices};
use crate::labels::{Labels, canonicalize_label, is_total_label};

/// An error in one cell of a row.
pub(super) struct CellError {
    pub(super) column: usize,
    pub(super) kind: ReadErrorKind,
}

/// The role of a row below the header.
#[derive(PartialEq)]
enum RowRole {
    Transition,
    /// A blank row or a comment, which is skipped silently.
    Ignored,
    /// A footnote, or a row of totals or units, which is skipped with a note.
    Annotation,
}

/// The transitions of consecutive rows, with the labels interned within the chunk.
pub(super) struct ChunkParser<'a> {
    layout: &'a EdgeLayout,
    marks: DecimalMarks,
    /// The decimal exponent of the value that `100%` has in the value column.
    unit_exponent: i32,
    interner: LabelInterner,
    transitions: Vec<Entry>,
    /// The indices of the transitions whose value is the complement `C`.
    complement_indices: Vec<usize>,
    /// The indices of the transitions whose source is marked as the initial state.
    initial_indices: Vec<usize>,
    exposures: Vec<f64>,
    cell_hashes: Vec<u64>,
    skipped_row_count: usize,
    has_hash_prefix: bool,
}

#[inline]
fn get_cell(cells: &StringRecord, column: usize) -> &str {
    cells.get(column).unwrap_or("")
}

#[cold]
fn create_incomplete_row_error(cells: &StringRecord, column: usize) -> CellError {
    let row_text = cells.iter().collect::<Vec<_>>().join(" ");
    let kind = ReadErrorKind::from_unexpected_text("a source, a target and a number", &row_text);
    CellError { column, kind }
}

impl<'a> ChunkParser<'a> {
    pub(super) fn new(
        layout: &'a EdgeLayout,
        marks: DecimalMarks,
        unit_exponent: i32,
    ) -> ChunkParser<'a> {
        ChunkParser {
            layout,
            marks,
            unit_exponent,
            interner: LabelInterner::default(),
            transitions: Vec::new(),
            complement_indices: Vec::new(),
            initial_indices: Vec::new(),
            exposures: Vec::new(),
            cell_hashes: Vec::new(),
            skipped_row_count: 0,
            has_hash_prefix: false,
        }
    }

    pub(super) fn reserve_rows(&mut self, row_count: usize) {
        self.transitions.reserve(row_count);
    }

    /// Adds the transition in `cells`, unless the row is filtered out or holds none.
    #[inline]
    pub(super) fn parse_row(&mut self, cells: &StringRecord) -> Result<(), CellError> {
        let layout = self.layout;
        if !layout.filter.accepts_row(cells) {
            return Ok(());
        }
        let value_column = layout.value.column;
        let value_cell = get_cell(cells, value_column);
        let parsed_value = self.marks.parse_cell(value_cell, self.unit_exponent);
        let role = self.classify_row(cells, parsed_value.is_ok());
        if role != RowRole::Transition {
            self.skipped_row_count += usize::from(role == RowRole::Annotation);
            return Ok(());
        }
        let source = self.intern_label(cells, layout.states.source)?;
        let target = self.intern_label(cells, layout.states.target)?;
        if parsed_value.is_err() && is_blank(value_cell) {
            return Err(create_incomplete_row_error(cells, value_column));
        }
        check_row_width(cells, layout.width)
            .map_err(|kind| CellError { column: layout.width, kind })?;
        let value = match parsed_value {
            Ok(value) => value,
            Err(_) if is_zero_placeholder(value_cell) => 0.0,
            Err(_) if is_complement(value_cell) => {
                self.complement_indices.push(self.transitions.len());
                0.0
            }
            Err(kind) => return Err(CellError { column: value_column, kind }),
        };
        let transition = Entry { row: source, column: target, value }
            .validate_sign()
            .map_err(|kind| CellError { column: value_column, kind })?;
        self.parse_optional_cells(cells)?;
        self.transitions.push(transition);
        Ok(())
    }

    /// Returns the role of `cells`, and records whether they start with an ambiguous `#`.
    #[inline]
    fn classify_row(&mut self, cells: &StringRecord, has_value: bool) -> RowRole {
        let first_cell = get_cell(cells, 0);
        if first_cell.starts_with('#') && !is_error_value(first_cell) {
            if !has_value || is_explicit_comment(first_cell) {
                return RowRole::Ignored;
            }
            self.has_hash_prefix = true;
        }
        if !has_value && cells.iter().all(is_blank) {
            return RowRole::Ignored;
        }
        let source = get_cell(cells, self.layout.states.source);
        let is_total_or_units = get_cell(cells, self.layout.states.target).is_empty()
            && (is_total_label(source) || (source.is_empty() && !has_value));
        if is_total_or_units || (!has_value && is_footnote(cells)) {
            RowRole::Annotation
        } else {
            RowRole::Transition
        }
    }

    /// Returns the code of the label in `column`, which must not be blank.
    #[inline(always)]
    fn intern_label(&mut self, cells: &StringRecord, column: usize) -> Result<u32, CellError> {
        match self.interner.intern_cell(get_cell(cells, column)) {
            Ok(Some(code)) => Ok(code),
            Ok(None) => Err(create_incomplete_row_error(cells, column)),
            Err(kind) => Err(CellError { column, kind }),
        }
    }

    /// Records the exposure, the initial-state marker and the extra cells of the next transition.
    #[inline]
    fn parse_optional_cells(&mut self, cells: &StringRecord) -> Result<(), CellError> {
        if let Some(column) = self.layout.value.exposure_column {
            let cell = get_cell(cells, column).trim();
            let exposure =
                self.marks.parse_cell(cell, 0).map_err(|kind| CellError { column, kind })?;
            if exposure < 0.0 {
                let kind = ReadErrorKind::from_unexpected_text("an exposure of at least 0", cell);
                return Err(CellError { column, kind });
            }
            self.exposures.push(exposure);
        }
        if let Some(column) = self.layout.initial_column {
            match &*canonicalize_label(get_cell(cells, column).trim()) {
                "1" => self.initial_indices.push(self.transitions.len()),
                "0" | "" => {}
                other => {
                    let kind = ReadErrorKind::from_unexpected_text("1, 0 or a blank cell", other);
                    return Err(CellError { column, kind });
                }
            }
        }
        self.cell_hashes.extend(self.layout.extra_columns.iter_cell_hashes(cells));
        Ok(())
    }
}

/// All rows of an edge list, with state indices in place of labels.
pub(super) struct EdgeList {
    /// The transitions of each chunk. A complement has the value 0.
    pub(super) chunks: Vec<Vec<Entry>>,
    pub(super) labels: Labels,
    pub(super) state_count: usize,
    /// The transitions whose value is the complement `C`.
    pub(super) complements: Vec<Entry>,
    /// The source of each transition that is marked as initial.
    pub(super) initial_states: Vec<usize>,
    /// One for each transition; empty without an exposure column.
    pub(super) exposures: Vec<f64>,
    /// One for each transition and extra column, in row-major order.
    pub(super) cell_hashes: Vec<u64>,
    pub(super) skipped_row_count: usize,
    /// Whether a transition's row starts with a `#` that may have been meant as a comment.
    pub(super) has_hash_prefix: bool,
}

impl EdgeList {
    /// Merges `parsers`, which are in the order of the file.
    pub(super) fn from_parsers(mut parsers: Vec<ChunkParser>) -> EdgeList {
        let mut chunks = Vec::new();
        let mut interners = Vec::new();
        for parser in &mut parsers {
            chunks.push(std::mem::take(&mut parser.transitions));
            interners.push(std::mem::take(&mut parser.interner));
        }
        let LabelledStates { labels, state_count } = assign_state_indices(interners, &mut chunks);
        let mut edges = EdgeList {
            chunks,
            labels,
            state_count,
            complements: Vec::new(),
            initial_states: Vec::new(),
            exposures: Vec::new(),
            cell_hashes: Vec::new(),
            skipped_row_count: 0,
            has_hash_prefix: false,
        };
        for (parser, chunk) in parsers.into_iter().zip(&edges.chunks) {
            edges.complements.extend(parser.complement_indices.iter().map(|&index| chunk[index]));
            let initial_states =
                parser.initial_indices.iter().map(|&index| chunk[index].row as usize);
            edges.initial_states.extend(initial_states);
            edges.exposures.extend(parser.exposures);
            edges.cell_hashes.extend(parser.cell_hashes);
            edges.skipped_row_count += parser.skipped_row_count;
            edges.has_hash_prefix |= parser.has_hash_prefix;
        }
        edges
    }
}

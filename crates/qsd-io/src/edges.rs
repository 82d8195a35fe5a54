//! Edge lists: one transition a row, as a source, a target and a value. Repeated transitions are
//! summed.

mod chunk;
mod exposure;
mod extra_columns;
mod layout;
mod state_columns;
mod value_column;

use std::collections::HashSet;

use self::chunk::{ChunkParser, EdgeList};
use self::exposure::convert_counts_to_rates;
pub(crate) use self::layout::{EdgeLayout, INITIAL_HEADER};
use crate::complement::{Complement, ComplementRule};
use crate::decimal_marks::DecimalMarks;
use crate::entry::{assemble_matrix, count_entries};
use crate::error::{ReadError, ReadErrorKind};
use crate::grid::{Grid, TextHead};
use crate::labels::{Labels, check_source_labels, check_target_labels};
use crate::lines::find_line_end;
use crate::note::{InputKind, ReadNote};
use crate::number::PERCENT_EXPONENT;
use crate::options::{Entries, Orientation, ReadOptions};
use crate::precision::Precision;
use crate::raw_matrix::{RawMatrix, validate_shape};
use crate::source::{Quoting, TextSource};

/// Parses the edge list in a complete `grid`.
pub(crate) fn parse_grid(
    grid: &Grid,
    layout: &EdgeLayout,
    options: &ReadOptions,
) -> Result<RawMatrix, ReadError> {
    let reader = EdgeReader::new(grid, layout, options)?;
    let mut parser = reader.create_parser();
    for row in &grid.rows[layout.first_row..] {
        parser
            .parse_row(&row.cells)
            .map_err(|error| grid.locate_error(error.kind, row, error.column))?;
    }
    reader.build_matrix(vec![parser])
}

/// Parses the edge list in `source`, whose `layout` was detected from `head`.
pub(crate) fn parse_text(
    source: TextSource,
    head: &TextHead,
    layout: &EdgeLayout,
    options: &ReadOptions,
) -> Result<RawMatrix, ReadError> {
    let reader = EdgeReader::new(&head.grid, layout, options)?;
    let start = match head.row_offsets.get(layout.first_row) {
        Some(&offset) => offset,
        None => find_line_end(source.text, head.row_offsets[layout.first_row - 1]),
    };
    let parsers = source.map_chunks(start, Quoting::Csv, |text, range| {
        let mut parser = reader.create_parser();
        let line_count = memchr::memchr_iter(b'\n', text[range.clone()].as_bytes()).count() + 1;
        parser.reserve_rows(line_count);
        head.separator.try_visit_records(text, range, |offset, cells| {
            parser.parse_row(cells).map_err(|error| error.kind.with_offset(text, offset))
        })?;
        Ok(parser)
    })?;
    reader.build_matrix(parsers)
}

/// The properties of an edge list that all of its chunks share.
struct EdgeReader<'a> {
    layout: &'a EdgeLayout,
    /// The kind of the values, once any exposure has been applied.
    entries: Entries,
    orientation: Orientation,
    marks: DecimalMarks,
    precision: Precision,
}

impl<'a> EdgeReader<'a> {
    /// Detects the number format from `grid`, which holds at least the first rows.
    fn new(
        grid: &Grid,
        layout: &'a EdgeLayout,
        options: &ReadOptions,
    ) -> Result<EdgeReader<'a>, ReadErrorKind> {
        let rows = &grid.rows[layout.first_row..];
        let values = rows.iter().map(|row| row.get_cell(layout.value.column));
        let exposures = rows.iter().filter_map(|row| row.cells.get(layout.value.exposure_column?));
        Ok(EdgeReader {
            layout,
            entries: layout.value.resolve_entries(options.entries)?,
            orientation: options.get_orientation(),
            marks: DecimalMarks::from_cells(values.clone().chain(exposures), grid.separator),
            precision: Precision::from_cells(values),
        })
    }

    fn create_parser(&self) -> ChunkParser<'a> {
        let unit_exponent = if self.entries == Entries::Percent {
            PERCENT_EXPONENT
        } else {
            self.layout.value.unit_exponent
        };
        ChunkParser::new(self.layout, self.marks, unit_exponent)
    }

    /// Merges the chunks that `parsers` have read, validates them, and assembles the matrix.
    fn build_matrix(&self, parsers: Vec<ChunkParser>) -> Result<RawMatrix, ReadError> {
        let mut edges = EdgeList::from_parsers(parsers);
        let transition_count = count_entries(&edges.chunks);
        let state_count = edges.state_count;
        self.layout.filter.check_row_count(transition_count)?;
        validate_shape(state_count as u64, state_count as u64, transition_count)?;
        self.check_labels(&edges)?;
        self.layout.extra_columns.check_cells(&edges.chunks, &edges.cell_hashes, &edges.labels)?;

        let mut notes = self.scale_values(&mut edges)?;
        let initial_state = find_initial_state(&edges)?;
        self.add_complements(&mut edges)?;
        if edges.skipped_row_count > 0 {
            notes.push(ReadNote::SkippedAnnotations { row_count: edges.skipped_row_count });
        }
        let matrix = assemble_matrix(state_count, &edges.chunks);
        Ok(RawMatrix {
            labels: edges.labels,
            initial_state,
            stated_entries: Some(self.entries),
            omits_absorbing_rows: true,
            notes,
            ..RawMatrix::new(InputKind::EdgeList, matrix, self.precision)
        })
    }

    /// Rejects a label that is probably a commented-out line, or a variant spelling of another.
    fn check_labels(&self, edges: &EdgeList) -> Result<(), ReadErrorKind> {
        let Labels::Named(names) = &edges.labels else {
            return Ok(());
        };
        if edges.has_hash_prefix {
            let known_names: HashSet<&str> = names.iter().map(String::as_str).collect();
            for name in names {
                if name.strip_prefix('#').is_some_and(|suffix| known_names.contains(suffix)) {
                    return Err(ReadErrorKind::AmbiguousComment(name.clone()));
                }
            }
        }
        let mut is_source = vec![false; names.len()];
        for transition in edges.chunks.iter().flatten() {
            is_source[transition.get_source_state(self.orientation)] = true;
        }
        check_target_labels(names, |state| is_source[state])?;
        let entries = edges.chunks.iter().flatten();
        check_source_labels(
            names,
            entries.map(|entry| {
                (entry.get_source_state(self.orientation), entry.get_target_state(self.orientation))
            }),
        )
    }

    /// Divides the values by their exposures and by the unit in their header. Returns a note for
    /// each division that applies.
    fn scale_values(&self, edges: &mut EdgeList) -> Result<Vec<ReadNote>, ReadErrorKind> {
        let value_column = &self.layout.value;
        let mut notes = Vec::new();
        if value_column.exposure_column.is_some() {
            convert_counts_to_rates(&mut edges.chunks, &edges.exposures, &edges.labels)?;
            notes.push(ReadNote::DividedByExposure);
        }
        if value_column.unit_exponent > 0 && self.entries != Entries::Percent {
            let unit = 10f64.powi(value_column.unit_exponent);
            for transition in edges.chunks.iter_mut().flatten() {
                transition.value /= unit;
            }
            notes.push(ReadNote::DividedByUnit { unit });
        }
        Ok(notes)
    }

    fn add_complements(&self, edges: &mut EdgeList) -> Result<(), ReadError> {
        let rule = ComplementRule {
            entries: Some(self.entries),
            orientation: self.orientation,
            state_count: edges.state_count,
            labels: &edges.labels,
        };
        let complements = edges
            .complements
            .iter()
            .map(|entry| Complement { row: entry.row, column: entry.column, address: None })
            .collect();
        let evaluated = rule.evaluate_complements(complements, &edges.chunks)?;
        edges.chunks.push(evaluated);
        Ok(())
    }
}

/// Returns the one state that is marked as initial, if any.
fn find_initial_state(edges: &EdgeList) -> Result<Option<usize>, ReadErrorKind> {
    let Some(&initial_state) = edges.initial_states.first() else {
        return Ok(None);
    };
    if let Some(&other_state) = edges.initial_states.iter().find(|&&state| state != initial_state) {
        return Err(ReadErrorKind::MultipleInitialStates {
            first: edges.labels.get(initial_state).into_owned(),
            second: edges.labels.get(other_state).into_owned(),
        });
    }
    Ok(Some(initial_state))
}

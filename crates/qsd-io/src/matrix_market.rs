//! Matrix Market files (Boisvert, Pozo and Remington 1996): coordinate or array; real, integer or
//! pattern; general or symmetric.

use std::collections::HashSet;
use std::ops::Range;

use crate::coordinates::{CoordinateParser, VALUE_POSITION, ValueSyntax, detect_precision};
use crate::entry::{Entry, assemble_matrix, count_entries};
use crate::error::{ReadError, ReadErrorKind};
use crate::excerpt::truncate_text;
use crate::labels::{Labels, extract_label};
use crate::lines::{find_line_end, is_comment, iter_data_lines, iter_lines};
use crate::note::InputKind;
use crate::number::{parse_integers, parse_number};
use crate::raw_matrix::{RawMatrix, validate_shape};
use crate::source::{Quoting, TextSource};

/// Starts a comment that gives the next state's label.
pub(crate) const LABEL_PREFIX: &str = "%state ";
/// Starts a comment that gives the initial state's row, counted from 1.
pub(crate) const INITIAL_STATE_PREFIX: &str = "%initial-state ";
const BANNER_KEYWORD: &str = "MatrixMarket";

/// The representation of the entries.
#[derive(Clone, Copy, PartialEq)]
enum Storage {
    /// One entry a line.
    Coordinate(ValueSyntax),
    /// All values in column-major order.
    Array,
}

/// The content of the first line.
#[derive(Clone, Copy)]
struct Banner {
    storage: Storage,
    /// Whether only one triangle is listed.
    is_symmetric: bool,
}

/// Everything before the entries.
struct FileHeader<'a> {
    banner: Banner,
    state_count: usize,
    /// The declared number of entries, or of an array's values.
    entry_count: u64,
    /// The byte offset of the line of sizes.
    sizes_offset: usize,
    /// The labels in comments, in any number.
    labels: Vec<String>,
    /// The byte offset and the value of the last comment that gives the initial state.
    initial_comment: Option<(usize, &'a str)>,
}

/// Returns whether `text` starts with `%MatrixMarket`, in any case and with one or more `%`.
pub(crate) fn has_banner(text: &str) -> bool {
    let text = text.trim_start();
    let keyword = text.trim_start_matches('%').get(..BANNER_KEYWORD.len());
    text.starts_with('%') && keyword.is_some_and(|word| word.eq_ignore_ascii_case(BANNER_KEYWORD))
}

/// Parses the Matrix Market file in `source`.
pub(crate) fn parse_matrix(source: TextSource) -> Result<RawMatrix, ReadError> {
    let text = source.text;
    let header = FileHeader::from_text(text)?;
    let state_count = header.state_count;
    let start = find_line_end(text, header.sizes_offset);
    let mut chunks = match header.banner.storage {
        Storage::Array => vec![parse_array(source, start, &header)?],
        Storage::Coordinate(value_syntax) => {
            let last_index = state_count as u64;
            let parser = CoordinateParser { first_index: 1, last_index, value_syntax };
            let chunks = parser.parse_entries(source, start)?;
            header.check_entry_count(text, count_entries(&chunks))?;
            chunks
        }
    };
    if header.banner.is_symmetric {
        chunks.push(reflect_triangle(&chunks)?);
    }
    let value_position = if header.banner.storage == Storage::Array { 0 } else { VALUE_POSITION };
    let precision = detect_precision(text, start, value_position);
    let matrix = assemble_matrix(state_count, &chunks);
    let mut raw_matrix = RawMatrix::new(InputKind::MatrixMarket, matrix, precision);
    raw_matrix.initial_state = header.parse_initial_state(text)?;
    let labels = header.labels;
    if labels.len() == state_count && labels.iter().collect::<HashSet<_>>().len() == state_count {
        raw_matrix.labels = Labels::Named(labels);
    }
    Ok(raw_matrix)
}

impl Banner {
    fn from_line(line: &str) -> Result<Banner, ReadErrorKind> {
        let lowercase_line = line.to_lowercase();
        let words: Vec<&str> = lowercase_line.split_whitespace().collect();
        let create_syntax_error = || {
            let expected = "a banner such as `%%MatrixMarket matrix coordinate real general`";
            ReadErrorKind::from_unexpected_text(expected, line)
        };
        let [_, "matrix", storage @ ("coordinate" | "array"), field, symmetry, ..] = words[..]
        else {
            return Err(create_syntax_error());
        };
        if !has_banner(line) {
            return Err(create_syntax_error());
        }
        let create_unsupported_error = || {
            let content = format!("a {} {} matrix", truncate_text(field), truncate_text(symmetry));
            ReadErrorKind::Unsupported(content)
        };
        let is_numeric = matches!(field, "real" | "double" | "integer" | "unsigned-integer");
        let storage = match storage {
            "array" if is_numeric => Storage::Array,
            "coordinate" if is_numeric => Storage::Coordinate(ValueSyntax::Value),
            "coordinate" if field == "pattern" => Storage::Coordinate(ValueSyntax::Pattern),
            _ => return Err(create_unsupported_error()),
        };
        match symmetry {
            "general" => Ok(Banner { storage, is_symmetric: false }),
            "symmetric" | "hermitian" => Ok(Banner { storage, is_symmetric: true }),
            _ => Err(create_unsupported_error()),
        }
    }

    /// Returns the state count and the entry count that the `line` of sizes declares.
    fn parse_sizes(self, line: &str) -> Result<(usize, u64), ReadErrorKind> {
        let sizes = parse_integers(line).unwrap_or_default();
        let entry_count = match (self.storage, &sizes[..]) {
            (Storage::Coordinate(_), &[_, _, entry_count]) => entry_count,
            (Storage::Array, &[row_count, _]) if self.is_symmetric => {
                row_count.saturating_mul(row_count.saturating_add(1)) / 2
            }
            (Storage::Array, &[row_count, column_count]) => row_count.saturating_mul(column_count),
            (Storage::Coordinate(_), _) => {
                let expected = "the numbers of rows, columns and entries";
                return Err(ReadErrorKind::from_unexpected_text(expected, line));
            }
            (Storage::Array, _) => {
                let expected = "the numbers of rows and columns";
                return Err(ReadErrorKind::from_unexpected_text(expected, line));
            }
        };
        Ok((validate_shape(sizes[0], sizes[1], entry_count)?, entry_count))
    }
}

impl<'a> FileHeader<'a> {
    fn from_text(text: &'a str) -> Result<FileHeader<'a>, ReadError> {
        let mut lines = iter_lines(text, 0..text.len());
        let (banner_offset, banner_line) = lines.next().ok_or(ReadErrorKind::Empty)?;
        let banner =
            Banner::from_line(banner_line).map_err(|kind| kind.with_offset(text, banner_offset))?;
        let mut labels = Vec::new();
        let mut initial_comment = None;
        for (offset, line) in lines {
            if let Some(label) = line.strip_prefix(LABEL_PREFIX) {
                labels.push(extract_label(label).into_owned());
            } else if let Some(row) = line.strip_prefix(INITIAL_STATE_PREFIX) {
                initial_comment = Some((offset, row));
            } else if !is_comment(line) {
                let (state_count, entry_count) =
                    banner.parse_sizes(line).map_err(|kind| kind.with_offset(text, offset))?;
                return Ok(FileHeader {
                    banner,
                    state_count,
                    entry_count,
                    sizes_offset: offset,
                    labels,
                    initial_comment,
                });
            }
        }
        Err(ReadErrorKind::from_unexpected_text("a line of sizes", "the end of the file").into())
    }

    /// Checks that `found`, the number of entries in `text`, is the declared number.
    fn check_entry_count(&self, text: &str, found: u64) -> Result<(), ReadError> {
        if found != self.entry_count {
            let kind = ReadErrorKind::EntryCountMismatch { declared: self.entry_count, found };
            return Err(kind.with_offset(text, self.sizes_offset));
        }
        Ok(())
    }

    fn parse_initial_state(&self, text: &str) -> Result<Option<usize>, ReadError> {
        let Some((offset, row_text)) = self.initial_comment else {
            return Ok(None);
        };
        match row_text.trim().parse::<usize>() {
            Ok(row) if (1..=self.state_count).contains(&row) => Ok(Some(row - 1)),
            _ => {
                let expected = "the row number of the initial state";
                Err(ReadErrorKind::from_unexpected_text(expected, row_text)
                    .with_offset(text, offset))
            }
        }
    }
}

/// Iterates over the words within `range` of `text`, each with the offset of its line.
fn iter_words(text: &str, range: Range<usize>) -> impl Iterator<Item = (usize, &str)> {
    iter_data_lines(text, range)
        .flat_map(|(offset, line)| line.split_ascii_whitespace().map(move |word| (offset, word)))
}

/// Returns the non-zero entries of the array at byte `start`. A symmetric array starts each column
/// at the diagonal.
fn parse_array(
    source: TextSource,
    start: usize,
    header: &FileHeader,
) -> Result<Vec<Entry>, ReadError> {
    let value_chunks: Vec<Vec<f64>> = source.map_chunks(start, Quoting::None, |text, range| {
        iter_words(text, range)
            .map(|(offset, word)| parse_number(word).map_err(|kind| kind.with_offset(text, offset)))
            .collect()
    })?;
    let text = source.text;
    header.check_entry_count(text, count_entries(&value_chunks))?;

    let state_count = header.state_count as u32;
    let positions = (0..state_count).flat_map(|column| {
        let first_row = if header.banner.is_symmetric { column } else { 0 };
        (first_row..state_count).map(move |row| (row, column))
    });
    let locate_error = |kind: ReadErrorKind, value_index: usize| {
        let word = iter_words(text, start..text.len()).nth(value_index);
        kind.with_offset(text, word.map_or(start, |(offset, _)| offset))
    };
    let mut entries = Vec::new();
    for (index, ((row, column), &value)) in positions.zip(value_chunks.iter().flatten()).enumerate()
    {
        if value != 0.0 {
            let entry = Entry { row, column, value }.validate_sign();
            entries.push(entry.map_err(|kind| locate_error(kind, index))?);
        }
    }
    Ok(entries)
}

/// Returns the transposes of the off-diagonal entries in `chunks`, which must lie in one triangle.
fn reflect_triangle(chunks: &[Vec<Entry>]) -> Result<Vec<Entry>, ReadErrorKind> {
    let iter_entries = || chunks.iter().flatten();
    let has_upper_entry = iter_entries().any(|entry| entry.row < entry.column);
    if has_upper_entry && iter_entries().any(|entry| entry.row > entry.column) {
        let reason = "a symmetric matrix must list only one triangle";
        return Err(ReadErrorKind::from_malformed_file("Matrix Market", reason));
    }
    Ok(iter_entries()
        .filter(|entry| entry.row != entry.column)
        .map(|entry| Entry { row: entry.column, column: entry.row, value: entry.value })
        .collect())
}

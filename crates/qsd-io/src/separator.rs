//! Detection of the separator of delimited text, and splitting of that text into records.

use std::ops::{ControlFlow, Range};

use csv::StringRecord;

use crate::lines::iter_lines;
use crate::number::is_number;

/// The most lines from which a separator is detected, which is enough to pass any title.
const MAX_SAMPLE_LINES: usize = 200;
/// The lines that are sampled however long they are.
const MIN_SAMPLE_LINES: usize = 8;
/// The offset beyond which no further line is sampled, once there are [`MIN_SAMPLE_LINES`].
const MAX_SAMPLE_BYTES: usize = 1 << 16;
/// The cells of a record that contribute to its score.
const MAX_SAMPLE_CELLS: usize = 500;

/// The separator of the cells in a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Separator {
    Byte(u8),
    /// Any sequence of spaces and tabs.
    Whitespace,
}

impl Separator {
    /// All separators, in order of precedence.
    pub(crate) const ALL: [Separator; 5] = [
        Separator::Byte(b'\t'),
        Separator::Byte(b';'),
        Separator::Byte(b','),
        Separator::Byte(b'|'),
        Separator::Whitespace,
    ];

    /// Returns the separators under which the most bytes at the start of `text` are numbers, in
    /// order of precedence.
    pub(crate) fn detect_candidates(text: &str) -> Vec<Separator> {
        // Labels may contain spaces and digits, so a `from`, `to` header overrides the scores.
        for separator in Separator::ALL {
            if let Separator::Byte(byte) = separator
                && text.split(char::from(byte)).take(2).eq(["from", "to"])
            {
                return vec![separator];
            }
        }
        let sample_end = find_sample_end(text);
        let scores = Separator::ALL.map(|separator| separator.score_text(text, 0..sample_end));
        let best_score = scores.into_iter().max().unwrap_or(0);
        Separator::ALL
            .into_iter()
            .zip(scores)
            .filter_map(|(separator, score)| (score == best_score).then_some(separator))
            .collect()
    }

    /// Returns the number of bytes within `range` of `text` that belong to numeric cells.
    fn score_text(self, text: &str, range: Range<usize>) -> usize {
        let mut score = 0;
        self.visit_records(text, range, |_, record| {
            score += self.count_numeric_bytes(record);
            ControlFlow::<()>::Continue(())
        });
        score
    }

    fn count_numeric_bytes(self, record: &StringRecord) -> usize {
        if record.len() <= 1 {
            return 0;
        }
        let iter_cells = || record.iter().take(MAX_SAMPLE_CELLS);
        let is_numeric = |cell: &str| !cell.ends_with(',') && is_number(cell);
        // Between spaces, one comma that is not a decimal mark shows that no comma is.
        let has_separating_commas = self == Separator::Whitespace
            && iter_cells().any(|cell| cell.contains(',') && !is_numeric(cell));
        iter_cells()
            .filter(|cell| is_numeric(cell) && !(has_separating_commas && cell.contains(',')))
            .map(|cell| cell.trim().len())
            .sum()
    }

    /// Passes the offset and cells of each record within `range` of `text` to `visit`, until that
    /// breaks. Returns the break value, if any.
    #[inline]
    pub(crate) fn visit_records<B>(
        self,
        text: &str,
        range: Range<usize>,
        visit: impl FnMut(usize, &StringRecord) -> ControlFlow<B>,
    ) -> Option<B> {
        let flow = match self {
            Separator::Byte(delimiter) => visit_csv_records(text, range, delimiter, visit),
            Separator::Whitespace => visit_whitespace_records(text, range, visit),
        };
        flow.break_value()
    }

    /// Visits records as [`Separator::visit_records`] does, until `visit` returns an error.
    #[inline]
    pub(crate) fn try_visit_records<E>(
        self,
        text: &str,
        range: Range<usize>,
        mut visit: impl FnMut(usize, &StringRecord) -> Result<(), E>,
    ) -> Result<(), E> {
        let error = self.visit_records(text, range, |offset, record| match visit(offset, record) {
            Ok(()) => ControlFlow::Continue(()),
            Err(error) => ControlFlow::Break(error),
        });
        error.map_or(Ok(()), Err)
    }
}

/// Returns the offset at which the sample for separator detection ends.
fn find_sample_end(text: &str) -> usize {
    for (line_count, (offset, _)) in iter_lines(text, 0..text.len()).enumerate() {
        let is_too_long = line_count >= MIN_SAMPLE_LINES && offset > MAX_SAMPLE_BYTES;
        if line_count >= MAX_SAMPLE_LINES || is_too_long {
            return offset;
        }
    }
    text.len()
}

#[inline]
fn visit_csv_records<B>(
    text: &str,
    range: Range<usize>,
    delimiter: u8,
    mut visit: impl FnMut(usize, &StringRecord) -> ControlFlow<B>,
) -> ControlFlow<B> {
    let bytes = &text.as_bytes()[range.clone()];
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(bytes);
    let mut record = StringRecord::new();
    // Reading cannot fail: the text is in memory, and is split at ASCII bytes.
    while reader.read_record(&mut record).unwrap_or(false) {
        let start = record.position().map_or(0, |position| position.byte() as usize);
        let line_break_count =
            bytes[start..].iter().take_while(|byte| matches!(byte, b'\n' | b'\r')).count();
        visit(range.start + start + line_break_count, &record)?;
    }
    ControlFlow::Continue(())
}

#[inline]
fn visit_whitespace_records<B>(
    text: &str,
    range: Range<usize>,
    mut visit: impl FnMut(usize, &StringRecord) -> ControlFlow<B>,
) -> ControlFlow<B> {
    let mut record = StringRecord::new();
    for (offset, line) in iter_lines(text, range) {
        record.clear();
        let mut remainder = line;
        while !remainder.is_empty() {
            let (cell, suffix) = split_first_cell(remainder);
            record.push_field(cell);
            remainder = suffix.trim_start();
        }
        visit(offset, &record)?;
    }
    ControlFlow::Continue(())
}

/// Splits `text` after its first word, or after a phrase in double quotes as R writes it.
#[inline]
fn split_first_cell(text: &str) -> (&str, &str) {
    if let Some((phrase, suffix)) = text.strip_prefix('"').and_then(|inner| inner.split_once('"'))
        && suffix.bytes().next().is_none_or(|byte| byte.is_ascii_whitespace())
    {
        return (phrase, suffix);
    }
    let word_length = text.bytes().position(|byte| byte.is_ascii_whitespace());
    text.split_at(word_length.unwrap_or(text.len()))
}

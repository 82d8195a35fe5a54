//! Parallel parsing of `row column value` lines, as in Matrix Market and `.tra` files.

use crate::entry::Entry;
use crate::error::{ReadError, ReadErrorKind};
use crate::lines::{is_comment, iter_data_lines};
use crate::number::parse_number;
use crate::precision::Precision;
use crate::source::{Quoting, TextSource};

/// The position of the value among the words of a line.
pub(crate) const VALUE_POSITION: usize = 2;
/// The length of a typical line, from which the capacity for a chunk's entries is estimated.
const TYPICAL_LINE_BYTES: usize = 24;
/// The most decimal digits that always fit a `u64`.
const MAX_INDEX_DIGITS: usize = 19;

/// The words that follow the row and the column.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ValueSyntax {
    /// None; the value is 1.
    Pattern,
    Value,
    /// A value and, optionally, the name of an action.
    ValueAndAction,
}

/// The syntax of one format's lines.
#[derive(Clone, Copy)]
pub(crate) struct CoordinateParser {
    /// The index that the file gives to the first state.
    pub(crate) first_index: u64,
    pub(crate) last_index: u64,
    pub(crate) value_syntax: ValueSyntax,
}

impl CoordinateParser {
    /// Returns the entries of each chunk of `source`, from byte `start` on.
    pub(crate) fn parse_entries(
        &self,
        source: TextSource,
        start: usize,
    ) -> Result<Vec<Vec<Entry>>, ReadError> {
        source.map_chunks(start, Quoting::None, |text, range| {
            let mut entries = Vec::with_capacity(range.len() / TYPICAL_LINE_BYTES);
            for (offset, line) in iter_data_lines(text, range) {
                entries.push(self.parse_line(line).map_err(|kind| kind.with_offset(text, offset))?);
            }
            entries.shrink_to_fit();
            Ok(entries)
        })
    }

    #[inline]
    fn parse_line(&self, line: &str) -> Result<Entry, ReadErrorKind> {
        let mut remainder = line;
        let row = self.consume_index(&mut remainder, line)?;
        let column = self.consume_index(&mut remainder, line)?;
        let value = self.parse_value(remainder, line)?;
        Entry { row, column, value }.validate_sign()
    }

    /// Removes a state's index from the start of `remainder`, and returns it counted from 0.
    #[inline(always)]
    fn consume_index(&self, remainder: &mut &str, line: &str) -> Result<u32, ReadErrorKind> {
        let digits = remainder.bytes().map(|byte| byte.wrapping_sub(b'0'));
        let mut index = 0u64;
        let mut digit_count = 0;
        for digit in digits.take_while(|&digit| digit < 10).take(MAX_INDEX_DIGITS) {
            index = index * 10 + u64::from(digit);
            digit_count += 1;
        }
        let next_byte = remainder.as_bytes().get(digit_count);
        if digit_count == 0 || next_byte.is_some_and(|byte| !byte.is_ascii_whitespace()) {
            return Err(self.create_syntax_error(line));
        }
        *remainder = remainder[digit_count..].trim_ascii_start();
        if !(self.first_index..=self.last_index).contains(&index) {
            return Err(ReadErrorKind::StateOutOfRange {
                index: index.into(),
                first: self.first_index,
                last: self.last_index,
            });
        }
        Ok((index - self.first_index) as u32)
    }

    /// Parses `text`, the part of `line` after the indices.
    #[inline(always)]
    fn parse_value(&self, text: &str, line: &str) -> Result<f64, ReadErrorKind> {
        if self.value_syntax == ValueSyntax::Pattern {
            return if text.is_empty() { Ok(1.0) } else { Err(self.create_syntax_error(line)) };
        }
        if let Ok(value) = fast_float2::parse::<f64, _>(text)
            && value.is_normal()
        {
            return Ok(value);
        }
        let mut words = text.split_whitespace().take_while(|word| !is_comment(word));
        let value = words.next().ok_or_else(|| self.create_syntax_error(line))?;
        if let Some(action) = words.next() {
            // A number in the position of an action is the fourth column of a decision process.
            let is_action = self.value_syntax == ValueSyntax::ValueAndAction
                && !action.parse::<f64>().is_ok_and(f64::is_finite);
            if !is_action {
                return Err(self.create_syntax_error(line));
            }
        }
        parse_number(value)
    }

    #[cold]
    fn create_syntax_error(&self, line: &str) -> ReadErrorKind {
        let expected = match self.value_syntax {
            ValueSyntax::Pattern => "a row and a column",
            ValueSyntax::Value | ValueSyntax::ValueAndAction => "a row, a column and a value",
        };
        ReadErrorKind::from_unexpected_text(expected, line)
    }
}

/// Returns the precision of the word at `position` in the lines of `text` from byte `start` on.
pub(crate) fn detect_precision(text: &str, start: usize, position: usize) -> Precision {
    let lines = iter_data_lines(text, start..text.len());
    Precision::from_texts(lines.filter_map(|(_, line)| line.split_whitespace().nth(position)))
}

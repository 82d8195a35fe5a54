//! Lines of text, which may end in LF, CR or CRLF.

use std::ops::Range;

/// Iterates over the non-blank lines within `range` of `text`, trimmed, each with its byte offset.
pub(crate) fn iter_lines(text: &str, range: Range<usize>) -> impl Iterator<Item = (usize, &str)> {
    let range_start = range.start;
    let content = &text[range];
    let line_ends = memchr::memchr2_iter(b'\n', b'\r', content.as_bytes()).chain([content.len()]);
    let lines = line_ends.scan(0, move |next_start, end| {
        let start = std::mem::replace(next_start, end + 1);
        Some((range_start + start, content[start..end].trim()))
    });
    lines.filter(|(_, line)| !line.is_empty())
}

/// Iterates as [`iter_lines`] does, without comments.
pub(crate) fn iter_data_lines(
    text: &str,
    range: Range<usize>,
) -> impl Iterator<Item = (usize, &str)> {
    iter_lines(text, range).filter(|(_, line)| !is_comment(line))
}

/// Returns the offset of the first line break from `offset` on, or else the length of `text`.
pub(crate) fn find_line_end(text: &str, offset: usize) -> usize {
    let line_length = memchr::memchr2(b'\n', b'\r', &text.as_bytes()[offset..]);
    line_length.map_or(text.len(), |length| offset + length)
}

/// Returns the number of line breaks within `range` of `text`. CRLF counts once.
fn count_line_breaks(text: &str, range: Range<usize>) -> usize {
    let bytes = text.as_bytes();
    memchr::memchr2_iter(b'\n', b'\r', &bytes[range.clone()])
        .map(|index| range.start + index)
        .filter(|&offset| bytes[offset] == b'\n' || bytes.get(offset + 1) != Some(&b'\n'))
        .count()
}

/// Returns whether `text` starts with `%` or `#`.
pub(crate) fn is_comment(text: &str) -> bool {
    text.starts_with(['%', '#'])
}

/// Converts increasing byte offsets in a text to line numbers, in linear total time.
pub(crate) struct LineCounter<'a> {
    text: &'a str,
    offset: usize,
    line: usize,
}

impl<'a> LineCounter<'a> {
    pub(crate) fn new(text: &'a str) -> LineCounter<'a> {
        LineCounter { text, offset: 0, line: 1 }
    }

    /// Returns the line of `offset`, counted from 1. `offset` must be at least the previous one.
    pub(crate) fn find_line(&mut self, offset: usize) -> usize {
        self.line += count_line_breaks(self.text, self.offset..offset);
        self.offset = offset;
        self.line
    }
}

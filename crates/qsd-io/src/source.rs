//! Decoding of text, and its division into chunks of whole lines that are parsed in parallel.
//!
//! A large file is first streamed chunk by chunk, so that only its entries are held in memory.
//! After any error the caller reads the whole file instead, which gives the error's line number.

use std::borrow::Cow;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use rayon::prelude::*;

use crate::error::{ReadError, ReadErrorKind};

/// The bytes of text in one parallel task, before it is extended to the end of a line.
const CHUNK_BYTES: usize = 1 << 21;
/// The bytes beyond a streamed chunk in which the end of its last line must lie.
const LOOKAHEAD_BYTES: usize = 1 << 12;
/// The smallest file that is streamed.
const MIN_STREAMED_BYTES: usize = 4 * CHUNK_BYTES;
/// The bytes after the first non-ASCII one from which the encoding is detected. Detection is slow
/// beyond that byte, and a prefix suffices.
const ENCODING_SAMPLE_BYTES: usize = 1 << 18;

/// Decodes `bytes` from UTF-8, from UTF-16 with a byte-order mark, or from a legacy encoding.
pub fn decode_text(bytes: &[u8]) -> Cow<'_, str> {
    let ascii_length = encoding_rs::Encoding::ascii_valid_up_to(bytes);
    let sample = &bytes[..bytes.len().min(ascii_length + ENCODING_SAMPLE_BYTES)];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, sample.len() == bytes.len());
    let (text, ..) = detector.guess(None, Utf8Detection::Allow).decode(bytes);
    text
}

/// The meaning of double quotes for the division into chunks.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Quoting {
    /// Every line break ends a record.
    None,
    /// A line break within double quotes belongs to a cell, so no chunk ends there.
    Csv,
}

impl Quoting {
    fn has_unmatched_quote(self, bytes: &[u8]) -> bool {
        self == Quoting::Csv && memchr::memchr_iter(b'"', bytes).count() % 2 == 1
    }
}

/// Returns the offset after the first line break from `offset` on.
fn find_next_line(bytes: &[u8], offset: usize) -> Option<usize> {
    memchr::memchr2(b'\n', b'\r', bytes.get(offset..)?).map(|length| offset + length + 1)
}

/// A large UTF-8 file that is read one chunk at a time.
#[derive(Clone, Copy)]
pub(crate) struct StreamedFile<'a> {
    path: &'a Path,
    byte_count: usize,
}

impl<'a> StreamedFile<'a> {
    /// Returns the file at `path` if it is large enough to be streamed.
    pub(crate) fn open_if_large(path: &'a Path) -> Option<StreamedFile<'a>> {
        let byte_count = usize::try_from(std::fs::metadata(path).ok()?.len()).ok()?;
        (byte_count >= MIN_STREAMED_BYTES).then_some(StreamedFile { path, byte_count })
    }

    /// Returns the whole lines of the first chunk; `None` unless they are UTF-8 without a
    /// byte-order mark.
    pub(crate) fn read_head(self) -> Option<String> {
        let mut bytes = Vec::new();
        self.read_bytes(0, CHUNK_BYTES, &mut bytes).ok()?;
        bytes.truncate(memchr::memrchr(b'\n', &bytes)?);
        String::from_utf8(bytes).ok().filter(|text| !text.starts_with('\u{feff}'))
    }

    /// Replaces the content of `buffer` with up to `length` bytes from `offset`.
    fn read_bytes(self, offset: usize, length: usize, buffer: &mut Vec<u8>) -> std::io::Result<()> {
        let mut file = File::open(self.path)?;
        file.seek(SeekFrom::Start(offset as u64))?;
        buffer.clear();
        buffer.reserve(length);
        file.take(length as u64).read_to_end(buffer)?;
        Ok(())
    }

    /// Returns the lines of the chunk at `offset`, using `buffer` for storage. Unless `is_first`,
    /// the line that contains `offset` belongs to the previous chunk.
    fn read_chunk(
        self,
        offset: usize,
        is_first: bool,
        quoting: Quoting,
        buffer: &mut Vec<u8>,
    ) -> Option<&str> {
        self.read_bytes(offset, CHUNK_BYTES + LOOKAHEAD_BYTES, buffer).ok()?;
        let file_end = (offset + buffer.len() == self.byte_count).then_some(buffer.len());
        let start = if is_first { 0 } else { find_next_line(buffer, 0).or(file_end)? };
        let end = find_next_line(buffer, CHUNK_BYTES).or(file_end)?;
        let bytes = &buffer[start..end];
        if quoting.has_unmatched_quote(bytes) {
            return None;
        }
        str::from_utf8(bytes).ok()
    }
}

/// A whole text, or the first lines of a streamed file.
#[derive(Clone, Copy)]
pub(crate) struct TextSource<'a> {
    pub(crate) text: &'a str,
    /// The file of which `text` is only the head.
    file: Option<StreamedFile<'a>>,
}

impl<'a> TextSource<'a> {
    pub(crate) fn from_text(text: &'a str) -> TextSource<'a> {
        TextSource { text, file: None }
    }

    pub(crate) fn from_file_head(head: &'a str, file: StreamedFile<'a>) -> TextSource<'a> {
        TextSource { text: head, file: Some(file) }
    }

    /// Returns the whole text, or an error that ends streaming.
    pub(crate) fn get_whole_text(self) -> Result<&'a str, ReadErrorKind> {
        if self.file.is_none() { Ok(self.text) } else { Err(ReadErrorKind::NotText) }
    }

    /// Applies `parse_chunk` to each chunk from byte `start` on, and returns the results in order.
    /// A chunk is passed as a text and a range of whole lines in it. For a whole text, the error
    /// that is returned is the earliest.
    pub(crate) fn map_chunks<T: Send>(
        self,
        start: usize,
        quoting: Quoting,
        parse_chunk: impl Fn(&str, Range<usize>) -> Result<T, ReadError> + Sync,
    ) -> Result<Vec<T>, ReadError> {
        if let Some(file) = self.file {
            let stream_chunk = |buffer: &mut Vec<u8>, offset: usize| {
                let text = file.read_chunk(offset, offset == start, quoting, buffer);
                let text = text.ok_or(ReadErrorKind::NotText)?;
                parse_chunk(text, 0..text.len())
            };
            let offsets = (start..file.byte_count).into_par_iter().step_by(CHUNK_BYTES);
            return offsets.map_init(Vec::new, stream_chunk).collect();
        }
        let ranges = split_into_chunks(self.text.as_bytes(), start, quoting);
        let parse_range = |range| parse_chunk(self.text, range);
        if ranges.len() < 2 {
            return ranges.into_iter().map(parse_range).collect();
        }
        // Collecting a parallel iterator directly into a `Result` would return an arbitrary error.
        let results: Vec<Result<T, ReadError>> = ranges.into_par_iter().map(parse_range).collect();
        results.into_iter().collect()
    }
}

/// Returns the ranges of the chunks of `bytes`, from `start` on.
fn split_into_chunks(bytes: &[u8], mut start: usize, quoting: Quoting) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    while start < bytes.len() {
        let mut end = find_next_line(bytes, start + CHUNK_BYTES).unwrap_or(bytes.len());
        let mut is_in_quotes = quoting.has_unmatched_quote(&bytes[start..end]);
        while is_in_quotes && end < bytes.len() {
            let next_end = find_next_line(bytes, end).unwrap_or(bytes.len());
            is_in_quotes = !quoting.has_unmatched_quote(&bytes[end..next_end]);
            end = next_end;
        }
        ranges.push(start..end);
        start = end;
    }
    ranges
}

//! The explicit transition files of PRISM and Storm, whose states are counted from 0.
//!
//! PRISM's start with the numbers of states and transitions, and may name the model type in a
//! comment. Storm's start with `dtmc` or `ctmc`.

use qsd_core::MAX_STATES;

use crate::coordinates::{CoordinateParser, VALUE_POSITION, ValueSyntax, detect_precision};
use crate::entry::{Entry, assemble_matrix, count_entries};
use crate::error::{ReadError, ReadErrorKind};
use crate::labels::Labels;
use crate::lines::{find_line_end, iter_data_lines};
use crate::meaning::infer_entries_from_sums;
use crate::note::InputKind;
use crate::number::parse_integers;
use crate::options::{Entries, ReadOptions};
use crate::raw_matrix::{RawMatrix, validate_shape};
use crate::source::TextSource;

/// The model types that have choices or intervals.
const UNSUPPORTED_TYPES: [&str; 4] = ["mdp", "pomdp", "idtmc", "imdp"];
/// Storm's type of a Markov automaton. Beside PRISM's sizes it is only a word in a comment.
const MARKOV_AUTOMATON_TYPE: &str = "ma";

/// The counts on the first line of a PRISM file.
#[derive(Clone, Copy)]
struct DeclaredSizes {
    state_count: usize,
    entry_count: u64,
}

/// The content of the first line and of the comments before it.
struct FileHeader {
    stated_entries: Option<Entries>,
    /// `None` for a Storm file.
    sizes: Option<DeclaredSizes>,
}

impl FileHeader {
    /// Parses `line`, the first that is not a comment. `prefix` is the text up to its end.
    fn from_line(line: &str, prefix: &str) -> Result<FileHeader, ReadErrorKind> {
        let lowercase_prefix = prefix.to_lowercase();
        let words: Vec<&str> =
            lowercase_prefix.split(|character: char| !character.is_alphanumeric()).collect();
        let stated_entries = if words.contains(&"dtmc") {
            Some(Entries::Probabilities)
        } else if words.contains(&"ctmc") {
            Some(Entries::Rates)
        } else {
            None
        };
        let has_unsupported_type = words.iter().any(|word| UNSUPPORTED_TYPES.contains(word));
        match parse_integers(line).as_deref() {
            Some(&[declared_states, entry_count])
                if stated_entries.is_some() || !has_unsupported_type =>
            {
                let state_count = validate_shape(declared_states, declared_states, entry_count)?;
                let sizes = Some(DeclaredSizes { state_count, entry_count });
                Ok(FileHeader { stated_entries, sizes })
            }
            None if stated_entries.is_some() && line.len() == "dtmc".len() => {
                Ok(FileHeader { stated_entries, sizes: None })
            }
            _ if has_unsupported_type || words.contains(&MARKOV_AUTOMATON_TYPE) => {
                Err(ReadErrorKind::Unsupported("a model with choices or intervals".to_owned()))
            }
            _ => {
                let expected = "`dtmc`, `ctmc`, or the numbers of states and transitions";
                Err(ReadErrorKind::from_unexpected_text(expected, line))
            }
        }
    }
}

/// Parses the `.tra` file in `source`.
pub(crate) fn parse_transitions(
    source: TextSource,
    options: &ReadOptions,
) -> Result<RawMatrix, ReadError> {
    let text = source.text;
    let (offset, line) = iter_data_lines(text, 0..text.len()).next().ok_or(ReadErrorKind::Empty)?;
    let start = find_line_end(text, offset);
    let locate_error = |kind: ReadErrorKind| kind.with_offset(text, offset);
    let header = FileHeader::from_line(line, &text[..start]).map_err(locate_error)?;

    let max_state_count = header.sizes.map_or(MAX_STATES, |sizes| sizes.state_count);
    let parser = CoordinateParser {
        first_index: 0,
        last_index: max_state_count as u64 - 1,
        value_syntax: ValueSyntax::ValueAndAction,
    };
    let chunks = parser.parse_entries(source, start)?;
    let found = count_entries(&chunks);
    let state_count = match header.sizes {
        Some(sizes) if sizes.entry_count == found => sizes.state_count,
        Some(DeclaredSizes { entry_count: declared, .. }) => {
            return Err(locate_error(ReadErrorKind::EntryCountMismatch { declared, found }));
        }
        None => infer_state_count(&chunks)?,
    };

    let matrix = assemble_matrix(state_count, &chunks);
    let entries = match options.entries.or(header.stated_entries) {
        Some(entries) => entries,
        None => infer_entries_from_sums(&matrix)?,
    };
    let precision = detect_precision(text, start, VALUE_POSITION);
    Ok(RawMatrix {
        labels: Labels::Numbered(0),
        stated_entries: Some(entries),
        omits_absorbing_rows: true,
        ..RawMatrix::new(InputKind::ExplicitTransitions, matrix, precision)
    })
}

/// Returns one more than the largest index in `chunks`, if that is a valid state count.
fn infer_state_count(chunks: &[Vec<Entry>]) -> Result<usize, ReadErrorKind> {
    let max_index = chunks.iter().flatten().map(|entry| entry.row.max(entry.column)).max();
    let state_count = max_index.map_or(0, |index| u64::from(index) + 1);
    validate_shape(state_count, state_count, count_entries(chunks))
}

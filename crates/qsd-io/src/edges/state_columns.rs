//! Selection of an edge list's source and target columns.

use crate::columns::Header;
use crate::header_keys::{FROM_HEADERS, TO_HEADERS, concat_headers};

/// Words in the header of the source column, in order of precedence.
const SOURCE_WORDS: [&str; 7] = concat_headers(&[FROM_HEADERS, &["src", "origin", "source"]]);
/// Words in the header of the target column, in order of precedence.
const TARGET_WORDS: [&str; 10] =
    concat_headers(&[TO_HEADERS, &["nextstate", "dst", "dest", "destination", "target", "next"]]);
/// Headers that identify the source and the target only as a pair.
const HEADER_PAIRS: [[&str; 2]; 12] = [
    ["t0", "t1"],
    ["var1", "var2"],
    ["state1", "state2"],
    ["state", "nextstate"],
    ["state", "next"],
    ["current", "next"],
    ["currentstate", "nextstate"],
    ["previous", "current"],
    ["startstate", "endstate"],
    ["row", "col"],
    ["row", "column"],
    ["i", "j"],
];

/// The indices of the source and target columns.
#[derive(Clone, Copy, Debug)]
pub(super) struct StateColumns {
    pub(super) source: usize,
    pub(super) target: usize,
}

/// Returns the source and target columns among `headers`, keeping any that are already mapped.
pub(super) fn find_state_columns(
    headers: &[Header],
    mapped_source: Option<usize>,
    mapped_target: Option<usize>,
) -> Option<StateColumns> {
    let source = mapped_source.or_else(|| find_by_words(headers, &SOURCE_WORDS, mapped_target));
    let target = mapped_target.or_else(|| find_by_words(headers, &TARGET_WORDS, source));
    let pair = find_header_pair(headers);
    if let (Some(source), Some(target)) = (source, target) {
        let may_be_citation = mapped_source.is_none() && headers[source].key == "source";
        if pair.is_none() || !may_be_citation {
            return Some(StateColumns { source, target });
        }
    }
    pair.map(|pair| StateColumns {
        source: mapped_source.unwrap_or(pair.source),
        target: mapped_target.unwrap_or(pair.target),
    })
}

/// Returns the column, other than `excluded_column`, whose header best matches `words`.
fn find_by_words(
    headers: &[Header],
    words: &[&str],
    excluded_column: Option<usize>,
) -> Option<usize> {
    let iter_columns = || (0..headers.len()).filter(|&column| Some(column) != excluded_column);
    let find_key = |word: &&str| iter_columns().find(|&column| headers[column].key == *word);
    let find_word =
        |word: &&str| iter_columns().find(|&column| headers[column].has_any_word(&[word]));
    // The last word is ambiguous: a bare `source` is often a citation, so `from state` is
    // preferred.
    let unambiguous_words = &words[..words.len() - 1];
    unambiguous_words
        .iter()
        .find_map(find_key)
        .or_else(|| find_word(&words[0]))
        .or_else(|| words.iter().find_map(find_key))
        .or_else(|| words.iter().find_map(find_word))
}

fn find_header_pair(headers: &[Header]) -> Option<StateColumns> {
    let find_key = |key: &str| headers.iter().position(|header| header.key == key);
    HEADER_PAIRS.iter().find_map(|[source_key, target_key]| {
        Some(StateColumns { source: find_key(source_key)?, target: find_key(target_key)? })
    })
}

//! Recognition of the header row of a graph's edge list.

use crate::columns::Header;
use crate::number::is_number;

/// Headers, without any number, that denote an endpoint of an edge in one set of nodes.
const ENDPOINT_WORDS: [&str; 18] = [
    "from",
    "to",
    "source",
    "target",
    "src",
    "dst",
    "dest",
    "destination",
    "origin",
    "fromnodeid",
    "tonodeid",
    "ego",
    "alter",
    "sender",
    "receiver",
    "head",
    "tail",
    "start",
];
/// Words that mark a first line as a header if neither of its cells is a node elsewhere.
const NODE_WORDS: [&str; 12] =
    ["node", "id", "vertex", "person", "user", "name", "site", "end", "u", "v", "i", "j"];

/// Returns the two columns of nodes, if `headers` is a header row for the lines in `sample`.
pub(super) fn find_node_columns(headers: &[Header], sample: &[Vec<&str>]) -> Option<[usize; 2]> {
    let mut named_columns = (0..headers.len()).filter(|&column| !headers[column].text.is_empty());
    let mut endpoint_columns =
        named_columns.clone().filter(|&column| headers[column].has_any_key(&ENDPOINT_WORDS));
    if let (Some(first), Some(second)) = (endpoint_columns.next(), endpoint_columns.next()) {
        return Some([first, second]);
    }
    let columns = [named_columns.next()?, named_columns.next()?];
    let node_headers = columns.map(|column| &headers[column]);
    let labels: Vec<&str> = sample
        .iter()
        .flat_map(|cells| columns.iter().filter_map(|&column| cells.get(column).copied()))
        .collect();
    let is_node = |header: &&Header| is_number(&header.text) || labels.contains(&&*header.text);
    if sample.is_empty() || node_headers.iter().any(is_node) {
        return None;
    }
    let is_header_row = node_headers.iter().all(|header| is_node_header(header, &labels))
        || labels.iter().all(|label| is_number(label));
    is_header_row.then_some(columns)
}

/// Returns whether `header` has a known word, and does not resemble any of the node `labels`.
fn is_node_header(header: &Header, labels: &[&str]) -> bool {
    let stem = get_stem(header);
    let has_known_word = header.has_any_word(&NODE_WORDS)
        || header.has_any_word(&ENDPOINT_WORDS)
        || NODE_WORDS.contains(&stem.as_str());
    // `node1,node2` is an edge if the other nodes are named alike.
    has_known_word && !labels.iter().any(|label| get_stem(&Header::new(label)) == stem)
}

/// Returns whether the headers denote two kinds of node, as `user` and `item` do.
pub(super) fn has_distinct_node_kinds(first: &Header, second: &Header) -> bool {
    let is_generic = |header: &Header| {
        header.has_any_word(&ENDPOINT_WORDS)
            || header.has_any_key(&ENDPOINT_WORDS)
            || header.key.len() == 1
    };
    get_stem(first) != get_stem(second) && !is_generic(first) && !is_generic(second)
}

/// Returns `header` without the digit or letter that numbers it, as in `id_1` or `person a`.
fn get_stem(header: &Header) -> String {
    let words = match &header.words[..] {
        [stem @ .., suffix] if !stem.is_empty() && suffix.len() == 1 => stem,
        words => words,
    };
    words.concat().trim_end_matches(|character: char| character.is_ascii_digit()).to_owned()
}

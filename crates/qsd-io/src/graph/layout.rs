//! The columns and attributes of a graph's edge list, and parsing of its lines.

use super::headers::{find_node_columns, has_distinct_node_kinds};
use crate::cell::is_error_value;
use crate::columns::Header;
use crate::error::{ReadError, ReadErrorKind};
use crate::excerpt::truncate_text;
use crate::interner::LabelInterner;
use crate::labels::{Labels, canonicalize_label};
use crate::lines::{find_line_end, is_comment, iter_lines};
use crate::number::{is_number, parse_with_either_mark};

/// The number of lines that are examined to distinguish a header from an edge.
const SAMPLE_LINE_COUNT: usize = 10_000;
/// The prefixes of the labels in the two columns of a bipartite graph.
const BIPARTITE_PREFIXES: [&str; 2] = ["L", "R"];

/// The structure of a graph's edge list.
pub(super) struct GraphLayout {
    /// The byte offset after the header row, or 0 if there is none.
    pub(super) start: usize,
    node_columns: [usize; 2],
    /// Empty if there is no header row.
    headers: Vec<Header>,
    is_bipartite: bool,
}

/// The node labels on one line.
struct LineLabels<'a> {
    /// The cells in the two node columns; empty where one is missing.
    endpoints: [&'a str; 2],
    /// The number of labels in all columns, which is 2 for an edge.
    label_count: usize,
}

impl GraphLayout {
    /// Detects the kind of graph and the header row of `text`.
    pub(super) fn detect_layout(text: &str) -> Result<GraphLayout, ReadError> {
        // KONECT states the kind of graph in the first comment.
        let first_line = iter_lines(text, 0..text.len()).next().map_or("", |(_, line)| line);
        let graph_kind =
            first_line.strip_prefix('%').and_then(|comment| comment.split_whitespace().next());
        if graph_kind == Some("asym") {
            return Err(ReadErrorKind::DirectedGraph.with_line(1));
        }
        let is_bipartite = graph_kind == Some("bip");

        let mut lines = iter_lines(text, 0..text.len()).filter(|(_, line)| !is_ignored_line(line));
        let (offset, line) = lines.next().ok_or(ReadErrorKind::Empty)?;
        let iter_edge_cells = |line| {
            let (edge, _) = split_attributes(line);
            split_cells(edge)
        };
        let headers: Vec<Header> = iter_edge_cells(line).map(Header::new).collect();
        let sample: Vec<Vec<&str>> = lines
            .take(SAMPLE_LINE_COUNT)
            .map(|(_, line)| iter_edge_cells(line).collect())
            .collect();
        Ok(match find_node_columns(&headers, &sample) {
            Some(node_columns) => {
                let start = find_line_end(text, offset);
                GraphLayout { start, node_columns, headers, is_bipartite }
            }
            None => {
                GraphLayout { start: 0, node_columns: [0, 1], headers: Vec::new(), is_bipartite }
            }
        })
    }

    /// Returns the codes in `interner` of the two nodes on `line`.
    #[inline]
    pub(super) fn parse_edge(
        &self,
        line: &str,
        interner: &mut LabelInterner,
    ) -> Result<[u32; 2], ReadErrorKind> {
        let (edge, attributes) = split_attributes(line);
        check_attribute_dictionary(attributes)?;
        let LineLabels { endpoints, label_count } = self.extract_labels(edge)?;
        // `0 1 0,5` is a weighted edge with a decimal comma, not the nodes `0 1 0` and `5`.
        let is_number_list = |label: &&str| label.contains(' ') && label.split(' ').all(is_number);
        if endpoints.iter().any(is_number_list) {
            return Err(ReadErrorKind::WeightedEdge(truncate_text(line)));
        }
        let mut intern_endpoint = |side: usize| {
            if self.is_bipartite {
                let label = canonicalize_label(endpoints[side]);
                interner.intern_cell(&format!("{}{label}", BIPARTITE_PREFIXES[side]))
            } else {
                interner.intern_cell(endpoints[side])
            }
        };
        match (intern_endpoint(0)?, intern_endpoint(1)?) {
            (Some(first), Some(second)) if label_count == 2 => Ok([first, second]),
            _ => {
                Err(ReadErrorKind::NotAnEdge { node_count: label_count, line: truncate_text(line) })
            }
        }
    }

    /// Returns the labels in the cells of `edge`, and rejects a weight in any other cell.
    #[inline]
    fn extract_labels<'a>(&self, edge: &'a str) -> Result<LineLabels<'a>, ReadErrorKind> {
        let mut labels = LineLabels { endpoints: [""; 2], label_count: 0 };
        // Only below a header does an empty cell occupy a column.
        let has_header = !self.headers.is_empty();
        let cells = split_cells(edge).filter(|cell| has_header || !cell.is_empty());
        for (column, cell) in cells.enumerate().filter(|(_, cell)| !cell.is_empty()) {
            if let Some(side) = self.node_columns.iter().position(|&index| index == column) {
                labels.endpoints[side] = cell;
                labels.label_count += 1;
            } else if let Some(header) = self.headers.get(column) {
                // A column without a name holds row numbers.
                if !header.key.is_empty() {
                    check_attribute(cell)?;
                }
            } else if is_number(cell) {
                check_attribute(cell)?;
            } else {
                labels.label_count += 1;
            }
        }
        Ok(labels)
    }

    /// Rejects `edges` if the headers denote two kinds of node and a number is in both columns.
    pub(super) fn check_node_sets(
        &self,
        edges: &[(u32, u32)],
        node_count: usize,
        labels: &Labels,
    ) -> Result<(), ReadErrorKind> {
        if self.headers.is_empty() || self.is_bipartite {
            return Ok(());
        }
        let [first_header, second_header] = self.node_columns.map(|column| &self.headers[column]);
        if !has_distinct_node_kinds(first_header, second_header) {
            return Ok(());
        }
        let mut is_in_first_column = vec![false; node_count];
        for &(node, _) in edges {
            is_in_first_column[node as usize] = true;
        }
        let mut second_column = edges.iter().map(|&(_, node)| node as usize);
        if let Some(node) = second_column.find(|&node| is_in_first_column[node])
            && is_number(&labels.get(node))
        {
            return Err(ReadErrorKind::AmbiguousBipartite {
                first_header: truncate_text(&first_header.text),
                second_header: truncate_text(&second_header.text),
                node: labels.get(node).into_owned(),
            });
        }
        Ok(())
    }
}

/// Returns whether `line` is a comment, Excel's `sep=` directive, or only separators and dashes.
pub(super) fn is_ignored_line(line: &str) -> bool {
    (is_comment(line) && !split_cells(line).next().is_some_and(is_error_value))
        || line.starts_with("sep=")
        || line.bytes().all(|byte| b",; \t-".contains(&byte))
}

/// Returns a stateful predicate for the characters of a line, in order: whether one is outside
/// double quotes and satisfies `is_separator`.
#[inline]
fn create_unquoted_matcher(is_separator: impl Fn(char) -> bool) -> impl FnMut(char) -> bool {
    let mut is_quoted = false;
    move |character| {
        is_quoted ^= character == '"';
        !is_quoted && is_separator(character)
    }
}

/// Splits `line` into cells. Spaces separate them only where nothing else does, and never in
/// quotes.
#[inline]
fn split_cells(line: &str) -> impl Iterator<Item = &str> {
    let is_delimiter = |character: char| matches!(character, ',' | ';' | '\t');
    let has_delimiter = line.chars().any(create_unquoted_matcher(is_delimiter));
    let is_separator = move |character: char| {
        if has_delimiter { is_delimiter(character) } else { character == ' ' }
    };
    line.split(create_unquoted_matcher(is_separator))
        .map(|cell| cell.trim().trim_matches('"'))
        .filter(move |cell| has_delimiter || !cell.is_empty())
}

/// Splits `line` into its edge and the content of the dictionary that NetworkX appends to it.
fn split_attributes(line: &str) -> (&str, &str) {
    let unclosed_line = line.trim_end_matches('"').strip_suffix('}');
    match unclosed_line.and_then(|text| text.split_once('{')) {
        Some((edge, attributes)) => (edge.trim_end_matches([' ', '\t', ',', ';', '"']), attributes),
        None => (line, ""),
    }
}

/// Rejects a weight other than 1 among NetworkX's `attributes`.
#[inline]
fn check_attribute_dictionary(attributes: &str) -> Result<(), ReadErrorKind> {
    for attribute in attributes.split(',') {
        if let Some((key, value)) = attribute.split_once(':')
            && key.contains("weight")
        {
            // NumPy 2 writes a scalar as `np.float64(0.5)`.
            check_attribute(value.rsplit('(').next().unwrap_or(value).trim_end_matches(')'))?;
        }
    }
    Ok(())
}

/// Rejects a numeric `value` other than 1, since it may weight its edge.
fn check_attribute(value: &str) -> Result<(), ReadErrorKind> {
    if parse_with_either_mark(value).is_some_and(|weight| weight != 1.0) {
        return Err(ReadErrorKind::WeightedEdge(truncate_text(value)));
    }
    Ok(())
}

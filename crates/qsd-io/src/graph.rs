//! Undirected graphs, as one pair of node labels a line.

mod headers;
mod layout;

use std::path::Path;

use self::layout::{GraphLayout, is_ignored_line};
use crate::entry::{Entry, count_entries};
use crate::error::{ReadError, ReadErrorKind};
use crate::interner::{LabelInterner, LabelledStates, assign_state_indices};
use crate::labels::Labels;
use crate::lines::iter_lines;
use crate::source::{Quoting, TextSource, decode_text};

/// A graph whose nodes are indexed from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Graph {
    /// The number of nodes.
    pub node_count: usize,
    /// The labels of the nodes.
    pub labels: Labels,
    /// The edges in the order of the file, including loops and duplicates.
    pub edges: Vec<(u32, u32)>,
}

/// Reads the file at `path` as [`parse_graph`] does.
///
/// # Errors
/// [`ReadErrorKind::Io`] if the file cannot be read, and otherwise as [`parse_graph`].
pub fn read_graph(path: &Path) -> Result<Graph, ReadError> {
    parse_graph(&std::fs::read(path).map_err(ReadErrorKind::Io)?)
}

/// Parses pairs of node labels separated by spaces, tabs, commas or semicolons. Comments, empty
/// rows, a header row and attributes that do not weight an edge are skipped. In a list marked
/// `% bip`, the two columns are separate sets of nodes, whose labels get the prefixes `L` and `R`.
///
/// Nodes are in numerical order if every label is an integer, and otherwise in the order in which
/// they first start a line.
///
/// # Errors
/// If there is no edge, if a line is not a pair of valid labels, or if the graph is weighted,
/// directed, or possibly bipartite without being marked so.
pub fn parse_graph(bytes: &[u8]) -> Result<Graph, ReadError> {
    let text = decode_text(bytes);
    let layout = GraphLayout::detect_layout(&text)?;
    let source = TextSource::from_text(&text);
    let parsed_chunks = source.map_chunks(layout.start, Quoting::None, |text, range| {
        let mut interner = LabelInterner::default();
        let mut edges = Vec::new();
        for (offset, line) in iter_lines(text, range).filter(|(_, line)| !is_ignored_line(line)) {
            let nodes = layout.parse_edge(line, &mut interner);
            let [row, column] = nodes.map_err(|kind| kind.with_offset(text, offset))?;
            edges.push(Entry { row, column, value: 1.0 });
        }
        Ok((interner, edges))
    })?;
    let (interners, mut chunks): (Vec<_>, Vec<_>) = parsed_chunks.into_iter().unzip();
    if count_entries(&chunks) == 0 {
        return Err(ReadErrorKind::Empty.into());
    }
    let LabelledStates { labels, state_count } = assign_state_indices(interners, &mut chunks);
    let edges: Vec<(u32, u32)> =
        chunks.into_iter().flatten().map(|edge| (edge.row, edge.column)).collect();
    layout.check_node_sets(&edges, state_count, &labels)?;
    Ok(Graph { node_count: state_count, labels, edges })
}

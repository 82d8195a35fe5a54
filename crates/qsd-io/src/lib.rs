//! Reads Markov chains from common file formats, and writes them back.
//!
//! [`read`] accepts tables (CSV, TSV, spaces, xlsx), edge lists, Matrix Market, NumPy's `.npy`,
//! SciPy's `.npz`, and PRISM's and Storm's `.tra`. Each format yields a square matrix of numbers,
//! which one set of rules then interprets. An ambiguous file is rejected with a [`ReadErrorKind`]
//! that one of the [`ReadOptions`] resolves.
//!
//! ```
//! use qsd_io::{Format, ReadOptions, parse};
//!
//! let table = ",Well,Ill,Dead\nWell,90%,9%,1%\nIll,1/4,C,1/4\nDead,,,1\n";
//! let read = parse(table.as_bytes(), Format::Text, &ReadOptions::default())?;
//! assert_eq!(read.labels.get(1), "Ill");
//! assert_eq!(read.chain.stay(1), 0.5);
//! assert!(read.chain.is_absorbing(2));
//! # Ok::<(), qsd_io::ReadError>(())
//! ```
//!
//! Errors and notes are values that a program can match:
//!
//! ```
//! use qsd_io::{Entries, Format, ReadErrorKind, ReadNote, ReadOptions, parse};
//!
//! let edges = b"from,to,weight\nWell,Ill,3\nWell,Dead,1\nIll,Dead,2\n";
//! let error = parse(edges, Format::Text, &ReadOptions::default()).unwrap_err();
//! assert!(matches!(error.kind, ReadErrorKind::UnstatedEntries));
//!
//! let options = ReadOptions { entries: Some(Entries::Counts), ..ReadOptions::default() };
//! let read = parse(edges, Format::Text, &options)?;
//! assert!(matches!(read.notes[0], ReadNote::Interpretation { state_count: 3, .. }));
//! # Ok::<(), qsd_io::ReadError>(())
//! ```

mod archive;
#[cfg(feature = "clap")]
pub mod argument_parsers;
mod cell;
mod columns;
mod complement;
mod coordinates;
mod decimal_marks;
mod edges;
mod entry;
mod error;
mod excerpt;
mod format;
mod graph;
mod grid;
mod header_keys;
mod inexact_sums;
mod interner;
mod labels;
mod lines;
mod matrix_market;
mod meaning;
mod note;
mod number;
mod numpy;
mod options;
mod precision;
mod raw_matrix;
mod reader;
mod records;
mod separator;
mod source;
mod table;
mod tabular;
mod tra;
mod write;
mod xlsx;

pub use error::{AlternativeInterpretation, ColumnOption, ReadError, ReadErrorKind};
pub use excerpt::{MAX_LISTED_ITEMS, format_list_prefix, format_rounded, format_truncated_list};
pub use format::{Format, get_extension};
pub use graph::{Graph, parse_graph, read_graph};
pub use header_keys::{FROM_HEADERS, TO_HEADERS, concat_headers};
pub use inexact_sums::{InexactSums, StateDeficit, format_inexact_sum};
pub use labels::{
    Labels, canonicalize_label, check_target_labels, compute_state_order, escape_formula,
};
pub use meaning::LabelledChain;
pub use note::{InputKind, ReadNote};
pub use number::parse_number;
pub use options::{Entries, Orientation, ReadOptions, Repair};
pub use precision::MAX_RELATIVE_ROUNDING;
pub use reader::{from_rows, parse, read};
pub use records::{ColumnSpec, Record, TableLayout, parse_records, read_records};
pub use source::decode_text;
pub use write::{write_atomically, write_edge_list, write_matrix_market};

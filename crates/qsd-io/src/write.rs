//! Writers of chains that read back exactly, and atomic replacement of files.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use qsd_core::{Chain, Time};

use crate::edges::INITIAL_HEADER;
use crate::labels::{Labels, escape_formula};
use crate::matrix_market::{INITIAL_STATE_PREFIX, LABEL_PREFIX};

const WRITE_BUFFER_BYTES: usize = 1 << 16;
/// The label of the state that is added for a chain's exits.
const SINK_LABEL: &str = "absorbed";

/// Calls `write_content` on a temporary file beside `path`, syncs that file and renames it. A
/// failure, an interruption or a power loss leaves either the previous file or the complete new
/// one.
///
/// A symbolic link is followed, and a device or a pipe is written directly.
///
/// # Errors
/// Any error of `write_content` or of the file system.
pub fn write_atomically(
    path: &Path,
    write_content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let path = &path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let existing_metadata = std::fs::metadata(path).ok();
    let write_buffered = |file: &File| {
        let mut writer = BufWriter::with_capacity(WRITE_BUFFER_BYTES, file);
        write_content(&mut writer)?;
        writer.flush()
    };
    if existing_metadata.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return write_buffered(&File::create(path)?);
    }
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    let directory = parent.unwrap_or(Path::new("."));
    let temporary_file = tempfile::Builder::new()
        .prefix(".qsd-")
        .make_in(directory, |path| File::create_new(path))?;
    write_buffered(temporary_file.as_file())?;
    if let Some(metadata) = existing_metadata {
        temporary_file.as_file().set_permissions(metadata.permissions())?;
    }
    temporary_file.as_file().sync_all()?;
    temporary_file.persist(path)?;
    Ok(())
}

/// Writes `chain` as a stochastic matrix or a generator, with its `labels` and `initial_state` in
/// comments. Any exits lead to one more state.
///
/// # Errors
/// Any error of `writer`.
pub fn write_matrix_market(
    writer: &mut dyn Write,
    chain: &Chain,
    labels: &Labels,
    initial_state: Option<usize>,
) -> io::Result<()> {
    let state_count = chain.states() + usize::from(has_exits(chain));
    let labels = add_sink_label(chain, labels);
    let kind = if chain.get_time() == Time::Discrete { "probabilities" } else { "rates" };
    writeln!(writer, "%%MatrixMarket matrix coordinate real general")?;
    writeln!(writer, "% {kind}; row = from, column = to")?;
    if *labels != Labels::Numbered(1) {
        for state in 0..state_count {
            writeln!(writer, "{LABEL_PREFIX}{}", escape_formula(&labels.get(state)))?;
        }
    }
    if let Some(state) = initial_state {
        writeln!(writer, "{INITIAL_STATE_PREFIX}{}", state + 1)?;
    }
    writeln!(writer, "{state_count} {state_count} {}", iter_full_entries(chain).count())?;
    let mut buffer = zmij::Buffer::new();
    // Internal iteration is faster than a `for` loop over nested `flat_map` and `chain` adapters.
    iter_full_entries(chain).try_for_each(|(source, target, value)| {
        writeln!(writer, "{} {} {}", source + 1, target + 1, buffer.format(value))
    })
}

/// Writes `chain` as `from,to,probability` or `from,to,rate`, with `separator` between the cells.
/// With an `initial_state`, a fourth column `is_initial` is 1 in the rows of that state. Any exits
/// lead to one more state.
///
/// # Errors
/// Any error of `writer`.
pub fn write_edge_list(
    writer: &mut dyn Write,
    chain: &Chain,
    labels: &Labels,
    initial_state: Option<usize>,
    separator: u8,
) -> io::Result<()> {
    let labels = add_sink_label(chain, labels);
    let value_header = if chain.get_time() == Time::Discrete { "probability" } else { "rate" };
    let headers = ["from", "to", value_header, INITIAL_HEADER];
    let column_count = headers.len() - usize::from(initial_state.is_none());
    let mut csv_writer = csv::WriterBuilder::new().delimiter(separator).from_writer(writer);
    csv_writer.write_record(&headers[..column_count])?;
    let mut buffer = zmij::Buffer::new();
    // A list of rates has no diagonal, but an absorbing state's zero preserves the order of states.
    for (source, target, value) in iter_full_entries(chain).filter(|&(_, _, value)| value >= 0.0) {
        let source_label = labels.get(source);
        let target_label = labels.get(target);
        let initial_marker = if initial_state == Some(source) { "1" } else { "0" };
        let cells = [
            &*escape_formula(&source_label),
            &*escape_formula(&target_label),
            buffer.format(value),
            initial_marker,
        ];
        csv_writer.write_record(&cells[..column_count])?;
    }
    csv_writer.flush()
}

fn has_exits(chain: &Chain) -> bool {
    chain.get_exits().iter().any(|&exit| exit > 0.0)
}

/// Iterates over the `(source, target, value)` entries of the stochastic matrix or generator of
/// `chain`. Exits lead to a sink state after the others. A zero is included only on the diagonal of
/// an absorbing state.
fn iter_full_entries(chain: &Chain) -> impl Iterator<Item = (usize, usize, f64)> {
    let sink = chain.states();
    let is_discrete = chain.get_time() == Time::Discrete;
    let chain_entries = (0..sink).flat_map(move |source| {
        // Subtracting from zero, unlike negating, does not give a negative zero.
        let diagonal =
            if is_discrete { chain.stay(source) } else { 0.0 - chain.get_outflow(source) };
        let exit = chain.get_exits()[source];
        let has_diagonal = diagonal != 0.0 || chain.is_absorbing(source);
        let diagonal_entry = has_diagonal.then_some((source, diagonal));
        let exit_entry = (exit != 0.0).then_some((sink, exit));
        diagonal_entry
            .into_iter()
            .chain(chain.get_transitions().iter_row(source))
            .chain(exit_entry)
            .map(move |(target, value)| (source, target, value))
    });
    let sink_diagonal = if is_discrete { 1.0 } else { 0.0 };
    chain_entries.chain(has_exits(chain).then_some((sink, sink, sink_diagonal)))
}

/// Returns `labels`, with a distinct one for the sink state if `chain` has exits.
fn add_sink_label<'a>(chain: &Chain, labels: &'a Labels) -> Cow<'a, Labels> {
    if let Labels::Named(names) = labels
        && has_exits(chain)
    {
        let mut sink_label = SINK_LABEL.to_owned();
        while names.contains(&sink_label) {
            sink_label.push('_');
        }
        let mut all_names = names.clone();
        all_names.push(sink_label);
        return Cow::Owned(Labels::Named(all_names));
    }
    Cow::Borrowed(labels)
}

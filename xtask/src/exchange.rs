//! The binary files that are exchanged with `benchmarks/exchange.py`. Every number in them is a
//! little-endian double.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Write};
use std::path::Path;

use anyhow::Result;
use qsd::qsd_core::{Chain, SparseMatrixBuilder, Time};

/// Writes `numbers` to the file at `path`.
pub(crate) fn write_numbers(path: &Path, numbers: impl IntoIterator<Item = f64>) -> Result<()> {
    let mut writer = BufWriter::new(File::create(path)?);
    for number in numbers {
        writer.write_all(&number.to_le_bytes())?;
    }
    Ok(writer.flush()?)
}

/// Reads the file of `write_chains`: the number of chains, then each chain.
pub(crate) fn read_chains(path: &Path) -> Result<Vec<Chain>> {
    let mut reader = BufReader::new(File::open(path)?);
    let chain_count = read_count(&mut reader)?;
    (0..chain_count).map(|_| read_chain(&mut reader)).collect()
}

/// Reads a header, the exits, the row lengths, and the target and weight of each transition.
fn read_chain(reader: &mut impl Read) -> Result<Chain> {
    let state_count = read_count(reader)?;
    let transition_count = read_count(reader)?;
    let is_discrete = read_count(reader)? != 0;
    let exits = read_numbers(reader, state_count)?;
    let row_lengths = read_numbers(reader, state_count)?;
    let mut transitions = SparseMatrixBuilder::with_capacity(state_count, transition_count);
    for row_length in row_lengths {
        let entries = read_numbers(reader, 2 * row_length as usize)?;
        for &[target, weight] in entries.as_chunks().0 {
            transitions.push_entry(target as usize, weight);
        }
        transitions.finish_row();
    }
    let time = if is_discrete { Time::Discrete } else { Time::Continuous };
    Ok(Chain::new(time, transitions.into_matrix(), exits)?)
}

fn read_count(reader: &mut impl Read) -> Result<usize> {
    Ok(read_numbers(reader, 1)?[0] as usize)
}

fn read_numbers(reader: &mut impl Read, count: usize) -> Result<Vec<f64>> {
    let mut bytes = vec![0; size_of::<f64>() * count];
    reader.read_exact(&mut bytes)?;
    Ok(bytes.as_chunks().0.iter().map(|&chunk| f64::from_le_bytes(chunk)).collect())
}

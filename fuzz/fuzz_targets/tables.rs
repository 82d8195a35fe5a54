//! Fuzzes the readers of graphs and of tables with headers. The first byte selects the reader.
#![no_main]

use qsd_io::{ColumnSpec, Format, ReadOptions, Record, parse_graph, parse_records};

const COLUMNS: [ColumnSpec; 2] = [
    ColumnSpec { headers: &["state", "s"], is_required: true, is_numeric: false },
    ColumnSpec { headers: &["probability", "p"], is_required: false, is_numeric: true },
];
const STATE_COLUMN: usize = 0;
const PROBABILITY_COLUMN: usize = 1;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [reader_byte, content @ ..] = input else { return };
    let parse_cells = |record: &Record| {
        record.parse_name(STATE_COLUMN).and(record.parse_number(PROBABILITY_COLUMN)).map(drop)
    };
    let error = if reader_byte % 2 == 0 {
        parse_graph(content).err()
    } else {
        parse_records(content, Format::Text, &ReadOptions::default(), &COLUMNS, parse_cells).err()
    };
    if let Some(error) = error {
        assert!(!error.to_string().is_empty());
    }
});

//! Fuzzes every chain reader. The first byte selects the format, and the second the options.
#![no_main]

use qsd_io::{Entries, Format, Orientation, ReadOptions, Repair, parse};

const FORMATS: [Format; 6] =
    [Format::Text, Format::MatrixMarket, Format::Tra, Format::Npy, Format::Npz, Format::Xlsx];
const ENTRY_KINDS: [Entries; 4] =
    [Entries::Probabilities, Entries::Rates, Entries::Counts, Entries::Percent];
const ORIENTATIONS: [Orientation; 2] = [Orientation::Rows, Orientation::Columns];
const REPAIRS: [Repair; 2] = [Repair::Rescale, Repair::Diagonal];

/// Returns the options in `byte`: three bits index [`ENTRY_KINDS`], two [`ORIENTATIONS`] and three
/// [`REPAIRS`]. An index out of range leaves its option unset.
fn decode_options(byte: u8) -> ReadOptions {
    let bits = usize::from(byte);
    ReadOptions {
        entries: ENTRY_KINDS.get(bits & 0b111).copied(),
        from: ORIENTATIONS.get((bits >> 3) & 0b11).copied(),
        repair: REPAIRS.get(bits >> 5).copied(),
        ..ReadOptions::default()
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [format_byte, options_byte, content @ ..] = input else { return };
    let format = FORMATS[usize::from(*format_byte) % FORMATS.len()];
    if let Err(error) = parse(content, format, &decode_options(*options_byte)) {
        assert!(!error.to_string().is_empty());
    }
});

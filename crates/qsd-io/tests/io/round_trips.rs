//! Written chains read back exactly, and arbitrary input never panics.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use qsd_core::{Chain, Time};
use qsd_io::{
    Format, Labels, ReadOptions, parse, read, write_atomically, write_edge_list,
    write_matrix_market,
};

use crate::common::parse_with_defaults;

/// The size from which a file is streamed.
const MIN_STREAMED_BYTES: usize = 8 << 20;
const MAX_STATE_COUNT: usize = 7;
/// Labels that contain separators, quotes, and the first characters of formulas and comments.
const LABEL_PATTERN: &str = "[-=+@'\"#a-cé,;0-9]([ a-c,\"]?[a-c])?";
const TABLE_PATTERN: &str = "([-,;\t\n\r \"#%.0-9eC/]|from|to|rate|A|B|\n|0\\.5|\\PC){0,40}";

#[test]
fn streamed_file_reads_back_exactly_and_reports_error_line() {
    let state_count = 130_000;
    let transitions = (1..state_count).flat_map(|state| {
        [(state - 1, state, 1.0 / state as f64), (state, state - 1, (state as f64).sqrt())]
    });
    let chain = Chain::from_moves(Time::Continuous, transitions, vec![0.0; state_count]).unwrap();
    let labels = Labels::Named((0..state_count).map(|state| format!("é,{state}")).collect());
    let directory = tempfile::tempdir().unwrap();
    let csv_path = directory.path().join("chain.csv");
    let mtx_path = directory.path().join("chain.mtx");
    write_atomically(&csv_path, |writer| write_edge_list(writer, &chain, &labels, None, b','))
        .unwrap();
    write_atomically(&mtx_path, |writer| {
        write_matrix_market(writer, &chain, &Labels::Numbered(1), None)
    })
    .unwrap();
    for path in [csv_path, mtx_path] {
        let text = std::fs::read_to_string(&path).unwrap();
        assert!(text.len() > MIN_STREAMED_BYTES);
        // `assert_eq!` would print both chains.
        assert!(read(&path, &ReadOptions::default()).unwrap().chain == chain);

        let invalid_line = text.lines().count() + 1;
        std::fs::write(&path, text + "1,x\n").unwrap();
        let error = read(&path, &ReadOptions::default()).unwrap_err();
        assert_eq!(error.location, Some(format!("line {invalid_line}")));
    }
}

/// Generates a chain with log-uniform transition weights, and its labels.
fn generate_labelled_chain() -> impl Strategy<Value = (Chain, Vec<String>)> {
    let names = proptest::collection::hash_set(LABEL_PATTERN, 2..MAX_STATE_COUNT);
    let transition = (0..MAX_STATE_COUNT, 0..MAX_STATE_COUNT, -200.0..-1.5f64);
    let transitions = proptest::collection::vec(transition, 1..20);
    (names, transitions, any::<bool>()).prop_map(|(names, transitions, is_discrete)| {
        let mut names: Vec<String> = names.into_iter().collect();
        names.sort();
        let state_count = names.len();
        let transitions = transitions
            .iter()
            .map(|&(source, target, exponent)| {
                (source % state_count, target % state_count, 10f64.powf(exponent))
            })
            .filter(|(source, target, _)| source != target)
            .chain([(0, 1, 0.01)]);
        let time = if is_discrete { Time::Discrete } else { Time::Continuous };
        (Chain::from_moves(time, transitions, vec![0.0; state_count]).unwrap(), names)
    })
}

fn create_proptest_config() -> ProptestConfig {
    ProptestConfig {
        cases: 1500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(create_proptest_config())]

    #[test]
    fn written_chain_reads_back_exactly(
        (chain, names) in generate_labelled_chain(),
        // Without a separator, the format is Matrix Market.
        separator in proptest::sample::select(vec![None, Some(b','), Some(b'\t')]),
        initial_state in proptest::option::of(0..2usize),
    ) {
        let labels = Labels::Named(names.clone());
        let mut bytes = Vec::new();
        match separator {
            Some(byte) => write_edge_list(&mut bytes, &chain, &labels, initial_state, byte)?,
            None => write_matrix_market(&mut bytes, &chain, &labels, initial_state)?,
        }
        let text = String::from_utf8(bytes)?;
        let actual = parse_with_defaults(&text)?;
        let actual_names: Vec<_> =
            (0..actual.chain.states()).map(|state| actual.labels.get(state)).collect();
        prop_assert_eq!(actual_names, names, "{}", text);
        prop_assert_eq!(actual.initial_state, initial_state, "{}", text);
        prop_assert_eq!(actual.chain, chain, "{}", text);
    }

    #[test]
    fn arbitrary_input_gives_a_chain_or_an_error(text in TABLE_PATTERN, bytes in any::<Vec<u8>>()) {
        let matrix_market = format!("%%MatrixMarket matrix coordinate real symmetric\n{text}");
        let npy = [b"\x93NUMPY\x01\x00", &bytes[..]].concat();
        for input in [text.as_bytes(), matrix_market.as_bytes(), &bytes, &npy] {
            for format in [Format::Text, Format::Tra, Format::Npy, Format::Npz, Format::Xlsx] {
                match parse(input, format, &ReadOptions::default()) {
                    Ok(read) => prop_assert!(read.chain.states() > 0),
                    Err(error) => prop_assert!(!error.to_string().is_empty()),
                }
            }
        }
    }
}

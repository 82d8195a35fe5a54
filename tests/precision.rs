//! One chain through every format and rounding: the reported error holds, or the file is rejected.

use std::fmt::Write;

use crate::support::*;

const CHAIN_COUNT: usize = 12;
/// The inverse iterations that compute a reference decay rate.
const REFERENCE_ITERATIONS: usize = 2000;

/// A birth–death chain in discrete time, in which state 0 is absorbing.
struct BirthDeath {
    births: Vec<f64>,
    deaths: Vec<f64>,
}

impl BirthDeath {
    /// Returns a logistic epidemic, whose lifetime grows with `seed` from about 1e2 to 1e16 steps.
    fn new(seed: usize) -> BirthDeath {
        let size = 8 + 5 * seed;
        let reproduction_number = 1.3 + (seed as f64 * 0.618).fract() + seed as f64 / 12.0;
        let fractions = (0..=size).map(|count| count as f64 / size as f64);
        let scale = 1.0 / (3.07 + seed as f64 / 7.0);
        BirthDeath {
            births: fractions
                .clone()
                .map(|fraction| scale * reproduction_number * fraction * (1.0 - fraction))
                .collect(),
            deaths: fractions.map(|fraction| scale * fraction).collect(),
        }
    }

    /// Returns the decay rate, by inverse iteration on the flux balance, which has no subtraction.
    fn compute_decay_rate(&self) -> f64 {
        let size = self.births.len();
        let mut distribution = vec![1.0; size];
        let mut rate = 0.0;
        for _ in 0..REFERENCE_ITERATIONS {
            let mut times = vec![0.0; size];
            for state in 1..size {
                let tail_probability: f64 = distribution[state..].iter().sum();
                let inflow = times[state - 1] * self.births[state - 1];
                times[state] = (tail_probability + inflow) / self.deaths[state];
            }
            let total_time: f64 = times.iter().sum();
            rate = distribution[1..].iter().sum::<f64>() / total_time;
            distribution = times.iter().map(|time| time / total_time).collect();
        }
        rate
    }

    /// Returns the transition matrix from `first_state` on, with each entry formatted.
    fn format_rows(&self, first_state: usize, format_entry: FormatEntry) -> Vec<Vec<String>> {
        let size = self.births.len();
        let get_entry = |row: usize, column: usize| match column as isize - row as isize {
            -1 => self.deaths[row],
            0 => 1.0 - self.births[row] - self.deaths[row],
            1 => self.births[row],
            _ => 0.0,
        };
        let format_row =
            |row| (first_state..size).map(|column| format_entry(get_entry(row, column))).collect();
        (first_state..size).map(format_row).collect()
    }
}

type FormatEntry = fn(f64) -> String;
type FormatFile = fn(&[Vec<String>]) -> Vec<u8>;

const ROUNDINGS: [(&str, FormatEntry); 7] = [
    ("double", |value| format!("{value}")),
    ("15 digits", |value| format!("{value:.14e}")),
    ("10 digits", |value| format!("{value:.9e}")),
    ("7 digits", |value| format!("{value:.6e}")),
    ("8 decimals", |value| format!("{value:.8}")),
    ("single", |value| format!("{}", value as f32)),
    ("widened single", |value| format!("{}", f64::from(value as f32))),
];

const FORMATS: [(&str, FormatFile); 4] = [
    ("table.csv", format_table),
    ("edges.csv", format_edge_list),
    ("matrix.mtx", format_matrix_market),
    ("array.npy", format_numpy_array),
];

/// One matrix entry, with indices from 1.
struct Entry<'a> {
    row: usize,
    column: usize,
    value: &'a str,
}

fn collect_nonzero_entries(rows: &[Vec<String>]) -> Vec<Entry<'_>> {
    let mut entries = Vec::new();
    for (row, cells) in (1..).zip(rows) {
        for (column, value) in (1..).zip(cells) {
            if value.parse() != Ok(0.0) {
                entries.push(Entry { row, column, value });
            }
        }
    }
    entries
}

fn format_table(rows: &[Vec<String>]) -> Vec<u8> {
    rows.iter().map(|row| row.join(",") + "\n").collect::<String>().into_bytes()
}

fn format_edge_list(rows: &[Vec<String>]) -> Vec<u8> {
    let mut text = "from,to,probability\n".to_owned();
    for Entry { row, column, value } in collect_nonzero_entries(rows) {
        writeln!(text, "{row},{column},{value}").unwrap();
    }
    text.into_bytes()
}

fn format_matrix_market(rows: &[Vec<String>]) -> Vec<u8> {
    let entries = collect_nonzero_entries(rows);
    let mut text = "%%MatrixMarket matrix coordinate real general\n".to_owned();
    writeln!(text, "{0} {0} {1}", rows.len(), entries.len()).unwrap();
    for Entry { row, column, value } in entries {
        writeln!(text, "{row} {column} {value}").unwrap();
    }
    text.into_bytes()
}

fn format_numpy_array(rows: &[Vec<String>]) -> Vec<u8> {
    let header =
        format!("{{'descr': '<f8', 'fortran_order': False, 'shape': ({0}, {0})}}", rows.len());
    let mut bytes = b"\x93NUMPY\x01\x00\x76\x00".to_vec();
    bytes.extend(format!("{header:117}\n").bytes());
    for cell in rows.iter().flatten() {
        bytes.extend(cell.parse::<f64>().unwrap().to_le_bytes());
    }
    bytes
}

/// The result of solving one file.
struct FileResult {
    /// Identifies the file in an assertion's message.
    context: String,
    /// `None` if the file was rejected for insufficient precision.
    errors: Option<DecayRateErrors>,
}

/// The relative error of a decay rate, and the bound that was reported for it.
struct DecayRateErrors {
    actual: f64,
    reported: f64,
}

/// Solves chain `seed`, from `first_state` on, in every format and rounding.
fn solve_every_file(seed: usize, first_state: usize) -> Vec<FileResult> {
    let directory = TestDirectory::new();
    let chain = BirthDeath::new(seed);
    let expected_rate = chain.compute_decay_rate();
    let mut results = Vec::new();
    for (rounding, format_entry) in ROUNDINGS {
        let rows = chain.format_rows(first_state, format_entry);
        for (name, format_file) in FORMATS {
            let context = format!("seed {seed}, {rounding}, {name}, rate {expected_rate:e}");
            let path = directory.write_file(name, format_file(&rows));
            let output = run_qsd("solve", &path, &["--json", "--from-rows"]);
            if output.status == STATUS_REJECTED && output.stderr.contains("digits do not determine")
            {
                results.push(FileResult { context, errors: None });
                continue;
            }
            assert_eq!(output.status, STATUS_SUCCESS, "{context}: {}", output.stderr);
            let result = output.parse_json();
            let errors = DecayRateErrors {
                actual: (get_number(&result["decay_rate"]) / expected_rate - 1.0).abs(),
                reported: get_number(&result["relative_error"]),
            };
            results.push(FileResult { context, errors: Some(errors) });
        }
    }
    results
}

#[test]
fn reported_error_includes_rounding_of_implicit_exits() {
    let mut rejected_count = 0;
    let mut solved_count = 0;
    for FileResult { context, errors } in
        (0..CHAIN_COUNT).flat_map(|seed| solve_every_file(seed, 1))
    {
        if let Some(DecayRateErrors { actual, reported }) = errors {
            assert!(actual <= reported, "{context}: {actual} exceeds {reported}");
            solved_count += 1;
        } else {
            rejected_count += 1;
        }
    }
    assert!(solved_count > 100, "{solved_count}");
    assert!(rejected_count > 30, "{rejected_count}");
}

#[test]
fn rounding_adds_no_exits_when_absorbing_state_is_explicit() {
    /// The error of seven digits, accumulated along a path through all the states.
    const MAX_ERROR: f64 = 1e-5;
    for FileResult { context, errors } in
        (0..CHAIN_COUNT).flat_map(|seed| solve_every_file(seed, 0))
    {
        let errors = errors.unwrap_or_else(|| panic!("{context}: rejected"));
        assert!(errors.actual <= MAX_ERROR, "{context}: {}", errors.actual);
    }
}

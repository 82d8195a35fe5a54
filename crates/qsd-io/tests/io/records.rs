//! Tables whose columns are identified by their headers.

use qsd_io::{ColumnSpec, Format, ReadError, ReadOptions, parse_records};

const SPECS: [ColumnSpec; 2] = [
    ColumnSpec { headers: &["state", "label"], is_required: true, is_numeric: false },
    ColumnSpec { headers: &["probability"], is_required: true, is_numeric: true },
];

fn parse_probabilities(text: &str) -> Result<Vec<(String, Option<f64>)>, ReadError> {
    let mut rows = Vec::new();
    parse_records(text.as_bytes(), Format::Text, &ReadOptions::default(), &SPECS, |record| {
        rows.push((record.parse_label(0)?.into_owned(), record.parse_number(1)?));
        Ok(())
    })?;
    Ok(rows)
}

#[test]
fn equivalent_tables_give_the_same_records() {
    let expected = [("a".to_owned(), Some(0.25)), ("2".to_owned(), Some(0.75))];
    for text in [
        "state,probability\na,0.25\n2,3/4\n",
        "Title\nProbability (%);Label\n25;a\n# comment\n75,0;2.0\nSource: a survey\n",
        "a\t0.25\n2\t0.75\n",
    ] {
        assert_eq!(parse_probabilities(text).unwrap(), expected, "{text}");
    }
}

#[test]
fn errors_report_the_cell_address() {
    let error = parse_probabilities("state,probability\na,0.25\n\nb,high\n").unwrap_err();
    assert_eq!(error.location.as_deref(), Some("cell B4 (line 4, column 2)"));
}

#[test]
fn single_column_table_accepts_the_label_total() {
    let mut labels = Vec::new();
    let text = b"state\na\nTotal\n";
    parse_records(text, Format::Text, &ReadOptions::default(), &SPECS[..1], |record| {
        labels.push(record.parse_label(0)?.into_owned());
        Ok(())
    })
    .unwrap();
    assert_eq!(labels, ["a", "Total"]);
}

//! Matrices in every text format: equivalent forms, errors with their locations, and notes.

use qsd_core::{Chain, Time};
use qsd_io::{
    AlternativeInterpretation, Entries, Format, InputKind, Orientation, ReadErrorKind, ReadNote,
    ReadOptions, Repair, parse,
};

use crate::common::{assert_rejected, build_entries_options, parse_text, parse_with_defaults};

#[test]
fn equivalent_texts_give_one_chain() {
    let transitions = [(0, 1, 0.125), (0, 2, 0.125), (1, 0, 0.25), (1, 2, 0.25)];
    let expected = Chain::from_moves(Time::Discrete, transitions, vec![0.0; 3]).unwrap();
    let texts = [
        // R: write.table, write.csv2, and a matrix without labels.
        "\"A b\" \"B\" \"D\"\n\"A b\" 0.75 0.125 0.125\n\"B\" 0.25 0.5 0.25\n\"D\" 0 0 1",
        "\"\";\"A.b\";\"B\";\"D\"\r\n\"A b\";0,75;0,125;0,125\r\n\"B\";0,25;0,5;0,25\r\n\"D\";0;0;1\r\n",
        "\"\",\"V1\",\"V2\",\"V3\"\n\"1\",0.75,0.125,0.125\n\"2\",0.25,0.5,0.25\n\"3\",0,0,1\n",
        // pandas: without the index, with named columns over a plain index, and a named index.
        "0,1,2\n0.75,0.125,0.125\n0.25,0.5,0.25\n0.0,0.0,1.0\n",
        "A,B,D\n0.75,0.125,0.125\n0.25,0.5,0.25\n0.0,0.0,1.0\n",
        ",A,B,D\n0,0.75,0.125,0.125\n1,0.25,0.5,0.25\n2,0.0,0.0,1.0\n",
        "to,A,B,D\nfrom,,,\nA,0.75,0.125,0.125\nB,0.25,0.5,0.25\nD,0,0,1\n",
        // Typed manually.
        "Model 2\rYear,2024\r\rstate, d , b , a ,Total\rA, 1/8, 12.5%, C, 1\rB,.25,.5,.25,1\rTotal,0.375,0.625,1,2\r\rSource: none\r",
        "From \\ To  A     B     D\nA\t\t3/4   1/8   1/8\nB  1/4  1/2  1/4\n",
        "| | A | B | D |\n|---|---|---|---|\n| A | 0.75 | 0.125 | 0.125 |\n| B | 0.25 | 0.5 | 0.25 |\n",
        ",,,\n,0.75,0.125,0.125\n,0.25,0.5,0.25\n,,,1\n",
        "D,B,A,\n0.125,0.125,0.75,A\n0.25,0.5,0.25,B\n",
        // Edge lists.
        "Probability;Source;Target\n0,75;A;A\n0,125;A;B\n0,125;A;D\n0,25;B;A\n0,5;B;B\n0,25;B;D\n",
        "# from to count\n7 7 6\n7 8 1\n7 10 1\n8 7 1\n8 8 1\n8 8 1\n8 10 1\n",
        "\"\",\"from\",\"to\",\"prob\"\n\"1\",\"A\",\"A\",0.75\n\"2\",\"A\",\"B\",0.125\n\"3\",\"A\",\"D\",0.125\n\"4\",\"B\",\"A\",0.25\n\"5\",\"B\",\"B\",0.5\n\"6\",\"B\",\"D\",0.25\n",
        "%%matrixmarket MATRIX Coordinate Real General\n\n%\n3 3 7\n1 1 .75\n1 2 1.25D-1\n1 3 0.125\n 2  1\t0.25\n2 2 0.5\n2 3 0.25\n3 3 1",
    ];
    for text in texts {
        let result = parse_with_defaults(text).map_err(|error| error.to_string());
        assert_eq!(result.map(|read| read.chain), Ok(expected.clone()), "{text}");
    }
}

#[test]
fn parse_decodes_utf16_and_legacy_encodings() {
    let text = "\u{feff},Sévère,Décès\nSévère,0.5,0.5\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows_1252 = b",S\xe9v\xe8re,D\xe9c\xe8s\nS\xe9v\xe8re,0.5,0.5\n";
    for bytes in [&utf16[..], windows_1252] {
        let read = parse(bytes, Format::Text, &ReadOptions::default()).unwrap();
        assert_eq!(read.labels.get(1), "Décès");
    }
}

#[test]
fn totals_are_distinguished_from_states() {
    let options = build_entries_options(Entries::Counts);
    for text in [
        ",Ill,All-cause death,Row total\nIll,3,1,4",
        "from,to,n\n,,-\nIll,Ill,3\nIll,Dead,1\nTotal,,4",
    ] {
        assert_eq!(parse_text(text, &options).unwrap().chain.stay(0), 0.75, "{text}");
    }
}

#[test]
fn parse_rejects_invalid_or_ambiguous_input() {
    let cases = [
        (",A,D\nA,0.5,NA\nD,0,1", "cell C2 (line 2, column 3): `NA` is not a number"),
        ("0.5,0.5\n1/2/2024,1", "cell A2"),
        (",A,D\nA,1.5,-0.5\nD,0,1", "cell C2 (line 2, column 3): -0.5 is negative"),
        (",A,B,D\nA,0.5,0.5,0\nBee,0,0.5,0.5\nD,0,0,1", "row `Bee` matches none"),
        (",A,B,D\nA,C,C,0.1\nB,0,0.5,0.5", "more than one complement"),
        (",A,D\nA,0.5,0.5\nD,0,1\n\n,A,D\nA,0.1,0.9\nD,0,1", "several blocks"),
        ("0.5 0.5\n0 1\n\n0.1 0.9\n0 1", "several blocks"),
        ("0.5 0.25 0.25\n0.5 0.5\n0 0 1", "line 2"),
        ("0.333 0.333 0.333\n0.333 0.333 0.333\n0.333 0.333 0.333", "rounding could explain"),
        ("0 2\n3 0", "the diagonal is zero"),
        ("0.5 0.1\n0.2 0.5", "by rows and by columns"),
        (",A,D\nA,\"1,200\",30\n", "thousands"),
        (",A,D\nA,0.5,0.4\nD,0,1", "row A sums to 0.9"),
        ("from,to,rate\nA,B,1\nB,A\n", "line 3"),
        ("from,to,rate\nA,B,1\n#A,C,2", "commented out"),
        ("from,to,rate\nA,B,1,5\n", "line 2"),
        (
            "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 3 0.5",
            "line 3: state 3 is outside 1 to 2",
        ),
        (
            "%%MatrixMarket matrix coordinate real general\n2000000000 2000000000 2000000000\n1 1 1",
            "truncated after 1",
        ),
        ("%%MatrixMarket matrix coordinate complex general\n1 1 1\n1 1 1 0", "complex"),
    ];
    for (text, expected) in cases {
        assert_rejected(text, &ReadOptions::default(), expected);
    }
}

#[test]
fn invalid_sums_error_holds_the_deficits() {
    let error = parse_with_defaults(",A,D\nA,0.5,0.25\nD,0,1").unwrap_err();
    let ReadErrorKind::InvalidSums { sums, alternative } = error.kind else {
        panic!("unexpected error: {error}");
    };
    assert_eq!(sums.state_count, 1);
    assert_eq!(sums.first_states[0].label, "A");
    assert_eq!(sums.first_states[0].deficit, 0.25);
    assert_eq!(
        alternative,
        Some(AlternativeInterpretation::DeficitsAsExits(Entries::Probabilities))
    );
}

#[test]
fn notes_record_the_interpretation_and_skipped_content() {
    let read = parse_with_defaults("Title\n,A,D,Total\nA,0.5,0.5,1\nD,0,1,1\n").unwrap();
    let interpretation = ReadNote::Interpretation {
        input: InputKind::Table,
        entries: Entries::Probabilities,
        orientation: Orientation::Rows,
        state_count: 2,
    };
    assert_eq!(interpretation.to_string(), "Read a table as probabilities, from rows: 2 states.");
    let skipped_column = ReadNote::SkippedColumn { header: "Total".to_owned() };
    let skipped_lines = ReadNote::SkippedLines { lines: vec![1] };
    assert_eq!(read.notes, [interpretation, skipped_column, skipped_lines]);
}

#[test]
fn rounding_error_is_not_an_exit_and_tiny_transition_is_kept() {
    let text = "0.1 0.2 0.7 0\n0 0.9999999999999999 0 1e-50\n0.3 0.6 0.1 0\n0 0 0 1";
    let chain = parse_with_defaults(text).unwrap().chain;
    assert_eq!(chain.get_exits(), [0.0; 4]);
    assert_eq!(chain.get_transitions().get_entry(0, 2), 0.7);
    assert_eq!(chain.get_transitions().get_entry(1, 3), 1e-50);
}

#[test]
fn rounded_generator_is_repaired_through_the_diagonal() {
    let read = parse_with_defaults("-1.01 0.67 0.33\n2 -2 0\n0 0 0").unwrap();
    assert_eq!(read.chain.get_outflow(0), 1.0);
    assert!(matches!(read.notes[1], ReadNote::RepairedSums { repair: Repair::Diagonal, .. }));
    assert!(read.notes[1].to_string().contains("through the diagonal"));
}

#[test]
fn deficits_become_exits_without_an_absorbing_state() {
    let options = ReadOptions { from: Some(Orientation::Rows), ..ReadOptions::default() };
    assert_eq!(parse_text("0.5 0.25\n0 0", &options).unwrap().chain.get_exits(), [0.25, 1.0]);
}

#[test]
fn diagonal_repair_keeps_off_diagonal_percentages() {
    let options = ReadOptions {
        entries: Some(Entries::Percent),
        from: Some(Orientation::Rows),
        repair: Some(Repair::Diagonal),
        ..ReadOptions::default()
    };
    let chain = parse_text("50 10\n0 100", &options).unwrap().chain;
    assert_eq!(chain.stay(0), 0.9);
    assert_eq!(chain.get_transitions().get_entry(0, 1), 0.1);
}

#[test]
fn tra_header_or_row_sums_determine_the_kind_of_time() {
    for (text, expected) in [
        ("dtmc\n0 0 0.5\n0 1 1/2\n1 1 1\n", Some(Time::Discrete)),
        ("ctmc\n0 1 1\n", Some(Time::Continuous)),
        ("2 2\n0 1 3 fail\n1 1 1\n", Some(Time::Continuous)),
        ("mdp\n0 0 1 1\n", None),
        ("2 2 2\n0 0 1 1\n1 0 1 1\n", None),
    ] {
        let result = parse(text.as_bytes(), Format::Tra, &ReadOptions::default());
        assert_eq!(result.ok().map(|read| read.chain.get_time()), expected, "{text}");
    }
}

#[test]
fn commas_between_integers_are_not_decimal_marks() {
    let read = parse_with_defaults(", up, failed\nup, -3, 3\nfailed, 0, 0\n").unwrap();
    assert_eq!(read.labels.get(1), "failed");
    assert_eq!(read.chain.get_outflow(0), 3.0);
    for expected in ["cell B2", "about -3"] {
        assert_rejected(
            ",up,failed\nup,about -3,3\nfailed,0,0\n",
            &ReadOptions::default(),
            expected,
        );
    }
}

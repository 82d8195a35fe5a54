//! The columns and labels of edge lists: each file gives the same chain, or an error with its
//! cause.

use qsd_io::{AlternativeInterpretation, Entries, ReadErrorKind, ReadOptions};

use crate::common::{
    assert_rejected, build_entries_options, build_pairs, parse_text, parse_with_defaults,
};

#[derive(Debug, PartialEq)]
struct Transition {
    source: String,
    target: String,
    value: f64,
}

fn parse_transitions(text: &str, options: &ReadOptions) -> Vec<Transition> {
    let read = parse_text(text, options).unwrap_or_else(|error| panic!("{text}: {error}"));
    let get_label = |state: usize| read.labels.get(state).into_owned();
    let create_transition = |(source, target, value)| Transition {
        source: get_label(source),
        target: get_label(target),
        value,
    };
    read.chain.get_transitions().iter_entries().map(create_transition).collect()
}

fn build_expected_transitions() -> [Transition; 3] {
    [("1", "2", 0.5), ("2", "1", 0.25), ("2", "3", 2.0)].map(|(source, target, value)| Transition {
        source: source.to_owned(),
        target: target.to_owned(),
        value,
    })
}

#[test]
fn equivalent_edge_lists_give_one_chain() {
    for text in [
        "from,to,rate\n1,2.0,0.5\n2,1.0,0.25\n2.00,3e+00,2\n",
        "rate_lower,rate_upper,rate,to,from\n0.4,0.6,0.5,2,1\n0.2,0.3,0.25,1,2\n1,3,2,3,2\n",
        "source,from,to,rate\nSmith 2001,1,2,0.5\nLee 2004,2,1,0.25\nLee 2004,2,3,2\n",
        "\"\",\"Var1\",\"Var2\",\"rate\"\n\"1\",1,2,0.5\n\"2\",2,1,0.25\n\"3\",2,3,2\n",
        "from,to,count,exposure\n1,2,5,10\n2,1,2,8\n2,3,16,8\n",
        "from,to,rate per 1000\n1,2,500\n2,1,250\n2,3,2000\n",
        "model,from,to,rate\nbase,1,2,0.5\nbase,2,1,0.25\nbase,2,3,2\n",
        "from,to,rate\n1,2,0.5\n1,3,-\n2,1,0.25\n2,3,2\n",
    ] {
        let transitions = parse_transitions(text, &ReadOptions::default());
        assert_eq!(transitions, build_expected_transitions(), "{text}");
    }
}

#[test]
fn options_select_columns_and_rows() {
    let text = "arm,a,b,x,y\nold,1,2,9,9\nnew,1,2,7,0.5\nnew,2,1,7,0.25\nnew,2,3,7,2\n";
    let mut options = ReadOptions {
        entries: Some(Entries::Rates),
        column_map: build_pairs(&[("from", "a"), ("to", "b"), ("value", "y")]),
        filters: build_pairs(&[("arm", "new")]),
        ..ReadOptions::default()
    };
    assert_eq!(parse_transitions(text, &options), build_expected_transitions());
    options.filters = build_pairs(&[("arm", "placebo")]);
    assert_rejected(text, &options, "arm=placebo");
    options.filters = build_pairs(&[("group", "new")]);
    assert_rejected(text, &options, "`group`");
}

#[test]
fn entries_option_selects_count_or_rate_column() {
    let text = "from,to,count,rate\n1,2,7,0.5\n2,1,1,0.25\n2,3,3,2\n";
    let error = parse_with_defaults(text).unwrap_err();
    assert!(matches!(
        error.kind,
        ReadErrorKind::AmbiguousColumn { has_distinct_entries: true, .. }
    ));
    let rates = parse_transitions(text, &build_entries_options(Entries::Rates));
    assert_eq!(rates, build_expected_transitions());
    let probabilities = parse_transitions(text, &build_entries_options(Entries::Counts));
    assert_eq!(probabilities[2].value, 0.75);
}

#[test]
fn parse_rejects_ambiguous_edge_list() {
    for (text, expected) in [
        ("from,to,rate\nMild,Dead,1\nWell,mild,1\n", "`mild`"),
        ("from,to,rate\nvery ill,Dead,1\nWell,very  ill,1\n", "`very  ill`"),
        ("from,to,rate\nWell,Dead,1\nIll,Well.,1\n", "`Well.`"),
        ("from,to,percent\na,a,0.9\na,b,0.1\n", "says percent"),
        ("from,to,count,exposure\na,b,3,\"1,500.5\"\n", "thousands"),
        ("from,to,rate\na,NaN,1\n", "missing value"),
        ("from,to,rate\na,#REF!,1\n", "spreadsheet error"),
        ("from,to,rate\n0,04-Jan,1\n", "date"),
        ("sex,from,to,rate\nf,a,b,1\nm,a,b,2\n", "`sex` distinguishes"),
        ("from,to,rate,unit\na,b,1,per day\nb,c,1,per year\n", "`unit`"),
        ("from,to,probability,cycle length\na,b,1,1\nb,c,1,5\n", "different units"),
        ("id,time,state\n1,0,1\n1,1,2\n2,0,1\n2,3,3\n", "observations"),
    ] {
        assert_rejected(text, &ReadOptions::default(), expected);
    }
}

#[test]
fn suggested_entries_resolve_a_deficit_in_percentages() {
    let large_deficit = "from,to,percent\na,c,90\nb,c,90\n";
    let rounded_deficit = "from,to,percent\na,a,33.3\na,b,66.6\nb,a,33.3\nb,b,66.6\n";
    for (text, expected_exit) in [(large_deficit, 0.1), (rounded_deficit, 0.001)] {
        let entries = match parse_with_defaults(text).unwrap_err().kind {
            ReadErrorKind::RoundingOrAbsorption { entries, .. }
            | ReadErrorKind::InvalidSums {
                alternative: Some(AlternativeInterpretation::DeficitsAsExits(entries)),
                ..
            } => entries,
            other => panic!("{text}: {other}"),
        };
        let chain = parse_text(text, &build_entries_options(entries)).unwrap().chain;
        assert!((chain.get_exits()[0] / expected_exit - 1.0).abs() < 1e-10, "{text}");
    }
}

#[test]
fn similar_labels_with_outgoing_transitions_stay_distinct() {
    let text = "from,to,rate\nAA,Aa,1\nAa,aa,1\naa,010,1\n010,10,1\n10,end,1\n";
    let transitions = parse_transitions(text, &ReadOptions::default());
    let sources: Vec<&str> = transitions.iter().map(|transition| &*transition.source).collect();
    assert_eq!(sources, ["AA", "Aa", "aa", "010", "10"]);
}

#[test]
fn variant_spelling_in_one_source_cell_is_rejected() {
    for spelling in ["well", "WELL", "Well."] {
        let text = format!("from,to,rate\nWell,Ill,1\n{spelling},Dead,0.1\nIll,Well,2\n");
        let expected = format!("`{spelling}` has no incoming transitions and differs from `Well`");
        assert_rejected(&text, &ReadOptions::default(), &expected);
    }
}

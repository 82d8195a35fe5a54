//! The serialized form of the options, and the spellings of their values.

use qsd_io::{Entries, Orientation, ReadOptions, Repair};
use serde::Deserialize;
use serde_json::{from_value, json, to_value};
use strum::VariantNames;

use crate::common::build_pairs;

#[test]
fn options_deserialize_from_request_keys_and_round_trip() {
    let options: ReadOptions = from_value(json!({
        "entries": "counts",
        "from_columns": true,
        "repair": "rescale",
        "sheet": "Data",
        "column_map": {"from": "a"},
        "filter": {"arm": ["new", "old"], "sex": "f"},
    }))
    .unwrap();
    let expected = ReadOptions {
        entries: Some(Entries::Counts),
        from: Some(Orientation::Columns),
        repair: Some(Repair::Rescale),
        sheet: Some("Data".to_owned()),
        column_map: build_pairs(&[("from", "a")]),
        filters: build_pairs(&[("arm", "new"), ("arm", "old"), ("sex", "f")]),
    };
    assert_eq!(options, expected);
    assert_eq!(from_value::<ReadOptions>(to_value(options).unwrap()).unwrap(), expected);
}

#[test]
fn missing_and_null_keys_have_defaults() {
    for value in [json!({}), json!({"entries": null, "column_map": null, "filter": null})] {
        assert_eq!(from_value::<ReadOptions>(value).unwrap(), ReadOptions::default());
    }
}

#[test]
fn deserialize_rejects_unknown_keys_and_invalid_values() {
    for (value, expected) in [
        (json!({"entires": "rates"}), "unknown field `entires`"),
        (json!({"entries": "odds"}), "unknown variant `odds`"),
        (json!({"from_rows": true, "from_columns": true}), "only one of"),
        (json!({"filter": {"year": 2020}}), "a string or a list of strings"),
    ] {
        let message = from_value::<ReadOptions>(value).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn options_can_be_flattened_into_a_request() {
    #[derive(Debug, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Request {
        start: String,
        #[serde(flatten)]
        read: ReadOptions,
    }
    let request: Request = from_value(json!({"start": "a", "from_rows": true})).unwrap();
    assert_eq!(request.start, "a");
    assert_eq!(request.read.from, Some(Orientation::Rows));
    assert!(from_value::<Request>(json!({"start": "a", "from_row": true})).is_err());
}

#[test]
fn enum_values_have_their_documented_spellings() {
    assert_eq!(Entries::VARIANTS, ["probabilities", "rates", "counts", "percent"]);
    assert_eq!(Repair::VARIANTS, ["rescale", "diagonal"]);
    assert_eq!(Orientation::VARIANTS, ["rows", "columns"]);
    for name in Entries::VARIANTS {
        assert_eq!(to_value(name.parse::<Entries>().unwrap()).unwrap(), json!(name));
    }
}

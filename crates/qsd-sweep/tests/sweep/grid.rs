//! Tests of varied parameters, grids and shards.

use qsd_sweep::{Grid, GridError, Shard, VariedParameter, select_spaced_indices};
use serde_json::{from_value, json};

fn parse_values(list: &str) -> Result<Vec<f64>, GridError> {
    Ok(format!("a={list}").parse::<VariedParameter>()?.values)
}

fn build_grid(parameters: &[&str]) -> Result<Grid, GridError> {
    Grid::new(parameters.iter().map(|text| text.parse().unwrap()).collect())
}

#[test]
fn ranges_include_both_ends_and_round_interior_values() {
    let cases: [(&str, &[f64]); 9] = [
        ("1:1.3:0.1", &[1.0, 1.1, 1.2, 1.3]),
        ("-0.2:0.1:0.1", &[-0.2, -0.1, 0.0, 0.1]),
        ("3:1", &[3.0, 2.0, 1.0]),
        ("1:2:0.4,7", &[1.0, 1.4, 1.8, 2.0, 7.0]),
        ("20:320:x2", &[20.0, 40.0, 80.0, 160.0, 320.0]),
        ("1e-30:1e-28:x10", &[1e-30, 1e-29, 1e-28]),
        ("1e-9:3e-9:1e-9", &[1e-9, 2e-9, 3e-9]),
        ("5:5:1", &[5.0]),
        ("1/4, 50%", &[0.25, 0.5]),
    ];
    for (list, expected) in cases {
        assert_eq!(parse_values(list).unwrap(), expected, "{list}");
    }
}

#[test]
fn parse_rejects_invalid_lists() {
    for list in ["", "1,,2", "nan"] {
        assert!(matches!(parse_values(list), Err(GridError::InvalidNumber { .. })), "{list}");
    }
    for list in ["1:2:0", "0:1:x2", "1:2:x1", "1:2:x0"] {
        assert!(matches!(parse_values(list), Err(GridError::InvalidStep { .. })), "{list}");
    }
    assert!(matches!(parse_values("1:2:3:4"), Err(GridError::InvalidSyntax { .. })));
    assert!(matches!(parse_values("0:1:1e-9"), Err(GridError::TooManyPoints { .. })));
}

#[test]
fn parse_rejects_ranges_in_matlab_order() {
    for list in ["1:0.1:3", "10:10:100", "3:-0.5:1", "-1:0.5:1"] {
        assert!(matches!(parse_values(list), Err(GridError::AmbiguousRange { .. })), "{list}");
    }
    assert!(parse_values("1:0.1:3").unwrap_err().to_string().contains("write 1:3:0.1"));
}

#[test]
fn parameter_deserializes_from_text_or_fields() {
    let expected = VariedParameter { name: "N".to_owned(), values: vec![1.0, 2.0] };
    for input in [json!("N=1:2"), json!({ "name": "N", "values": [1, 2] }), json!(expected)] {
        assert_eq!(from_value::<VariedParameter>(input).unwrap(), expected);
    }
    let error = from_value::<VariedParameter>(json!("N=one")).unwrap_err();
    assert!(error.to_string().contains("got `one`"), "{error}");
}

#[test]
fn first_parameter_changes_most_slowly() {
    let grid = build_grid(&["a=1,2", "b=10,20,30"]).unwrap();
    let points: Vec<String> =
        (0..grid.get_point_count()).map(|index| grid.format_point(index)).collect();
    assert_eq!(points, ["a=1 b=10", "a=1 b=20", "a=1 b=30", "a=2 b=10", "a=2 b=20", "a=2 b=30"]);
}

#[test]
fn grid_rejects_invalid_parameters() {
    let build_from_values =
        |values| Grid::new(vec![VariedParameter { name: "a".to_owned(), values }]);
    assert_eq!(build_grid(&[]), Err(GridError::NoParameters));
    assert!(matches!(build_grid(&["a=1", "a=2"]), Err(GridError::DuplicateParameter { .. })));
    assert!(matches!(build_from_values(vec![]), Err(GridError::NoValues { .. })));
    assert!(matches!(build_from_values(vec![f64::NAN]), Err(GridError::NonFiniteValue { .. })));
    assert!(build_grid(&["a=1:1000", "b=1:1000"]).is_ok());
    assert_eq!(
        build_grid(&["a=1:1000", "b=0:1000"]).unwrap_err().to_string(),
        "the number of points must be at most 1000000, got 1001000"
    );
}

#[test]
fn shards_partition_grid_round_robin() {
    let grid = build_grid(&["a=1:7"]).unwrap();
    let collect_indices = |shard: Shard| shard.iter_indices(&grid).collect::<Vec<_>>();
    assert_eq!(collect_indices("0/3".parse().unwrap()), [0, 3, 6]);
    assert_eq!(collect_indices("1/3".parse().unwrap()), [1, 4]);
    assert_eq!(collect_indices(" 2 / 3".parse().unwrap()), [2, 5]);
    assert!(collect_indices("8/9".parse().unwrap()).is_empty());
    assert_eq!(collect_indices(Shard::default()).len(), 7);
}

#[test]
fn shard_deserializes_from_text_pair_or_fields() {
    let expected = Shard::new(1, 4).unwrap();
    for input in [json!("1/4"), json!([1, 4]), json!({ "index": 1, "count": 4 }), json!(expected)] {
        assert_eq!(from_value::<Shard>(input).unwrap(), expected);
    }
    assert!(from_value::<Shard>(json!({ "index": 0, "count": 0 })).is_err());
}

#[test]
fn invalid_shard_error_names_its_option() {
    for text in ["3/3", "0/0", "-1/2", "1", "a/b"] {
        let error = text.parse::<Shard>().unwrap_err();
        assert_eq!(error.get_option(), Some("shard"));
        assert!(error.to_string().contains(text), "{error}");
    }
}

#[test]
fn spaced_indices_include_both_ends() {
    assert!(select_spaced_indices(101, 3).eq([0, 50, 100]));
    assert!(select_spaced_indices(3, 10).eq([0, 1, 2]));
    assert!(select_spaced_indices(1, 10).eq([0]));
}

//! Tests of the checkpoint directory and its stored format.

use std::fs;
use std::path::Path;

use qsd_sweep::{CheckpointDirectory, CheckpointError, Grid, Point, PointStatus, SweepError};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tempfile::tempdir;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Method {
    Direct,
    FlemingViot,
}

fn open_checkpoint(
    path: &Path,
    parameter: &str,
    seed: u64,
) -> Result<CheckpointDirectory, SweepError> {
    let grid = Grid::new(vec![parameter.parse()?])?;
    CheckpointDirectory::open_or_create(path, &grid, [("seed", json!(seed))])
}

fn get_checkpoint_error(result: Result<CheckpointDirectory, SweepError>) -> CheckpointError {
    let error = result.unwrap_err();
    assert_eq!(error.get_option(), Some("out"));
    match error {
        SweepError::Checkpoint { cause, .. } => cause,
        other => panic!("expected a checkpoint error, got {other}"),
    }
}

fn create_point(method: Method) -> Point<Method> {
    let mut point = Point::new(PointStatus::Ok);
    point.method = Some(method);
    point
}

#[test]
fn version_1_records_round_trip_unchanged() {
    let records = [
        r#"{"status":"ok","method":"direct","log10_decay_rate":-2.5,"means":[14.5],"errors":[],"log10_decay_rate_below":null,"is_cut_short":true,"relative_error":1e-14}"#,
        r#"{"status":"ill conditioned","method":"direct","log10_decay_rate":-2.5,"means":[],"errors":[],"log10_decay_rate_below":null,"is_cut_short":false,"relative_error":0.01}"#,
        r#"{"status":"not converged","method":"fleming-viot","log10_decay_rate":null,"means":[3.0],"errors":[null,0.25],"log10_decay_rate_below":-6.0,"is_cut_short":false,"relative_error":null}"#,
        r#"{"status":"failed: m.toml: no exit","method":"","log10_decay_rate":null,"means":[],"errors":[],"log10_decay_rate_below":null,"is_cut_short":false,"relative_error":null}"#,
    ];
    let points: Vec<Point<Method>> =
        records.iter().map(|record| serde_json::from_str(record).unwrap()).collect();
    for (point, record) in points.iter().zip(records) {
        assert_eq!(serde_json::to_string(point).unwrap(), record);
    }
    assert!(points[0].has_truncating_bound);
    assert_eq!(points[1].status, PointStatus::IllConditioned);
    assert_eq!(points[2].method, Some(Method::FlemingViot));
    assert_eq!(points[2].get_log10_decay_rate_error(), None);
    assert_eq!(points[2].get_mean_error(0), Some(0.25));
    assert_eq!(points[3].status, PointStatus::Failed("m.toml: no exit".to_owned()));
    assert_eq!(points[3].method, None);
}

#[test]
fn manifest_has_version_1_layout() {
    let directory = tempdir().unwrap();
    open_checkpoint(directory.path(), "a=1,2", 7).unwrap();
    let expected =
        r#"{"format":"qsd-sweep","seed":7,"vary":[{"name":"a","values":[1.0,2.0]}],"version":1}"#;
    assert_eq!(
        fs::read_to_string(directory.path().join("sweep.json")).unwrap(),
        format!("{expected}\n")
    );
}

#[test]
fn read_ignores_truncated_and_out_of_range_records() {
    let directory = tempdir().unwrap();
    let checkpoint = open_checkpoint(directory.path(), "a=1,2", 1).unwrap();
    // The optional fields are absent, as in the oldest journals of version 1.
    let record = r#"{"status":"ok","method":"direct","log10_decay_rate":null,"means":[],"errors":[],"log10_decay_rate_below":null}"#;
    let journal = format!("[0,{record}]\n[9,{record}]\n[1,{}", &record[..40]);
    fs::write(directory.path().join("points/run.jsonl"), journal).unwrap();
    fs::write(directory.path().join("points/notes.txt"), format!("[1,{record}]\n")).unwrap();
    let points = checkpoint.read_points(|_| false).unwrap();
    assert_eq!(points, [create_point(Method::Direct), Point::new(PointStatus::Pending)]);
}

#[test]
fn provisional_record_is_superseded_in_either_order() {
    let directory = tempdir().unwrap();
    let checkpoint = open_checkpoint(directory.path(), "a=1:3", 1).unwrap();
    let simulated = create_point(Method::FlemingViot);
    let exact = create_point(Method::Direct);
    for (index, point) in
        [(0, &simulated), (0, &exact), (1, &exact), (1, &simulated), (2, &simulated)]
    {
        checkpoint.record_point(index, point).unwrap();
    }
    let points = checkpoint.read_points(|point| *point == simulated).unwrap();
    assert_eq!(points, [exact.clone(), exact, simulated]);
}

#[test]
fn open_reports_every_differing_setting() {
    let directory = tempdir().unwrap();
    open_checkpoint(directory.path(), "a=1,2", 1).unwrap();
    let error = get_checkpoint_error(open_checkpoint(directory.path(), "a=1,3", 2));
    let keys = vec!["seed".to_owned(), "vary".to_owned()];
    assert_eq!(error, CheckpointError::SettingsMismatch { keys });
    assert!(open_checkpoint(directory.path(), "a=1,2", 1).is_ok());
}

#[test]
fn open_rejects_unrelated_files_without_modifying_them() {
    let unsupported_version =
        CheckpointError::UnsupportedVersion { version: "2".to_owned(), supported_version: 1 };
    let cases = [
        ("sweep.csv", "a,b", CheckpointError::UnrelatedEntry { name: "sweep.csv" }),
        ("sweep.json", "not JSON", CheckpointError::InvalidManifest),
        ("sweep.json", "[1]", CheckpointError::InvalidManifest),
        ("sweep.json", r#"{"format":"qsd-sweep","version":2}"#, unsupported_version),
    ];
    for (name, content, expected) in cases {
        let directory = tempdir().unwrap();
        fs::write(directory.path().join(name), content).unwrap();
        assert_eq!(get_checkpoint_error(open_checkpoint(directory.path(), "a=1", 1)), expected);
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
        assert_eq!(fs::read_to_string(directory.path().join(name)).unwrap(), content);
    }
}

#[test]
fn open_compares_overrides_as_numbers() {
    let directory = tempdir().unwrap();
    let grid = Grid::new(vec!["a=1".parse().unwrap()]).unwrap();
    let open_with = |overrides| {
        CheckpointDirectory::open_or_create(directory.path(), &grid, [("set", overrides)])
    };
    open_with(json!({ "b": "2.0", "c": "N / 2" })).unwrap();
    assert!(open_with(json!({ "b": "2", "c": "N / 2" })).is_ok());
    assert!(open_with(json!({ "b": "3", "c": "N / 2" })).is_err());
    assert!(open_with(json!({ "b": "2", "c": "N / 3" })).is_err());
    assert!(open_with(json!({ "b": "2" })).is_err());
}

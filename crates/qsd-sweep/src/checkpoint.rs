//! The directory that stores a sweep's finished points, so that a later run can resume it.
//!
//! Its manifest holds everything that determines the points, and its journal holds the points.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::error::{CheckpointError, SweepError};
use crate::grid::Grid;
use crate::journal::Journal;
use crate::point::{Point, PointStatus};

/// The name of the manifest in a checkpoint directory.
pub const MANIFEST_FILE_NAME: &str = "sweep.json";
/// The name of the subdirectory that holds the journal.
pub const JOURNAL_DIRECTORY_NAME: &str = "points";
/// The name that a checkpoint directory reserves for the table of results.
pub const TABLE_FILE_NAME: &str = "sweep.csv";
/// The name that a checkpoint directory reserves for the plot of results.
pub const PLOT_FILE_NAME: &str = "sweep.svg";

const FORMAT_NAME: &str = "qsd-sweep";
const FORMAT_VERSION: u64 = 1;

/// A directory of the format `qsd-sweep`, version 1. Any number of processes may share one.
#[derive(Debug)]
pub struct CheckpointDirectory {
    journal: Journal,
    point_count: usize,
}

impl CheckpointDirectory {
    /// Creates the directory `path` for a sweep over `grid`, or checks that it holds that sweep.
    ///
    /// `settings` are everything else that determines the points. They become keys of the manifest,
    /// in which `format`, `version` and `vary` are reserved.
    ///
    /// # Errors
    /// [`SweepError::Checkpoint`] if the directory holds anything but this sweep under the names
    /// that a sweep uses, in which case it is not modified; [`SweepError::Io`] if it is
    /// inaccessible.
    pub fn open_or_create<'a>(
        path: &Path,
        grid: &Grid,
        settings: impl IntoIterator<Item = (&'a str, Value)>,
    ) -> Result<CheckpointDirectory, SweepError> {
        let create_error = |cause| SweepError::Checkpoint { path: path.to_owned(), cause };
        let expected_manifest = build_manifest(grid, settings);
        let manifest_path = path.join(MANIFEST_FILE_NAME);

        // A concurrent shard creates these entries after the manifest, so they are checked before
        // it.
        let existing_entry = [TABLE_FILE_NAME, PLOT_FILE_NAME, JOURNAL_DIRECTORY_NAME]
            .into_iter()
            .find(|name| path.join(name).exists());
        if !manifest_path.exists() {
            if let Some(name) = existing_entry {
                return Err(create_error(CheckpointError::UnrelatedEntry { name }));
            }
            create_manifest_file(path, &expected_manifest)
                .map_err(|source| SweepError::from_write_error(path, source))?;
        }
        let manifest_bytes = fs::read(&manifest_path)
            .map_err(|source| SweepError::from_read_error(&manifest_path, source))?;
        check_manifest(&manifest_bytes, &expected_manifest).map_err(create_error)?;

        let journal = Journal::open_or_create(path.join(JOURNAL_DIRECTORY_NAME))
            .map_err(|source| SweepError::from_write_error(path, source))?;
        Ok(CheckpointDirectory { journal, point_count: grid.get_point_count() })
    }

    /// Returns every point of the grid, as pending if the journal has no valid record of it.
    ///
    /// A record that satisfies `is_provisional` never replaces another, so a later run can
    /// supersede it in whichever order the files are read.
    ///
    /// # Errors
    /// [`SweepError::Io`] if the journal cannot be read.
    pub fn read_points<M: Clone + DeserializeOwned>(
        &self,
        is_provisional: impl Fn(&Point<M>) -> bool,
    ) -> Result<Vec<Point<M>>, SweepError> {
        let mut points = vec![Point::new(PointStatus::Pending); self.point_count];
        let merge_record = |index: usize, record: Point<M>| {
            if let Some(point) = points.get_mut(index)
                && (point.is_pending() || !is_provisional(&record))
            {
                *point = record;
            }
        };
        self.journal
            .visit_points(merge_record)
            .map_err(|source| SweepError::from_read_error(self.journal.get_directory(), source))?;
        Ok(points)
    }

    /// Stores `point` as the result at `index`.
    ///
    /// # Errors
    /// [`SweepError::Io`] if the journal cannot be written.
    pub fn record_point<M: Serialize>(
        &self,
        index: usize,
        point: &Point<M>,
    ) -> Result<(), SweepError> {
        self.journal
            .append_point(index, point)
            .map_err(|source| SweepError::from_write_error(self.journal.get_directory(), source))
    }
}

fn build_manifest<'a>(
    grid: &Grid,
    settings: impl IntoIterator<Item = (&'a str, Value)>,
) -> Map<String, Value> {
    let reserved_entries = [
        ("format", json!(FORMAT_NAME)),
        ("version", json!(FORMAT_VERSION)),
        ("vary", json!(grid.get_parameters())),
    ];
    settings
        .into_iter()
        .chain(reserved_entries)
        .map(|(key, value)| (key.to_owned(), value))
        .collect()
}

/// Checks that the JSON in `stored_bytes` has every entry of `expected`. A missing key is `null`.
fn check_manifest(
    stored_bytes: &[u8],
    expected: &Map<String, Value>,
) -> Result<(), CheckpointError> {
    let stored: Value = serde_json::from_slice(stored_bytes).unwrap_or_default();
    if stored["format"] != FORMAT_NAME {
        return Err(CheckpointError::InvalidManifest);
    }
    if stored["version"] != FORMAT_VERSION {
        let version = stored["version"].to_string();
        return Err(CheckpointError::UnsupportedVersion {
            version,
            supported_version: FORMAT_VERSION,
        });
    }
    let keys: Vec<String> = expected
        .keys()
        .filter(|&key| !is_same_setting(&stored[key], &expected[key]))
        .cloned()
        .collect();
    if keys.is_empty() { Ok(()) } else { Err(CheckpointError::SettingsMismatch { keys }) }
}

/// Returns whether two settings are equal. An object holds parameter overrides as text, in which
/// front ends spell one number differently, such as `2` and `2.0`.
fn is_same_setting(stored: &Value, expected: &Value) -> bool {
    let (Some(stored_entries), Some(expected_entries)) = (stored.as_object(), expected.as_object())
    else {
        return stored == expected;
    };
    let parse_number = |value: &Value| value.as_str()?.parse::<f64>().ok();
    let has_same_value = |(name, value): (&String, &Value)| {
        stored[name] == *value
            || parse_number(value).is_some_and(|number| parse_number(&stored[name]) == Some(number))
    };
    stored_entries.len() == expected_entries.len() && expected_entries.iter().all(has_same_value)
}

/// Writes `manifest` into `directory` atomically, unless a concurrent shard has written its own.
fn create_manifest_file(directory: &Path, manifest: &Map<String, Value>) -> io::Result<()> {
    fs::create_dir_all(directory)?;
    let mut temporary_file = tempfile::Builder::new()
        .prefix(".qsd-")
        .make_in(directory, |path| File::create_new(path))?;
    let mut bytes = serde_json::to_vec(manifest)?;
    bytes.push(b'\n');
    temporary_file.write_all(&bytes)?;
    temporary_file.as_file().sync_data()?;
    match temporary_file.persist_noclobber(directory.join(MANIFEST_FILE_NAME)) {
        Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => Err(failure.error),
        _ => Ok(()),
    }
}

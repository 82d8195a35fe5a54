//! Helpers that run the `qsd` binary, read its JSON, and manage test files.

use std::path::Path;
use std::process::Command;

use serde_json::{Map, Value};

pub const QSD_BINARY: &str = env!("CARGO_BIN_EXE_qsd");
pub const STATUS_SUCCESS: i32 = 0;
pub const STATUS_REJECTED: i32 = 2;
pub const STATUS_NOT_CONVERGED: i32 = 3;

/// Returns the absolute form of `path`, which is relative to the repository.
pub fn get_repository_path(path: &str) -> String {
    format!("{}/../../{path}", env!("CARGO_MANIFEST_DIR"))
}

/// Returns the path of the shipped model `file_name`.
pub fn get_model_path(file_name: &str) -> String {
    get_repository_path(&format!("configs/models/{file_name}"))
}

/// Returns the absolute form of `path`, which is relative to `tests/data`.
pub fn get_data_path(path: &str) -> String {
    get_repository_path(&format!("tests/data/{path}"))
}

/// The exit status and the output of a process.
#[derive(Debug)]
pub struct CommandOutput {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl CommandOutput {
    #[track_caller]
    pub fn assert_status(&self, expected: i32) {
        assert_eq!(self.status, expected, "{self:?}");
    }

    /// Asserts that the command succeeded, and returns its standard output.
    #[track_caller]
    pub fn assert_success(self) -> String {
        self.assert_status(STATUS_SUCCESS);
        self.stdout
    }

    /// Asserts that the command rejected its input with an error that contains all of `substrings`
    /// and with no standard output. Returns the error.
    #[track_caller]
    pub fn assert_rejected(self, substrings: &[&str]) -> String {
        self.assert_status(STATUS_REJECTED);
        assert!(self.stdout.is_empty(), "{self:?}");
        for substring in substrings {
            assert_contains(&self.stderr, substring);
        }
        self.stderr
    }

    /// Asserts that the command did not converge, and that its output contains `substring`.
    #[track_caller]
    pub fn assert_not_converged(self, substring: &str) {
        self.assert_status(STATUS_NOT_CONVERGED);
        assert_contains(&self.stdout, substring);
    }

    /// Parses the standard output.
    #[track_caller]
    pub fn parse_json(&self) -> Value {
        let result = serde_json::from_str(&self.stdout);
        result.unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

/// Runs `command` to completion.
pub fn run_command(command: &mut Command) -> CommandOutput {
    let output = command.output().unwrap();
    CommandOutput {
        status: output.status.code().unwrap(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

/// Runs `qsd SUBCOMMAND PATH FLAGS…`.
pub fn run_qsd(subcommand: &str, path: &str, flags: &[&str]) -> CommandOutput {
    run_command(Command::new(QSD_BINARY).args([subcommand, path]).args(flags))
}

/// Runs `qsd SUBCOMMAND PATH --json FLAGS…`, which must succeed, and returns its output.
#[track_caller]
pub fn run_json(subcommand: &str, path: &str, flags: &[&str]) -> Value {
    let output = run_qsd(subcommand, path, &[&["--json"], flags].concat());
    output.assert_status(STATUS_SUCCESS);
    output.parse_json()
}

/// Returns the JSON result of `qsd solve`, which must succeed.
#[track_caller]
pub fn solve_model(path: &str, flags: &[&str]) -> Value {
    run_json("solve", path, flags)
}

/// Returns the JSON result of `qsd analyze`, which must succeed.
#[track_caller]
pub fn analyze_model(path: &str, flags: &[&str]) -> Value {
    run_json("analyze", path, flags)
}

pub fn read_json(path: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

#[track_caller]
pub fn get_number(value: &Value) -> f64 {
    let Some(number) = value.as_f64() else { panic!("expected a number, got {value}") };
    number
}

#[track_caller]
pub fn get_array(value: &Value) -> &[Value] {
    let Some(array) = value.as_array() else { panic!("expected an array, got {value}") };
    array
}

/// Returns the entries of `value`, which must be an object with at least one.
#[track_caller]
pub fn get_entries(value: &Value) -> &Map<String, Value> {
    match value.as_object() {
        Some(entries) if !entries.is_empty() => entries,
        _ => panic!("expected a non-empty object, got {value}"),
    }
}

/// Returns the elements of `value`, which must be an array of strings.
#[track_caller]
pub fn get_strings(value: &Value) -> Vec<&str> {
    get_array(value).iter().map(|element| element.as_str().unwrap()).collect()
}

/// Returns the index of the state `label` in the per-state arrays of `result`.
#[track_caller]
pub fn find_state_index(result: &Value, label: &str) -> usize {
    let index = get_array(&result["states"]).iter().position(|state| state == label);
    let Some(index) = index else { panic!("no state `{label}` in {}", result["states"]) };
    index
}

/// Asserts that `actual` is a number within the relative `tolerance` of `expected`.
#[track_caller]
pub fn assert_close(actual: &Value, expected: f64, tolerance: f64) {
    let actual = get_number(actual);
    assert!(
        (actual - expected).abs() <= tolerance * expected.abs(),
        "expected {expected} within {tolerance:e}, got {actual}"
    );
}

#[track_caller]
pub fn assert_contains(text: &str, substring: &str) {
    assert!(text.contains(substring), "expected {substring:?} in: {text}");
}

#[track_caller]
pub fn assert_not_contains(text: &str, substring: &str) {
    assert!(!text.contains(substring), "unexpected {substring:?} in: {text}");
}

#[track_caller]
pub fn assert_starts_with(text: &str, prefix: &str) {
    assert!(text.starts_with(prefix), "expected the prefix {prefix:?} in: {text}");
}

/// A temporary directory, which is removed when it is dropped.
pub struct TestDirectory(tempfile::TempDir);

impl TestDirectory {
    pub fn new() -> TestDirectory {
        TestDirectory(tempfile::tempdir().unwrap())
    }

    pub fn get_root(&self) -> &Path {
        self.0.path()
    }

    /// Returns the absolute form of `name`, which is relative to the directory.
    pub fn get_path(&self, name: &str) -> String {
        self.get_root().join(name).display().to_string()
    }

    pub fn has_entry(&self, name: &str) -> bool {
        std::fs::exists(self.get_path(name)).unwrap()
    }

    pub fn create_subdirectory(&self, name: &str) {
        std::fs::create_dir_all(self.get_path(name)).unwrap();
    }

    /// Writes the file `name`, and returns its path.
    pub fn write_file(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.get_path(name);
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn read_file(&self, name: &str) -> String {
        std::fs::read_to_string(self.get_path(name)).unwrap()
    }

    /// Runs `qsd` in the directory, with `arguments` split at whitespace.
    pub fn run_qsd(&self, arguments: &str) -> CommandOutput {
        let mut command = Command::new(QSD_BINARY);
        run_command(command.current_dir(self.get_root()).args(arguments.split_whitespace()))
    }
}

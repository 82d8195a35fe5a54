//! Paths in the workspace, and commands that run in its root directory.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Returns the root directory of the workspace.
pub(crate) fn get_root_directory() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a directory in the workspace")
}

/// Returns the path of `configs/NAME.toml`.
pub(crate) fn get_config_path(name: &str) -> PathBuf {
    get_root_directory().join(format!("configs/{name}.toml"))
}

/// Runs `command` in the root directory, and fails unless it succeeds.
pub(crate) fn run_command(command: &mut Command) -> Result<()> {
    let status = command.current_dir(get_root_directory()).status();
    let status = status.with_context(|| format!("cannot run {:?}", command.get_program()))?;
    ensure!(status.success(), "{command:?} failed with {status}");
    Ok(())
}

//! The files that one command reads and writes, checked against each other before any work.

use std::path::{Component, Path, PathBuf};

use qsd::Error;

/// The inputs and outputs of one command. No output may be an input or another output, under any
/// spelling of its path or through a link. They may be registered in any order.
#[derive(Clone, Debug, Default)]
pub struct FileRegistry {
    inputs: Vec<PathBuf>,
    /// Each output, with the option that names it.
    outputs: Vec<(PathBuf, &'static str)>,
    new_directories: Vec<PathBuf>,
}

/// Returns the absolute form of `path` with its links resolved, as far as it exists.
fn resolve_path(path: &Path) -> PathBuf {
    let absolute_path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let mut resolved = PathBuf::new();
    for component in absolute_path.components() {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    resolved
}

/// Returns whether two paths name one file, or one lies inside the other.
fn is_overlapping(first: &Path, second: &Path) -> bool {
    // Opening a pipe would block, so only regular files are compared by identity.
    if first.is_file() && second.is_file() {
        return same_file::is_same_file(first, second).unwrap_or(false)
            || resolve_path(first) == resolve_path(second);
    }
    let [first, second] = [first, second].map(resolve_path);
    first.starts_with(&second) || second.starts_with(&first)
}

impl FileRegistry {
    /// Returns a registry whose first input, if any, is the command's main file.
    pub fn new(main_input: Option<&Path>) -> FileRegistry {
        FileRegistry {
            inputs: main_input.map(Path::to_owned).into_iter().collect(),
            ..FileRegistry::default()
        }
    }

    /// Returns the command's main file.
    pub fn get_main_input(&self) -> Option<&Path> {
        self.inputs.first().map(PathBuf::as_path)
    }

    /// Returns whether writing `path` would overwrite an input.
    pub fn is_input(&self, path: &Path) -> bool {
        self.inputs.iter().any(|input| is_overlapping(input, path))
    }

    /// Records files that the command reads.
    ///
    /// # Errors
    /// [`Error::WouldOverwrite`] if one of them is an output.
    pub fn register_inputs(
        &mut self,
        paths: impl IntoIterator<Item: AsRef<Path>>,
    ) -> Result<(), Error> {
        self.inputs.extend(paths.into_iter().map(|path| path.as_ref().to_owned()));
        match self.outputs.iter().find(|(path, _)| self.is_input(path)) {
            Some((path, option)) => Err(Error::WouldOverwrite { path: path.clone(), option }),
            None => Ok(()),
        }
    }

    /// Records a file, or a directory of files, that `option` makes the command write.
    ///
    /// # Errors
    /// [`Error::WouldOverwrite`] if it is an input, and [`Error::DuplicateOutput`] if it is already
    /// an output.
    pub fn register_output(&mut self, path: &Path, option: &'static str) -> Result<(), Error> {
        if self.is_input(path) {
            return Err(Error::WouldOverwrite { path: path.to_owned(), option });
        }
        if let Some(&(_, other_option)) =
            self.outputs.iter().find(|(other, _)| is_overlapping(other, path))
        {
            return Err(Error::DuplicateOutput { path: path.to_owned(), option, other_option });
        }
        self.outputs.push((path.to_owned(), option));
        Ok(())
    }

    /// Records a directory that the command creates before it writes any output.
    pub fn register_new_directory(&mut self, path: &Path) {
        self.new_directories.push(resolve_path(path));
    }

    /// Checks that the directory of the output `path` exists, or will be created.
    pub fn check_parent_directory(&self, path: &Path) -> Result<(), Error> {
        let Some(parent) = path.parent().filter(|parent| !parent.as_os_str().is_empty()) else {
            return Ok(());
        };
        match std::fs::metadata(parent) {
            Err(source) if !self.new_directories.contains(&resolve_path(parent)) => {
                Err(Error::Write { path: path.to_owned(), source })
            }
            _ => Ok(()),
        }
    }

    /// Returns whether two paths name one file, whether or not it exists.
    pub fn is_same_path(first: &Path, second: &Path) -> bool {
        resolve_path(first) == resolve_path(second)
    }
}

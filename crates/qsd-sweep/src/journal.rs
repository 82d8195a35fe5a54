//! The append-only files of finished points.
//!
//! Each run appends to its own file, so runs on different machines never write to the same one. A
//! line is the JSON array `[index, point]`. A truncated line does not parse, and is ignored.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::point::Point;

const FILE_EXTENSION: &str = "jsonl";
/// The length of the random part of a file's name.
const RANDOM_NAME_LENGTH: usize = 12;
/// An append synchronizes the file with the disk if this long has passed since one last did.
const SYNC_INTERVAL: Duration = Duration::from_secs(5);

/// The directory of all runs' files, and this run's own.
#[derive(Debug)]
pub(crate) struct Journal {
    directory: PathBuf,
    writer: Mutex<Writer>,
}

#[derive(Debug)]
struct Writer {
    /// This run's file: `None` until the first append, and after a failed one.
    file: Option<File>,
    last_sync_time: Instant,
}

impl Journal {
    /// Creates `directory` if it does not exist.
    pub(crate) fn open_or_create(directory: PathBuf) -> io::Result<Journal> {
        fs::create_dir_all(&directory)?;
        let writer = Writer { file: None, last_sync_time: Instant::now() };
        Ok(Journal { directory, writer: Mutex::new(writer) })
    }

    pub(crate) fn get_directory(&self) -> &Path {
        &self.directory
    }

    /// Calls `visit` with the index and the point of every valid line, in no particular order.
    pub(crate) fn visit_points<M: DeserializeOwned>(
        &self,
        mut visit: impl FnMut(usize, Point<M>),
    ) -> io::Result<()> {
        for entry in fs::read_dir(&self.directory)? {
            let path = entry?.path();
            if qsd_io::get_extension(&path) != FILE_EXTENSION {
                continue;
            }
            for line in fs::read(path)?.split(|&byte| byte == b'\n') {
                if let Ok((index, point)) = serde_json::from_slice(line) {
                    visit(index, point);
                }
            }
        }
        Ok(())
    }

    /// Appends the line of `point` to this run's file.
    pub(crate) fn append_point<M: Serialize>(
        &self,
        index: usize,
        point: &Point<M>,
    ) -> io::Result<()> {
        let mut line = serde_json::to_vec(&(index, point))?;
        line.push(b'\n');
        let mut writer = self.writer.lock().unwrap_or_else(PoisonError::into_inner);
        let mut file = match writer.file.take() {
            Some(file) => file,
            None => self.create_run_file()?,
        };
        file.write_all(&line)?;
        if writer.last_sync_time.elapsed() > SYNC_INTERVAL {
            file.sync_data()?;
            writer.last_sync_time = Instant::now();
        }
        // A failed write may leave a partial line, so the file is reused only after a success.
        writer.file = Some(file);
        Ok(())
    }

    fn create_run_file(&self) -> io::Result<File> {
        // Unlike `tempfile_in`, this leaves the permissions to the umask.
        let (file, _) = tempfile::Builder::new()
            .prefix("run-")
            .suffix(&format!(".{FILE_EXTENSION}"))
            .rand_bytes(RANDOM_NAME_LENGTH)
            .make_in(&self.directory, |path| File::create_new(path))?
            .keep()?;
        Ok(file)
    }
}

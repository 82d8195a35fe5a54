//! What a command runs within: progress, cancellation, and limits on time and memory.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use qsd_core::RunCallbacks;
use qsd_io::Format;

use crate::cache::SolveCache;
use crate::error::Error;
use crate::memory;

/// Smaller allocations are not checked: querying the system would cost more than making them.
const MAX_UNCHECKED_BYTES: f64 = 1e7;

/// Receives the completed fraction of a long job, from any thread.
pub type ProgressCallback<'a> = &'a (dyn Fn(f64) + Sync);

/// The part of a call that is not data. Every command takes one, and the default has no limits.
#[derive(Clone, Copy, Default)]
pub struct Context<'a> {
    /// Receives the progress of a sampler, a learner or a sweep.
    pub progress: Option<ProgressCallback<'a>>,
    /// Once this is set, a stochastic method or a sweep returns its result so far, as interrupted.
    /// A deterministic command returns [`Error::Interrupted`] before its next solve.
    pub interrupt: Option<&'a AtomicBool>,
    /// The time at which the command is interrupted in the same way.
    pub deadline: Option<Instant>,
    /// The bytes that the command may use; by default, those that are free at each allocation.
    pub memory_limit: Option<u64>,
    /// Whether to fail where a method that needs less memory would otherwise be substituted.
    pub disable_fallback: bool,
    /// Work to share between models with the same pattern of transitions.
    pub cache: Option<&'a SolveCache>,
}

impl<'a> Context<'a> {
    /// Reports that `fraction` of the job is complete.
    pub fn report_progress(&self, fraction: f64) {
        if let Some(progress) = self.progress {
            progress(fraction);
        }
    }

    /// Returns whether the interrupt flag is set or the deadline has passed.
    pub fn is_interrupted(&self) -> bool {
        self.interrupt.is_some_and(|flag| flag.load(Ordering::Relaxed))
            || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// Returns the bytes that may be allocated now.
    pub fn get_available_bytes(&self) -> u64 {
        self.memory_limit.unwrap_or_else(memory::get_available_bytes)
    }

    /// Checks that `required_bytes` are available for the task that `describe_task` names.
    ///
    /// # Errors
    /// [`Error::MemoryLimitExceeded`] if they are not.
    pub fn check_memory(
        &self,
        required_bytes: f64,
        describe_task: impl FnOnce() -> String,
    ) -> Result<(), Error> {
        if required_bytes <= MAX_UNCHECKED_BYTES {
            return Ok(());
        }
        let available_bytes = self.get_available_bytes();
        if required_bytes > available_bytes as f64 {
            let task = describe_task();
            return Err(Error::MemoryLimitExceeded { task, required_bytes, available_bytes });
        }
        Ok(())
    }

    /// Checks that the file at `path` can be read into memory. A missing file is left to its
    /// reader.
    ///
    /// # Errors
    /// [`Error::MemoryLimitExceeded`] if it cannot.
    pub fn check_file_size(&self, path: &Path) -> Result<(), Error> {
        // The peak memory of each reader, for each byte of its file.
        let expansion_factor = match Format::from_path(path) {
            Format::MatrixMarket | Format::Tra => 1.5,
            Format::Text | Format::Npy => 4.0,
            Format::Npz => 8.0,
            Format::Xlsx => 40.0,
        };
        let file_bytes = std::fs::metadata(path).map_or(0, |metadata| metadata.len());
        self.check_memory(expansion_factor * file_bytes as f64, || {
            format!("reading {}", path.display())
        })
    }

    pub(crate) fn check_interrupt(&self) -> Result<(), Error> {
        if self.is_interrupted() { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Calls `run` with this context's progress and cancellation, as the numerical crates take
    /// them.
    pub(crate) fn run_with_callbacks<T>(&self, run: impl FnOnce(RunCallbacks) -> T) -> T {
        run(RunCallbacks {
            report_progress: &|fraction| self.report_progress(fraction),
            is_cancelled: &|| self.is_interrupted(),
        })
    }
}

//! Solving points in parallel within a memory limit.
//!
//! The points are solved in rounds, in which each worker has an equal part of the memory. A point
//! that exceeds its part is deferred to the next round, which has half as many workers. The last
//! round has one worker, with all the memory.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use qsd_core::RunCallbacks;
use serde::Serialize;

use crate::checkpoint::CheckpointDirectory;
use crate::error::SweepError;
use crate::point::Point;

/// Each worker's pool has this many times its part of the threads, so that the last points of a
/// round can use the cores of the workers that have finished.
const THREAD_OVERSUBSCRIPTION: usize = 2;

/// The resources of one attempt to solve a point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WorkerBudget {
    /// The bytes that the attempt may use.
    pub memory_bytes: u64,
    /// Whether [`Attempt::MemoryExceeded`] leads to another attempt. While it does, a solver must
    /// not substitute a method that needs less memory, or its result would depend on the number of
    /// threads.
    pub can_defer: bool,
}

/// The result of one attempt to solve a point.
#[derive(Clone, Debug, PartialEq)]
pub enum Attempt<M> {
    /// The point has its result, which may be a failure. It is recorded in the checkpoint.
    Finished(Point<M>),
    /// The point needs more memory than the budget. If it cannot be deferred, the given point, if
    /// any, is its result. That is not recorded, because a later run may have more memory.
    MemoryExceeded(Option<Point<M>>),
    /// The point has no new result.
    Skipped,
    /// The attempt was cancelled, and its worker stops.
    Interrupted,
}

/// Solves points on the threads of the current rayon pool.
#[derive(Clone, Copy)]
pub struct Scheduler<'a> {
    /// The bytes that all concurrent attempts may use together.
    pub memory_bytes: u64,
    /// Where each finished point is recorded.
    pub checkpoint: Option<&'a CheckpointDirectory>,
    /// Receives the completed fraction of the points, and is polled for cancellation before each.
    pub callbacks: RunCallbacks<'a>,
}

impl Scheduler<'_> {
    /// Returns a scheduler with `memory_bytes`, and without a checkpoint or callbacks.
    pub fn new(memory_bytes: u64) -> Self {
        Scheduler { memory_bytes, checkpoint: None, callbacks: RunCallbacks::default() }
    }

    /// Calls `solve_point` for each of `indices`, and returns the index and the point of each new
    /// result, in increasing order of index. After a cancellation it returns those that it has.
    ///
    /// # Errors
    /// If a point cannot be recorded, or the threads cannot be started.
    pub fn solve_points<M: Serialize + Send>(
        &self,
        indices: &[usize],
        solve_point: impl Fn(usize, WorkerBudget) -> Attempt<M> + Sync,
    ) -> Result<Vec<(usize, Point<M>)>, SweepError> {
        let progress =
            Progress { completed_count: AtomicUsize::new(0), total_count: indices.len() };
        let mut results = Vec::new();
        let mut remaining_indices = indices.to_vec();
        let mut worker_count = rayon::current_num_threads();
        while !remaining_indices.is_empty() && !(self.callbacks.is_cancelled)() {
            worker_count = worker_count.min(remaining_indices.len());
            let round = Round {
                scheduler: self,
                solve_point: &solve_point,
                progress: &progress,
                indices: &remaining_indices,
                worker_count,
                next_position: AtomicUsize::new(0),
                has_failed: AtomicBool::new(false),
            };
            let outputs = round.run_workers()?;
            remaining_indices.clear();
            for output in outputs {
                results.extend(output.results);
                remaining_indices.extend(output.deferred_indices);
            }
            worker_count = worker_count.div_ceil(2);
        }
        results.sort_unstable_by_key(|&(index, _)| index);
        Ok(results)
    }
}

/// The number of points that need no further attempt, over all rounds.
struct Progress {
    completed_count: AtomicUsize,
    total_count: usize,
}

impl Progress {
    /// Counts one more point, and returns the completed fraction.
    fn count_point(&self) -> f64 {
        let completed_count = self.completed_count.fetch_add(1, Ordering::Relaxed) + 1;
        completed_count as f64 / self.total_count as f64
    }
}

/// One pass over the remaining points, with a fixed number of workers.
struct Round<'a, M> {
    scheduler: &'a Scheduler<'a>,
    solve_point: &'a (dyn Fn(usize, WorkerBudget) -> Attempt<M> + Sync),
    progress: &'a Progress,
    indices: &'a [usize],
    worker_count: usize,
    /// The position in `indices` of the first point that no worker has taken.
    next_position: AtomicUsize,
    /// Whether a worker could not record a point, which stops the others.
    has_failed: AtomicBool,
}

/// What one worker produced in one round.
struct WorkerOutput<M> {
    results: Vec<(usize, Point<M>)>,
    deferred_indices: Vec<usize>,
}

impl<M: Serialize + Send> Round<'_, M> {
    fn run_workers(&self) -> Result<Vec<WorkerOutput<M>>, SweepError> {
        let thread_count = rayon::current_num_threads();
        let pool_size =
            (THREAD_OVERSUBSCRIPTION * thread_count / self.worker_count).min(thread_count);
        // In a common pool, a thread that waits within one point would steal another point, and so
        // exceed the memory limit.
        let run_in_own_pool = || {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(pool_size).build()?;
            pool.install(|| self.run_worker())
        };
        std::thread::scope(|scope| {
            let handles: Vec<_> =
                (0..self.worker_count).map(|_| scope.spawn(run_in_own_pool)).collect();
            handles
                .into_iter()
                .map(|handle| {
                    handle.join().unwrap_or_else(|payload| std::panic::resume_unwind(payload))
                })
                .collect()
        })
    }

    fn run_worker(&self) -> Result<WorkerOutput<M>, SweepError> {
        let budget = WorkerBudget {
            memory_bytes: self.scheduler.memory_bytes / self.worker_count as u64,
            can_defer: self.worker_count > 1,
        };
        let mut output = WorkerOutput { results: Vec::new(), deferred_indices: Vec::new() };
        while let Some(index) = self.take_next_index() {
            match (self.solve_point)(index, budget) {
                Attempt::Finished(point) => {
                    self.record_point(index, &point)?;
                    output.results.push((index, point));
                }
                Attempt::MemoryExceeded(_) if budget.can_defer => {
                    output.deferred_indices.push(index);
                    continue;
                }
                Attempt::MemoryExceeded(Some(point)) => output.results.push((index, point)),
                Attempt::MemoryExceeded(None) | Attempt::Skipped => {}
                Attempt::Interrupted => break,
            }
            (self.scheduler.callbacks.report_progress)(self.progress.count_point());
        }
        Ok(output)
    }

    /// Returns the index of the next point, unless there is none or the round must stop.
    fn take_next_index(&self) -> Option<usize> {
        if self.has_failed.load(Ordering::Relaxed) || (self.scheduler.callbacks.is_cancelled)() {
            return None;
        }
        self.indices.get(self.next_position.fetch_add(1, Ordering::Relaxed)).copied()
    }

    fn record_point(&self, index: usize, point: &Point<M>) -> Result<(), SweepError> {
        let Some(checkpoint) = self.scheduler.checkpoint else {
            return Ok(());
        };
        checkpoint
            .record_point(index, point)
            .inspect_err(|_| self.has_failed.store(true, Ordering::Relaxed))
    }
}

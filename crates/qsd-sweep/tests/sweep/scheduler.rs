//! Tests of the scheduler's memory limit, cancellation and checkpointing.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};

use qsd_core::RunCallbacks;
use qsd_sweep::{Attempt, CheckpointDirectory, Grid, Point, PointStatus, Scheduler, SweepError};

const MEMORY_BYTES: u64 = 1200;

fn run_with_threads<T: Send>(thread_count: usize, run: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap().install(run)
}

fn create_point(status: PointStatus) -> Point<String> {
    Point::new(status)
}

#[test]
fn concurrent_budgets_stay_within_memory_limit() {
    let required_bytes = [100, 1200, 100, 500, 500, 1201, 100, 700];
    let indices: Vec<usize> = (0..required_bytes.len()).collect();
    let failed = create_point(PointStatus::Failed("too large".to_owned()));
    let mut expected: Vec<_> =
        indices.iter().map(|&index| (index, create_point(PointStatus::Ok))).collect();
    expected[5].1 = failed.clone();

    for thread_count in [1, 2, 5] {
        let granted_bytes = AtomicU64::new(0);
        let results = run_with_threads(thread_count, || {
            Scheduler::new(MEMORY_BYTES).solve_points(&indices, |index, budget| {
                let other_bytes = granted_bytes.fetch_add(budget.memory_bytes, SeqCst);
                assert!(other_bytes + budget.memory_bytes <= MEMORY_BYTES);
                assert_eq!(budget.can_defer, budget.memory_bytes < MEMORY_BYTES);
                std::thread::yield_now();
                granted_bytes.fetch_sub(budget.memory_bytes, SeqCst);
                if required_bytes[index] > budget.memory_bytes {
                    return Attempt::MemoryExceeded(Some(failed.clone()));
                }
                Attempt::Finished(create_point(PointStatus::Ok))
            })
        });
        assert_eq!(results.unwrap(), expected, "{thread_count} threads");
    }
}

#[test]
fn only_finished_points_are_recorded_and_every_point_counts_as_progress() {
    let directory = tempfile::tempdir().unwrap();
    let grid = Grid::new(vec!["a=1:4".parse().unwrap()]).unwrap();
    let checkpoint = CheckpointDirectory::open_or_create(directory.path(), &grid, []).unwrap();
    let fractions = Mutex::new(Vec::new());
    let report_progress = |fraction| fractions.lock().unwrap().push(fraction);
    let scheduler = Scheduler {
        memory_bytes: MEMORY_BYTES,
        checkpoint: Some(&checkpoint),
        callbacks: RunCallbacks { report_progress: &report_progress, ..RunCallbacks::default() },
    };
    let point = create_point(PointStatus::NotConverged);
    let attempts = [
        Attempt::Finished(point.clone()),
        Attempt::MemoryExceeded(Some(point.clone())),
        Attempt::MemoryExceeded(None),
        Attempt::Skipped,
    ];
    let results = run_with_threads(2, || {
        scheduler.solve_points(&[0, 1, 2, 3], |index, _| attempts[index].clone())
    });
    assert_eq!(results.unwrap(), [(0, point.clone()), (1, point.clone())]);

    let stored_points = checkpoint.read_points(|_| false).unwrap();
    assert_eq!(stored_points[0], point);
    assert!(stored_points[1..].iter().all(Point::is_pending));
    let mut fractions = fractions.into_inner().unwrap();
    fractions.sort_by(f64::total_cmp);
    assert_eq!(fractions, [0.25, 0.5, 0.75, 1.0]);
}

#[test]
fn cancellation_returns_finished_points() {
    let attempt_count = AtomicUsize::new(0);
    let is_cancelled = || attempt_count.load(SeqCst) >= 2;
    let callbacks = RunCallbacks { is_cancelled: &is_cancelled, ..RunCallbacks::default() };
    let scheduler = Scheduler { callbacks, ..Scheduler::new(MEMORY_BYTES) };
    let results = run_with_threads(1, || {
        scheduler.solve_points(&[0, 1, 2, 3], |_, _| {
            attempt_count.fetch_add(1, SeqCst);
            Attempt::Finished(create_point(PointStatus::Ok))
        })
    });
    assert_eq!(results.unwrap().len(), 2);
}

#[test]
fn journal_write_error_stops_sweep() {
    let directory = tempfile::tempdir().unwrap();
    let grid = Grid::new(vec!["a=1:3".parse().unwrap()]).unwrap();
    let checkpoint = CheckpointDirectory::open_or_create(directory.path(), &grid, []).unwrap();
    std::fs::remove_dir(directory.path().join("points")).unwrap();
    let attempt_count = AtomicUsize::new(0);
    let scheduler = Scheduler { checkpoint: Some(&checkpoint), ..Scheduler::new(MEMORY_BYTES) };
    let result = run_with_threads(1, || {
        scheduler.solve_points(&[0, 1, 2], |_, _| {
            attempt_count.fetch_add(1, SeqCst);
            Attempt::Finished(create_point(PointStatus::Ok))
        })
    });
    assert!(matches!(result, Err(SweepError::Io { operation: "write", .. })));
    assert_eq!(attempt_count.into_inner(), 1);
}

//! Parameter sweeps: grids, shards, resumable checkpoints and a memory-aware scheduler.
//!
//! A [`Grid`] numbers the combinations of some [`VariedParameter`]s, and a [`Shard`] selects a
//! subset of them. The [`Scheduler`] calls a closure for each point, in parallel and within a
//! memory limit, and appends each finished [`Point`] to a [`CheckpointDirectory`], from which a
//! later run resumes. This crate has no models and no solvers; `qsd::sweep` supplies both.
//!
//! This example sweeps a two-state chain whose decay rate has a closed form. Each of two runs
//! solves one shard, as two machines of a cluster would.
//!
//! ```
//! use qsd_sweep::{Attempt, CheckpointDirectory, Grid, Point, PointStatus, Scheduler, Shard};
//!
//! let grid = Grid::new(vec!["birth=1:3:0.5".parse()?, "death=1,2".parse()?])?;
//! let solve_point = |index: usize, _budget| {
//!     let birth = grid.get_value(index, 0);
//!     let death = grid.get_value(index, 1);
//!     let trace = birth + 2.0 * death;
//!     let determinant = death * death;
//!     let decay_rate = 2.0 * determinant / (trace + (trace * trace - 4.0 * determinant).sqrt());
//!     let mut point = Point::<String>::new(PointStatus::Ok);
//!     point.log10_decay_rate = Some(decay_rate.log10());
//!     Attempt::Finished(point)
//! };
//!
//! # let temporary_directory = tempfile::tempdir()?;
//! # let path = temporary_directory.path();
//! let settings = [("model", "two states".into())];
//! for shard in [Shard::new(0, 2)?, Shard::new(1, 2)?] {
//!     let checkpoint = CheckpointDirectory::open_or_create(path, &grid, settings.clone())?;
//!     let indices: Vec<usize> = shard.iter_indices(&grid).collect();
//!     let scheduler = Scheduler { checkpoint: Some(&checkpoint), ..Scheduler::new(1 << 30) };
//!     scheduler.solve_points(&indices, solve_point)?;
//! }
//!
//! let checkpoint = CheckpointDirectory::open_or_create(path, &grid, settings)?;
//! let points = checkpoint.read_points::<String>(|_| false)?;
//! assert!(points.iter().all(Point::is_ok));
//! assert_eq!(grid.format_point(1), "birth=1 death=2");
//! assert_eq!(points[1].log10_decay_rate, Some(0.0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod checkpoint;
mod error;
mod grid;
mod journal;
mod parameter;
mod point;
mod range;
mod scheduler;
mod shard;

pub use checkpoint::{
    CheckpointDirectory, JOURNAL_DIRECTORY_NAME, MANIFEST_FILE_NAME, PLOT_FILE_NAME,
    TABLE_FILE_NAME,
};
pub use error::{CheckpointError, GridError, SweepError};
pub use grid::{Grid, select_spaced_indices};
pub use parameter::VariedParameter;
pub use point::{Point, PointErrors, PointStatus};
pub use range::MAX_POINT_COUNT;
pub use scheduler::{Attempt, Scheduler, WorkerBudget};
pub use shard::Shard;

//! Solving a model at every point of a grid of its parameters.

mod options;
mod point_solver;
mod result;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Instant;

pub use options::SweepOptions;
use qsd_sweep::{CheckpointDirectory, Grid, PointStatus, Scheduler};
pub use result::{Point, Sweep};
use serde_json::json;

use self::point_solver::PointSolver;
use self::result::{collect_diagnostics, is_simulated, select_stop_reason};
use crate::context::Context;
use crate::error::Error;
use crate::method::Method;
use crate::outcome::Timings;
use crate::source::ModelSource;

/// The approximate memory of one point, including its row in the table and its part of the plot.
const BYTES_PER_POINT: f64 = 700.0;

/// Solves the model at each point. A point that fails is recorded with its cause, and the rest
/// continue. No result depends on the threads, the shards, or how often the sweep was resumed.
///
/// ```
/// use qsd::{Model, ModelSource, SweepOptions, sweep};
///
/// let source = ModelSource::from_fn(|options| Model::from_toml("[loopy]\nepsilon = 0.5", options));
/// let options = SweepOptions { vary: vec!["epsilon=0.01,0.1".parse()?], ..Default::default() };
/// let points = sweep(&source, &options)?.points;
/// assert!((points[0].log10_decay_rate.unwrap() + 2.0).abs() < 1e-10);
/// # Ok::<(), qsd::Error>(())
/// ```
///
/// # Errors
/// If an option is invalid, the model is invalid at every point that is probed, or the directory
/// `out` holds something else or cannot be written.
pub fn sweep(source: &ModelSource, options: &SweepOptions) -> Result<Sweep, Error> {
    sweep_with_context(source, options, &Context::default())
}

/// Runs [`sweep`] within `context`, whose memory limit is for all the points together and whose
/// progress is the completed fraction of the points.
///
/// # Errors
/// Those of [`sweep`].
pub fn sweep_with_context(
    source: &ModelSource,
    options: &SweepOptions,
    context: &Context,
) -> Result<Sweep, Error> {
    let start_time = Instant::now();
    let options = &options.to_validated()?;
    let grid = Grid::new(options.vary.clone())?;
    let point_count = grid.get_point_count();
    context.check_memory(BYTES_PER_POINT * point_count as f64, || {
        format!("a sweep of {point_count} points")
    })?;
    let solver = PointSolver::new(source, &grid, options, context);
    let variable_names = solver.probe_variable_names()?;

    let checkpoint = options
        .out
        .as_deref()
        .map(|path| open_checkpoint(path, source, &grid, &variable_names, options))
        .transpose()?;
    let mut points = match &checkpoint {
        Some(checkpoint) => checkpoint.read_points(is_simulated)?,
        None => vec![Point::new(PointStatus::Pending); point_count],
    };
    let shard_indices = options.shard.unwrap_or_default().iter_indices(&grid);
    let indices: Vec<usize> =
        shard_indices.filter(|&index| solver.needs_solve(&points[index])).collect();
    let read_seconds = start_time.elapsed().as_secs_f64();

    let results = context.run_with_callbacks(|callbacks| {
        let scheduler = Scheduler {
            memory_bytes: context.get_available_bytes(),
            checkpoint: checkpoint.as_ref(),
            callbacks,
        };
        scheduler.solve_points(&indices, |index, budget| {
            solver.solve_point(index, &points[index], budget)
        })
    })?;
    let solved_count = results.len();
    for (index, point) in results {
        points[index] = point;
    }
    let is_interrupted = indices.iter().any(|&index| points[index].is_pending());
    Ok(Sweep {
        errors: solver.into_errors(),
        resumed_count: points.iter().filter(|point| !point.is_pending()).count() - solved_count,
        solved_count,
        tolerance: options.solve.tolerance,
        stop: select_stop_reason(&points, is_interrupted),
        diagnostics: collect_diagnostics(&grid, &points, options.solve.method),
        timings: Timings {
            read_seconds,
            solve_seconds: start_time.elapsed().as_secs_f64() - read_seconds,
        },
        grid,
        variable_names,
        points,
    })
}

/// Opens the directory `path` with the settings that version 1 of the manifest stores.
fn open_checkpoint(
    path: &Path,
    source: &ModelSource,
    grid: &Grid,
    variable_names: &[String],
    options: &SweepOptions,
) -> Result<CheckpointDirectory, Error> {
    let target = "a model that a function builds, since a change in it could not be detected";
    let identity =
        source.identity.as_ref().ok_or(Error::InapplicableOption { option: "out", target })?;
    let SweepOptions { load, solve, .. } = options;
    let overrides: BTreeMap<_, _> =
        load.set.iter().map(|(name, value)| (name, value.to_string())).collect();
    let settings = [
        ("model", json!([identity, variable_names])),
        ("set", json!(overrides)),
        ("start", json!(load.start)),
        ("absorbing", json!(BTreeSet::from_iter(&load.absorbing))),
        ("method", json!(solve.method.get_name())),
        ("family", json!((solve.method == Method::Autoregressive).then_some("autoregressive"))),
        ("tolerance", json!(solve.tolerance)),
        ("transitions", json!(solve.transitions)),
        ("seed", json!(solve.seed)),
    ];
    Ok(CheckpointDirectory::open_or_create(path, grid, settings)?)
}

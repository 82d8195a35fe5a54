//! Single timings of this project, which `benchmarks/compare.py` requests and reads as JSON.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use clap::Subcommand;
use qsd::qsd_core::{Wide, stream};
use qsd::qsd_exact::{self, Analysis, Options, Resolvent};
use qsd::qsd_mdp::{Objective, policy_iteration};
use qsd::{DecisionModel, LoadOptions, Model, SolveOptions};
use qsd_bench::Experiment;
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::exchange::{read_chains, write_numbers};
use crate::workspace::get_config_path;

/// The number of runs whose minimum time is reported.
const RUN_COUNT: usize = 3;
/// The same for the stationary distribution, which is the shortest job.
const STATIONARY_RUN_COUNT: usize = 5;

/// One timing, printed as JSON.
#[derive(Subcommand)]
pub(crate) enum TimingJob {
    /// Nanoseconds per transition for each sampler of a figure, on one thread.
    Samplers { figure: String },
    /// The exact solver on the chains in `input`. Writes each decay rate and QSD to `output`.
    Solve { input: PathBuf, output: PathBuf, run_count: usize },
    /// The stationary distribution of the irreducible chain in `input`. Writes it to `output`.
    Stationary { input: PathBuf, output: PathBuf },
    /// Mean absorption times, and the QSD, of a shipped model with `NAME=VALUE` settings.
    Times { model: String, settings: Vec<String> },
    /// Policy iteration on the table in `input`. Writes the values to `output`.
    Policy { input: PathBuf, discount: f64, output: PathBuf },
}

/// The speed of one sampler.
pub(crate) struct SamplerTiming {
    pub(crate) label: String,
    pub(crate) nanoseconds_per_transition: f64,
}

/// The minimum time of several runs, and the result of the last.
struct Timed<T> {
    seconds: f64,
    result: T,
}

impl TimingJob {
    /// Runs the job, and prints its record as one line of JSON.
    pub(crate) fn print_timing(self) -> Result<()> {
        let record = match self {
            TimingJob::Samplers { figure } => {
                let timings = time_samplers(&figure)?.into_iter();
                let entries =
                    timings.map(|timing| (timing.label, timing.nanoseconds_per_transition));
                json!(entries.collect::<BTreeMap<_, _>>())
            }
            TimingJob::Solve { input, output, run_count } => {
                time_exact_solver(&input, &output, run_count)?
            }
            TimingJob::Stationary { input, output } => {
                time_stationary_distribution(&input, &output)?
            }
            TimingJob::Times { model, settings } => time_absorption_times(&model, &settings)?,
            TimingJob::Policy { input, discount, output } => {
                time_policy_iteration(&input, discount, &output)?
            }
        };
        println!("{record}");
        Ok(())
    }
}

/// Returns the speed of each method in the configuration `figure`, in its fastest run.
pub(crate) fn time_samplers(figure: &str) -> Result<Vec<SamplerTiming>> {
    let experiment = Experiment::from_file(&get_config_path(figure))?;
    let case = &experiment.get_cases()[0];
    let mut timings = Vec::new();
    for method in case.get_methods() {
        let label = method.label.clone();
        let mut nanoseconds_per_transition = f64::INFINITY;
        for run_index in 0..RUN_COUNT {
            let start_time = Instant::now();
            let mut estimator = case
                .create_estimator(method, stream(0, run_index as u64))
                .with_context(|| format!("the method `{label}` is not a sampler"))??;
            estimator.advance(method.budget)?;
            let nanoseconds = 1e9 * start_time.elapsed().as_secs_f64();
            let transition_count = estimator.get_work().transitions as f64;
            nanoseconds_per_transition =
                nanoseconds_per_transition.min(nanoseconds / transition_count);
        }
        timings.push(SamplerTiming { label, nanoseconds_per_transition });
    }
    Ok(timings)
}

/// Loads the model `name` from `configs/models`, with `NAME=VALUE` `settings`.
pub(crate) fn load_shipped_model(name: &str, settings: &[impl AsRef<str>]) -> Result<Model> {
    let mut options = LoadOptions::default();
    for setting in settings.iter().map(AsRef::as_ref) {
        let (parameter, value) = setting
            .split_once('=')
            .with_context(|| format!("a setting must be NAME=VALUE, got `{setting}`"))?;
        options.set.push((parameter.to_owned(), value.into()));
    }
    Ok(Model::load(&get_config_path(&format!("models/{name}")), &options)?)
}

/// Times the exact solver on all the chains in `input_path`, in parallel.
fn time_exact_solver(input_path: &Path, output_path: &Path, run_count: usize) -> Result<Value> {
    let chains = read_chains(input_path)?;
    let timed = time_fastest_run(run_count, || {
        let results = chains.par_iter().map(|chain| qsd_exact::solve(chain, &Options::default()));
        results.collect::<Result<Vec<_>, _>>()
    })?;
    let mut solutions = timed.result.iter().map(|result| &result.solution);
    let numbers = solutions
        .clone()
        .flat_map(|solution| std::iter::once(&solution.decay_rate).chain(&solution.qsd));
    write_numbers(output_path, numbers.map(|number| number.to_f64()))?;
    let is_converged = solutions.all(|solution| solution.stop.is_success());
    Ok(
        json!({ "wall_s": timed.seconds, "rss_mb": read_peak_megabytes(), "converged": is_converged }),
    )
}

/// Times the stationary distribution of the first chain in `input_path`.
fn time_stationary_distribution(input_path: &Path, output_path: &Path) -> Result<Value> {
    let chain = read_chains(input_path)?.remove(0);
    let timed = time_fastest_run(STATIONARY_RUN_COUNT, || {
        Resolvent::new(&chain, &Options::default()).compute_stationary_distribution(0)
    })?;
    write_numbers(output_path, timed.result.into_iter().map(Wide::to_f64))?;
    Ok(json!({ "wall_s": timed.seconds }))
}

/// Times the mean absorption times, and the QSD, of the shipped model `name`.
fn time_absorption_times(name: &str, settings: &[String]) -> Result<Value> {
    let chain = load_shipped_model(name, settings)?
        .into_listed(&SolveOptions::default(), &Default::default())?
        .chain;
    let options = Options::default();
    let compute_times = || Analysis::new(&chain, &options).compute_mean_absorption_times();
    let times_seconds = time_fastest_run(RUN_COUNT, compute_times)?.seconds;
    let solve_seconds = time_fastest_run(RUN_COUNT, || qsd_exact::solve(&chain, &options))?.seconds;
    Ok(json!({ "states": chain.states(), "times_s": times_seconds, "solve_s": solve_seconds }))
}

/// Times policy iteration with `discount` on the decision process in `input_path`.
fn time_policy_iteration(input_path: &Path, discount: f64, output_path: &Path) -> Result<Value> {
    let model = DecisionModel::from_file(input_path, &Default::default())?;
    let timed = time_fastest_run(RUN_COUNT, || {
        policy_iteration(&model.process, Objective::Discounted(discount), &Options::default())
    })?;
    write_numbers(output_path, timed.result.values)?;
    Ok(json!({ "wall_s": timed.seconds }))
}

/// Calls `compute` `run_count` times, and at least once. Each result is dropped before the next
/// run, so that it does not add to the peak memory.
fn time_fastest_run<T, E>(
    run_count: usize,
    mut compute: impl FnMut() -> Result<T, E>,
) -> Result<Timed<T>, E> {
    let mut time_run = || {
        let start_time = Instant::now();
        let result = compute()?;
        Ok(Timed { seconds: start_time.elapsed().as_secs_f64(), result })
    };
    let mut min_seconds = f64::INFINITY;
    for _ in 1..run_count {
        min_seconds = min_seconds.min(time_run()?.seconds);
    }
    let last_run = time_run()?;
    Ok(Timed { seconds: last_run.seconds.min(min_seconds), ..last_run })
}

/// Returns the peak resident memory of this process, on Linux.
fn read_peak_megabytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let (_, remainder) = status.split_once("VmHWM:")?;
    let kilobytes: u64 = remainder.split_whitespace().next()?.parse().ok()?;
    Some(kilobytes / 1024)
}

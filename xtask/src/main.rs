//! `cargo xtask`: reproduces the paper, and runs the benchmarks and the checks.

mod benchmarks;
mod exchange;
mod studies;
mod timing;
mod workspace;

use std::path::PathBuf;
use std::process::{Command, ExitCode};

use clap::{Parser, Subcommand};
use qsd_cli::{CommandError, CommandStatus, GlobalOptions, RunOptions, report_exit_status};

use crate::workspace::{get_config_path, run_command};

/// The configurations in `configs/` that reproduce the paper.
const PAPER_EXPERIMENTS: [&str; 6] = ["fig1", "fig2", "fig3", "fig4", "fig5", "table1"];
/// The other arguments of `reproduce`.
const OTHER_EXPERIMENTS: [&str; 3] = ["all", "maintenance", "scaling"];

#[derive(Parser)]
#[command(
    bin_name = "cargo xtask",
    about = "Reproduces the paper, runs the benchmarks and the checks"
)]
struct Arguments {
    #[command(subcommand)]
    task: Task,
    #[command(flatten)]
    global_options: GlobalOptions,
}

#[derive(Subcommand)]
enum Task {
    /// Run an experiment from configs/; `all` runs those of the paper
    Reproduce {
        #[arg(value_parser = [&PAPER_EXPERIMENTS[..], &OTHER_EXPERIMENTS[..]].concat())]
        experiment: String,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Run any experiment, as `qsd run` does
    Run {
        experiment: PathBuf,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Time the samplers and the exact solver
    Bench {
        /// Install the peers under target/, and time them side by side
        #[arg(long)]
        peers: bool,
        /// With --peers, run only the workloads whose names contain one of these
        #[arg(requires = "peers")]
        filters: Vec<String>,
    },
    /// Run the checks in .ci/run
    Ci,
    /// Time this project for benchmarks/compare.py
    #[command(hide = true, subcommand)]
    Time(timing::TimingJob),
}

/// Runs the experiment or the study called `name`.
fn reproduce_experiment(name: &str, options: &RunOptions) -> Result<CommandStatus, CommandError> {
    let seed = options.seed.unwrap_or(qsd::DEFAULT_SEED);
    match name {
        "maintenance" => Ok(studies::run_maintenance_study(&options.out, seed)?),
        "scaling" => Ok(studies::run_scaling_study(&options.out, seed)?),
        "all" => qsd_cli::run(&PAPER_EXPERIMENTS.map(get_config_path), options),
        _ => qsd_cli::run(&[get_config_path(name)], options),
    }
}

/// Prints the error in `result`, if any, and returns the exit status.
fn report_task_status(result: anyhow::Result<()>) -> ExitCode {
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn main() -> ExitCode {
    let Arguments { task, global_options } = Arguments::parse();
    if let Err(error) = global_options.configure_process() {
        return report_exit_status(Err(error));
    }
    match task {
        Task::Reproduce { experiment, options } => {
            report_exit_status(reproduce_experiment(&experiment, &options))
        }
        Task::Run { experiment, options } => {
            report_exit_status(qsd_cli::run(&[experiment], &options))
        }
        Task::Bench { peers: false, .. } => report_task_status(benchmarks::print_own_timings()),
        Task::Bench { filters, .. } => report_task_status(benchmarks::compare_with_peers(&filters)),
        Task::Ci => report_task_status(run_command(Command::new("bash").arg(".ci/run"))),
        Task::Time(job) => report_task_status(job.print_timing()),
    }
}

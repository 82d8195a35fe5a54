//! `cargo xtask bench`: this project alone, or beside the peers in `benchmarks/`.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use qsd::SolveOptions;

use crate::timing::{SamplerTiming, load_shipped_model, time_samplers};
use crate::workspace::{get_root_directory, run_command};

/// The configurations whose samplers are timed.
const FIGURES: [&str; 3] = ["fig1", "fig4", "fig5"];
/// The models to solve: a file name in `configs/models`, and its settings.
const MODELS: [(&str, &[&str]); 7] = [
    ("sis", &["N=1e5", "R0=2"]),
    ("sis", &["N=1e6", "R0=2"]),
    ("sis", &["N=1e7", "R0=2"]),
    ("competition", &["K=150"]),
    ("competition", &["K=500"]),
    ("sir", &["N=1000"]),
    ("contact", &["ring=18"]),
];
/// The conda-forge packages of the MUMPS and SLEPc peers.
const CONDA_PACKAGES: [&str; 5] =
    ["python=3.12", "scipy", "petsc4py", "slepc4py", "petsc=3.26=real*"];

/// Prints the speeds of the samplers and of the exact solver as Markdown. Needs only Rust.
pub(crate) fn print_own_timings() -> Result<()> {
    println!("| figure | method | ns a transition |\n|---|---|--:|");
    for figure in FIGURES {
        for SamplerTiming { label, nanoseconds_per_transition } in time_samplers(figure)? {
            println!("| {figure} | {label} | {nanoseconds_per_transition:.1} |");
        }
    }
    println!("\n| model | states | method | seconds to enumerate | seconds to solve |");
    println!("|---|--:|---|--:|--:|");
    for (name, settings) in MODELS {
        let answer = qsd::solve(load_shipped_model(name, settings)?, &SolveOptions::default())?;
        println!(
            "| {name} {} | {} | {} | {:.3} | {:.3} |",
            settings.join(" "),
            answer.solution.qsd.len(),
            answer.method.as_str(),
            answer.timings.read_seconds,
            answer.timings.solve_seconds
        );
    }
    Ok(())
}

/// Installs the peers under `target/peers`, and runs the comparisons that match `filters`.
pub(crate) fn compare_with_peers(filters: &[String]) -> Result<()> {
    let venv_directory = get_root_directory().join("target/peers/venv");
    let conda_directory = get_root_directory().join("target/peers/conda");
    install_pip_peers(&venv_directory)?;
    if let Err(error) = install_conda_peers(&conda_directory) {
        eprintln!("warning: MUMPS and SLEPc are omitted, as they come from conda-forge: {error:#}");
    }
    let mut cargo = Command::new(env!("CARGO"));
    run_command(cargo.args(["build", "--release", "--quiet", "--package", "qsd-cli"]))?;
    run_command(
        Command::new(venv_directory.join("bin/python"))
            .arg("benchmarks/compare.py")
            .arg(std::env::current_exe()?)
            .arg(conda_directory.join("bin/python"))
            .args(filters),
    )
}

/// Installs `benchmarks/requirements.txt` in the virtual environment `directory`.
fn install_pip_peers(directory: &Path) -> Result<()> {
    let pip = directory.join("bin/pip");
    if !pip.exists() {
        run_command(Command::new("python3").args(["-m", "venv"]).arg(directory))?;
    }
    run_command(Command::new(pip).args(["install", "--quiet", "-r", "benchmarks/requirements.txt"]))
}

/// Creates the conda environment `directory` with [`CONDA_PACKAGES`], unless it exists.
fn install_conda_peers(directory: &Path) -> Result<()> {
    if directory.join("bin/python").exists() {
        return Ok(());
    }
    run_command(
        Command::new("micromamba")
            .args(["create", "-q", "-y", "-c", "conda-forge", "-p"])
            .arg(directory)
            .args(CONDA_PACKAGES),
    )
}

//! Experiments that compare QSD methods on a chain, as in Cai, Lin and Zhou (2022).
//!
//! An [`Experiment`] holds [`Case`]s, each of which is a chain with its [`BenchmarkMethod`]s.
//! Running it gives an [`Outcome`], which holds each run's error against the exact solver, and
//! builds a figure, a report and the curves. [`Experiment::run_and_save`] writes these as files.
//!
//! A method is built in, or is any [`Estimator`](qsd_core::Estimator):
//! `examples/own_estimator.rs` implements one and compares it with the built-in methods.
//!
//! ```
//! use qsd_bench::qsd_core::{Chain, Time, Work};
//! use qsd_bench::{BenchmarkMethod, Case, Experiment, MethodName};
//!
//! let chain = Chain::from_moves(Time::Discrete, [(0, 1, 0.5), (1, 0, 0.3)], vec![0.2, 0.1])?;
//! let budget = Work::iterations(10_000);
//! let case = Case::from_chain(chain)?
//!     .with_method(BenchmarkMethod::from_builtin(MethodName::Vanilla).with_budget(budget))?
//!     .with_method(BenchmarkMethod::from_builtin(MethodName::Polyak).with_budget(budget))?;
//! let experiment = Experiment::from_name("two-states")?.with_seed_count(4)?.with_case(case)?;
//! let outcome = experiment.run(&|_| {})?;
//! assert!(outcome.cases[0].races[0].median_error_at(10_000).unwrap() < 0.01);
//! assert!(outcome.build_figure().draw().svg().contains("Polyak"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A TOML configuration builds the same experiment:
//!
//! ```
//! use qsd::Document;
//! use qsd_bench::Experiment;
//!
//! let config = r#"
//!     model.loopy.epsilon = 0.1
//!     methods = [{ method = "vanilla", iterations = 10000 }]
//! "#;
//! let experiment = Experiment::new(&Document::new("race.toml", config))?;
//! let outcome = experiment.run(&|_| {})?;
//! assert!(outcome.cases[0].races[0].median_error_at(10_000).unwrap() < 0.01);
//! # Ok::<(), qsd::Error>(())
//! ```

mod case;
mod config;
mod error;
mod experiment;
mod facade;
mod figure;
mod loading;
mod method;
mod outcome;
mod output;
mod report;
mod runner;

pub use case::Case;
pub use error::ExperimentError;
pub use experiment::Experiment;
pub use facade::{Error, Method, MethodName, SolverResult};
pub use method::{BenchmarkMethod, RunSetup};
pub use outcome::{CaseOutcome, Measurement, MethodOutcome, Outcome, Run};
pub use {qsd, qsd_core, qsd_plot, qsd_rl};

//! Everything that a result of `qsd` is written as: its report, JSON, table and picture, and the
//! text of each diagnostic and error for the [`FrontEnd`] that shows it.
//!
//! A [`Request`] is a command's options together with its output files. The command line and Python
//! each build one and execute it.
//!
//! ```
//! use qsd_report::Pictured;
//!
//! let model = qsd::Model::from_toml("[loopy]\nepsilon = 0.25", &Default::default())?;
//! let figure = qsd::solve(model, &Default::default())?.picture("loopy");
//! assert!(figure.draw().svg().contains("decay rate 0.250"));
//! # Ok::<(), qsd::Error>(())
//! ```

mod analysis;
mod answer;
mod decision;
mod distribution_query;
mod fields;
mod file_registry;
mod files;
mod front_end;
mod messages;
mod picture;
mod report;
mod requests;
mod sweep;
mod text;

pub use decision::format_actions;
pub use distribution_query::{DistributionQuery, describe_distribution, write_distribution};
pub use fields::{Field, Fields, LazyIterator};
pub use file_registry::FileRegistry;
pub use files::{ChainFile, OutputFile};
pub use front_end::FrontEnd;
pub use messages::{format_diagnostic, format_error};
pub use picture::Pictured;
pub use report::{Report, ReportOptions};
pub use requests::{
    AnalyzeRequest, CommonOptions, DecisionInput, DecisionRequest, Execution, MAX_THREADS, Request,
    SolveRequest, SweepRequest, convert_model,
};
pub use text::format_number;

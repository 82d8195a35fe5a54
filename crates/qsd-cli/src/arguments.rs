//! The commands. Their options are the fields of the requests; only what is particular to a
//! terminal is declared here.

use std::path::PathBuf;

use clap::{ArgAction, Args, CommandFactory, Parser, Subcommand};
use qsd::qsd_io::Orientation;
use qsd::values::parse_count;
use qsd::{DEFAULT_SEED, LoadOptions};
use qsd_report::{
    AnalyzeRequest, DecisionRequest, MAX_THREADS, Request, SolveRequest, SweepRequest,
};
use serde_json::Value;

/// Quasi-stationary distributions: where a Markov chain that must die out spends its time, and how
/// long it lasts.
#[derive(Parser)]
#[command(
    name = "qsd",
    version,
    after_help = "Exit status: 0 for an answer, 2 for bad input or no such quantity, 3 if the \
                  method did not converge."
)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) global: GlobalOptions,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Find the QSD, its decay rate and the mean time to absorption
    Solve(ChainArguments<SolveRequest>),
    /// Find the classes, stationary distributions, and absorption and hitting times
    Analyze(ChainArguments<AnalyzeRequest>),
    /// Evaluate, optimise or learn a policy of a decision process
    Mdp {
        /// TOML, or a table with the columns state, action, next, probability, and cost or reward
        #[arg(value_name = "FILE")]
        path: PathBuf,
        #[command(flatten)]
        request: DecisionRequest,
        #[command(flatten)]
        format: FormatArguments,
    },
    /// Solve a model over a grid of its parameters
    Sweep(ChainArguments<SweepRequest>),
    /// Evaluate or sample a trained distribution that `solve --save` wrote
    Law(DistributionArguments),
    /// Compare methods on a chain, as a TOML configuration describes
    Run {
        /// The configuration
        experiment: PathBuf,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Write a model as Matrix Market or as an edge list
    Convert {
        /// The file to write: .mtx, .csv or .tsv
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
        #[command(flatten)]
        load: LoadOptions,
        #[command(flatten)]
        model: ModelArguments,
    },
    /// Print a script that completes qsd's commands in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// A request on a model file.
#[derive(Args)]
pub(crate) struct ChainArguments<R: Args> {
    #[command(flatten)]
    pub(crate) request: R,
    #[command(flatten)]
    pub(crate) model: ModelArguments,
    #[command(flatten)]
    pub(crate) format: FormatArguments,
}

#[derive(Args)]
pub(crate) struct ModelArguments {
    /// A TOML model, or a matrix: .csv, .tsv, .txt, .xlsx, .mtx, .npy, .npz or .tra
    #[arg(value_name = "MODEL", help_heading = None)]
    pub(crate) path: PathBuf,
    /// Each row is a source state
    #[arg(long, conflicts_with = "from_columns")]
    from_rows: bool,
    /// Each column is a source state
    #[arg(long)]
    from_columns: bool,
}

impl ModelArguments {
    /// Sets the orientation in `options`, which is one value there and two flags here.
    pub(crate) fn apply_orientation(&self, options: &mut LoadOptions) {
        if self.from_rows {
            options.read.from = Some(Orientation::Rows);
        } else if self.from_columns {
            options.read.from = Some(Orientation::Columns);
        }
    }
}

#[derive(Args)]
pub(crate) struct FormatArguments {
    /// Print one JSON object instead of the report
    #[arg(long, help_heading = "Output")]
    pub(crate) json: bool,
}

#[derive(Args)]
pub(crate) struct DistributionArguments {
    /// The saved distribution
    #[arg(value_name = "FILE")]
    pub(crate) path: PathBuf,
    /// Give this state's probability; repeatable
    #[arg(long, value_name = "LABEL")]
    pub(crate) probability: Vec<String>,
    /// Draw this many independent states
    #[arg(long, value_name = "N", value_parser = parse_count)]
    pub(crate) samples: Option<u64>,
    /// The seed of the samples
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SEED)]
    pub(crate) seed: u64,
    #[command(flatten)]
    pub(crate) format: FormatArguments,
}

/// The flags of every command.
#[derive(Args, Debug)]
#[command(next_help_heading = "General")]
pub struct GlobalOptions {
    /// Threads to use [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=i64::from(MAX_THREADS)))]
    pub(crate) threads: Option<u16>,
    /// Log to stderr; repeat for more detail
    #[arg(short, long, global = true, action = ArgAction::Count)]
    pub(crate) verbose: u8,
}

/// The flags of an experiment.
#[derive(Args, Debug)]
pub struct RunOptions {
    /// Results go in a directory under this one, named after the experiment
    #[arg(long, value_name = "DIR", default_value = "results")]
    pub out: PathBuf,
    /// Use this seed instead of the configuration's
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(..=i64::MAX as u64))]
    pub seed: Option<u64>,
}

/// Returns the parser of the whole command line.
pub(crate) fn build_command() -> clap::Command {
    // A sweep from the command line is always stored, so that it can be resumed.
    let require_grid = |argument: clap::Arg| match argument.get_id().as_str() {
        "vary" | "out" => argument.required(true),
        _ => argument,
    };
    Arguments::command().mut_subcommands(|command| match command.get_name() {
        "solve" => apply_defaults::<SolveRequest>(command),
        "analyze" => apply_defaults::<AnalyzeRequest>(command),
        "mdp" => apply_defaults::<DecisionRequest>(command),
        "sweep" => apply_defaults::<SweepRequest>(command).mut_args(require_grid),
        _ => command,
    })
}

/// Gives each flag of `command` the default that the request `R` defines for it.
fn apply_defaults<R: Request>(command: clap::Command) -> clap::Command {
    let defaults = serde_json::to_value(R::default()).expect("a request serializes as JSON");
    let format_value =
        |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    command.mut_args(|argument| {
        let name = argument.get_id().as_str();
        let is_hidden = R::INAPPLICABLE_OPTIONS.contains(&name);
        let values = match &defaults[name] {
            value @ (Value::Number(_) | Value::String(_)) => vec![format_value(value)],
            Value::Array(values) => values.iter().map(format_value).collect(),
            _ => Vec::new(),
        };
        if values.is_empty() {
            argument.hide(is_hidden)
        } else {
            argument.required(false).default_values(values)
        }
    })
}

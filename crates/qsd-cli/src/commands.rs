//! What each command does: build its request, execute it, and print the result.

use std::path::{Path, PathBuf};

use qsd::{Context, Error, LoadOptions, ModelInput, ModelSource, Outcome, TrainedDistribution};
use qsd_bench::Experiment;
use qsd_report::{
    DecisionInput, DistributionQuery, FrontEnd, Report, ReportOptions, Request, SweepRequest,
    format_diagnostic,
};

use crate::arguments::{
    ChainArguments, Command, DistributionArguments, FormatArguments, RunOptions, build_command,
};
use crate::status::{CommandError, CommandStatus, write_stderr, write_stdout};
use crate::terminal::ProgressDisplay;

type CommandResult = Result<CommandStatus, CommandError>;

pub(crate) fn run_command(command: Command) -> CommandResult {
    match command {
        Command::Solve(ChainArguments { mut request, model, format }) => {
            model.apply_orientation(&mut request.load);
            run_request(
                request,
                ModelInput::File(model.path),
                &format,
                ProgressDisplay::new("solving").with_interrupt_handler(),
            )
        }
        Command::Analyze(ChainArguments { mut request, model, format }) => {
            model.apply_orientation(&mut request.load);
            run_request(
                request,
                ModelInput::File(model.path),
                &format,
                ProgressDisplay::new("analysing"),
            )
        }
        Command::Mdp { path, request, format } => run_request(
            request,
            DecisionInput::File(path),
            &format,
            ProgressDisplay::new("solving").with_interrupt_handler(),
        ),
        Command::Sweep(arguments) => run_sweep(arguments),
        Command::Law(arguments) => query_distribution(&arguments),
        Command::Convert { output, mut load, model } => {
            model.apply_orientation(&mut load);
            convert_model(model.path, &load, &output)
        }
        Command::Run { experiment, options } => run(&[experiment], &options),
        Command::Completions { shell } => {
            // The generator panics if it cannot write, so it writes to memory.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut build_command(), "qsd", &mut script);
            write_stdout(|writer| writer.write_all(&script))?;
            Ok(CommandStatus::Success)
        }
    }
}

/// Executes `request` on `input`, writes its files and prints its result.
fn run_request<R: Request>(
    request: R,
    input: R::Input,
    format: &FormatArguments,
    display: ProgressDisplay,
) -> CommandResult {
    let front_end = FrontEnd::CommandLine;
    let options = ReportOptions { front_end, is_summary: request.get_common_options().summary };
    let context = Context {
        progress: Some(&|fraction| display.set_progress(fraction)),
        interrupt: Some(display.get_interrupt_flag()),
        ..Context::default()
    };
    let result = request.execute_request(input, &context)?.write_files(front_end)?;
    drop(display);
    if format.json {
        write_stdout(|writer| result.write_json(writer, options))?;
    } else {
        write_stdout(|writer| result.write_report(writer, options))?;
    }
    if result.converged() {
        return Ok(CommandStatus::Success);
    }
    write_stderr(format_args!("warning: {}", result.format_convergence_warning()));
    Ok(CommandStatus::NotConverged)
}

fn run_sweep(arguments: ChainArguments<SweepRequest>) -> CommandResult {
    let ChainArguments { mut request, model, format } = arguments;
    model.apply_orientation(&mut request.options.load);
    // Every shard of a job array has the same command line, and would write the same file.
    for (option, path) in [("output", &request.common.output), ("plot", &request.common.plot)] {
        if request.options.shard.is_some() && path.is_some() {
            return Err(Error::InapplicableOption {
                option,
                target: "a shard; give it to the run that collects",
            }
            .into());
        }
    }
    let display = ProgressDisplay::new("sweeping");
    let source = ModelSource::from_input(ModelInput::File(model.path), &Context::default())?;
    run_request(request, source, &format, display)
}

fn query_distribution(arguments: &DistributionArguments) -> CommandResult {
    let distribution = TrainedDistribution::from_file(&arguments.path).map_err(Error::from)?;
    let sample_count = arguments.samples.unwrap_or(0) as usize;
    let query = DistributionQuery::new(
        &distribution,
        &arguments.probability,
        sample_count,
        arguments.seed,
    )?;
    if arguments.format.json {
        write_stdout(|writer| query.build_fields().write_json(writer))?;
    } else {
        write_stdout(|writer| query.write_report(writer))?;
    }
    Ok(CommandStatus::Success)
}

fn convert_model(path: PathBuf, options: &LoadOptions, output_path: &Path) -> CommandResult {
    let display = ProgressDisplay::new("converting");
    let diagnostics = qsd_report::convert_model(
        ModelInput::File(path),
        options,
        output_path,
        &Context::default(),
    )?;
    drop(display);
    for diagnostic in &diagnostics {
        write_stderr(format_args!("{}", format_diagnostic(diagnostic, FrontEnd::CommandLine)));
    }
    Ok(CommandStatus::Success)
}

/// Runs the experiments in the files `configurations`, after checking them all.
///
/// # Errors
/// If a configuration is invalid, or a result cannot be written.
pub fn run(
    configurations: &[PathBuf],
    options: &RunOptions,
) -> Result<CommandStatus, CommandError> {
    let experiments: Vec<Experiment> =
        configurations.iter().map(|path| Experiment::from_file(path)).collect::<Result<_, _>>()?;
    let mut status = CommandStatus::Success;
    for mut experiment in experiments {
        experiment.seed = options.seed.unwrap_or(experiment.seed);
        let display = ProgressDisplay::new(&experiment.name);
        let (outcome, directory) =
            experiment.run_and_save(&options.out, &|fraction| display.set_progress(fraction))?;
        drop(display);
        let name = &experiment.name;
        write_stdout(|writer| {
            writeln!(
                writer,
                "{name}: wrote the figure, report.md and curves.csv in {}",
                directory.display()
            )
        })?;
        for label in outcome.get_failed_labels() {
            write_stderr(format_args!(
                "warning: {label} diverged or did not converge; see report.md"
            ));
            status = CommandStatus::NotConverged;
        }
    }
    Ok(status)
}

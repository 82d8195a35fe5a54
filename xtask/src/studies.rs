//! The two reproductions that do not compare samplers: machine maintenance, and finite-size
//! scaling.

use std::path::Path;

use qsd::{
    Context, Decision, DecisionMethod, DecisionModel, DecisionOptions, Error, GivenPolicy, Method,
    ModelInput, ModelSource, Outcome, SolveOptions, Sweep, SweepOptions,
};
use qsd_cli::{CommandStatus, ProgressDisplay};
use qsd_report::{
    CommonOptions, DecisionInput, DecisionRequest, FileRegistry, FrontEnd, OutputFile, Request,
    SweepRequest, format_number,
};

use crate::workspace::get_config_path;

/// The methods that must each find the optimal maintenance policy.
const MAINTENANCE_METHODS: [DecisionMethod; 3] =
    [DecisionMethod::PolicyIteration, DecisionMethod::ValueIteration, DecisionMethod::RLearning];
/// The ring sizes of the scaling study: 20 to 320, doubling.
const RING_SIZES: &str = "ring=20:320:x2";

/// Evaluates each named policy, and finds the optimal one by planning and by learning.
pub(crate) fn run_maintenance_study(
    output_directory: &Path,
    seed: u64,
) -> Result<CommandStatus, Error> {
    let model_path = get_config_path("maintenance");
    let directory = output_directory.join("maintenance");
    create_directory(&directory)?;
    let model = DecisionModel::from_file(&model_path, &Default::default())?;

    let mut report = "# Machine maintenance\n\n".to_owned();
    report += &format_policy_table(&model)?;
    report += "\n| method | policy found | its estimate of the average cost |\n|---|---|--:|\n";
    let mut are_all_optimal = true;
    for method in MAINTENANCE_METHODS {
        let options = DecisionOptions { method, seed, ..Default::default() };
        let mut request = DecisionRequest { options, ..Default::default() };
        if method == DecisionMethod::RLearning {
            request.common.output = Some(directory.join("r-learning.json"));
            request.common.plot = Some(directory.join("maintenance.png"));
        }
        let execution = request
            .execute_request(DecisionInput::File(model_path.clone()), &Context::default())?;
        let decision = execution.write_files(FrontEnd::CommandLine)?;
        let named = model.policies.iter().find(|named| named.policy == decision.plan.policy);
        let policy = named.map_or_else(|| format_actions(&decision), |named| named.name.clone());
        let average_cost = decision.plan.values[0];
        report += &format!("| {} | {policy} | {average_cost:.4} |\n", decision.method);
        are_all_optimal &= decision.converged()
            && decision.learning.as_ref().is_none_or(|metrics| metrics.is_policy_optimal());
    }
    write_report(&directory, &report, are_all_optimal)
}

/// Returns a table of the stationary distribution and the average cost of each named policy.
fn format_policy_table(model: &DecisionModel) -> Result<String, Error> {
    let mut table =
        "| policy | actions | stationary distribution | average cost |\n|---|---|---|--:|\n"
            .to_owned();
    for name in model.policies.iter().map(|named| &named.name) {
        let options = DecisionOptions {
            method: DecisionMethod::PolicyIteration,
            policy: Some(GivenPolicy::Text(name.clone())),
            ..Default::default()
        };
        let decision = qsd::decide(model.clone(), &options)?;
        let stationary =
            qsd::analyze(decision.build_chain().into(), &Default::default())?.results.stationary;
        let probabilities: Vec<String> =
            stationary.into_iter().map(|probability| format_number(probability, 4)).collect();
        table += &format!(
            "| {name} | {} | {} | {:.4} |\n",
            format_actions(&decision),
            probabilities.join(", "),
            decision.plan.values[0]
        );
    }
    Ok(table)
}

/// Returns the action of `decision` in each state, separated by commas.
fn format_actions(decision: &Decision) -> String {
    let states = 0..decision.plan.values.len();
    states.map(|state| qsd_report::format_actions(decision, state)).collect::<Vec<_>>().join(", ")
}

/// Simulates the critical contact process on rings of increasing size, and compares its exponents
/// with those of directed percolation.
pub(crate) fn run_scaling_study(
    output_directory: &Path,
    seed: u64,
) -> Result<CommandStatus, Error> {
    let model_path = get_config_path("models/contact-critical");
    let directory = output_directory.join("scaling");
    create_directory(&directory)?;
    let sweep = sweep_ring_sizes(&model_path, &directory, seed)?;
    write_report(&directory, &format_scaling_report(&sweep), sweep.converged())
}

/// Runs the Fleming–Viot method on the model at `model_path` for each of [`RING_SIZES`], and
/// writes the table and the plot in `directory`.
fn sweep_ring_sizes(model_path: &Path, directory: &Path, seed: u64) -> Result<Sweep, Error> {
    let display = ProgressDisplay::new("scaling");
    let context = Context {
        progress: Some(&|fraction| display.set_progress(fraction)),
        ..Context::default()
    };
    let solve = SolveOptions { method: Method::FlemingViot, seed, ..Default::default() };
    let request = SweepRequest {
        options: SweepOptions { vary: vec![RING_SIZES.parse()?], solve, ..Default::default() },
        common: CommonOptions {
            output: Some(directory.join("scaling.csv")),
            plot: Some(directory.join("scaling.png")),
            ..Default::default()
        },
    };
    let source = ModelSource::from_input(ModelInput::File(model_path.to_owned()), &context)?;
    request.execute_request(source, &context)?.write_files(FrontEnd::CommandLine)
}

/// Returns the density and the lifetime at each ring size, and their fitted exponents.
fn format_scaling_report(sweep: &Sweep) -> String {
    let mut report = "# The critical contact process\n\n".to_owned();
    report += "| sites | density | lifetime |\n|--:|--:|--:|\n";
    let mut log_sizes = Vec::new();
    let mut log_densities = Vec::new();
    let mut log_lifetimes = Vec::new();
    for (&site_count, point) in sweep.grid.get_parameters()[0].values.iter().zip(&sweep.points) {
        let density = point.means.first().copied().flatten().unwrap_or(f64::NAN) / site_count;
        let log_lifetime = -point.log10_decay_rate.unwrap_or(f64::NAN);
        let lifetime = format_number(10f64.powf(log_lifetime), 3);
        report += &format!("| {site_count} | {density:.4} | {lifetime} |\n");
        log_sizes.push(site_count.log10());
        log_densities.push(density.log10());
        log_lifetimes.push(log_lifetime);
    }
    let density_exponent = fit_slope(&log_sizes, &log_densities);
    let lifetime_exponent = fit_slope(&log_sizes, &log_lifetimes);
    report += &format!(
        "\nThe density scales as L^{density_exponent:.3} and the lifetime as \
         L^{lifetime_exponent:.2}. The published exponents are -0.252 and 1.58.\n"
    );
    report
}

/// Returns the least-squares slope of `y_values` against `x_values`.
fn fit_slope(x_values: &[f64], y_values: &[f64]) -> f64 {
    let compute_mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let x_mean = compute_mean(x_values);
    let y_mean = compute_mean(y_values);
    let mut covariance = 0.0;
    let mut variance = 0.0;
    for (x, y) in x_values.iter().zip(y_values) {
        covariance += (x - x_mean) * (y - y_mean);
        variance += (x - x_mean) * (x - x_mean);
    }
    covariance / variance
}

fn create_directory(directory: &Path) -> Result<(), Error> {
    std::fs::create_dir_all(directory)
        .map_err(|source| Error::Write { path: directory.to_owned(), source })
}

/// Writes `report` in `directory`, prints it, and returns the status for `is_converged`.
fn write_report(
    directory: &Path,
    report: &str,
    is_converged: bool,
) -> Result<CommandStatus, Error> {
    let path = directory.join("report.md");
    let file = OutputFile::new(&path, "out", &["md"], &mut FileRegistry::default())?;
    file.write_content(|writer| writer.write_all(report.as_bytes()))?;
    println!("{report}\nWrote the figure and report.md in {}", directory.display());
    Ok(if is_converged { CommandStatus::Success } else { CommandStatus::NotConverged })
}

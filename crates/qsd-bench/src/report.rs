//! The text results of an experiment: a Markdown report, and the curves as CSV.

use std::io::{self, Write};
use std::ops::Range;

use ndarray::Array1;
use qsd_io::escape_formula;

use crate::experiment::Experiment;
use crate::facade::{self, SolverResult, format_number};
use crate::outcome::{
    CaseView, Measurement, MethodOutcome, MethodView, Outcome, compute_l2_distance,
};

const CURVE_COLUMNS: [&str; 6] =
    ["method", "seed", "iteration", "transitions", "seconds", "l2_error"];
const MARKDOWN_SPECIAL_CHARACTERS: &str = "\\`*_[]<>|&#~$!";
/// The exponents of the iteration counts in the table of errors; 1e18 is the last that fits in
/// `u64`.
const ITERATION_EXPONENTS: Range<u32> = 1..19;
/// The significant digits of a measured time, error or count.
const MEASURED_DIGITS: usize = 2;

impl Outcome<'_> {
    /// Writes one CSV row for each measurement, with the columns
    /// `method,seed,iteration,transitions,seconds,l2_error`.
    ///
    /// # Errors
    /// Those of `writer`.
    pub fn write_curves(&self, writer: &mut dyn Write) -> io::Result<()> {
        let mut table = csv::WriterBuilder::new().has_headers(false).from_writer(writer);
        table.write_record(CURVE_COLUMNS)?;
        for case_view in self.iter_cases() {
            for view in case_view.iter_methods() {
                let label = case_view.case.qualify_label(&view.method.label);
                let cell = escape_formula(&label);
                for (seed, run) in view.outcome.runs.iter().enumerate() {
                    for Measurement { work, seconds, error } in &run.measurements {
                        let row = (&cell, seed, work.iterations, work.transitions, seconds, error);
                        table.serialize(row)?;
                    }
                }
            }
        }
        table.flush()
    }

    /// Writes the Markdown report, which links to the figure as `NAME.png`.
    ///
    /// # Errors
    /// Those of `writer`.
    pub fn write_report(&self, writer: &mut dyn Write) -> io::Result<()> {
        let experiment = self.experiment;
        writeln!(writer, "# {}\n", escape_markdown(&experiment.title))?;
        writeln!(writer, "![The figure](<{}.png>)\n", escape_markdown(&experiment.name))?;
        for view in self.iter_cases() {
            CaseReport { experiment, view }.write_section(writer)?;
        }
        Ok(())
    }
}

/// Returns `text` as literal Markdown on one line, which is valid in a table cell.
fn escape_markdown(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if MARKDOWN_SPECIAL_CHARACTERS.contains(character) {
            escaped.push('\\');
        }
        escaped.push(if character.is_control() { ' ' } else { character });
    }
    escaped
}

/// The section of the report on one case.
struct CaseReport<'a> {
    experiment: &'a Experiment,
    view: CaseView<'a>,
}

impl CaseReport<'_> {
    fn write_section(&self, writer: &mut dyn Write) -> io::Result<()> {
        if !self.view.case.name.is_empty() {
            writeln!(writer, "## {}\n", escape_markdown(&self.view.case.name))?;
        }
        self.write_reference(writer)?;
        for view in self.view.iter_methods() {
            if let Some(result) = &view.outcome.solver_result {
                self.write_solver_result(writer, &view.method.label, result)?;
            }
        }
        if self.view.has_samplers() {
            self.write_summary(writer)?;
            self.write_error_table(writer)?;
            self.write_threshold_table(writer)?;
        }
        Ok(())
    }

    /// Writes the state count, the exact decay rate and the mode of the exact QSD.
    fn write_reference(&self, writer: &mut dyn Write) -> io::Result<()> {
        let reference = &self.view.outcome.reference;
        let qsd = &reference.solution.qsd;
        let mode =
            (1..qsd.len()).fold(0, |mode, state| if qsd[state] > qsd[mode] { state } else { mode });
        let warning = if reference.is_converged() {
            ""
        } else {
            " **The exact solver did not converge, so the errors below are unreliable.**"
        };
        writeln!(
            writer,
            "The chain has {} states. Its decay rate is {}, and its QSD peaks at state {} with \
             {}.{warning}\n",
            qsd.len(),
            format_number(reference.solution.decay_rate, 10),
            escape_markdown(&facade::get_state_label(&self.view.case.listed, mode)),
            format_number(qsd[mode], 9),
        )
    }

    /// Writes the time and the relative errors of a method that is not a sampler.
    fn write_solver_result(
        &self,
        writer: &mut dyn Write,
        label: &str,
        result: &SolverResult,
    ) -> io::Result<()> {
        let actual = &result.solution;
        let expected = &self.view.outcome.reference.solution;
        let pairs = actual.qsd.iter().zip(&expected.qsd);
        let errors = pairs.map(|(actual, expected)| actual.relative_error(*expected));
        let max_error = errors.fold(0.0, f64::max);
        let rate_error = actual.decay_rate.relative_error(expected.decay_rate);
        let status = if result.is_converged() { "converged" } else { "**did not converge**" };
        writeln!(
            writer,
            "{} {status} in {} s. Its relative error against the exact solver is at most \
             {max_error:.1e} in the probabilities, and {rate_error:.1e} in the decay rate.\n",
            escape_markdown(label),
            format_number(result.seconds, MEASURED_DIGITS),
        )
    }

    /// Writes the rankings of the samplers, and any divergence or truncation.
    fn write_summary(&self, writer: &mut dyn Write) -> io::Result<()> {
        let exact_qsd = self.view.outcome.reference.solution.to_probabilities();
        let uniform = Array1::from_elem(exact_qsd.len(), 1.0 / exact_qsd.len() as f64);
        writeln!(
            writer,
            "Errors are L2 distances to the exact QSD, as medians of {} seeds. For scale, the \
             uniform distribution's is {}.\n",
            self.experiment.seed_count,
            format_number(compute_l2_distance(&uniform, &exact_qsd), 3)
        )?;
        if let Some(ranking) = self.format_ranking(MethodOutcome::compute_final_median_error) {
            writeln!(writer, "- At the end of their budgets, from the best: {ranking}.")?;
        }
        if let Some(&threshold) = self.experiment.thresholds.first() {
            let ranking = self.format_ranking(|outcome| {
                outcome.compute_median_cost(threshold, Measurement::get_transitions)
            });
            let ranking = ranking.as_deref().unwrap_or("no method did");
            writeln!(writer, "- Transitions to reach {threshold}, from the fewest: {ranking}.")?;
        }
        for view in self.view.iter_samplers() {
            write_run_warnings(writer, view)?;
        }
        writeln!(writer)
    }

    /// Lists the samplers in ascending order of `get_score`; `None` if none has a score.
    fn format_ranking(&self, get_score: impl Fn(&MethodOutcome) -> Option<f64>) -> Option<String> {
        let mut scores: Vec<(&str, f64)> = self
            .view
            .iter_samplers()
            .filter_map(|view| Some((view.method.label.as_str(), get_score(view.outcome)?)))
            .collect();
        scores.sort_by(|(_, left), (_, right)| left.total_cmp(right));
        let format_entry = |(label, score): (&str, f64)| {
            format!("{} ({})", escape_markdown(label), format_number(score, MEASURED_DIGITS))
        };
        let entries: Vec<String> = scores.into_iter().map(format_entry).collect();
        (!entries.is_empty()).then(|| entries.join(", "))
    }

    /// Writes each sampler's median error at each power of ten of the iteration count.
    fn write_error_table(&self, writer: &mut dyn Write) -> io::Result<()> {
        let get_error =
            |view: MethodView, exponent: u32| view.outcome.median_error_at(10u64.pow(exponent));
        let is_measured = |&exponent: &u32| {
            self.view.iter_samplers().any(|view| get_error(view, exponent).is_some())
        };
        let exponents: Vec<u32> = ITERATION_EXPONENTS.filter(is_measured).collect();
        if exponents.is_empty() {
            return Ok(());
        }
        writeln!(writer, "Error by iteration count:\n")?;
        let headers: Vec<String> =
            exponents.iter().map(|exponent| format!("1e{exponent}")).collect();
        self.write_table(writer, &headers, |view| {
            let format_cell = |&exponent: &u32| {
                get_error(view, exponent)
                    .map_or(String::new(), |error| format_number(error, MEASURED_DIGITS))
            };
            exponents.iter().map(format_cell).collect()
        })
    }

    /// Writes each sampler's median time and transitions to reach each threshold.
    fn write_threshold_table(&self, writer: &mut dyn Write) -> io::Result<()> {
        let thresholds = &self.experiment.thresholds;
        let Some(first_threshold) = thresholds.first() else { return Ok(()) };
        let has_published_times =
            self.view.iter_samplers().any(|view| view.method.published_seconds.is_some());
        let mut headers = Vec::new();
        write!(
            writer,
            "Time and transitions until the error is first measured at or below a threshold."
        )?;
        if has_published_times {
            write!(
                writer,
                " The published seconds come from another machine and language; compare only \
                 their order."
            )?;
            headers.push(format!("published, to {first_threshold}"));
        }
        writeln!(writer, "\n")?;
        headers.extend(thresholds.iter().map(|threshold| format!("to {threshold}")));
        self.write_table(writer, &headers, |view| {
            let mut cells = Vec::new();
            if has_published_times {
                let seconds = view.method.published_seconds;
                cells.push(seconds.map_or(String::new(), |seconds| format!("{seconds} s")));
            }
            for &threshold in thresholds {
                let cost = format_threshold_cost(view.outcome, threshold);
                cells.push(cost.unwrap_or_else(|| "not reached".to_owned()));
            }
            cells
        })
    }

    /// Writes a table with one row for each sampler: its label, then `format_cells` under
    /// `headers`.
    fn write_table(
        &self,
        writer: &mut dyn Write,
        headers: &[String],
        format_cells: impl Fn(MethodView) -> Vec<String>,
    ) -> io::Result<()> {
        writeln!(writer, "| method | {} |", headers.join(" | "))?;
        writeln!(writer, "|---|{}", "--:|".repeat(headers.len()))?;
        for view in self.view.iter_samplers() {
            let label = escape_markdown(&view.method.label);
            writeln!(writer, "| {label} | {} |", format_cells(view).join(" | "))?;
        }
        writeln!(writer)
    }
}

/// Writes a list item if runs of the sampler diverged, and another if its tours were truncated.
fn write_run_warnings(writer: &mut dyn Write, view: MethodView) -> io::Result<()> {
    let label = escape_markdown(&view.method.label);
    let runs = &view.outcome.runs;
    let divergences: Vec<u64> = runs.iter().filter_map(|run| run.divergence_iteration).collect();
    if let Some(first_iteration) = divergences.iter().min() {
        writeln!(
            writer,
            "- **{label} diverged** in {} of {} runs, first at iteration {first_iteration}. Its \
             curve ends there.",
            divergences.len(),
            runs.len()
        )?;
    }
    let truncated_count: u64 = runs.iter().filter_map(|run| run.truncated_tour_count).sum();
    if truncated_count > 0 {
        let final_measurements = runs.iter().filter_map(|run| run.measurements.last());
        let tour_count: u64 =
            final_measurements.map(|measurement| measurement.work.iterations).sum();
        writeln!(
            writer,
            "- {label}: {truncated_count} of {tour_count} tours were truncated before absorption."
        )?;
    }
    Ok(())
}

/// Returns the median seconds and transitions to reach `threshold`, if most runs reached it.
fn format_threshold_cost(outcome: &MethodOutcome, threshold: f64) -> Option<String> {
    let seconds = outcome.compute_median_cost(threshold, |measurement| measurement.seconds)?;
    let transitions = outcome.compute_median_cost(threshold, Measurement::get_transitions)?;
    Some(format!("{} s, {transitions:.1e}", format_number(seconds, MEASURED_DIGITS)))
}

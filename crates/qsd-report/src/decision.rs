//! The report, JSON and table of a decision.

use std::io::{self, Write};

use qsd::qsd_io::escape_formula;
use qsd::qsd_mdp::{LearningMetrics, Objective};
use qsd::{Decision, ObjectiveName, Outcome, Wide};

use crate::fields::{Field, Fields};
use crate::front_end::FrontEnd;
use crate::report::{Report, ReportOptions, add_outcome_fields, write_preamble};
use crate::text::{create_csv_writer, format_brief, format_number, write_line, write_table};

/// The most states in the table of a report.
const MAX_REPORTED_STATES: usize = 40;
/// The significant digits of a duration or a relative error.
const SUMMARY_DIGITS: usize = 2;

/// Formats the actions that the policy of `decision` takes in `state`, with their probabilities
/// if it is randomised there.
pub fn format_actions(decision: &Decision, state: usize) -> String {
    let format_action = |(action, probability): (&str, f64)| {
        if probability == 1.0 {
            action.to_owned()
        } else {
            format!("{action} ({})", format_brief(probability))
        }
    };
    decision.iter_actions(state).map(format_action).collect::<Vec<_>>().join(", ")
}

impl Report for Decision {
    fn build_fields(&self, options: ReportOptions) -> Fields<'_> {
        let plan = &self.plan;
        let state_count = plan.values.len();
        let mut fields = Fields::default();
        fields.add_field("objective", ObjectiveName::from(self.objective).to_string());
        fields.add_field("discount", get_explicit_discount(self.objective));
        fields.add_field("kind", self.model.value_kind.to_string());
        fields.add_field("method", self.method.to_string());
        fields.add_field("converged", self.converged());
        fields.add_field("state_count", state_count);
        fields.add_field("mean_value", plan.values.iter().sum::<f64>() / state_count as f64);
        fields.add_field("accuracy", Field::from_entries([("values", self.accuracy)]));
        if let Some(metrics) = &self.learning {
            add_learning_fields(&mut fields, metrics);
        } else {
            fields.add_field("evaluations", plan.evaluation_count);
            fields.add_field("sweeps", plan.iteration_count);
            fields.add_field("error_bound", plan.error_bound);
        }
        add_outcome_fields(&mut fields, self, options.front_end);
        if !options.is_summary {
            add_state_fields(&mut fields, self);
        }
        fields
    }

    fn write_report(&self, writer: &mut dyn Write, options: ReportOptions) -> io::Result<()> {
        write_preamble(writer, self, options.front_end)?;
        write_line(writer, "Objective", format_objective(self))?;
        write_line(writer, "Method", format_method(self))?;
        write_line(writer, "Value", format_value_range(&self.plan.wide_values))?;
        if let Some(accuracy) = format_accuracy(self) {
            write_line(writer, "Accuracy", accuracy)?;
        }
        if !options.is_summary {
            write_state_table(writer, self, options.front_end)?;
        }
        Ok(())
    }

    fn format_convergence_warning(&self) -> String {
        format!(
            "{} did not converge ({}); the result is only its best estimate",
            self.method,
            self.get_stop_reason()
        )
    }

    /// Writes a row for each action that may be taken, so that the table reads back as a policy.
    fn write_csv(&self, writer: &mut dyn Write) -> io::Result<()> {
        let extra_columns = collect_extra_columns(self);
        let mut table = create_csv_writer(writer);
        let extra_keys = extra_columns.iter().map(|column| column.key);
        table.write_record(
            ["state", "action", "probability", "values"].into_iter().chain(extra_keys),
        )?;
        for (state, value) in self.plan.values.iter().enumerate() {
            let label = self.model.states.get(state);
            let extra_values: Vec<f64> =
                extra_columns.iter().map(|column| column.values[state]).collect();
            let mut write_row = |action: &str, probability: f64| {
                table.serialize((
                    escape_formula(&label),
                    escape_formula(action),
                    probability,
                    value,
                    &extra_values,
                ))
            };
            for (action, probability) in self.iter_actions(state) {
                write_row(action, probability)?;
            }
            if !self.model.process.has_actions(state) {
                write_row("", 1.0)?;
            }
        }
        table.flush()
    }
}

/// A vector with an entry for each state.
struct StateColumn<'a> {
    /// Its name in JSON and CSV.
    key: &'static str,
    /// Its name in the report.
    header: &'static str,
    values: &'a [f64],
}

/// Returns the per-state vectors that `decision` has besides its values.
fn collect_extra_columns(decision: &Decision) -> Vec<StateColumn<'_>> {
    let mut columns = Vec::new();
    if let Some(values) = &decision.plan.bias {
        columns.push(StateColumn { key: "bias", header: "Bias", values });
    }
    if let Some(metrics) = &decision.learning {
        let values = &metrics.exact_values;
        columns.push(StateColumn { key: "exact_values", header: "Exact value", values });
        if let Some(values) = &metrics.policy_values {
            columns.push(StateColumn { key: "policy_values", header: "Policy value", values });
        }
    }
    columns
}

fn get_explicit_discount(objective: Objective) -> Option<f64> {
    if let Objective::Discounted(discount) = objective { Some(discount) } else { None }
}

fn add_learning_fields<'a>(fields: &mut Fields<'a>, metrics: &'a LearningMetrics) {
    let final_point = metrics.get_final_point();
    fields.add_field("transitions", final_point.transition_count);
    fields.add_field("relative_error", final_point.relative_error);
    fields.add_field("optimal", metrics.is_policy_optimal());
    let iter_points = || metrics.curve.iter();
    let curve = [
        ("transitions", Field::from_items(iter_points().map(|point| point.transition_count))),
        ("error", Field::from_numbers(iter_points().map(|point| point.relative_error))),
        ("agreement", Field::from_numbers(iter_points().map(|point| point.policy_agreement))),
    ];
    fields.add_field("learning_curve", Field::from_entries(curve));
}

fn add_state_fields<'a>(fields: &mut Fields<'a>, decision: &'a Decision) {
    let plan = &decision.plan;
    let states = 0..plan.values.len();
    let labels = states.clone().map(|state| decision.model.states.get(state));
    fields.add_field("states", Field::from_items(labels));
    fields.add_field(
        "policy",
        Field::from_items(states.map(|state| build_action_field(decision, state))),
    );
    fields.add_field("values", Field::from_numbers(plan.values.iter().copied()));
    for column in collect_extra_columns(decision) {
        fields.add_field(column.key, Field::from_numbers(column.values.iter().copied()));
    }
    let log10_magnitudes = plan.wide_values.iter().map(|value| value.abs().log10());
    fields.add_field("log10_values", Field::from_numbers(log10_magnitudes));
}

/// Returns null for no action, the name of a single action, or a map from names to probabilities.
fn build_action_field(decision: &Decision, state: usize) -> Field<'_> {
    let mut actions = decision.iter_actions(state);
    if actions.clone().count() > 1 {
        Field::from_entries(actions)
    } else {
        actions.next().map(|(action, _)| action).into()
    }
}

fn format_objective(decision: &Decision) -> String {
    let objective =
        format!("{} {}", ObjectiveName::from(decision.objective), decision.model.value_kind);
    match get_explicit_discount(decision.objective) {
        Some(discount) => format!("{objective}, at {discount} a step"),
        None => objective,
    }
}

/// Formats the method with its work counts and its duration.
fn format_method(decision: &Decision) -> String {
    let plan = &decision.plan;
    let mut parts = vec![decision.method.to_string()];
    if plan.iteration_count > 0 {
        parts.push(format!("{} iteration(s)", plan.iteration_count));
    }
    if plan.evaluation_count > 0 {
        parts.push(format!("{} evaluation(s)", plan.evaluation_count));
    }
    if let Some(metrics) = &decision.learning {
        parts.push(format!("{} transitions", metrics.get_final_point().transition_count));
    }
    parts.push(format!("{} s", format_number(decision.timings.solve_seconds, SUMMARY_DIGITS)));
    parts.join(", ")
}

fn format_value_range(values: &[Wide]) -> String {
    let min_text = format_brief(values.iter().copied().reduce(Wide::min).unwrap_or_default());
    let max_text = format_brief(values.iter().copied().reduce(Wide::max).unwrap_or_default());
    if min_text == max_text {
        format!("{min_text} from every state")
    } else {
        format!("from {min_text} to {max_text}")
    }
}

/// Formats the error bound of value iteration, or the measured error of a learner.
fn format_accuracy(decision: &Decision) -> Option<String> {
    if let Some(error_bound) = decision.plan.error_bound {
        return Some(format!("every value is within {error_bound:.1e}"));
    }
    let metrics = decision.learning.as_ref()?;
    let relative_error = format_number(metrics.get_final_point().relative_error, SUMMARY_DIGITS);
    let mut text = format!("relative error up to {relative_error}");
    if decision.method.is_policy_learner() && metrics.is_policy_optimal() {
        text.push_str("; the policy is optimal");
    }
    Some(text)
}

fn write_state_table(
    writer: &mut dyn Write,
    decision: &Decision,
    front_end: FrontEnd,
) -> io::Result<()> {
    let extra_columns = collect_extra_columns(decision);
    let extra_headers = extra_columns.iter().map(|column| column.header);
    let headers = ["State", "Action", "Value"].into_iter().chain(extra_headers);
    let mut rows = vec![headers.map(str::to_owned).collect()];
    let values = &decision.plan.wide_values;
    for (state, &value) in values.iter().enumerate().take(MAX_REPORTED_STATES) {
        let label = decision.model.states.get(state).into_owned();
        let mut row = vec![label, format_actions(decision, state), format_brief(value)];
        row.extend(extra_columns.iter().map(|column| format_brief(column.values[state])));
        rows.push(row);
    }
    write_table(writer, &rows)?;
    if values.len() > MAX_REPORTED_STATES {
        let omitted_count = values.len() - MAX_REPORTED_STATES;
        let output_option = front_end.format_option("output");
        writeln!(writer, "and {omitted_count} more; {output_option} writes them all")?;
    }
    Ok(())
}

//! The report, JSON and table of a sweep.

use std::f64::consts::LN_10;
use std::io::{self, Write};
use std::ops::Range;

use qsd::qsd_io::escape_formula;
use qsd::qsd_sweep::PointStatus;
use qsd::{Outcome, Point, Stop, Sweep, Wide};

use crate::fields::{Field, Fields};
use crate::front_end::FrontEnd;
use crate::messages::format_error;
use crate::report::{Report, ReportOptions, add_outcome_fields, write_diagnostics};
use crate::text::{count_digits, create_csv_writer, format_number, write_line, write_table};

/// The report has a table only if the sweep has at most this many points.
const MAX_REPORTED_POINTS: usize = 25;
/// The report gives the status of at most this many unsuccessful points.
const MAX_REPORTED_FAILURES: usize = 5;
/// The significant digits of a deterministic result in the report.
const MAX_DETERMINISTIC_DIGITS: usize = 6;
/// The significant digits of a stochastic result in the report.
const MAX_STOCHASTIC_DIGITS: usize = 3;
/// The table writes a parameter's value without an exponent if its magnitude is in this range.
const PLAIN_MAGNITUDES: Range<f64> = 1e-5..1e16;

/// A number that each point may have. A variable is identified by its index.
#[derive(Clone, Copy)]
enum Quantity {
    Log10DecayRate,
    Mean(usize),
    Log10DecayRateError,
    MeanError(usize),
    Log10DecayRateUpperBound,
    RelativeError,
}

impl Quantity {
    fn get_value(self, point: &Point) -> Option<f64> {
        match self {
            Quantity::Log10DecayRate => point.log10_decay_rate,
            Quantity::Mean(variable) => point.get_mean(variable),
            Quantity::Log10DecayRateError => point.get_log10_decay_rate_error(),
            Quantity::MeanError(variable) => point.get_mean_error(variable),
            Quantity::Log10DecayRateUpperBound => point.log10_decay_rate_upper_bound,
            Quantity::RelativeError => point.relative_error,
        }
    }

    fn format_column_name(self, sweep: &Sweep) -> String {
        match self {
            Quantity::Log10DecayRate => "log10_decay_rate".to_owned(),
            Quantity::Mean(variable) => format!("mean_{}", sweep.variable_names[variable]),
            Quantity::Log10DecayRateError => "log10_decay_rate_error".to_owned(),
            Quantity::MeanError(variable) => {
                format!("mean_{}_error", sweep.variable_names[variable])
            }
            Quantity::Log10DecayRateUpperBound => "log10_decay_rate_below".to_owned(),
            Quantity::RelativeError => "relative_error".to_owned(),
        }
    }

    /// Returns the list of its values over the points, with NaN where a point has none.
    fn build_field(self, sweep: &Sweep) -> Field<'_> {
        Field::from_numbers(
            sweep.points.iter().map(move |point| self.get_value(point).unwrap_or(f64::NAN)),
        )
    }
}

impl Report for Sweep {
    fn format_convergence_warning(&self) -> String {
        "some points failed or did not converge; their status says why".to_owned()
    }

    fn build_fields(&self, options: ReportOptions) -> Fields<'_> {
        let mut fields = Fields::default();
        fields.add_field("converged", self.converged());
        fields.add_field("point_count", self.points.len());
        fields.add_field("pending", count_pending_points(self));
        fields.add_field("failed", iter_unsuccessful_indices(self).count());
        fields.add_field("resumed", self.resumed_count);
        add_outcome_fields(&mut fields, self, options.front_end);
        if !options.is_summary {
            add_point_fields(&mut fields, self);
        }
        fields
    }

    fn write_report(&self, writer: &mut dyn Write, options: ReportOptions) -> io::Result<()> {
        write_diagnostics(writer, self, options.front_end)?;
        write_line(writer, "Points", format_point_counts(self))?;
        write_failures(writer, self, options.front_end)?;
        if options.is_summary || self.points.len() > MAX_REPORTED_POINTS || !self.is_complete() {
            return Ok(());
        }
        let mut header: Vec<String> =
            self.grid.get_parameters().iter().map(|parameter| parameter.name.clone()).collect();
        header.push("Mean time to absorption".to_owned());
        header.extend(self.variable_names.iter().map(|name| format!("Mean of {name}")));
        let mut rows = vec![header];
        rows.extend((0..self.points.len()).map(|index| format_report_row(self, index)));
        write_table(writer, &rows)
    }

    /// Writes a row for each point: the parameters, `log10_decay_rate`, the means, any errors, and `status`.
    fn write_csv(&self, writer: &mut dyn Write) -> io::Result<()> {
        let quantities = select_table_quantities(self);
        let mut names: Vec<String> =
            self.grid.get_parameters().iter().map(|parameter| parameter.name.clone()).collect();
        names.extend(quantities.iter().map(|quantity| quantity.format_column_name(self)));
        let header: Vec<_> = names.iter().map(|name| escape_formula(name)).collect();
        let mut table = create_csv_writer(writer);
        table.serialize((header, "status"))?;
        for (index, point) in self.points.iter().enumerate() {
            let parameter_cells: Vec<String> = self
                .grid
                .iter_assignments(index)
                .map(|(_, value)| format_parameter_value(value))
                .collect();
            let values: Vec<Option<f64>> =
                quantities.iter().map(|quantity| quantity.get_value(point)).collect();
            table.serialize((parameter_cells, values, &point.status))?;
        }
        table.flush()
    }
}

fn count_pending_points(sweep: &Sweep) -> usize {
    sweep.points.iter().filter(|point| point.is_pending()).count()
}

fn iter_unsuccessful_indices(sweep: &Sweep) -> impl Iterator<Item = usize> {
    (0..sweep.points.len()).filter(|&index| sweep.points[index].is_unsuccessful())
}

fn has_standard_errors(sweep: &Sweep) -> bool {
    sweep.points.iter().any(|point| point.standard_errors.is_some())
}

/// Adds the lists that have an entry for each point.
fn add_point_fields<'a>(fields: &mut Fields<'a>, sweep: &'a Sweep) {
    let parameters =
        sweep.grid.get_parameters().iter().enumerate().map(|(parameter_index, parameter)| {
            let values = (0..sweep.points.len())
                .map(move |index| sweep.grid.get_value(index, parameter_index));
            (parameter.name.as_str(), Field::from_numbers(values))
        });
    let build_variable_entries = |select_quantity: fn(usize) -> Quantity| {
        let variables = sweep.variable_names.iter().enumerate();
        variables.map(move |(variable, name)| {
            (name.as_str(), select_quantity(variable).build_field(sweep))
        })
    };
    fields.add_field("parameters", Field::from_entries(parameters));
    fields.add_field("log10_decay_rate", Quantity::Log10DecayRate.build_field(sweep));
    fields.add_field("means", Field::from_entries(build_variable_entries(Quantity::Mean)));
    if has_standard_errors(sweep) {
        let mut errors =
            vec![("log10_decay_rate", Quantity::Log10DecayRateError.build_field(sweep))];
        errors.extend(build_variable_entries(Quantity::MeanError));
        fields.add_field("standard_errors", Field::from_entries(errors));
        fields.add_field(
            "log10_decay_rate_below",
            Quantity::Log10DecayRateUpperBound.build_field(sweep),
        );
    }
    fields.add_field("relative_error", Quantity::RelativeError.build_field(sweep));
    fields.add_field(
        "status",
        Field::from_items(sweep.points.iter().map(|point| point.status.to_string())),
    );
}

fn format_point_counts(sweep: &Sweep) -> String {
    let counts = format!(
        "{}: {} solved in {} s, {} found done",
        sweep.points.len(),
        sweep.solved_count,
        format_number(sweep.timings.solve_seconds, 2),
        sweep.resumed_count
    );
    match count_pending_points(sweep) {
        0 => counts,
        pending_count if sweep.stop == Stop::Interrupted => {
            format!("{counts}, {pending_count} pending after the interruption")
        }
        pending_count => format!("{counts}, {pending_count} left to other shards"),
    }
}

/// Writes the number of unsuccessful points, and the status of the first few with any remedy.
fn write_failures(writer: &mut dyn Write, sweep: &Sweep, front_end: FrontEnd) -> io::Result<()> {
    let failure_count = iter_unsuccessful_indices(sweep).count();
    if failure_count > 0 {
        write_line(writer, "Failed or not converged", failure_count)?;
    }
    for index in iter_unsuccessful_indices(sweep).take(MAX_REPORTED_FAILURES) {
        let status = match sweep.errors.get(&index) {
            Some(error) => &PointStatus::from_error_message(&format_error(error, front_end)),
            None => &sweep.points[index].status,
        };
        write_line(writer, &format!("  {}", sweep.grid.format_point(index)), status)?;
    }
    Ok(())
}

/// Returns the cells of the point `index`. Those of an unsuccessful point's results are empty.
fn format_report_row(sweep: &Sweep, index: usize) -> Vec<String> {
    let point = &sweep.points[index];
    let max_digits = if point.standard_errors.is_some() {
        MAX_STOCHASTIC_DIGITS
    } else {
        MAX_DETERMINISTIC_DIGITS
    };
    let digit_count = point.relative_error.map_or(max_digits, count_digits).min(max_digits);
    let format_result = |value: Option<Wide>| match value {
        Some(value) if point.is_ok() => format_number(value, digit_count),
        _ => String::new(),
    };
    let mut row: Vec<String> =
        sweep.grid.iter_assignments(index).map(|(_, value)| value.to_string()).collect();
    row.push(format_result(
        point.log10_decay_rate.map(|log10_rate| Wide::from_ln(-log10_rate * LN_10)),
    ));
    for variable in 0..sweep.variable_names.len() {
        row.push(format_result(point.get_mean(variable).map(Wide::from)));
    }
    row
}

/// Returns the table's columns between the parameters and `status`.
fn select_table_quantities(sweep: &Sweep) -> Vec<Quantity> {
    let variables = 0..sweep.variable_names.len();
    let mut quantities = vec![Quantity::Log10DecayRate];
    quantities.extend(variables.clone().map(Quantity::Mean));
    if has_standard_errors(sweep) {
        quantities.push(Quantity::Log10DecayRateError);
        quantities.extend(variables.map(Quantity::MeanError));
        quantities.push(Quantity::Log10DecayRateUpperBound);
    }
    if sweep.points.iter().any(|point| point.relative_error > Some(sweep.tolerance)) {
        quantities.push(Quantity::RelativeError);
    }
    quantities
}

/// Formats `value` exactly, and an integer without the `.0` that serde would add.
fn format_parameter_value(value: f64) -> String {
    if value == 0.0 || PLAIN_MAGNITUDES.contains(&value.abs()) {
        value.to_string()
    } else {
        format!("{value:e}")
    }
}

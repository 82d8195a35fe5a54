//! The written forms of an answer of `solve`.

mod fields;
mod report;

use std::io::{self, Write};

use qsd::Answer;
use qsd::qsd_io::escape_formula;

use crate::fields::Fields;
use crate::report::{Report, ReportOptions};
use crate::text::create_csv_writer;

impl Report for Answer {
    fn build_fields(&self, options: ReportOptions) -> Fields<'_> {
        fields::build_fields(self, options)
    }

    fn write_report(&self, writer: &mut dyn Write, options: ReportOptions) -> io::Result<()> {
        report::write_report(writer, self, options)
    }

    /// Writes one row for each state: its label, its variables, `qsd` and `log10_qsd`. If the
    /// states were not enumerated, a row is a `variable`, a `value` and its `probability`.
    fn write_csv(&self, writer: &mut dyn Write) -> io::Result<()> {
        let mut table = create_csv_writer(writer);
        let Some(names) = &self.names else {
            table.write_record(["variable", "value", "probability"])?;
            for (name, marginal) in self.iter_marginals() {
                for (value, probability) in marginal.values.iter().zip(&marginal.probabilities) {
                    table.serialize((escape_formula(name), value, probability.to_f64()))?;
                }
            }
            return table.flush();
        };
        let variable_headers: Vec<_> =
            names.get_variable_names().iter().map(|name| escape_formula(name)).collect();
        table.serialize(("state", variable_headers, "qsd", "log10_qsd"))?;
        for (state, probability) in self.solution.qsd.iter().enumerate() {
            let values = names.get_variables().map_or(&[][..], |states| states.get_values(state));
            let logarithm = Some(probability.log10()).filter(|logarithm| logarithm.is_finite());
            table.serialize((
                escape_formula(&names.get_label(state)),
                values,
                probability.to_f64(),
                logarithm,
            ))?;
        }
        table.flush()
    }
}

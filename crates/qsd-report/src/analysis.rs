//! The written forms of an analysis.

mod columns;
mod fields;
mod report;
mod sensitivity;

use std::io::{self, Write};

use qsd::qsd_io::escape_formula;
use qsd::{Analysis, Wide};

use self::columns::collect_columns;
use crate::fields::{BOTH_SCALES, Fields, NumberScale};
use crate::report::{Report, ReportOptions};
use crate::text::create_csv_writer;

impl Report for Analysis {
    fn build_fields(&self, options: ReportOptions) -> Fields<'_> {
        fields::build_fields(self, options)
    }

    fn write_report(&self, writer: &mut dyn Write, options: ReportOptions) -> io::Result<()> {
        report::write_report(writer, self, options)
    }

    /// Writes a row for each state. An infinite time is `inf`, and the logarithm of zero is blank.
    fn write_csv(&self, writer: &mut dyn Write) -> io::Result<()> {
        let conditioned: Option<Vec<Wide>> =
            self.results.iter_conditioned_distribution().map(Iterator::collect);
        let mut headers = Vec::new();
        let mut columns = Vec::new();
        let mut add_column = |key: &str, values, scales: &[NumberScale]| {
            for &scale in scales {
                headers.push([scale.key_prefix, key].concat());
                columns.push((values, scale));
            }
        };
        for column in collect_columns(self) {
            add_column(column.key, column.values, column.scales);
        }
        add_column("stationary", &self.results.stationary, &BOTH_SCALES);
        if let Some(conditioned) = &conditioned {
            add_column("conditioned", conditioned, &BOTH_SCALES);
        }
        for (&state, probabilities) in self
            .results
            .absorbing_states
            .iter()
            .zip(self.results.absorption_probabilities.iter().flatten())
        {
            add_column(
                &format!("absorbed_in_{}", self.names.get_label(state)),
                probabilities,
                &BOTH_SCALES,
            );
        }

        let mut table = create_csv_writer(writer);
        table.serialize(("state", "class", "closed", headers))?;
        let mut cells = Vec::with_capacity(columns.len());
        for state in 0..self.results.get_state_count() {
            let class = self.results.classes.get_class_index(state);
            let get_cell = |(values, scale): &(&[Wide], NumberScale)| {
                Some((scale.convert)(values[state])).filter(|&cell| cell > f64::NEG_INFINITY)
            };
            cells.clear();
            cells.extend(columns.iter().map(get_cell));
            table.serialize((
                escape_formula(&self.names.get_label(state)),
                class + 1,
                self.results.is_closed[class],
                &cells,
            ))?;
        }
        table.flush()
    }
}

//! A trained distribution's file, and the written answers to queries of one.

use std::io::{self, Write};

use qsd::{Error, LoadError, StateSpace, TrainedDistribution, Wide};

use crate::fields::{Field, Fields};
use crate::text::format_number;

const PROBABILITY_DIGITS: usize = 6;

/// Writes `distribution` in the format that [`TrainedDistribution::from_file`] reads.
///
/// # Errors
/// Those of `writer`.
pub fn write_distribution(
    writer: &mut dyn Write,
    distribution: &TrainedDistribution,
) -> io::Result<()> {
    serde_json::to_writer(&mut *writer, distribution)?;
    writeln!(writer)
}

/// Returns a sentence that says what `distribution` is on.
pub fn describe_distribution(distribution: &TrainedDistribution) -> String {
    match distribution.get_state_space() {
        StateSpace::Sites(names) => format!(
            "A distribution on {} sites. A label has a 1 for each infected site, in the order {}.",
            names.len(),
            names.join(" ")
        ),
        StateSpace::Population(population) => {
            format!(
                "A distribution on the variables {}.",
                population.get_model().get_variable_names().join(", ")
            )
        }
    }
}

/// The probabilities of some states, and samples that are drawn as they are written.
#[derive(Clone, Debug)]
pub struct DistributionQuery<'a> {
    distribution: &'a TrainedDistribution,
    labels: &'a [String],
    probabilities: Vec<Wide>,
    sample_count: usize,
    seed: u64,
}

impl<'a> DistributionQuery<'a> {
    /// Queries the probabilities of the states with these `labels`, and `sample_count` samples.
    ///
    /// # Errors
    /// If a label is malformed, or no surviving state can be sampled.
    pub fn new(
        distribution: &'a TrainedDistribution,
        labels: &'a [String],
        sample_count: usize,
        seed: u64,
    ) -> Result<DistributionQuery<'a>, Error> {
        let probabilities = labels
            .iter()
            .map(|label| distribution.compute_probability(label))
            .collect::<Result<_, _>>()?;
        if sample_count > 0 && distribution.sample_labels(seed).next().is_none() {
            return Err(LoadError::NoSurvivingState.into());
        }
        Ok(DistributionQuery { distribution, labels, probabilities, sample_count, seed })
    }

    fn iter_samples(&self) -> impl Iterator<Item = String> {
        self.distribution.sample_labels(self.seed).take(self.sample_count)
    }

    /// Writes a line for each probability and each sample, or else what the distribution is on.
    ///
    /// # Errors
    /// Those of `writer`.
    pub fn write_report(&self, writer: &mut dyn Write) -> io::Result<()> {
        if self.labels.is_empty() && self.sample_count == 0 {
            return writeln!(writer, "{}", describe_distribution(self.distribution));
        }
        for (label, &probability) in self.labels.iter().zip(&self.probabilities) {
            writeln!(writer, "{label}\t{}", format_number(probability, PROBABILITY_DIGITS))?;
        }
        for label in self.iter_samples() {
            writeln!(writer, "{label}")?;
        }
        Ok(())
    }

    /// Returns the named values.
    pub fn build_fields(&self) -> Fields<'_> {
        let mut fields = Fields::default();
        fields.add_field(
            "notes",
            Field::from_items([describe_distribution(self.distribution)].into_iter()),
        );
        fields.add_field("states", Field::from_items(self.labels.iter().map(String::as_str)));
        fields.add_array_with_log10("probability", &self.probabilities);
        fields.add_field(
            "samples",
            Field::List(Box::new(|| Box::new(self.iter_samples().map(Field::from)))),
        );
        fields
    }
}

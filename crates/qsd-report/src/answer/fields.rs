//! The named values of an answer.

use qsd::qsd_exact::Gap;
use qsd::{Accuracy, Answer, Detail, StandardErrors, Wide};

use crate::fields::{Field, Fields};
use crate::report::{ReportOptions, add_outcome_fields};

pub(super) fn build_fields(answer: &Answer, options: ReportOptions) -> Fields<'_> {
    let mut fields = Fields::default();
    fields.add_field("time", answer.time.as_str());
    fields.add_field("method", answer.method.as_str());
    fields.add_field("converged", answer.converged());
    fields.add_field("relative_error", answer.solution.error);
    fields.add_field("state_count", answer.get_qsd().map(|qsd| qsd.len()));
    fields.add_with_log10("decay_rate", answer.get_decay_rate());
    // The logarithm rounds too, so the bounds move outwards by two units in the last place.
    let [lower, upper] = answer.solution.decay_rate_bounds.map(Wide::log10);
    let bounds = [lower.next_down().next_down(), upper.next_up().next_up()];
    fields.add_field("log10_decay_rate_bounds", Field::from_numbers(bounds.into_iter()));
    fields.add_with_log10("mean_time_to_absorption", answer.get_decay_rate().map(Wide::recip));
    if !answer.marginals.is_empty() {
        let marginals = answer.iter_marginals();
        fields.add_field(
            "means",
            Field::from_entries(marginals.clone().map(|(name, marginal)| (name, marginal.mean))),
        );
        fields.add_field(
            "variances",
            Field::from_entries(marginals.map(|(name, marginal)| (name, marginal.variance))),
        );
    }
    add_detail_fields(&mut fields, answer);
    fields.add_field("accuracy", build_accuracy_fields(answer));
    add_outcome_fields(&mut fields, answer, options.front_end);
    if !options.is_summary {
        add_distribution_fields(&mut fields, answer);
    }
    fields
}

fn add_detail_fields<'a>(fields: &mut Fields<'a>, answer: &'a Answer) {
    match &answer.detail {
        Detail::Exact { gap, structure, .. } => {
            let (estimate, lower_bound) = match *gap {
                Gap::Estimate(gap) => (Some(gap), None),
                Gap::LowerBound(gap) => (None, Some(gap)),
                _ => (None, None),
            };
            fields.add_with_log10("spectral_gap", estimate);
            fields.add_with_log10("spectral_gap_at_least", lower_bound);
            fields.add_field("class_count", structure.class_count);
            fields.add_field("depends_on_start", structure.depends_on_start);
            fields.add_field("period", structure.period);
        }
        Detail::Stochastic { transition_count, simulated_time, standard_errors } => {
            fields.add_field("transitions", *transition_count);
            fields.add_field("simulated_time", *simulated_time);
            add_standard_errors(fields, answer, standard_errors.as_ref());
        }
        _ => {}
    }
}

fn add_standard_errors<'a>(
    fields: &mut Fields<'a>,
    answer: &'a Answer,
    errors: Option<&StandardErrors>,
) {
    let Some(errors) = errors else {
        fields.add_field("standard_errors", Fields::default());
        return;
    };
    let names = answer.iter_marginals().map(|(name, _)| name);
    let mean_errors = names.clone().zip(errors.means.iter().flatten().copied());
    let decay_rate_error = ("decay_rate", errors.decay_rate.unwrap_or(f64::NAN));
    fields.add_field(
        "standard_errors",
        Field::from_entries([decay_rate_error].into_iter().chain(mean_errors)),
    );
    if let Some(variances) = errors.variances.as_ref().filter(|variances| !variances.is_empty()) {
        fields.add_field(
            "variance_standard_errors",
            Field::from_entries(names.zip(variances.iter().copied())),
        );
    }
}

/// Returns the kind of accuracy of each quantity, under that quantity's own key.
fn build_accuracy_fields(answer: &Answer) -> Fields<'_> {
    let mut fields = Fields::default();
    fields.add_field("decay_rate", answer.get_decay_rate_accuracy());
    fields.add_field("log10_decay_rate_bounds", <&str>::from(answer.decay_rate_bounds_kind));
    fields.add_field("qsd", answer.get_qsd_accuracy());
    if !answer.marginals.is_empty() {
        let map_variables = |get_accuracy: fn(&Answer, usize) -> Accuracy| {
            Field::from_entries(
                answer
                    .iter_marginals()
                    .enumerate()
                    .map(|(index, (name, _))| (name, get_accuracy(answer, index))),
            )
        };
        fields.add_field("means", map_variables(Answer::get_mean_accuracy));
        fields.add_field("variances", map_variables(Answer::get_variance_accuracy));
    }
    fields
}

fn add_distribution_fields<'a>(fields: &mut Fields<'a>, answer: &'a Answer) {
    if let Some(names) = &answer.names {
        let qsd = &answer.solution.qsd;
        fields.add_field(
            "states",
            Field::from_items((0..qsd.len()).map(|state| names.get_label(state))),
        );
        fields.add_array_with_log10("qsd", qsd);
    }
    if let Detail::Exact { right_vector: Some(right_vector), .. } = &answer.detail {
        fields.add_array_with_log10("right_vector", right_vector);
    }
    if !answer.marginals.is_empty() {
        let marginals = answer.iter_marginals().map(|(name, marginal)| {
            let mut distribution = Fields::default();
            distribution.add_field("values", Field::from_items(marginal.values.iter().copied()));
            distribution.add_array_with_log10("probabilities", &marginal.probabilities);
            (name, distribution)
        });
        fields.add_field("marginals", Field::from_entries(marginals));
    }
}

//! The named values and the table of the decay rate's sensitivities.

use std::borrow::Cow;
use std::io::{self, Write};

use qsd::{ParameterSensitivity, Sensitivity, StateNames, WeightSensitivity, Wide};

use crate::fields::{Field, Fields};
use crate::text::{find_largest_indices, format_brief, format_number, write_line, write_table};

const MAX_SHOWN_WEIGHTS: usize = 8;
const DERIVATIVE_DIGITS: usize = 5;
/// A smaller error does not affect the digits that are shown.
const MIN_SHOWN_ERROR: f64 = 1e-6;

fn get_target_label<'a>(names: &'a StateNames, weight: &WeightSensitivity) -> Cow<'a, str> {
    weight.target.map_or("absorbed".into(), |target| names.get_label(target))
}

fn build_parameter_fields<'a>(
    sensitivity: &Sensitivity,
    parameter: &ParameterSensitivity,
) -> Fields<'a> {
    let method =
        if parameter.difference_step.is_some() { "finite_difference" } else { "derivative" };
    let mut fields = Fields::default();
    fields.add_field("value", parameter.value);
    fields.add_field("sensitivity", sensitivity.compute_derivative(parameter).map(Wide::to_f64));
    fields.add_field("elasticity", parameter.get_elasticity());
    fields.add_field("method", parameter.relative_derivative.and(Some(method)));
    fields.add_field("step", parameter.difference_step);
    fields
}

pub(super) fn build_sensitivity_fields<'a>(
    names: &'a StateNames,
    sensitivity: &'a Sensitivity,
    is_summary: bool,
) -> Fields<'a> {
    let mut parameters = Fields::default();
    let mut transitions = Fields::default();
    for parameter in &sensitivity.parameters {
        let name = parameter.name.as_str();
        if parameter.value.is_some() {
            parameters.add_field(name, build_parameter_fields(sensitivity, parameter));
        } else {
            transitions
                .add_field(name, Field::from_entries([("elasticity", parameter.get_elasticity())]));
        }
    }
    let mut fields = Fields::default();
    fields.add_field("parameters", parameters);
    fields.add_field("transitions", transitions);
    fields.add_field("error", sensitivity.elasticity_error);
    if is_summary {
        return fields;
    }
    let weights = sensitivity.weights.iter();
    let mut table = Fields::default();
    table.add_field(
        "from",
        Field::from_items(weights.clone().map(|weight| names.get_label(weight.source))),
    );
    table.add_field(
        "to",
        Field::from_items(weights.clone().map(|weight| get_target_label(names, weight))),
    );
    table.add_field("weight", Field::from_numbers(weights.clone().map(|weight| weight.weight)));
    table.add_field(
        "sensitivity",
        Field::from_numbers(weights.clone().map(|weight| weight.derivative.to_f64())),
    );
    table.add_field(
        "elasticity",
        Field::from_numbers(weights.map(|weight| sensitivity.compute_elasticity(weight).to_f64())),
    );
    fields.add_field("moves", table);
    fields
}

fn format_derivative(value: impl Into<Wide>) -> String {
    format_number(value, DERIVATIVE_DIGITS)
}

pub(super) fn write_sensitivity(
    writer: &mut dyn Write,
    names: &StateNames,
    sensitivity: &Sensitivity,
) -> io::Result<()> {
    write_line(writer, "Decay rate", format_brief(sensitivity.decay_rate))?;
    if sensitivity.elasticity_error > MIN_SHOWN_ERROR {
        write_line(
            writer,
            "  elasticities",
            format_args!("each within {:.0e}", sensitivity.elasticity_error),
        )?;
    }
    let mut rows =
        vec![["Decay rate by", "Value", "Sensitivity", "Elasticity"].map(str::to_owned).to_vec()];
    for parameter in &sensitivity.parameters {
        let kind = if parameter.value.is_some() { "parameter" } else { "transition" };
        let method = parameter
            .difference_step
            .map(|step| format!(" (finite difference, step {})", format_brief(step)));
        rows.push(vec![
            format!("{kind} {}{}", parameter.name, method.unwrap_or_default()),
            parameter.value.map(format_brief).unwrap_or_default(),
            sensitivity.compute_derivative(parameter).map(format_derivative).unwrap_or_default(),
            parameter.get_elasticity().map_or("none".to_owned(), format_derivative),
        ]);
    }
    let magnitudes =
        sensitivity.weights.iter().map(|weight| sensitivity.compute_elasticity(weight).abs());
    for index in find_largest_indices(magnitudes, MAX_SHOWN_WEIGHTS) {
        let weight = &sensitivity.weights[index];
        rows.push(vec![
            format!("{} → {}", names.get_label(weight.source), get_target_label(names, weight)),
            format_brief(weight.weight),
            format_derivative(weight.derivative),
            format_derivative(sensitivity.compute_elasticity(weight)),
        ]);
    }
    write_table(writer, &rows)
}

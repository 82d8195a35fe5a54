//! The cost of each state, from whichever option gives it.

use qsd_load::Listed;

use super::options::AnalyzeOptions;
use crate::error::Error;
use crate::model_kind::Parameter;

/// Returns the cost of each state of `listed`, if `options` give costs.
pub(super) fn resolve_costs(
    listed: &Listed,
    parameters: &[Parameter],
    options: &AnalyzeOptions,
) -> Result<Option<Vec<f64>>, Error> {
    let costs = if let Some(path) = &options.cost_file {
        qsd_load::read_cost_table(path, listed.chain.states(), listed.create_state_finder())?
    } else if let Some(formula) = &options.cost_formula {
        evaluate_formula(listed, parameters, formula)?
    } else if !options.cost.is_empty() {
        assign_costs(listed, &options.cost)?
    } else {
        return Ok(None);
    };
    let costs: Vec<f64> = costs.into_iter().map(Option::unwrap_or_default).collect();
    if let Some(state) = costs.iter().position(|cost| !cost.is_finite()) {
        return Err(Error::NonFiniteCost {
            state: listed.names.get_label(state).into_owned(),
            cost: costs[state],
        });
    }
    Ok(Some(costs))
}

fn assign_costs(
    listed: &Listed,
    labeled_costs: &[(String, f64)],
) -> Result<Vec<Option<f64>>, Error> {
    let mut costs = vec![None; listed.chain.states()];
    let states = listed.find_states(labeled_costs.iter().map(|(label, _)| label.as_str()))?;
    for (state, (label, cost)) in states.into_iter().zip(labeled_costs) {
        if costs[state].replace(*cost).is_some() {
            let requirement = format!("given once for a state, but `{label}` is given twice");
            return Err(Error::InvalidOption { option: "cost", requirement });
        }
    }
    Ok(costs)
}

fn evaluate_formula(
    listed: &Listed,
    parameters: &[Parameter],
    formula: &str,
) -> Result<Vec<Option<f64>>, Error> {
    let option = "cost_formula";
    let Some(states) = listed.names.get_variables() else {
        return Err(Error::InapplicableOption { option, target: "a model without variables" });
    };
    let constants =
        parameters.iter().filter_map(|parameter| Some((parameter.name.as_str(), parameter.value?)));
    let costs = states.evaluate_expression(formula, constants).map_err(|error| {
        Error::InvalidOption { option, requirement: format!("an expression: {error}") }
    })?;
    // A formula such as `1/I` need not be defined once the chain is absorbed.
    let keep_if_defined = |(state, cost): (usize, f64)| {
        (cost.is_finite() || !listed.chain.is_absorbing(state)).then_some(cost)
    };
    Ok(costs.into_iter().enumerate().map(keep_if_defined).collect())
}

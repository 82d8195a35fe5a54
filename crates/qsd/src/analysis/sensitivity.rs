//! The decay rate's derivatives by a model's own parameters and transitions.
//!
//! Each is the sum over the transitions of the exact derivative by that transition's weight, times
//! the exact derivative of the weight. A parameter without such a derivative gets a finite
//! difference over re-solved models.

use qsd_core::Wide;
use qsd_exact::Sensitivities;
use qsd_load::Listed;
use qsd_models::{DifferentiationVariable, Singularity, select_difference_step};

use crate::context::Context;
use crate::error::Error;
use crate::model::Model;
use crate::model_kind::Parameter;
use crate::options::SolveOptions;
use crate::solve::solve_enumerated;
use crate::solvers::exact::build_exact_options;

/// Where a parameter's value disables a transition, the derivative is taken this near to it:
/// relatively, or absolutely for a value of 0.
const RELATIVE_OFFSET: f64 = 1e-11;
const ZERO_OFFSET: f64 = 1e-150;
/// That offset may change the decay rate's logarithm by this much more than the derivative
/// explains.
const CONTINUITY_TOLERANCE: f64 = 1e-6;

/// The derivatives of the decay rate.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sensitivity {
    /// The decay rate.
    pub decay_rate: Wide,
    /// The derivative by each weight of the chain.
    pub weights: Vec<WeightSensitivity>,
    /// The derivatives by the model's parameters, and then by its named transitions.
    pub parameters: Vec<ParameterSensitivity>,
    /// An estimate of the largest absolute error in the elasticity of a weight.
    pub elasticity_error: f64,
}

/// The derivative of the decay rate by one weight of the chain.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WeightSensitivity {
    /// The source state.
    pub source: usize,
    /// The target state; `None` for an exit.
    pub target: Option<usize>,
    /// The rate or the probability.
    pub weight: f64,
    /// The derivative by it.
    pub derivative: Wide,
}

/// The dependence of the decay rate on one parameter, or on a factor on one named transition.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ParameterSensitivity {
    /// The parameter's or the transition's name.
    pub name: String,
    /// A parameter's value; `None` for a factor.
    pub value: Option<f64>,
    /// The derivative of the decay rate's logarithm; `None` if it does not exist.
    pub relative_derivative: Option<Wide>,
    /// The parameter's step, if the derivative is a finite difference over re-solved models.
    pub difference_step: Option<f64>,
}

impl ParameterSensitivity {
    /// Returns the relative change of the decay rate over that of the parameter or factor.
    pub fn get_elasticity(&self) -> Option<f64> {
        Some((self.relative_derivative? * self.value.unwrap_or(1.0)).to_f64())
    }
}

impl Sensitivity {
    /// Returns the elasticity of a `weight`. Those of all the weights sum to 1.
    pub fn compute_elasticity(&self, weight: &WeightSensitivity) -> Wide {
        weight.derivative * weight.weight / self.decay_rate
    }

    /// Returns the derivative of the decay rate by a `parameter` that has a value.
    pub fn compute_derivative(&self, parameter: &ParameterSensitivity) -> Option<Wide> {
        parameter.value?;
        Some(self.decay_rate * parameter.relative_derivative?)
    }
}

/// A model, its enumeration, and the derivatives of its decay rate by the weights of that.
struct Linearization<'a> {
    model: &'a Model,
    listed: &'a Listed,
    by_weight: Sensitivities,
    options: &'a SolveOptions,
    context: &'a Context<'a>,
}

pub(super) fn compute_sensitivity(
    model: &Model,
    listed: &Listed,
    exact_options: &qsd_exact::Options,
    options: &SolveOptions,
    context: &Context,
) -> Result<Sensitivity, Error> {
    let by_weight = differentiate_decay_rate(listed, exact_options)?;
    let linearization = Linearization { model, listed, by_weight, options, context };
    let mut parameters = Vec::new();
    for (index, parameter) in model.kind.get_parameters().into_iter().enumerate() {
        parameters.push(linearization.differentiate_by_parameter(index, parameter));
    }
    let transition_names =
        model.kind.get_differentiator().map(|differentiator| differentiator.get_transition_names());
    for (index, name) in transition_names.unwrap_or_default().into_iter().enumerate() {
        let relative_derivative =
            linearization.apply_chain_rule(DifferentiationVariable::Transition(index)).ok();
        parameters.push(ParameterSensitivity {
            name,
            value: None,
            relative_derivative,
            difference_step: None,
        });
    }

    let by_weight = linearization.by_weight;
    let mut weights = Vec::with_capacity(by_weight.transition_derivatives.len());
    let transitions = listed.chain.get_transitions().iter_entries();
    for ((source, target, weight), &derivative) in
        transitions.zip(&by_weight.transition_derivatives)
    {
        weights.push(WeightSensitivity { source, target: Some(target), weight, derivative });
    }
    for (source, (&weight, &derivative)) in
        listed.chain.get_exits().iter().zip(&by_weight.exit_derivatives).enumerate()
    {
        if weight > 0.0 {
            weights.push(WeightSensitivity { source, target: None, weight, derivative });
        }
    }
    Ok(Sensitivity {
        decay_rate: by_weight.decay_rate,
        weights,
        parameters,
        elasticity_error: by_weight.elasticity_error,
    })
}

/// Returns the derivatives of the decay rate by each weight of `listed`.
fn differentiate_decay_rate(
    listed: &Listed,
    options: &qsd_exact::Options,
) -> Result<Sensitivities, Error> {
    listed.check_start_survives()?;
    qsd_exact::compute_sensitivities(&listed.chain, options).map_err(|error| match error {
        // This error indexes only the surviving states. A solve gives the same one with labels.
        qsd_exact::Error::NoQsd(error) => {
            let result = solve_enumerated(
                listed.clone().into(),
                &SolveOptions::default(),
                &Context::default(),
            );
            result.err().unwrap_or_else(|| Error::from_no_qsd(error, &listed.names))
        }
        other => other.into(),
    })
}

impl Linearization<'_> {
    /// Returns the exact derivative of the decay rate's logarithm by `variable`.
    fn apply_chain_rule(&self, variable: DifferentiationVariable) -> Result<Wide, Singularity> {
        let differentiator = self.model.kind.get_differentiator().ok_or(Singularity::NotSmooth)?;
        let inner_derivatives = differentiator.differentiate_weights(variable, self.listed)?;
        let outer_derivatives =
            self.by_weight.transition_derivatives.iter().chain(&self.by_weight.exit_derivatives);
        let terms = outer_derivatives.zip(inner_derivatives).map(|(&outer, inner)| outer * inner);
        Ok(terms.sum::<Wide>() / self.by_weight.decay_rate)
    }

    fn differentiate_by_parameter(
        &self,
        index: usize,
        parameter: Parameter,
    ) -> ParameterSensitivity {
        let Parameter { name, value } = parameter;
        let differentiator = self.model.kind.get_differentiator();
        let mut step = differentiator
            .and_then(|differentiator| differentiator.find_structural_step(index, self.listed));
        let mut relative_derivative = None;
        if step.is_none() {
            relative_derivative =
                match self.apply_chain_rule(DifferentiationVariable::Parameter(index)) {
                    Ok(derivative) => Some(derivative),
                    Err(Singularity::DisabledTransition) => {
                        value.and_then(|value| self.differentiate_one_sided(index, &name, value))
                    }
                    Err(Singularity::NotSmooth) => None,
                };
            // At 0 the parameter has no scale from which to choose a step.
            if relative_derivative.is_none() {
                step = value
                    .filter(|&value| value != 0.0)
                    .map(|value| select_difference_step(value, 0.0));
            }
        }
        if let (Some(value), Some(step)) = (value, step) {
            relative_derivative = self.compute_finite_difference(&name, value, step);
        }
        ParameterSensitivity {
            name,
            value,
            relative_derivative,
            difference_step: relative_derivative.and(step),
        }
    }

    /// Differentiates exactly at a value just beside `value`, where the transition is enabled.
    /// Returns `None` if the decay rate is discontinuous there.
    fn differentiate_one_sided(&self, index: usize, name: &str, value: f64) -> Option<Wide> {
        let offset = if value == 0.0 { ZERO_OFFSET } else { RELATIVE_OFFSET * value };
        [offset, -offset].into_iter().find_map(|offset| {
            let model = self.model.with_parameter(name, value + offset).ok()?;
            let listed = model.clone().into_listed(self.options, self.context).ok()?;
            let exact_options = build_exact_options(&listed, self.options, self.context);
            let by_weight = differentiate_decay_rate(&listed, &exact_options).ok()?;
            let rate_ratio = by_weight.decay_rate / self.by_weight.decay_rate;
            let shifted = Linearization { model: &model, listed: &listed, by_weight, ..*self };
            let derivative =
                shifted.apply_chain_rule(DifferentiationVariable::Parameter(index)).ok()?
                    * rate_ratio;
            let unexplained_change = (rate_ratio - Wide::ONE - derivative * offset).abs();
            (unexplained_change <= rate_ratio * CONTINUITY_TOLERANCE).then_some(derivative)
        })
    }

    /// Returns the central difference of the decay rate's logarithm, or a one-sided one if the
    /// model is invalid on the other side.
    fn compute_finite_difference(&self, name: &str, value: f64, step: f64) -> Option<Wide> {
        let solve_at = |value: f64| {
            let model = self.model.with_parameter(name, value).ok()?;
            let answer = solve_enumerated(model, self.options, self.context).ok()?;
            answer.converged().then_some((value, answer.solution.decay_rate))
        };
        let center = (value, self.by_weight.decay_rate);
        let (lower_value, lower_rate) = solve_at(value - step).unwrap_or(center);
        let (upper_value, upper_rate) = solve_at(value + step).unwrap_or(center);
        let slope = (upper_rate / lower_rate).ln() / (upper_value - lower_value);
        slope.is_finite().then(|| slope.into())
    }
}

//! Exact derivatives of a model's weights, and the parameters for which those do not suffice.

use qsd_core::Chain;

use super::definition::Definition;
use super::model::Population;
use crate::expression::{Expression, Operand, Program, Symbol};
use crate::states::States;

/// The quantity with respect to which the weights are differentiated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DifferentiationVariable {
    /// The parameter with this index, including its effect on the parameters that depend on it.
    Parameter(usize),
    /// A factor, equal to 1, on the weight of the transition with this index.
    Transition(usize),
}

/// The reason that the weights have no derivative on the enumerated states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Singularity {
    /// A weight is not differentiable, or its derivative is infinite.
    NotSmooth,
    /// A weight is zero and its derivative is not, so any change would enable its transition.
    DisabledTransition,
}

/// The changes of a parameter that change the model's integer quantities by one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct StructuralSteps {
    /// The step that changes every bound, transition amount and threshold that depends on the
    /// parameter. It is `None` if none does, and zero if one does but its step is unknown.
    pub structure: Option<f64>,
    /// The step that changes the start state, or `None` if that does not depend on the parameter.
    pub start: Option<f64>,
}

/// A program for a model's expressions, in which one parameter is a register and not a constant.
struct ParameterProgram<'a> {
    program: Program,
    symbols: Vec<Symbol<'a>>,
    parameter_register: usize,
}

impl<'a> ParameterProgram<'a> {
    /// Creates a program for the parameter at `parameter_index`. For `None`, no expression reads
    /// the parameter register.
    fn new(model: &'a Population, parameter_index: Option<usize>) -> ParameterProgram<'a> {
        let mut program = Program::new(model.variable_names.len());
        let value = parameter_index.map_or(0.0, |index| model.parameter_values[index]);
        let parameter_register = program.assign_register(Operand::Constant(value));
        let mut compiled = ParameterProgram { program, symbols: Vec::new(), parameter_register };
        for (index, (name, expression)) in model.definition.parameters.iter().enumerate() {
            let operand = if Some(index) == parameter_index {
                Operand::Register(parameter_register)
            } else {
                compiled.add_expression(expression)
            };
            compiled.symbols.push(Symbol { name: &name.text, operand });
        }
        compiled.symbols.extend(Symbol::bind_variables(&model.variable_names));
        compiled
    }

    fn add_expression(&mut self, expression: &Expression) -> Operand {
        expression
            .compile_into(&mut self.program, &self.symbols)
            .expect("the expression was compiled with the model")
    }

    /// Adds expressions in the parameters, and returns the registers of those that depend on the
    /// selected parameter.
    fn add_dependent_constants<'e>(
        &mut self,
        expressions: impl Iterator<Item = &'e Expression>,
    ) -> Vec<usize> {
        let mut registers = Vec::new();
        for expression in expressions {
            if let Operand::Register(register) = self.add_expression(expression) {
                registers.push(register);
            }
        }
        registers
    }

    fn evaluate_state(&self, registers: &mut [f64], state: &[i32]) {
        self.program.evaluate_registers(registers, state.iter().copied().map(f64::from));
    }
}

impl Population {
    /// Returns how the parameter at `index` affects the state space and the conditions.
    ///
    /// # Panics
    /// Panics if `index` is not below the number of parameters.
    pub fn find_structural_steps(&self, index: usize) -> StructuralSteps {
        let Definition { absorbed_when, variables, transitions, .. } = &self.definition;
        let mut compiled = ParameterProgram::new(self, Some(index));
        let bounds = variables.iter().flat_map(|variable| variable.min.iter().chain(&variable.max));
        let amounts =
            transitions.iter().flat_map(|transition| &transition.change).map(|(_, amount)| amount);
        let integer_registers = compiled.add_dependent_constants(bounds.chain(amounts));
        let start_registers =
            compiled.add_dependent_constants(variables.iter().map(|variable| &variable.start));
        for transition in transitions {
            compiled.add_expression(&transition.weight);
        }
        compiled.add_expression(absorbed_when);

        let mut registers = compiled.program.create_registers();
        compiled.evaluate_state(&mut registers, &self.start_state);
        let compute_tangents = |input_register: usize| {
            let mut tangents = Vec::new();
            compiled.program.compute_tangents(&registers, input_register, &mut tangents);
            tangents
        };
        let parameter_tangents = compute_tangents(compiled.parameter_register);
        let variable_tangents: Vec<Vec<f64>> = (0..variables.len()).map(compute_tangents).collect();

        let compute_unit_step = |&register: &usize| parameter_tangents[register].abs().recip();
        let thresholds = compiled.program.find_thresholds(compiled.parameter_register);
        let threshold_steps = thresholds.iter().map(|threshold| {
            let slopes = variable_tangents.iter().map(|tangents| threshold.compute_slope(tangents));
            slopes.fold(0.0, f64::max) / threshold.compute_slope(&parameter_tangents)
        });
        let structure_steps =
            integer_registers.iter().map(compute_unit_step).chain(threshold_steps);
        let start_steps = start_registers.iter().map(compute_unit_step);
        let replace_non_finite = |step: f64| if step.is_finite() { step } else { 0.0 };
        StructuralSteps {
            structure: structure_steps.map(replace_non_finite).reduce(f64::max),
            start: start_steps.map(replace_non_finite).reduce(f64::min),
        }
    }

    /// Returns the derivative with respect to `variable` of each transition weight of `chain`, and
    /// then of each exit.
    ///
    /// `states` and `chain` must come from [`list`](Self::list); states of the chain may have been
    /// made absorbing. A weight that is a closure does not depend on any parameter.
    ///
    /// # Errors
    /// Returns the [`Singularity`] of the first weight that has no derivative.
    pub fn differentiate_weights(
        &self,
        variable: DifferentiationVariable,
        states: &States,
        chain: &Chain,
    ) -> Result<Vec<f64>, Singularity> {
        let parameter_index = match variable {
            DifferentiationVariable::Parameter(index) => Some(index),
            DifferentiationVariable::Transition(_) => None,
        };
        let mut compiled = ParameterProgram::new(self, parameter_index);
        let mut weight_registers = Vec::new();
        for transition in &self.definition.transitions {
            let weight = compiled.add_expression(&transition.weight);
            weight_registers.push(compiled.program.assign_register(weight));
        }
        let mut registers = compiled.program.create_registers();
        let mut tangents = Vec::new();
        let mut accumulator = DerivativeAccumulator::new(self, states, chain);
        for state in (0..chain.states()).filter(|&state| !chain.is_absorbing(state)) {
            compiled.evaluate_state(&mut registers, states.get_values(state));
            let input_register = compiled.parameter_register;
            compiled.program.compute_tangents(&registers, input_register, &mut tangents);
            for (transition, &register) in weight_registers.iter().enumerate() {
                let weight = registers[register];
                let derivative = if variable == DifferentiationVariable::Transition(transition) {
                    weight.max(0.0)
                } else {
                    tangents[register]
                };
                accumulator.add_derivative(state, transition, weight, derivative)?;
            }
        }
        Ok(accumulator.derivatives)
    }
}

/// Sums the derivatives of a model's transitions into the entries and exits of its chain.
struct DerivativeAccumulator<'a> {
    model: &'a Population,
    states: &'a States,
    chain: &'a Chain,
    condition_registers: Vec<f64>,
    target: Vec<i32>,
    /// One element for each entry of the chain, and then one for each exit.
    derivatives: Vec<f64>,
}

impl<'a> DerivativeAccumulator<'a> {
    fn new(model: &'a Population, states: &'a States, chain: &'a Chain) -> Self {
        DerivativeAccumulator {
            model,
            states,
            chain,
            condition_registers: model.absorbing_condition.create_registers(),
            target: Vec::new(),
            derivatives: vec![0.0; chain.get_transitions().get_values().len() + chain.states()],
        }
    }

    /// Adds the `derivative` of the `weight` of the transition at `index` from `state`, unless the
    /// transition is blocked.
    #[inline]
    fn add_derivative(
        &mut self,
        state: usize,
        index: usize,
        weight: f64,
        derivative: f64,
    ) -> Result<(), Singularity> {
        let transition = &self.model.transitions[index];
        if derivative == 0.0 || transition.is_self_transition() {
            return Ok(());
        }
        self.target.clear();
        self.target.extend(transition.iter_target(self.states.get_values(state)));
        let condition = self
            .model
            .evaluate_condition(&mut self.condition_registers, self.target.iter().copied());
        let is_absorption = condition != 0.0 && !condition.is_nan();
        if !is_absorption && !self.is_target_in_range() {
            return Ok(());
        }
        if !derivative.is_finite() {
            return Err(Singularity::NotSmooth);
        }
        if weight <= 0.0 {
            return Err(Singularity::DisabledTransition);
        }
        if is_absorption {
            let entry_count = self.chain.get_transitions().get_values().len();
            self.derivatives[entry_count + state] += derivative;
        } else if let Some(entry) = self.find_target_entry(state) {
            self.derivatives[entry] += derivative;
        }
        Ok(())
    }

    fn is_target_in_range(&self) -> bool {
        let bounds = self.model.min_values.iter().zip(&self.model.max_values);
        self.target
            .iter()
            .zip(bounds)
            .all(|(&value, (&min, max))| value >= min && max.is_none_or(|max| value <= max))
    }

    /// Returns the index of the chain's entry from `state` to the current target, or `None` if the
    /// target is beyond the cap of an unbounded variable.
    fn find_target_entry(&self, state: usize) -> Option<usize> {
        let matrix = self.chain.get_transitions();
        let (columns, _) = matrix.get_row_slices(state);
        let is_target = |&column: &u32| self.states.get_values(column as usize) == self.target;
        let offset = columns.iter().position(is_target)?;
        Some(matrix.get_row_range(state).start + offset)
    }
}

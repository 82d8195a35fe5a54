//! Validation of a definition, and its compilation to a population model.

use super::definition::{Definition, Transition, Variable};
use super::model::{CompiledTransition, MAX_VARIABLE_VALUE, Population};
use crate::error::{ModelError, ModelErrorKind};
use crate::expression::{
    COMPARISON_TOLERANCE, CompiledExpression, Expression, Operand, Program, SourceText, Symbol,
    is_valid_name,
};

/// The conversion of a constant that is not an integer.
#[derive(Clone, Copy)]
enum Rounding {
    Nearest,
    Up,
    Down,
    /// The constant must be an integer.
    Forbidden,
}

/// The names that have been declared: first the parameters, and then the variables.
#[derive(Default)]
struct Scope<'a> {
    symbols: Vec<Symbol<'a>>,
    parameter_count: usize,
}

impl<'a> Scope<'a> {
    fn declare_symbol(&mut self, name: &'a SourceText, operand: Operand) -> Result<(), ModelError> {
        if !is_valid_name(&name.text) {
            return Err(name.create_error(ModelErrorKind::InvalidName(name.text.clone())));
        }
        if self.symbols.iter().any(|symbol| symbol.name == name.text) {
            return Err(name.create_error(ModelErrorKind::DuplicateName(name.text.clone())));
        }
        self.symbols.push(Symbol { name: &name.text, operand });
        Ok(())
    }

    /// Evaluates and declares a parameter, and returns its value.
    fn declare_parameter(
        &mut self,
        name: &'a SourceText,
        value: &Expression,
    ) -> Result<f64, ModelError> {
        let value = self
            .evaluate_constant(value, &|| format!("parameter `{}`", name.text))
            .map_err(|error| ModelError { parameter: Some(name.text.clone()), ..error })?;
        self.declare_symbol(name, Operand::Constant(value))?;
        self.parameter_count += 1;
        Ok(value)
    }

    /// Returns the value of an `expression` in the parameters. `format_name` describes it in
    /// errors.
    fn evaluate_constant(
        &self,
        expression: &Expression,
        format_name: &dyn Fn() -> String,
    ) -> Result<f64, ModelError> {
        let parameters = &self.symbols[..self.parameter_count];
        let kind = match expression.compile_into(&mut Program::new(0), parameters)? {
            Operand::Constant(value) if value.is_finite() => return Ok(value),
            Operand::Constant(value) => {
                ModelErrorKind::InvalidValue { name: format_name(), allowed: "finite", value }
            }
            Operand::Register(_) => ModelErrorKind::NonConstantValue { name: format_name() },
        };
        Err(expression.create_error(kind))
    }

    /// Returns the value of an `expression` in the parameters as an integer. `rounding` applies
    /// only if it differs from an integer by more than a rounding error.
    fn evaluate_integer(
        &self,
        expression: &Expression,
        rounding: Rounding,
        format_name: &dyn Fn() -> String,
    ) -> Result<i32, ModelError> {
        let value = self.evaluate_constant(expression, format_name)?;
        let is_integer = (value - value.round()).abs() <= COMPARISON_TOLERANCE * value.abs();
        let rounded_value = match if is_integer { Rounding::Nearest } else { rounding } {
            Rounding::Nearest => Some(value.round()),
            Rounding::Up => Some(value.ceil()),
            Rounding::Down => Some(value.floor()),
            Rounding::Forbidden => None,
        };
        match rounded_value {
            Some(integer) if integer.abs() <= f64::from(MAX_VARIABLE_VALUE) => Ok(integer as i32),
            _ => Err(expression.create_error(ModelErrorKind::InvalidValue {
                name: format_name(),
                allowed: "an integer between -1e9 and 1e9",
                value,
            })),
        }
    }

    fn evaluate_range(&self, variable: &Variable) -> Result<VariableRange, ModelError> {
        let evaluate_field = |field: &str, expression: &Expression, rounding: Rounding| {
            let format_name = || format!("the {field} of `{}`", variable.name.text);
            self.evaluate_integer(expression, rounding, &format_name)
        };
        let start = evaluate_field("start", &variable.start, Rounding::Nearest)?;
        let min = match &variable.min {
            Some(min) => evaluate_field("min", min, Rounding::Up)?,
            None => 0,
        };
        let max = match &variable.max {
            Some(max) => Some(evaluate_field("max", max, Rounding::Down)?),
            None => None,
        };
        Ok(VariableRange { start, min, max })
    }

    /// Evaluates the changes of `transition`, and compiles its weight into `weight_program`.
    fn compile_transition(
        &self,
        transition: &Transition,
        weight_program: &mut Program,
    ) -> Result<CompiledTransition, ModelError> {
        let variable_names = self.symbols[self.parameter_count..].iter().map(|symbol| symbol.name);
        let mut change = vec![0; variable_names.len()];
        for (name, amount) in &transition.change {
            let format_name =
                || format!("the change of `{}` in transition `{}`", name.text, transition.name);
            let amount = self.evaluate_integer(amount, Rounding::Forbidden, &format_name)?;
            let Some(variable) = variable_names.clone().position(|other| other == name.text) else {
                let kind = ModelErrorKind::from_unknown_name(&name.text, variable_names);
                return Err(name.create_error(kind));
            };
            change[variable] = amount;
        }
        let weight = transition.weight.compile_into(weight_program, &self.symbols)?;
        Ok(CompiledTransition { change, weight_register: weight_program.assign_register(weight) })
    }
}

/// The evaluated start and bounds of a variable.
struct VariableRange {
    start: i32,
    min: i32,
    max: Option<i32>,
}

impl Population {
    /// Validates and compiles `definition`.
    ///
    /// # Errors
    /// Returns an error if there is no variable or no transition, a name is invalid, duplicated or
    /// unknown, an expression has invalid syntax, a constant is out of range, or the start state is
    /// out of range or absorbed. Weights are validated when they are evaluated in a state.
    pub fn new(definition: &Definition) -> Result<Population, ModelError> {
        let Definition { absorbed_when, parameters, variables, transitions, .. } = definition;
        if variables.is_empty() || transitions.is_empty() {
            return Err(ModelErrorKind::EmptyModel.into());
        }
        let mut scope = Scope::default();
        let mut parameter_values = Vec::new();
        for (name, value) in parameters {
            parameter_values.push(scope.declare_parameter(name, value)?);
        }
        let mut ranges = Vec::new();
        for (register, variable) in variables.iter().enumerate() {
            scope.declare_symbol(&variable.name, Operand::Register(register))?;
            ranges.push(scope.evaluate_range(variable)?);
        }
        let mut weight_program = Program::new(variables.len());
        let transitions = transitions
            .iter()
            .map(|transition| scope.compile_transition(transition, &mut weight_program))
            .collect::<Result<_, _>>()?;
        let absorbing_condition =
            CompiledExpression::new(absorbed_when, variables.len(), &scope.symbols)?;

        let population = Population {
            definition: definition.clone(),
            parameter_values,
            variable_names: variables.iter().map(|variable| variable.name.text.clone()).collect(),
            start_state: ranges.iter().map(|range| range.start).collect(),
            min_values: ranges.iter().map(|range| range.min).collect(),
            max_values: ranges.iter().map(|range| range.max).collect(),
            transitions,
            weight_program,
            absorbing_condition,
        };
        population
            .validate_start_state()
            .map_err(|error| variables[error.variable].start.create_error(error.kind))?;
        Ok(population)
    }

    /// Returns the model with the parameter at `index` set to `value`. A start state from
    /// [`with_start_label`](Self::with_start_label) is kept. To select a parameter by name, use
    /// [`Definition::set_parameter`].
    ///
    /// # Errors
    /// Returns the errors of [`new`](Self::new).
    ///
    /// # Panics
    /// Panics if `index` is not below the number of parameters.
    pub fn with_parameter(&self, index: usize, value: f64) -> Result<Population, ModelError> {
        let mut definition = self.definition.clone();
        let has_custom_start = Population::new(&definition)
            .is_ok_and(|original| original.start_state != self.start_state);
        if has_custom_start {
            for (variable, &start) in definition.variables.iter_mut().zip(&self.start_state) {
                variable.start = start.into();
            }
        }
        let (_, parameter_value) = &mut definition.parameters[index];
        *parameter_value = value.into();
        Population::new(&definition)
    }
}

//! Evaluation of a single expression: at one point, over a range of indices, or in every state.

use std::ops::RangeInclusive;

use super::program::{Program, Symbol};
use super::source::Expression;
use crate::error::{ModelError, ModelErrorKind};
use crate::states::States;

/// A program with one result.
#[derive(Clone, Debug)]
pub(crate) struct CompiledExpression {
    program: Program,
    result_register: usize,
}

impl CompiledExpression {
    pub(crate) fn new(
        expression: &Expression,
        variable_count: usize,
        symbols: &[Symbol],
    ) -> Result<CompiledExpression, ModelError> {
        let mut program = Program::new(variable_count);
        let result = expression.compile_into(&mut program, symbols)?;
        let result_register = program.assign_register(result);
        Ok(CompiledExpression { program, result_register })
    }

    /// Returns new registers for [`compute_value`](Self::compute_value).
    pub(crate) fn create_registers(&self) -> Vec<f64> {
        self.program.create_registers()
    }

    /// Returns the value at `variables`.
    #[inline]
    pub(crate) fn compute_value(
        &self,
        registers: &mut [f64],
        variables: impl Iterator<Item = f64>,
    ) -> f64 {
        self.program.evaluate_registers(registers, variables);
        registers[self.result_register]
    }

    /// Returns whether the value can depend on the variable with index `variable`.
    pub(crate) fn reads_variable(&self, variable: usize) -> bool {
        self.result_register == variable || self.program.reads_variable(variable)
    }
}

/// Returns the value of the expression `text` at each `i` in `indices`, with `N = state_count`.
///
/// # Errors
/// Returns an error if `text` has invalid syntax, or uses a name other than `i` and `N`.
pub fn evaluate_over_range(
    text: &str,
    indices: RangeInclusive<usize>,
    state_count: usize,
) -> Result<Vec<f64>, ModelErrorKind> {
    let symbols = [Symbol::from_register("i", 0), Symbol::from_constant("N", state_count as f64)];
    let expression =
        CompiledExpression::new(&text.into(), 1, &symbols).map_err(|error| error.kind)?;
    let mut registers = expression.create_registers();
    let compute_value =
        |index: usize| expression.compute_value(&mut registers, [index as f64].into_iter());
    Ok(indices.map(compute_value).collect())
}

impl States {
    /// Returns the value in each state of the expression `text`, which may use the variables and
    /// the named `constants`.
    ///
    /// # Errors
    /// Returns an error if `text` has invalid syntax or an unknown name. Its span is in `text`.
    pub fn evaluate_expression<'a>(
        &'a self,
        text: &str,
        constants: impl Iterator<Item = (&'a str, f64)>,
    ) -> Result<Vec<f64>, ModelError> {
        let variable_names = self.get_variable_names();
        let symbols: Vec<Symbol> = Symbol::bind_variables(variable_names)
            .chain(constants.map(|(name, value)| Symbol::from_constant(name, value)))
            .collect();
        let expression = CompiledExpression::new(&text.into(), variable_names.len(), &symbols)?;
        let mut registers = expression.create_registers();
        let compute_value = |values: &[i32]| {
            expression.compute_value(&mut registers, values.iter().copied().map(f64::from))
        };
        Ok(self.iter().map(compute_value).collect())
    }
}

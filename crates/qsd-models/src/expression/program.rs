//! A flat register program that evaluates any number of expressions in the same variables.

use std::fmt;
use std::sync::Arc;

use super::operation::Operation;

/// The value of a name or of a subexpression.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Operand {
    Constant(f64),
    /// The index of a register. The variables occupy the first registers.
    Register(usize),
}

/// A name that an expression may use.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Symbol<'a> {
    pub(crate) name: &'a str,
    pub(crate) operand: Operand,
}

impl<'a> Symbol<'a> {
    pub(crate) fn from_constant(name: &'a str, value: f64) -> Symbol<'a> {
        Symbol { name, operand: Operand::Constant(value) }
    }

    pub(crate) fn from_register(name: &'a str, register: usize) -> Symbol<'a> {
        Symbol { name, operand: Operand::Register(register) }
    }

    /// Returns one symbol for each of `variable_names`, bound to that variable's register.
    pub(crate) fn bind_variables(variable_names: &'a [String]) -> impl Iterator<Item = Symbol<'a>> {
        variable_names.iter().enumerate().map(|(index, name)| Symbol::from_register(name, index))
    }
}

type StateFunction = dyn Fn(&[f64]) -> f64 + Send + Sync;

/// A user's function of the variables. Two are equal only if one is a clone of the other.
#[derive(Clone)]
pub(super) struct Closure(pub(super) Arc<StateFunction>);

impl fmt::Debug for Closure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Closure").finish_non_exhaustive()
    }
}

impl PartialEq for Closure {
    fn eq(&self, other: &Closure) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// An operation, with the registers of its result and operands.
#[derive(Clone, Copy, Debug)]
pub(super) struct Instruction {
    pub(super) operation: Operation,
    pub(super) result: u32,
    pub(super) left: u32,
    pub(super) right: u32,
}

/// A closure, with the register of its result. No instruction reads that register.
#[derive(Clone, Debug)]
struct ClosureCall {
    closure: Closure,
    result: usize,
}

/// Expressions in the same variables, compiled to be evaluated together.
#[derive(Clone, Debug)]
pub(crate) struct Program {
    variable_count: usize,
    /// The registers before an evaluation, which include the constants.
    initial_registers: Vec<f64>,
    instructions: Vec<Instruction>,
    closure_calls: Vec<ClosureCall>,
}

impl Program {
    pub(crate) fn new(variable_count: usize) -> Program {
        Program {
            variable_count,
            initial_registers: vec![0.0; variable_count],
            instructions: Vec::new(),
            closure_calls: Vec::new(),
        }
    }

    /// Returns the register that holds `operand`, allocating one if it is a constant.
    pub(crate) fn assign_register(&mut self, operand: Operand) -> usize {
        match operand {
            Operand::Register(register) => register,
            Operand::Constant(value) => {
                self.initial_registers.push(value);
                self.initial_registers.len() - 1
            }
        }
    }

    /// Appends an instruction and returns its result, or folds it if both operands are constants.
    pub(super) fn emit_instruction(
        &mut self,
        operation: Operation,
        left: Operand,
        right: Operand,
    ) -> Operand {
        if let (Operand::Constant(left), Operand::Constant(right)) = (left, right) {
            return Operand::Constant(operation.compute_result(left, right));
        }
        let result = self.assign_register(Operand::Constant(0.0));
        let left = self.assign_register(left) as u32;
        let right = self.assign_register(right) as u32;
        self.instructions.push(Instruction { operation, result: result as u32, left, right });
        Operand::Register(result)
    }

    /// Appends a call of `closure` on the variables, and returns its result.
    pub(super) fn emit_call(&mut self, closure: Closure) -> Operand {
        let result = self.assign_register(Operand::Constant(0.0));
        self.closure_calls.push(ClosureCall { closure, result });
        Operand::Register(result)
    }

    pub(super) fn get_variable_count(&self) -> usize {
        self.variable_count
    }

    pub(super) fn get_instructions(&self) -> &[Instruction] {
        &self.instructions
    }

    pub(crate) fn get_register_count(&self) -> usize {
        self.initial_registers.len()
    }

    /// Returns whether an instruction reads `variable`. A closure may read any variable.
    pub(super) fn reads_variable(&self, variable: usize) -> bool {
        let is_read_by = |instruction: &Instruction| {
            [instruction.left, instruction.right].contains(&(variable as u32))
        };
        !self.closure_calls.is_empty() || self.instructions.iter().any(is_read_by)
    }

    /// Returns new registers for [`evaluate_registers`](Self::evaluate_registers).
    pub(crate) fn create_registers(&self) -> Vec<f64> {
        self.initial_registers.clone()
    }

    /// Writes to `registers` the value of every expression at `variables`.
    #[inline]
    pub(crate) fn evaluate_registers(
        &self,
        registers: &mut [f64],
        variables: impl Iterator<Item = f64>,
    ) {
        for (register, value) in registers.iter_mut().zip(variables) {
            *register = value;
        }
        for &Instruction { operation, result, left, right } in &self.instructions {
            registers[result as usize] =
                operation.compute_result(registers[left as usize], registers[right as usize]);
        }
        if !self.closure_calls.is_empty() {
            self.call_closures(registers);
        }
    }

    /// Not inlined, so that a program without closures pays only for one predictable branch.
    #[inline(never)]
    fn call_closures(&self, registers: &mut [f64]) {
        for ClosureCall { closure: Closure(function), result } in &self.closure_calls {
            registers[*result] = function(&registers[..self.variable_count]);
        }
    }
}

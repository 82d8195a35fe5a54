//! Arithmetic expressions, compiled to a flat program over numbered registers.
//!
//! All arithmetic is floating-point. A comparison gives 1 or 0, and any value but 0 is true.
//! Values that differ only by rounding are equal, so that `I == 0.29 * 100` holds at `I = 29`.

mod derivative;
mod evaluation;
mod lexer;
mod operation;
mod parser;
mod program;
mod source;
#[cfg(test)]
mod tests;

pub(crate) use evaluation::CompiledExpression;
pub use evaluation::evaluate_over_range;
pub(crate) use lexer::is_valid_name;
pub(crate) use operation::COMPARISON_TOLERANCE;
pub(crate) use program::{Operand, Program, Symbol};
pub use source::{Expression, SourceText};

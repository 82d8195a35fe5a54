//! The grammar of expressions, parsed by precedence climbing.

use std::ops::Range;

use super::lexer::{find_next_token, is_mantissa_character, is_name_character};
use super::operation::Operation;
use super::program::{Operand, Program, Symbol};
use crate::error::{ModelError, ModelErrorKind};

/// The deepest nesting of an expression, which bounds the parser's recursion.
pub(super) const MAX_NESTING_DEPTH: usize = 100;

const FUNCTIONS: [&str; 7] = ["if", "min", "max", "exp", "ln", "sqrt", "abs"];
const ZERO: Operand = Operand::Constant(0.0);

/// The precedence of the operators, from lowest to highest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Lowest,
    Or,
    And,
    Not,
    Comparison,
    Sum,
    Product,
    Sign,
    Power,
}

struct BinaryOperator {
    operation: Operation,
    precedence: Precedence,
    /// Whether the operands are exchanged, as `a > b` is compiled to `b < a`.
    is_reversed: bool,
}

impl BinaryOperator {
    fn from_token(token: &str) -> Option<BinaryOperator> {
        let (operation, precedence) = match token {
            "or" => (Operation::Or, Precedence::Or),
            "and" => (Operation::And, Precedence::And),
            "<" | ">" => (Operation::Less, Precedence::Comparison),
            "<=" | ">=" => (Operation::LessOrEqual, Precedence::Comparison),
            "==" => (Operation::Equal, Precedence::Comparison),
            "!=" => (Operation::NotEqual, Precedence::Comparison),
            "+" => (Operation::Add, Precedence::Sum),
            "-" | "−" => (Operation::Subtract, Precedence::Sum),
            "*" => (Operation::Multiply, Precedence::Product),
            "/" => (Operation::Divide, Precedence::Product),
            "^" | "**" => (Operation::Power, Precedence::Power),
            _ => return None,
        };
        Some(BinaryOperator { operation, precedence, is_reversed: token.starts_with('>') })
    }

    /// Returns the precedence that operators in the right operand must exceed. A power is
    /// right-associative, so its exponent may contain another.
    fn get_right_precedence(&self) -> Precedence {
        if self.precedence == Precedence::Power { Precedence::Sign } else { self.precedence }
    }
}

/// Compiles `text` into `program`, and returns its result: a constant if it uses no register.
/// The span of an error is relative to `text`.
pub(super) fn compile_text(
    program: &mut Program,
    text: &str,
    symbols: &[Symbol],
) -> Result<Operand, ModelError> {
    let mut parser =
        Parser { program, text, symbols, token_span: find_next_token(text, 0), depth: 0 };
    let result = parser.parse_expression(Precedence::Lowest)?;
    parser.expect_token("", "an operator")?;
    Ok(result)
}

struct Parser<'a> {
    program: &'a mut Program,
    text: &'a str,
    symbols: &'a [Symbol<'a>],
    /// The span of the next token; empty at the end of `text`.
    token_span: Range<usize>,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn peek_token(&self) -> &'a str {
        &self.text[self.token_span.clone()]
    }

    fn consume_token(&mut self) {
        self.token_span = find_next_token(self.text, self.token_span.end);
    }

    /// Returns the error that the next token is not `expected`.
    fn create_syntax_error(&self, expected: &'static str) -> ModelError {
        let found = match self.peek_token() {
            "" => "the end of the expression".to_owned(),
            "=" => "`=`; equality is written `==`".to_owned(),
            token @ ("&" | "|" | "!") => {
                format!("`{token}`; the logical operators are `and`, `or` and `not`")
            }
            token => format!("`{token}`"),
        };
        ModelError::new(ModelErrorKind::Syntax { expected, found }, Some(self.token_span.clone()))
    }

    fn expect_token(&mut self, token: &str, expected: &'static str) -> Result<(), ModelError> {
        if self.peek_token() != token {
            return Err(self.create_syntax_error(expected));
        }
        self.consume_token();
        Ok(())
    }

    /// Parses an expression whose binary operators all exceed `outer_precedence`.
    fn parse_expression(&mut self, outer_precedence: Precedence) -> Result<Operand, ModelError> {
        self.depth += 1;
        if self.depth > MAX_NESTING_DEPTH {
            let kind = ModelErrorKind::NestingTooDeep { limit: MAX_NESTING_DEPTH };
            return Err(ModelError::new(kind, Some(self.token_span.clone())));
        }
        let mut left = self.parse_operand()?;
        let mut has_comparison = false;
        while let Some(operator) = BinaryOperator::from_token(self.peek_token())
            && operator.precedence > outer_precedence
        {
            if operator.precedence == Precedence::Comparison {
                if has_comparison {
                    return Err(self.create_syntax_error("`and` between two comparisons"));
                }
                has_comparison = true;
            }
            self.consume_token();
            let right = self.parse_expression(operator.get_right_precedence())?;
            left = if operator.is_reversed {
                self.program.emit_instruction(operator.operation, right, left)
            } else {
                self.program.emit_instruction(operator.operation, left, right)
            };
        }
        self.depth -= 1;
        Ok(left)
    }

    fn parse_operand(&mut self) -> Result<Operand, ModelError> {
        match self.peek_token() {
            "+" => self.parse_prefix_operand(Precedence::Sign),
            "-" | "−" => {
                let operand = self.parse_prefix_operand(Precedence::Sign)?;
                Ok(self.program.emit_instruction(Operation::Subtract, ZERO, operand))
            }
            "not" => {
                let operand = self.parse_prefix_operand(Precedence::Not)?;
                Ok(self.program.emit_instruction(Operation::Equal, operand, ZERO))
            }
            "(" => {
                let operand = self.parse_prefix_operand(Precedence::Lowest)?;
                self.expect_token(")", "an operator or `)`")?;
                Ok(operand)
            }
            token if token.starts_with(is_mantissa_character) => self.parse_number(),
            token if token.starts_with(is_name_character) => self.parse_name(),
            _ => Err(self.create_operand_error()),
        }
    }

    fn create_operand_error(&self) -> ModelError {
        self.create_syntax_error("a number, a name or `(`")
    }

    /// Consumes a prefix token, and parses the expression after it.
    fn parse_prefix_operand(&mut self, precedence: Precedence) -> Result<Operand, ModelError> {
        self.consume_token();
        self.parse_expression(precedence)
    }

    fn parse_number(&mut self) -> Result<Operand, ModelError> {
        let value = self.peek_token().parse().map_err(|_| self.create_operand_error())?;
        self.consume_token();
        Ok(Operand::Constant(value))
    }

    /// Parses a symbol or a function call.
    fn parse_name(&mut self) -> Result<Operand, ModelError> {
        let name = self.peek_token();
        let name_span = self.token_span.clone();
        self.consume_token();
        let is_call = self.peek_token() == "(";
        let result = if is_call && FUNCTIONS.contains(&name) {
            let arguments = self.parse_arguments()?;
            emit_function(self.program, name, &arguments)
        } else {
            self.resolve_symbol(name, is_call)
        };
        result.map_err(|kind| ModelError::new(kind, Some(name_span)))
    }

    fn resolve_symbol(&self, name: &str, is_call: bool) -> Result<Operand, ModelErrorKind> {
        if let Some(symbol) = self.symbols.iter().find(|symbol| symbol.name == name) {
            return Ok(symbol.operand);
        }
        Err(if is_call && name == "log" {
            ModelErrorKind::UnknownName { name: name.to_owned(), nearest: Some("ln".to_owned()) }
        } else if is_call {
            ModelErrorKind::from_unknown_name(name, FUNCTIONS)
        } else {
            ModelErrorKind::from_unknown_name(name, self.symbols.iter().map(|symbol| symbol.name))
        })
    }

    /// Parses a parenthesised list of one or more expressions.
    fn parse_arguments(&mut self) -> Result<Vec<Operand>, ModelError> {
        let mut arguments = vec![self.parse_prefix_operand(Precedence::Lowest)?];
        while self.peek_token() == "," {
            arguments.push(self.parse_prefix_operand(Precedence::Lowest)?);
        }
        self.expect_token(")", "an operator, `,` or `)`")?;
        Ok(arguments)
    }
}

/// Appends to `program` the instructions of `function`, which is one of [`FUNCTIONS`].
fn emit_function(
    program: &mut Program,
    function: &str,
    arguments: &[Operand],
) -> Result<Operand, ModelErrorKind> {
    let create_count_error = |expected| ModelErrorKind::ArgumentCount {
        function: function.to_owned(),
        expected,
        count: arguments.len(),
    };
    let mut emit_unary = |operation, operand| program.emit_instruction(operation, operand, operand);
    match (function, arguments) {
        ("exp", &[argument]) => Ok(emit_unary(Operation::Exp, argument)),
        ("ln", &[argument]) => Ok(emit_unary(Operation::Ln, argument)),
        ("sqrt", &[argument]) => Ok(emit_unary(Operation::Sqrt, argument)),
        ("abs", &[argument]) => Ok(emit_unary(Operation::Abs, argument)),
        ("if", &[condition, if_true, if_false]) => {
            let negation = program.emit_instruction(Operation::Equal, condition, ZERO);
            let true_term = program.emit_instruction(Operation::Select, condition, if_true);
            let false_term = program.emit_instruction(Operation::Select, negation, if_false);
            Ok(program.emit_instruction(Operation::Add, true_term, false_term))
        }
        ("min" | "max", [first, others @ ..]) if !others.is_empty() => {
            let operation = if function == "min" { Operation::Min } else { Operation::Max };
            let mut result = *first;
            for &argument in others {
                result = program.emit_instruction(operation, result, argument);
            }
            Ok(result)
        }
        ("if", _) => Err(create_count_error("three arguments")),
        ("min" | "max", _) => Err(create_count_error("two or more arguments")),
        _ => Err(create_count_error("one argument")),
    }
}

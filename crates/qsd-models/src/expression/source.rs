//! Names and expressions before compilation, with their locations in the user's source.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::parser::compile_text;
use super::program::{Closure, Operand, Program, Symbol};
use crate::error::{ModelError, ModelErrorKind};

/// A name or the text of an expression, with its location in a source file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SourceText {
    /// The text.
    pub text: String,
    /// The byte offset of `text` in its source, which is added to the span of a [`ModelError`].
    #[serde(skip)]
    pub offset: usize,
}

impl SourceText {
    fn get_span(&self) -> Range<usize> {
        self.offset..self.offset + self.text.len()
    }

    pub(crate) fn create_error(&self, kind: ModelErrorKind) -> ModelError {
        ModelError::new(kind, Some(self.get_span()))
    }
}

impl From<String> for SourceText {
    fn from(text: String) -> SourceText {
        SourceText { text, offset: 0 }
    }
}

impl From<&str> for SourceText {
    fn from(text: &str) -> SourceText {
        text.to_owned().into()
    }
}

#[derive(Clone, Debug, PartialEq)]
enum ExpressionKind {
    Number(f64),
    Text(String),
    Closure(Closure),
}

/// A value in a [`Definition`](crate::Definition): a number, text such as `"R0 * I"`, or a closure.
///
/// Numbers and strings convert with `into`. Text has the operators `or`, `and`, `not`, comparisons,
/// `+ -`, `* /` and `^`, from lowest to highest precedence, and the functions `if`, `min`, `max`,
/// `exp`, `ln`, `sqrt` and `abs`.
///
/// An expression is serialised as a string; serialising a closure is an error.
#[derive(Clone, Debug, PartialEq)]
pub struct Expression {
    kind: ExpressionKind,
    span: Option<Range<usize>>,
}

impl Expression {
    /// Creates a transition weight from a `function` of the variables, in their declared order.
    ///
    /// The values are integers in enumeration and simulation. The drift tests, such as
    /// [`probe_drift`](crate::Population::probe_drift), also pass fractional values. A closure
    /// captures its own constants, so the definition's parameters do not affect it.
    ///
    /// ```
    /// use qsd_core::Time;
    /// use qsd_models::{Definition, Expression, Population, Transition, Variable};
    ///
    /// let fecundities = [0.0, 0.4, 1.5, 2.8, 3.0];
    /// let birth_rate = Expression::from_fn(move |state| fecundities[(state[0] as usize).min(4)]);
    /// let is_extinct = Expression::from_predicate(|state| state[0] == 0.0);
    /// let definition = Definition::new(Time::Continuous, is_extinct)
    ///     .with_variable(Variable::new("n", 3))
    ///     .with_transition(Transition::new("birth", [("n", 1)], birth_rate))
    ///     .with_transition(Transition::new("death", [("n", -1)], "n"));
    /// let enumeration = Population::new(&definition)?.list(&[30], 1000)?;
    /// assert_eq!(enumeration.chain.get_outflow(1), 1.5 + 2.0);
    /// # Ok::<(), qsd_models::ModelError>(())
    /// ```
    pub fn from_fn(function: impl Fn(&[f64]) -> f64 + Send + Sync + 'static) -> Expression {
        Expression { kind: ExpressionKind::Closure(Closure(Arc::new(function))), span: None }
    }

    /// Creates an absorbing condition from a `predicate` of the variables, in their declared order.
    /// It is also called on the targets of transitions that leave the variables' ranges.
    pub fn from_predicate(
        predicate: impl Fn(&[f64]) -> bool + Send + Sync + 'static,
    ) -> Expression {
        Expression::from_fn(move |state| f64::from(predicate(state)))
    }

    /// Returns the expression with its location in a source file set to `span`. For text, the span
    /// must start at the first byte of the text.
    pub fn with_span(self, span: impl Into<Option<Range<usize>>>) -> Expression {
        Expression { span: span.into(), ..self }
    }

    pub(crate) fn create_error(&self, kind: ModelErrorKind) -> ModelError {
        ModelError::new(kind, self.span.clone())
    }

    /// Compiles the expression into `program`, and returns its result.
    pub(crate) fn compile_into(
        &self,
        program: &mut Program,
        symbols: &[Symbol],
    ) -> Result<Operand, ModelError> {
        match &self.kind {
            ExpressionKind::Number(value) => Ok(Operand::Constant(*value)),
            ExpressionKind::Closure(closure) => Ok(program.emit_call(closure.clone())),
            ExpressionKind::Text(text) => {
                compile_text(program, text, symbols).map_err(|error| self.relocate_error(error))
            }
        }
    }

    /// Converts the span of `error` from an offset in the text to an offset in the source.
    fn relocate_error(&self, error: ModelError) -> ModelError {
        let span = match (&self.span, error.span) {
            (Some(outer), Some(inner)) => Some(outer.start + inner.start..outer.start + inner.end),
            _ => None,
        };
        ModelError::new(error.kind, span)
    }
}

impl From<f64> for Expression {
    fn from(value: f64) -> Expression {
        // Adding zero converts −0 to 0, as the parser does.
        Expression { kind: ExpressionKind::Number(value + 0.0), span: None }
    }
}

impl From<i32> for Expression {
    fn from(value: i32) -> Expression {
        f64::from(value).into()
    }
}

impl From<SourceText> for Expression {
    fn from(source: SourceText) -> Expression {
        let span = Some(source.get_span());
        Expression { kind: ExpressionKind::Text(source.text), span }
    }
}

impl From<String> for Expression {
    fn from(text: String) -> Expression {
        SourceText::from(text).into()
    }
}

impl From<&str> for Expression {
    fn from(text: &str) -> Expression {
        SourceText::from(text).into()
    }
}

impl Serialize for Expression {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.kind {
            ExpressionKind::Number(value) => {
                let text = format!("{value:?}");
                serializer.serialize_str(text.strip_suffix(".0").unwrap_or(&text))
            }
            ExpressionKind::Text(text) => serializer.serialize_str(text),
            ExpressionKind::Closure(_) => Err(serde::ser::Error::custom(
                "an expression that is a closure cannot be serialised",
            )),
        }
    }
}

impl<'de> Deserialize<'de> for Expression {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Expression, D::Error> {
        String::deserialize(deserializer).map(Expression::from)
    }
}

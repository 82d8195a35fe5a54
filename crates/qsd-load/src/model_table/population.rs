//! The TOML form of a population model. Each name and expression keeps its span, for errors.

use std::collections::BTreeMap;
use std::ops::Range;

use qsd_core::Time;
use qsd_models::{Definition, Expression, SourceText, Transition, Variable};
use serde::{Deserialize, Serialize};
use toml::{Spanned, Value};

use crate::document::Document;
use crate::error::LoadError;
use crate::options::ParameterValue;
use crate::overrides::Overrides;

pub(super) type SpannedMap<T> = BTreeMap<Spanned<String>, T>;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { start = 10, max = 100 }")]
pub(super) struct VariableTable {
    start: Spanned<Value>,
    min: Option<Spanned<Value>>,
    max: Option<Spanned<Value>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TransitionTable {
    name: Option<String>,
    change: SpannedMap<Spanned<Value>>,
    rate: Option<Spanned<Value>>,
    probability: Option<Spanned<Value>>,
}

/// The parts of a document that define a population model.
pub(super) struct PopulationTables<'a> {
    pub(super) document: &'a Document,
    pub(super) time: Time,
    pub(super) absorbed_when: &'a Spanned<Value>,
    pub(super) parameters: Option<&'a SpannedMap<Spanned<Value>>>,
    pub(super) variables: &'a SpannedMap<VariableTable>,
    pub(super) transitions: &'a [Spanned<TransitionTable>],
}

impl<'a> PopulationTables<'a> {
    pub(super) fn build_definition(
        &self,
        overrides: &mut Overrides<'a>,
    ) -> Result<Definition, LoadError> {
        let mut definition = Definition::new(self.time, self.convert_value(self.absorbed_when)?);
        let mut overridden = Vec::new();
        for (key, value) in self.parameters.map(sort_by_position).unwrap_or_default() {
            let value = match overrides.take_value(key.get_ref()) {
                Some(value) => {
                    overridden.push((key.get_ref(), value));
                    Expression::from(0.0)
                }
                None => self.convert_value(value)?,
            };
            definition = definition.with_parameter(self.convert_key(key), value);
        }
        for (name, value) in overridden {
            let value = match value {
                ParameterValue::Number(number) => Expression::from(*number),
                ParameterValue::Text(text) => Expression::from(text.trim()),
            };
            definition.set_parameter(name, value).expect("the parameter was just defined");
        }
        for (key, table) in sort_by_position(self.variables) {
            definition = definition.with_variable(self.build_variable(key, table)?);
        }
        for (table, number) in self.transitions.iter().zip(1..) {
            definition = definition.with_transition(self.build_transition(table, number)?);
        }
        Ok(definition)
    }

    fn build_variable(
        &self,
        key: &Spanned<String>,
        table: &VariableTable,
    ) -> Result<Variable, LoadError> {
        let mut variable = Variable::new(self.convert_key(key), self.convert_value(&table.start)?);
        if let Some(min) = &table.min {
            variable = variable.with_min(self.convert_value(min)?);
        }
        if let Some(max) = &table.max {
            variable = variable.with_max(self.convert_value(max)?);
        }
        Ok(variable)
    }

    /// Builds the transition that is `number` in the file, counted from 1.
    fn build_transition(
        &self,
        spanned_table: &Spanned<TransitionTable>,
        number: usize,
    ) -> Result<Transition, LoadError> {
        let table = spanned_table.get_ref();
        let (weight_key, weight, other_weight) = match self.time {
            Time::Continuous => ("rate", &table.rate, &table.probability),
            Time::Discrete => ("probability", &table.probability, &table.rate),
        };
        let (Some(weight), None) = (weight, other_weight) else {
            let span = other_weight.as_ref().map_or(spanned_table.span(), Spanned::span);
            let time = self.time.as_str();
            let message =
                format!("in {time} time a transition has a `{weight_key}`, and no other weight");
            return Err(self.document.create_span_error(span, message));
        };
        let mut change = Vec::new();
        for (key, increment) in &table.change {
            change.push((self.convert_key(key), self.convert_value(increment)?));
        }
        let name = table.name.clone().unwrap_or_else(|| format!("number {number}"));
        Ok(Transition::new(name, change, self.convert_value(weight)?))
    }

    fn convert_key(&self, key: &Spanned<String>) -> SourceText {
        self.locate_text(key.get_ref(), key.span())
    }

    fn convert_value(&self, value: &Spanned<Value>) -> Result<Expression, LoadError> {
        let span = value.span();
        match value.get_ref() {
            Value::String(text) => Ok(self.locate_text(text, span).into()),
            Value::Integer(number) => Ok(Expression::from(*number as f64).with_span(span)),
            Value::Float(number) if number.is_finite() => {
                Ok(Expression::from(*number).with_span(span))
            }
            _ => {
                let message = "expected a finite number, or an expression in quotes";
                Err(self.document.create_span_error(span, message))
            }
        }
    }

    /// Returns `text` with its offset, which follows the opening quote in `span`. The offset of a
    /// string with escapes is approximate.
    fn locate_text(&self, text: &str, span: Range<usize>) -> SourceText {
        let offset = span.start + self.document.get_text()[span].find(text).unwrap_or(0);
        SourceText { text: text.to_owned(), offset }
    }
}

/// Returns the entries of `map` in the order in which the file has them.
fn sort_by_position<T>(map: &SpannedMap<T>) -> Vec<(&Spanned<String>, &T)> {
    let mut entries: Vec<_> = map.iter().collect();
    entries.sort_by_key(|(key, _)| key.span().start);
    entries
}

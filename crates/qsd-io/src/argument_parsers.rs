//! Parsers for the values of command-line arguments, for the options that derive `clap::Args`.

use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};

/// Returns a parser that accepts the variant names of `Name`, and converts one to a `Value`.
pub fn create_enum_parser<Name, Value>() -> impl TypedValueParser<Value = Value>
where
    Name: strum::VariantNames + FromStr<Err = strum::ParseError> + Into<Value>,
    Value: Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(Name::VARIANTS).try_map(|text| text.parse::<Name>().map(Into::into))
}

/// Parses `NAME=VALUE`.
///
/// # Errors
/// A message if `text` has no `=`.
pub fn parse_assignment<Value: From<String>>(text: &str) -> Result<(String, Value), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.trim().to_owned(), value.to_owned().into()))
}

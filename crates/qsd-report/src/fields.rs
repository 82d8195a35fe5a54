//! The named values of a result, from which both its JSON and its Python attributes are made.
//!
//! Numbers beyond `f64` become 0 or infinite, and a second key with the prefix `log10_` keeps them.
//! JSON writes whatever is not finite as null.

use std::borrow::Cow;
use std::io::{self, Write};

use qsd::{Accuracy, Wide};
use serde::{Serialize, Serializer};

/// JSON is millions of small writes, which would each be a dynamic call without a buffer.
const JSON_BUFFER_BYTES: usize = 1 << 16;

/// A sequence that is computed only as it is read.
pub type LazyIterator<'a, T> = Box<dyn Fn() -> Box<dyn Iterator<Item = T> + 'a> + 'a>;

/// One value of a result.
#[allow(missing_docs, reason = "these are JSON's own kinds")]
pub enum Field<'a> {
    Null,
    Bool(bool),
    Integer(i64),
    Number(f64),
    Text(Cow<'a, str>),
    /// A list of numbers.
    Numbers(LazyIterator<'a, f64>),
    List(LazyIterator<'a, Field<'a>>),
    Object(Fields<'a>),
}

/// Values with their keys, in order.
#[derive(Default)]
pub struct Fields<'a>(pub Vec<(Cow<'a, str>, Field<'a>)>);

impl<'a> Field<'a> {
    /// Returns a list of numbers.
    pub fn from_numbers(values: impl Iterator<Item = f64> + Clone + 'a) -> Field<'a> {
        Field::Numbers(Box::new(move || Box::new(values.clone())))
    }

    /// Returns a list of any other `items`.
    pub fn from_items(items: impl Iterator<Item: Into<Field<'a>> + 'a> + Clone + 'a) -> Field<'a> {
        Field::List(Box::new(move || Box::new(items.clone().map(Into::into))))
    }

    /// Returns an object with these `entries`.
    pub fn from_entries<K: Into<Cow<'a, str>>, V: Into<Field<'a>>>(
        entries: impl IntoIterator<Item = (K, V)>,
    ) -> Field<'a> {
        Field::Object(Fields(
            entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect(),
        ))
    }
}

/// One of the two ways to write a number.
#[derive(Clone, Copy)]
pub(crate) struct NumberScale {
    pub(crate) key_prefix: &'static str,
    pub(crate) convert: fn(Wide) -> f64,
}

pub(crate) const LINEAR_SCALE: NumberScale = NumberScale { key_prefix: "", convert: Wide::to_f64 };
pub(crate) const BOTH_SCALES: [NumberScale; 2] =
    [LINEAR_SCALE, NumberScale { key_prefix: "log10_", convert: Wide::log10 }];

impl<'a> Fields<'a> {
    /// Appends `value` under `key`.
    pub fn add_field(&mut self, key: impl Into<Cow<'a, str>>, value: impl Into<Field<'a>>) {
        self.0.push((key.into(), value.into()));
    }

    /// Appends a value and its `log10_` form. `build` makes each from the conversion of a number.
    pub(crate) fn add_built_with_log10(
        &mut self,
        key: &str,
        build: impl Fn(fn(Wide) -> f64) -> Field<'a>,
    ) {
        for scale in BOTH_SCALES {
            self.add_field([scale.key_prefix, key].concat(), build(scale.convert));
        }
    }

    pub(crate) fn add_with_log10(&mut self, key: &str, value: impl Into<Option<Wide>> + Copy) {
        self.add_built_with_log10(key, |convert| value.into().map(convert).into());
    }

    pub(crate) fn add_array_with_log10(
        &mut self,
        key: &str,
        values: impl IntoIterator<Item = &'a Wide, IntoIter: Clone + 'a> + Clone,
    ) {
        self.add_built_with_log10(key, |convert| {
            Field::from_numbers(values.clone().into_iter().copied().map(convert))
        });
    }

    /// Writes one JSON object and a line break.
    ///
    /// # Errors
    /// Those of `writer`.
    pub fn write_json(&self, writer: &mut dyn Write) -> io::Result<()> {
        let mut writer = io::BufWriter::with_capacity(JSON_BUFFER_BYTES, writer);
        serde_json::to_writer(&mut writer, self)?;
        writeln!(writer)?;
        writer.flush()
    }
}

impl From<Accuracy> for Field<'_> {
    /// Returns the name of the kind of accuracy.
    fn from(accuracy: Accuracy) -> Self {
        <&str>::from(accuracy).into()
    }
}

impl Serialize for Fields<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

impl Serialize for Field<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Field::Null => serializer.serialize_none(),
            Field::Bool(value) => value.serialize(serializer),
            Field::Integer(value) => value.serialize(serializer),
            Field::Number(value) => value.serialize(serializer),
            Field::Text(text) => text.serialize(serializer),
            Field::Numbers(values) => serializer.collect_seq(values()),
            Field::List(items) => serializer.collect_seq(items()),
            Field::Object(fields) => fields.serialize(serializer),
        }
    }
}

macro_rules! impl_field_from {
    ($($kind:ty => $convert:expr),* $(,)?) => {$(
        impl<'a> From<$kind> for Field<'a> {
            fn from(value: $kind) -> Field<'a> {
                $convert(value)
            }
        }
    )*};
}

impl_field_from! {
    bool => Field::Bool,
    f64 => Field::Number,
    i32 => |value| Field::Integer(i64::from(value)),
    u64 => |value| Field::Integer(value as i64),
    usize => |value| Field::Integer(value as i64),
    &'a str => |text| Field::Text(Cow::Borrowed(text)),
    String => |text| Field::Text(Cow::Owned(text)),
    Cow<'a, str> => Field::Text,
    Fields<'a> => Field::Object,
}

impl<'a, T: Into<Field<'a>>> From<Option<T>> for Field<'a> {
    fn from(value: Option<T>) -> Field<'a> {
        value.map_or(Field::Null, Into::into)
    }
}

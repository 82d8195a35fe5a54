//! The options that resolve an ambiguous file, and their serialized form.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantNames};

#[cfg(feature = "clap")]
use crate::argument_parsers::{create_enum_parser, parse_assignment};

/// The kind of a file's numbers.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    IntoStaticStr,
    VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Entries {
    /// One-step transition probabilities.
    Probabilities,
    /// Transition rates in continuous time.
    Rates,
    /// Observed transition counts; each row is divided by its sum.
    Counts,
    /// Transition probabilities in percent.
    Percent,
}

impl Entries {
    /// Returns the sum that a row must have. Counts have it once they are normalised.
    pub(crate) fn get_required_sum(self) -> f64 {
        match self {
            Entries::Rates => 0.0,
            Entries::Probabilities | Entries::Counts => 1.0,
            Entries::Percent => 100.0,
        }
    }
}

/// The axis of a matrix that indexes source states.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    IntoStaticStr,
    VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Orientation {
    /// Entry `(i, j)` is the transition from `i` to `j`.
    Rows,
    /// Entry `(i, j)` is the transition from `j` to `i`.
    Columns,
}

impl Orientation {
    /// Returns `row` or `column`.
    pub(crate) fn get_axis_name(self) -> &'static str {
        match self {
            Orientation::Rows => "row",
            Orientation::Columns => "column",
        }
    }
}

/// The method of correcting a row that has the wrong sum.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    IntoStaticStr,
    VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Repair {
    /// Scales the row's probabilities to sum to 1, or its rates to match its diagonal.
    Rescale,
    /// Keeps the off-diagonal entries and recomputes the diagonal.
    Diagonal,
}

/// Resolves what a file leaves ambiguous. The defaults assume nothing.
///
/// The serialized keys are `entries`, `from_rows`, `from_columns`, `repair`, `sheet`, `column_map`
/// and `filter`. All are optional, and any other key is an error. `column_map` maps a role to a
/// header, and `filter` maps a header to a string or to a list of strings.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "SerializedOptions", into = "SerializedOptions")]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct ReadOptions {
    /// What a file's numbers are.
    #[cfg_attr(feature = "clap", arg(long, value_name = "KIND", value_parser = create_enum_parser::<Entries, Entries>()))]
    pub entries: Option<Entries>,
    /// Whether the source states are rows or columns.
    #[cfg_attr(feature = "clap", arg(skip))]
    pub from: Option<Orientation>,
    /// How to correct every row that has the wrong sum, however large its error.
    #[cfg_attr(feature = "clap", arg(long, value_name = "HOW", value_parser = create_enum_parser::<Repair, Repair>()))]
    pub repair: Option<Repair>,
    /// The sheet of a workbook.
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    pub sheet: Option<String>,
    /// The header of the column that has each role, such as from=A,to=B,value=C.
    #[cfg_attr(feature = "clap", arg(long, value_name = "ROLE=HEADER,…", value_delimiter = ',', value_parser = parse_assignment::<String>))]
    pub column_map: Vec<(String, String)>,
    /// Use only the rows with this value in this column; several values for one column are
    /// alternatives.
    #[cfg_attr(feature = "clap", arg(long = "filter", value_name = "COLUMN=VALUE", value_parser = parse_assignment::<String>))]
    pub filters: Vec<(String, String)>,
}

impl ReadOptions {
    /// Returns the serialized key of the first option that is set, if any is.
    pub fn find_set_option(&self) -> Option<&'static str> {
        let options = [
            ("entries", self.entries.is_some()),
            ("from_rows", self.from == Some(Orientation::Rows)),
            ("from_columns", self.from == Some(Orientation::Columns)),
            ("repair", self.repair.is_some()),
            ("sheet", self.sheet.is_some()),
            ("column_map", !self.column_map.is_empty()),
            ("filter", !self.filters.is_empty()),
        ];
        options.into_iter().find_map(|(key, is_set)| is_set.then_some(key))
    }

    /// Returns whether any option refers to a column by its header.
    pub fn selects_columns(&self) -> bool {
        !self.column_map.is_empty() || !self.filters.is_empty()
    }

    /// Returns the orientation in which a matrix is read: rows unless `from` is set.
    pub(crate) fn get_orientation(&self) -> Orientation {
        self.from.unwrap_or(Orientation::Rows)
    }
}

/// The keys of [`ReadOptions`] in a request.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SerializedOptions {
    entries: Option<Entries>,
    from_rows: bool,
    from_columns: bool,
    repair: Option<Repair>,
    sheet: Option<String>,
    column_map: Option<BTreeMap<String, String>>,
    filter: Option<BTreeMap<String, FilterValues>>,
}

/// The accepted values of one filtered column.
#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "a filter value must be a string or a list of strings")]
enum FilterValues {
    Single(String),
    Alternatives(Vec<String>),
}

impl TryFrom<SerializedOptions> for ReadOptions {
    type Error = &'static str;

    fn try_from(serialized: SerializedOptions) -> Result<ReadOptions, Self::Error> {
        let from = match (serialized.from_rows, serialized.from_columns) {
            (true, true) => return Err("only one of from_rows and from_columns may be true"),
            (true, false) => Some(Orientation::Rows),
            (false, true) => Some(Orientation::Columns),
            (false, false) => None,
        };
        let mut filters = Vec::new();
        for (header, values) in serialized.filter.unwrap_or_default() {
            match values {
                FilterValues::Single(value) => filters.push((header, value)),
                FilterValues::Alternatives(values) => {
                    filters.extend(values.into_iter().map(|value| (header.clone(), value)));
                }
            }
        }
        Ok(ReadOptions {
            entries: serialized.entries,
            from,
            repair: serialized.repair,
            sheet: serialized.sheet,
            column_map: serialized.column_map.unwrap_or_default().into_iter().collect(),
            filters,
        })
    }
}

impl From<ReadOptions> for SerializedOptions {
    fn from(options: ReadOptions) -> SerializedOptions {
        let mut values_by_header: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for (header, value) in options.filters {
            values_by_header.entry(header).or_default().push(value);
        }
        let filter = values_by_header
            .into_iter()
            .map(|(header, values)| (header, FilterValues::Alternatives(values)))
            .collect();
        SerializedOptions {
            entries: options.entries,
            from_rows: options.from == Some(Orientation::Rows),
            from_columns: options.from == Some(Orientation::Columns),
            repair: options.repair,
            sheet: options.sheet,
            column_map: Some(options.column_map.into_iter().collect()),
            filter: Some(filter),
        }
    }
}

//! Selection of an edge list's value column, and the kind and unit that its header states.

use crate::columns::{Header, HeaderRow};
use crate::error::ReadErrorKind;
use crate::number::PERCENT_EXPONENT;
use crate::options::{Entries, ReadOptions};

const RATE_WORDS: [&str; 4] = ["rate", "rates", "intensity", "hazard"];
const PROBABILITY_WORDS: [&str; 5] = ["probability", "probabilities", "prob", "probs", "p"];
const PERCENT_WORDS: [&str; 3] = ["percent", "percentage", "pct"];
const COUNT_WORDS: [&str; 2] = ["count", "counts"];
/// Headers of a value column that do not state its kind.
const UNTYPED_WORDS: [&str; 8] =
    ["weight", "weights", "value", "freq", "frequency", "events", "n", "x"];
/// Words that mark a statistic or a transform of the value, not the value itself.
const QUALIFIER_WORDS: [&str; 24] = [
    "lower",
    "upper",
    "low",
    "high",
    "lo",
    "hi",
    "lcl",
    "ucl",
    "lb",
    "ub",
    "min",
    "max",
    "se",
    "sd",
    "std",
    "ci",
    "error",
    "var",
    "variance",
    "log",
    "ln",
    "logit",
    "ratio",
    "cumulative",
];
/// Headers of the time at risk.
const EXPOSURE_KEYS: [&str; 12] = [
    "exposure",
    "exposuretime",
    "timeatrisk",
    "yearsatrisk",
    "persontime",
    "personyears",
    "personmonths",
    "persondays",
    "patientyears",
    "pyears",
    "pyrs",
    "py",
];

/// The decimal exponent of the suffix `k`, as in `per 100k`.
const KILO_EXPONENT: i32 = 3;

/// The column that holds an edge list's values.
#[derive(Clone, Copy, Debug)]
pub(super) struct ValueColumn {
    pub(super) column: usize,
    /// The kind of value that the header states.
    stated_entries: Option<Entries>,
    /// A rate is per `10^unit_exponent` units of time, as in `rate per 1000`.
    pub(super) unit_exponent: i32,
    /// The column of the time at risk, by which counts are divided.
    pub(super) exposure_column: Option<usize>,
}

impl ValueColumn {
    pub(super) fn new(column: usize, header: &Header) -> ValueColumn {
        let stated_entries = get_stated_entries(header);
        let unit_exponent = match stated_entries {
            Some(Entries::Rates | Entries::Probabilities) => parse_unit_exponent(header),
            _ => 0,
        };
        ValueColumn { column, stated_entries, unit_exponent, exposure_column: None }
    }

    /// Returns whether the header permits the values to be counts.
    pub(super) fn allows_counts(&self) -> bool {
        matches!(self.stated_entries, None | Some(Entries::Counts))
    }

    /// Returns the kind of the values once any exposure has been applied. `requested_entries`
    /// overrides the header.
    pub(super) fn resolve_entries(
        &self,
        requested_entries: Option<Entries>,
    ) -> Result<Entries, ReadErrorKind> {
        if self.exposure_column.is_none() {
            return requested_entries.or(self.stated_entries).ok_or(ReadErrorKind::UnstatedEntries);
        }
        match requested_entries {
            None | Some(Entries::Counts | Entries::Rates) => Ok(Entries::Rates),
            Some(entries) => Err(ReadErrorKind::InvalidEntriesForExposure(entries)),
        }
    }
}

fn has_qualifier(header: &Header) -> bool {
    header.has_any_word(&QUALIFIER_WORDS) || header.key == "pvalue"
}

fn get_stated_entries(header: &Header) -> Option<Entries> {
    if has_qualifier(header) {
        None
    } else if header.has_any_word(&RATE_WORDS) {
        Some(Entries::Rates)
    } else if header.text.contains('%') || header.has_any_word(&PERCENT_WORDS) {
        Some(Entries::Percent)
    } else if header.has_any_word(&PROBABILITY_WORDS) {
        Some(Entries::Probabilities)
    } else {
        header.has_any_word(&COUNT_WORDS).then_some(Entries::Counts)
    }
}

/// Returns `k` for a `header` that says `per 10^k` in digits or as `%`, and otherwise 0.
fn parse_unit_exponent(header: &Header) -> i32 {
    if header.text.contains('%') {
        return PERCENT_EXPONENT;
    }
    let concatenated_words = header.words.concat();
    let Some((_, denominator)) = concatenated_words.split_once("per1") else {
        return 0;
    };
    let suffix = denominator.trim_start_matches('0');
    let zero_count = (denominator.len() - suffix.len()) as i32;
    match suffix.chars().next() {
        Some('1'..='9') => 0,
        Some('k') => zero_count + KILO_EXPONENT,
        _ => zero_count,
    }
}

/// Selects the value column among `unassigned_columns`, unless it is `mapped_value`. Returns `None`
/// if no header suggests one, as in a matrix whose corner cell says `from`.
pub(super) fn select_value_column(
    header_row: &HeaderRow,
    unassigned_columns: &[usize],
    mapped_value: Option<usize>,
    options: &ReadOptions,
) -> Result<Option<ValueColumn>, ReadErrorKind> {
    let headers = &header_row.headers;
    let mapped_exposure = header_row.find_mapped_column(options, &["exposure"])?;
    let iter_unassigned = || unassigned_columns.iter().copied();
    let exposure_column = mapped_exposure
        .or_else(|| iter_unassigned().find(|&column| headers[column].has_any_key(&EXPOSURE_KEYS)));
    let candidates = match mapped_value {
        Some(column) => vec![column],
        None => {
            let columns = iter_unassigned().filter(|&column| Some(column) != exposure_column);
            let candidates = Candidates { headers, columns: columns.collect() };
            candidates.select_best(options.entries).columns
        }
    };
    let column = match candidates[..] {
        [] => return Ok(None),
        [column] => column,
        _ => {
            let candidates = Candidates { headers, columns: candidates };
            return Err(ReadErrorKind::AmbiguousColumn {
                role: "value",
                has_distinct_entries: candidates.has_distinct_entries(),
                candidates: header_row.format_headers(candidates.columns),
            });
        }
    };
    let mut value = ValueColumn::new(column, &headers[column]);
    let is_mapped_probability = options.column_map.iter().any(|(role, _)| role == "probability");
    if is_mapped_probability && value.stated_entries != Some(Entries::Percent) {
        value.stated_entries = Some(Entries::Probabilities);
    }
    // Rates and probabilities are already divided by the exposure.
    if value.allows_counts() || mapped_exposure.is_some() {
        value.exposure_column = exposure_column;
    }
    Ok(Some(value))
}

/// The columns that may hold the values.
struct Candidates<'a> {
    headers: &'a [Header],
    columns: Vec<usize>,
}

impl<'a> Candidates<'a> {
    /// Returns the candidates whose headers best denote values of `requested_entries`.
    fn select_best(self, requested_entries: Option<Entries>) -> Candidates<'a> {
        let typed = self.filter_headers(|header| get_stated_entries(header).is_some());
        let lacks_requested_counts = requested_entries == Some(Entries::Counts)
            && !typed.iter_headers().any(|header| get_stated_entries(header) == requested_entries);
        if typed.columns.is_empty() || lacks_requested_counts {
            let untyped = self.filter_headers(|header| {
                header.has_any_word(&UNTYPED_WORDS) && !has_qualifier(header)
            });
            if !untyped.columns.is_empty() {
                // R gives a saved column of row names the header `X`.
                return untyped
                    .prefer_headers(|header| header.words.len() == 1 && header.key != "x");
            }
        }
        if typed.columns.is_empty() {
            // A matrix's corner may say `from`, and its columns `to Well`, `to Ill` and so on.
            let is_only_column = self.columns.len() == 1;
            return self.filter_headers(|header| is_only_column && !header.key.starts_with("to"));
        }
        let mut best = typed.prefer_entries(requested_entries);
        // Counts, percentages and probabilities describe one chain; rates describe another.
        if !best.iter_headers().any(|header| header.has_any_word(&RATE_WORDS)) {
            best = best.prefer_entries(Some(Entries::Probabilities));
            best = best.prefer_entries(Some(Entries::Counts));
        }
        if best.has_distinct_entries() {
            return best;
        }
        let exact_keys =
            [&RATE_WORDS[..], &PROBABILITY_WORDS, &PERCENT_WORDS, &COUNT_WORDS].concat();
        best.prefer_headers(|header| header.has_any_key(&exact_keys))
    }

    fn iter_headers(&self) -> impl Iterator<Item = &Header> {
        self.columns.iter().map(|&column| &self.headers[column])
    }

    /// Returns whether the headers state more than one kind of entries, counting none as a kind.
    fn has_distinct_entries(&self) -> bool {
        let mut kinds = self.iter_headers().map(get_stated_entries);
        kinds.next().is_some_and(|first_kind| kinds.any(|kind| kind != first_kind))
    }

    fn filter_headers(&self, predicate: impl Fn(&Header) -> bool) -> Candidates<'a> {
        let columns =
            self.columns.iter().copied().filter(|&column| predicate(&self.headers[column]));
        Candidates { headers: self.headers, columns: columns.collect() }
    }

    /// Returns the candidates whose headers satisfy `predicate`, or all of them if none does.
    fn prefer_headers(self, predicate: impl Fn(&Header) -> bool) -> Candidates<'a> {
        let preferred = self.filter_headers(predicate);
        if preferred.columns.is_empty() { self } else { preferred }
    }

    fn prefer_entries(self, entries: Option<Entries>) -> Candidates<'a> {
        self.prefer_headers(|header| get_stated_entries(header) == entries)
    }
}

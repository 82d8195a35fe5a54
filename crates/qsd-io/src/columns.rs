//! Header rows, and the selection of columns and rows by `column_map` and `filters`.

use csv::StringRecord;

use crate::error::{ColumnOption, ReadErrorKind};
use crate::excerpt::{format_quoted_list, truncate_text};
use crate::grid::Grid;
use crate::labels::{canonicalize_label, extract_label, fold_label};
use crate::options::ReadOptions;
use crate::separator::Separator;

/// The number of rows from the top in which a header row is searched for.
pub(crate) const HEADER_SEARCH_ROWS: usize = 60;
/// Headers beyond this many columns are not examined, so that a wide matrix is rejected quickly.
const MAX_HEADER_COUNT: usize = 256;

/// One column's header.
#[derive(Clone, Debug, Default)]
pub(crate) struct Header {
    /// The text as written.
    pub(crate) text: String,
    /// The lower-case letters and digits before any unit in brackets.
    pub(crate) key: String,
    /// All the lower-case words, including the parts of a camel-case name.
    pub(crate) words: Vec<String>,
}

impl Header {
    pub(crate) fn new(cell: &str) -> Header {
        let text = extract_label(cell).into_owned();
        let name = text.split(['(', '[']).next().unwrap_or("").to_lowercase();
        let key = name.chars().filter(|character| character.is_alphanumeric()).collect();
        let words = split_words(&text);
        Header { text, key, words }
    }

    pub(crate) fn has_any_word(&self, words: &[&str]) -> bool {
        self.words.iter().any(|word| words.contains(&word.as_str()))
    }

    pub(crate) fn has_any_key(&self, keys: &[&str]) -> bool {
        keys.contains(&self.key.as_str())
    }
}

/// Returns the words of `text` in lower case, splitting at punctuation and in camel case.
fn split_words(text: &str) -> Vec<String> {
    let mut spaced_text = String::new();
    for character in text.chars() {
        if character.is_uppercase() && spaced_text.ends_with(char::is_lowercase) {
            spaced_text.push(' ');
        }
        spaced_text.push(character);
    }
    spaced_text
        .split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// A row of headers, aligned with the columns of the rows below it.
#[derive(Clone, Debug)]
pub(crate) struct HeaderRow {
    pub(crate) headers: Vec<Header>,
}

impl HeaderRow {
    /// Interprets row `row_index` of `grid` as headers.
    pub(crate) fn new(grid: &Grid, row_index: usize) -> HeaderRow {
        let cells = grid.rows[row_index].cells.iter().take(MAX_HEADER_COUNT);
        let mut headers: Vec<Header> = cells.map(Header::new).collect();
        let next_row = grid.rows.get(row_index + 1);
        let next_width = next_row.map_or(0, |row| row.cells.len());
        // Between commas, one cell too many is more likely a decimal comma.
        let has_row_names = grid.separator != Some(Separator::Byte(b','))
            && headers.len() + 1 == next_width
            && next_row.is_some_and(|row| !row.get_cell(next_width - 1).is_empty());
        if headers.first().is_some_and(|header| header.text == "#") && headers.len() > next_width {
            headers.remove(0);
        } else if has_row_names {
            // R writes no header for its column of row names.
            headers.insert(0, Header::default());
        }
        HeaderRow { headers }
    }

    /// Returns the column whose header is `name`, or else the only one that equals it after
    /// [`fold_label`].
    pub(crate) fn find_column(&self, name: &str) -> Option<usize> {
        let name = name.trim();
        if let Some(column) = self.headers.iter().position(|header| header.text == name) {
            return Some(column);
        }
        let folded_name = fold_label(name);
        let mut columns = (0..self.headers.len())
            .filter(|&column| fold_label(&self.headers[column].text) == folded_name);
        let column = columns.next()?;
        columns.next().is_none().then_some(column)
    }

    /// Returns the column `name`, to which `option` refers.
    fn require_column(&self, option: ColumnOption, name: &str) -> Result<usize, ReadErrorKind> {
        self.find_column(name).ok_or_else(|| ReadErrorKind::UnknownColumn {
            option,
            name: truncate_text(name),
            headers: self.format_headers(0..self.headers.len()),
        })
    }

    /// Returns the column that `options.column_map` assigns to any of `roles`.
    pub(crate) fn find_mapped_column(
        &self,
        options: &ReadOptions,
        roles: &[&str],
    ) -> Result<Option<usize>, ReadErrorKind> {
        let mapping = options.column_map.iter().rfind(|(role, _)| roles.contains(&role.as_str()));
        mapping.map(|(_, name)| self.require_column(ColumnOption::ColumnMap, name)).transpose()
    }

    /// Returns whether `options.column_map` is empty or names a column of this row.
    pub(crate) fn matches_column_map(&self, options: &ReadOptions) -> bool {
        options.column_map.is_empty()
            || options.column_map.iter().any(|(_, name)| self.find_column(name).is_some())
    }

    /// Formats the headers of `columns` for a message.
    pub(crate) fn format_headers(&self, columns: impl IntoIterator<Item = usize>) -> String {
        let texts = columns.into_iter().map(|column| self.headers[column].text.as_str());
        format_quoted_list(texts.filter(|text| !text.is_empty()).map(truncate_text))
    }
}

/// Checks that every role in `options.column_map` is one of `roles`.
pub(crate) fn check_roles(options: &ReadOptions, roles: &[&str]) -> Result<(), ReadErrorKind> {
    for (role, _) in &options.column_map {
        if !roles.contains(&role.as_str()) {
            let role = truncate_text(role);
            return Err(ReadErrorKind::UnknownRole { role, roles: roles.join(", ") });
        }
    }
    Ok(())
}

/// The condition on one filtered column.
#[derive(Clone, Debug)]
struct ColumnCondition {
    column: usize,
    /// The accepted values, in canonical form.
    values: Vec<String>,
}

/// The selection of rows by `options.filters`.
#[derive(Clone, Debug, Default)]
pub(crate) struct RowFilter {
    conditions: Vec<ColumnCondition>,
    /// The filters as they were given, for an error.
    filters: Vec<(String, String)>,
}

impl RowFilter {
    pub(crate) fn new(
        header_row: &HeaderRow,
        options: &ReadOptions,
    ) -> Result<RowFilter, ReadErrorKind> {
        let mut conditions: Vec<ColumnCondition> = Vec::new();
        for (name, value) in &options.filters {
            let column = header_row.require_column(ColumnOption::Filter, name)?;
            let value = canonicalize_label(value).into_owned();
            match conditions.iter_mut().find(|condition| condition.column == column) {
                Some(condition) => condition.values.push(value),
                None => conditions.push(ColumnCondition { column, values: vec![value] }),
            }
        }
        Ok(RowFilter { conditions, filters: options.filters.clone() })
    }

    #[inline]
    pub(crate) fn accepts_row(&self, cells: &StringRecord) -> bool {
        self.conditions.iter().all(|condition| {
            let label = extract_label(cells.get(condition.column).unwrap_or(""));
            let label = canonicalize_label(&label);
            condition.values.iter().any(|value| *value == label)
        })
    }

    /// Checks that a filter, if there is one, selected at least one row.
    pub(crate) fn check_row_count(&self, row_count: u64) -> Result<(), ReadErrorKind> {
        if row_count == 0 && !self.conditions.is_empty() {
            return Err(ReadErrorKind::EmptySelection(self.filters.clone()));
        }
        Ok(())
    }
}

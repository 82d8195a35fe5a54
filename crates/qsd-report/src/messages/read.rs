//! The remedies for errors from reading a file.

use qsd::qsd_io::{
    AlternativeInterpretation, ColumnOption, Entries, ReadError, ReadErrorKind, Repair,
};

use crate::front_end::FrontEnd;

/// Returns the clause that follows `error` after a semicolon, if an option resolves it.
pub(super) fn format_read_error_remedy(error: &ReadError, front_end: FrontEnd) -> Option<String> {
    format_selection_remedy(&error.kind, front_end)
        .or_else(|| format_interpretation_remedy(&error.kind, front_end))
}

/// Returns the remedy for an error in the selection of a sheet, of columns or of rows.
fn format_selection_remedy(kind: &ReadErrorKind, front_end: FrontEnd) -> Option<String> {
    let sheet_option = front_end.format_option("sheet");
    let column_map_option = front_end.format_option("column_map");
    let filter_option = front_end.format_option("filter");
    let format_column_map =
        |pairs: &[(String, String)]| format_mapping(front_end, "column_map", pairs);
    let remedy = match kind {
        ReadErrorKind::NotAWorkbook => format!("omit {sheet_option}"),
        ReadErrorKind::MultipleSheets(_) => format!("select one with {sheet_option}"),
        ReadErrorKind::DurationColumn => format!(
            "to ignore it, give all of state, action, next, probability, and cost or reward in \
             {column_map_option}"
        ),
        ReadErrorKind::NoColumns => {
            format!("{column_map_option} and {filter_option} do not apply to a matrix")
        }
        ReadErrorKind::UnknownColumn { option: ColumnOption::ColumnMap, .. }
        | ReadErrorKind::UnknownRole { .. }
        | ReadErrorKind::MappedHeadersNotFound(_) => format!("correct {column_map_option}"),
        ReadErrorKind::UnknownColumn { option: ColumnOption::Filter, .. }
        | ReadErrorKind::EmptySelection(_) => format!("correct {filter_option}"),
        ReadErrorKind::AmbiguousColumn { role, has_distinct_entries, .. } => {
            let mut options = format_mapping(front_end, "column_map", &[(role, "HEADER")]);
            if *has_distinct_entries {
                options = format!("{} or {options}", front_end.format_option("entries"));
            }
            format!("select one with {options}, or delete the others")
        }
        ReadErrorKind::DistinguishingColumn { column, column_map, .. } => format!(
            "select one with {}, or pool the rows with {}",
            format_mapping(front_end, "filter", &[(column, "VALUE")]),
            format_column_map(column_map)
        ),
        ReadErrorKind::UninterpretedColumn { column, column_map } => format!(
            "if it is the time at risk, use {}, and to ignore it use {}",
            format_mapping(front_end, "column_map", &[("exposure", column)]),
            format_column_map(column_map)
        ),
        ReadErrorKind::InconsistentUnits { column_map, .. } => format!(
            "convert the values to one unit, or ignore the column with {}",
            format_column_map(column_map)
        ),
        _ => return None,
    };
    Some(remedy)
}

/// Returns the remedy for an error in the kind, the orientation or the sums of the entries.
fn format_interpretation_remedy(kind: &ReadErrorKind, front_end: FrontEnd) -> Option<String> {
    let entries_option = front_end.format_option("entries");
    let repair_option = front_end.format_option("repair");
    let format_entries = |entries: Entries| front_end.format_setting("entries", entries.into());
    let format_repair = |repair: Repair| front_end.format_setting("repair", repair.into());
    let probabilities = format_entries(Entries::Probabilities);
    let rates = format_entries(Entries::Rates);
    let counts = format_entries(Entries::Counts);
    let percent = format_entries(Entries::Percent);
    let from_rows = front_end.format_switch("from_rows");
    let from_columns = front_end.format_switch("from_columns");
    let remedy = match kind {
        ReadErrorKind::UnstatedEntries => format!("use {rates}, {probabilities} or {counts}"),
        ReadErrorKind::InvalidEntriesForExposure(_) => format!("correct or omit {entries_option}"),
        ReadErrorKind::FractionsOrPercent => format!(
            "use {probabilities} if they are fractions, or {percent} if they are percentages"
        ),
        ReadErrorKind::AmbiguousTime { .. } => {
            format!("use {rates} for a CTMC, or {probabilities} for a DTMC")
        }
        ReadErrorKind::ZeroDiagonal(_) => format!(
            "specify the kind with {entries_option}, or use {repair_option} if the sums are wrong"
        ),
        ReadErrorKind::TransposedMatrix(_) => {
            format!("if each column is a source state, use {from_columns}")
        }
        ReadErrorKind::AmbiguousOrientation => format!(
            "use {from_rows} if each row is a source state, or {from_columns} if each column is"
        ),
        ReadErrorKind::InvalidSums { alternative, .. } => {
            let alternative_clause = match alternative {
                Some(AlternativeInterpretation::DeficitsAsExits(entries)) => {
                    format!(", or use {} if the deficits are absorption", format_entries(*entries))
                }
                Some(AlternativeInterpretation::OtherEntries) => {
                    format!(", or specify another kind with {counts}, {rates} or {percent}")
                }
                None => String::new(),
            };
            format!(
                "correct the sums with {} or {}{alternative_clause}",
                format_repair(Repair::Rescale),
                format_repair(Repair::Diagonal)
            )
        }
        ReadErrorKind::RoundingOrAbsorption { repair, entries, .. } => format!(
            "use {} if it is rounding, or {} if it is absorption",
            format_repair(*repair),
            format_entries(*entries)
        ),
        ReadErrorKind::RepairFailed { repair, .. } => {
            format!("correct its entries in the input, since {} cannot", format_repair(*repair))
        }
        _ => return None,
    };
    Some(remedy)
}

/// Returns the spelling of `option` set to the mapping that has these key-value `pairs`.
fn format_mapping(
    front_end: FrontEnd,
    option: &str,
    pairs: &[(impl AsRef<str>, impl AsRef<str>)],
) -> String {
    let pairs = pairs.iter().map(|(key, value)| (key.as_ref(), value.as_ref()));
    match front_end {
        FrontEnd::CommandLine => {
            let items: Vec<String> = pairs.map(|(key, value)| format!("{key}={value}")).collect();
            front_end.format_setting(option, &items.join(","))
        }
        FrontEnd::Library | FrontEnd::Python => {
            let items: Vec<String> =
                pairs.map(|(key, value)| format!("{key:?}: {value:?}")).collect();
            format!("{option}={{{}}}", items.join(", "))
        }
    }
}

#[cfg(test)]
mod tests {
    use qsd::qsd_io::{Format, ReadOptions, parse};

    use super::*;

    /// Asserts that `text` is rejected without naming a flag, and that the remedies for the command
    /// line and for Python contain the expected spellings.
    fn assert_remedies(text: &str, options: &ReadOptions, command_line: &str, python: &str) {
        let error = parse(text.as_bytes(), Format::Text, options).unwrap_err();
        assert!(!error.to_string().contains("--"), "{error}");
        let remedy = format_read_error_remedy(&error, FrontEnd::CommandLine).unwrap();
        assert!(remedy.contains(command_line), "{remedy}");
        let remedy = format_read_error_remedy(&error, FrontEnd::Python).unwrap();
        assert!(remedy.contains(python) && !remedy.contains("--"), "{remedy}");
    }

    #[test]
    fn ambiguous_input_names_the_option_in_each_spelling() {
        for (text, command_line, python) in [
            ("from,to,weight\na,b,2\n", "--entries counts", "entries=\"counts\""),
            ("from,to,percent\na,a,0.9\na,b,0.1\n", "--entries percent", "entries=\"percent\""),
            ("from,to,percent\na,c,90\nb,c,90\n", "--entries percent", "entries=\"percent\""),
            ("0 2\n3 0", "--entries", "`entries`"),
            ("0.5 0.1\n0.2 0.5", "--from-rows", "from_rows=True"),
            ("0.5 0\n0.5 1", "--from-columns", "from_columns=True"),
            (",A,D\nA,0.5,0.4\nD,0,1", "--repair diagonal", "repair=\"diagonal\""),
            (
                "0.333 0.333 0.333\n0.333 0.333 0.333\n0.333 0.333 0.333",
                "--repair rescale if it is rounding, or --entries probabilities",
                "repair=\"rescale\" if it is rounding, or entries=\"probabilities\"",
            ),
            (
                "from,to,count,rate\na,b,7,0.5\n",
                "--entries or --column-map value=HEADER",
                "`entries` or column_map={\"value\": \"HEADER\"}",
            ),
            (
                "sex,from,to,rate\nf,a,b,1\nm,a,b,2\n",
                "--filter sex=VALUE, or pool the rows with --column-map from=from,to=to,value=rate",
                "column_map={\"from\": \"from\", \"to\": \"to\", \"value\": \"rate\"}",
            ),
            (
                "from,to,count,days\na,b,1,5\n",
                "--column-map exposure=days",
                "\"exposure\": \"days\"",
            ),
            ("from,to,rate,unit\na,b,1,day\nb,c,1,year\n", "--column-map from=", "column_map={"),
        ] {
            assert_remedies(text, &ReadOptions::default(), command_line, python);
        }
    }

    #[test]
    fn invalid_option_is_named_in_each_spelling() {
        let edge_list = "from,to,rate\na,b,1\n";
        let build_pairs = |key: &str, value: &str| vec![(key.to_owned(), value.to_owned())];
        let options = ReadOptions { sheet: Some("Data".to_owned()), ..ReadOptions::default() };
        assert_remedies(edge_list, &options, "--sheet", "`sheet`");
        let options = ReadOptions { filters: build_pairs("to", "c"), ..ReadOptions::default() };
        assert_remedies(edge_list, &options, "--filter", "`filter`");
        assert_remedies("0.5 0.5\n0 1", &options, "--filter", "`filter`");
        let options = ReadOptions { column_map: build_pairs("to", "x"), ..ReadOptions::default() };
        assert_remedies(edge_list, &options, "--column-map", "`column_map`");
        let options = ReadOptions { repair: Some(Repair::Diagonal), ..ReadOptions::default() };
        assert_remedies("0.5 1.5\n0 1", &options, "--repair diagonal", "repair=\"diagonal\"");
    }

    #[test]
    fn error_in_a_cell_has_no_option_remedy() {
        let error = parse(b"0.5,NA\n0,1", Format::Text, &ReadOptions::default()).unwrap_err();
        assert_eq!(format_read_error_remedy(&error, FrontEnd::CommandLine), None);
    }
}

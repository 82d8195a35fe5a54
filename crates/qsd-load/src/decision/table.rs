//! The reader of a decision process as a table with a row for each transition.

use qsd_io::{ColumnSpec, Format, ReadError, ReadErrorKind, ReadOptions, Record, parse_records};

use super::builder::{ModelBuilder, ProcessError, ProcessErrorKind, TransitionRow};
use super::columns::{ACTION, COST, DURATION, NEXT_STATE, PROBABILITY, REWARD, STATE, TERMINATED};
use super::model::{DecisionModel, ValueKind};

const COLUMNS: [ColumnSpec; 8] =
    [STATE, ACTION, NEXT_STATE, PROBABILITY, COST, REWARD, TERMINATED, DURATION];
const STATE_INDEX: usize = 0;
const ACTION_INDEX: usize = 1;
const NEXT_STATE_INDEX: usize = 2;
const PROBABILITY_INDEX: usize = 3;
const COST_INDEX: usize = 4;
const REWARD_INDEX: usize = 5;
const TERMINATED_INDEX: usize = 6;
const DURATION_INDEX: usize = 7;

/// A column map with this many roles names every necessary column, so the others are ignored.
const COMPLETE_MAP_SIZE: usize = 5;

impl DecisionModel {
    /// Parses `bytes` as a table in a text file or a workbook. Of the `options`, the sheet, the
    /// column map and the filters apply.
    ///
    /// # Errors
    /// If a column or a cell is missing or invalid, or the rows do not define a decision process.
    pub fn from_table(
        bytes: &[u8],
        format: Format,
        options: &ReadOptions,
    ) -> Result<DecisionModel, ReadError> {
        let mut builder = ModelBuilder::default();
        let layout = parse_records(bytes, format, options, &COLUMNS, |record| {
            add_record(&mut builder, record)
        })?;
        let value_kind = match (layout.has_column(COST_INDEX), layout.has_column(REWARD_INDEX)) {
            (true, false) => ValueKind::Cost,
            (false, true) => ValueKind::Reward,
            _ => return Err(convert_error(ProcessErrorKind::AmbiguousValueKind.into())),
        };
        if layout.has_column(DURATION_INDEX) && options.column_map.len() < COMPLETE_MAP_SIZE {
            return Err(ReadErrorKind::DurationColumn.into());
        }
        let bound_rounding_error =
            |probabilities: &[f64]| layout.bound_rounding_error(PROBABILITY_INDEX, probabilities);
        builder.build_model(value_kind, bound_rounding_error).map_err(convert_error)
    }
}

fn add_record(builder: &mut ModelBuilder, record: &Record) -> Result<(), ReadError> {
    let state = record.parse_label(STATE_INDEX)?;
    let action = record.parse_name(ACTION_INDEX)?;
    let next_state = record.parse_label(NEXT_STATE_INDEX)?;
    let Some(probability) = record.parse_number(PROBABILITY_INDEX)? else {
        let kind = ReadErrorKind::Invalid("a probability is missing".to_owned());
        return Err(record.create_cell_error(PROBABILITY_INDEX, kind));
    };
    let cost = record.parse_extended_number(COST_INDEX)?;
    let reward = record.parse_extended_number(REWARD_INDEX)?;
    builder.add_row(TransitionRow {
        state: &state,
        action: &action,
        next_state: &next_state,
        probability,
        value: cost.or(reward),
        is_terminating: record.parse_boolean(TERMINATED_INDEX)?,
        position: record.line,
    });
    Ok(())
}

/// Converts an `error` whose position is a line number.
fn convert_error(error: ProcessError) -> ReadError {
    ReadError {
        location: error.position.map(|line| format!("line {line}")),
        kind: ReadErrorKind::Invalid(error.kind.to_string()),
    }
}

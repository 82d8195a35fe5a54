//! The headers of the columns in the table of a decision process or of a policy.

use qsd_io::{ColumnSpec, FROM_HEADERS, TO_HEADERS, concat_headers};

const STATE_HEADERS: [&str; 10] = concat_headers(&[
    &["state"],
    FROM_HEADERS,
    &["currentstate", "observation", "obs", "s", "source"],
]);
const NEXT_STATE_HEADERS: [&str; 12] = concat_headers(&[
    &["next", "nextstate"],
    TO_HEADERS,
    &["endstate", "nextobservation", "nextobs", "snext", "sprime", "target"],
]);

pub(super) const STATE: ColumnSpec =
    ColumnSpec { headers: &STATE_HEADERS, is_required: true, is_numeric: false };

pub(super) const ACTION: ColumnSpec = ColumnSpec {
    headers: &["action", "idaction", "decision", "a", "policy"],
    is_required: true,
    is_numeric: false,
};

pub(super) const NEXT_STATE: ColumnSpec =
    ColumnSpec { headers: &NEXT_STATE_HEADERS, is_required: true, is_numeric: false };

pub(super) const PROBABILITY: ColumnSpec = ColumnSpec {
    headers: &["probability", "prob", "transitionprobability", "p"],
    is_required: true,
    is_numeric: true,
};

pub(super) const COST: ColumnSpec =
    ColumnSpec { headers: &["cost", "costs"], is_required: false, is_numeric: true };

pub(super) const REWARD: ColumnSpec =
    ColumnSpec { headers: &["reward", "rewards", "r"], is_required: false, is_numeric: true };

pub(super) const TERMINATED: ColumnSpec = ColumnSpec {
    headers: &["terminated", "done", "terminal", "isterminal", "isdone"],
    is_required: false,
    is_numeric: false,
};

/// A column that would make the process semi-Markov. It is detected so that it can be rejected.
pub(super) const DURATION: ColumnSpec = ColumnSpec {
    headers: &["duration", "sojourntime", "holdingtime", "discount", "gamma"],
    is_required: false,
    is_numeric: false,
};

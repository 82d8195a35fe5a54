//! The limit on the predicted run time of one query. No clock is read.

use crate::cost_model::QUERY_TIME_LIMIT_SECONDS;
use crate::error::Error;

/// The predicted time that a query has used.
#[derive(Debug, Default)]
pub(crate) struct TimeBudget {
    used_seconds: f64,
}

impl TimeBudget {
    pub(crate) fn get_used_seconds(&self) -> f64 {
        self.used_seconds
    }

    /// Adds `seconds` to the used time, and fails if the total exceeds the limit.
    pub(crate) fn consume_seconds(&mut self, seconds: f64) -> Result<(), Error> {
        self.used_seconds += seconds;
        if self.used_seconds <= QUERY_TIME_LIMIT_SECONDS {
            return Ok(());
        }
        Err(Error::TimeLimitExceeded {
            estimated_seconds: Some(self.used_seconds),
            limit_seconds: QUERY_TIME_LIMIT_SECONDS,
        })
    }
}

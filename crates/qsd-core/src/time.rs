//! The distinction between discrete and continuous time.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr};

/// Whether transition weights are probabilities or rates.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Time {
    /// One transition per step; weights are probabilities.
    Discrete,
    /// Weights are rates.
    Continuous,
}

impl Time {
    /// Returns `"discrete"` or `"continuous"`.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

//! The stored result of one point.
//!
//! The serde names and values here are version 1 of the format `qsd-sweep`, and must not change.

use serde::de::{DeserializeOwned, IntoDeserializer};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The summary of one point's solution. `M` identifies a method, and must serialize as a string.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound(serialize = "M: Serialize", deserialize = "M: DeserializeOwned"))]
#[non_exhaustive]
pub struct Point<M> {
    /// Whether the point was solved.
    pub status: PointStatus,
    /// The method that gave the solution, if there is one.
    #[serde(serialize_with = "serialize_method", deserialize_with = "deserialize_method")]
    pub method: Option<M>,
    /// The decimal logarithm of the decay rate, if that is known.
    pub log10_decay_rate: Option<f64>,
    /// The mean of each variable, where it is finite. Empty if there is no solution.
    pub means: Vec<Option<f64>>,
    /// The standard errors of a stochastic method.
    #[serde(
        rename = "errors",
        serialize_with = "serialize_errors",
        deserialize_with = "deserialize_errors"
    )]
    pub standard_errors: Option<PointErrors>,
    /// A stochastic method's upper bound on `log10_decay_rate`.
    #[serde(rename = "log10_decay_rate_below")]
    pub log10_decay_rate_upper_bound: Option<f64>,
    /// Whether a variable's `min` or `max` truncates the model.
    #[serde(rename = "is_cut_short", default)]
    pub has_truncating_bound: bool,
    /// The estimated relative error of a deterministic method's results.
    #[serde(default)]
    pub relative_error: Option<f64>,
}

impl<M> Point<M> {
    /// Returns a point with `status` and no results.
    pub fn new(status: PointStatus) -> Point<M> {
        Point {
            status,
            method: None,
            log10_decay_rate: None,
            means: Vec::new(),
            standard_errors: None,
            log10_decay_rate_upper_bound: None,
            has_truncating_bound: false,
            relative_error: None,
        }
    }

    /// Returns whether the point was solved as accurately as its conditioning allows.
    pub fn is_ok(&self) -> bool {
        matches!(self.status, PointStatus::Ok | PointStatus::IllConditioned)
    }

    /// Returns whether the point has yet to be attempted.
    pub fn is_pending(&self) -> bool {
        self.status == PointStatus::Pending
    }

    /// Returns whether the point failed or did not converge.
    pub fn is_unsuccessful(&self) -> bool {
        !self.is_ok() && !self.is_pending()
    }

    /// Returns the mean of the variable at `variable_index`, if it is known.
    pub fn get_mean(&self, variable_index: usize) -> Option<f64> {
        *self.means.get(variable_index)?
    }

    /// Returns the standard error of the mean of the variable at `variable_index`, if it is known.
    pub fn get_mean_error(&self, variable_index: usize) -> Option<f64> {
        *self.standard_errors.as_ref()?.means.get(variable_index)?
    }

    /// Returns the standard error of `log10_decay_rate`, if it is known.
    pub fn get_log10_decay_rate_error(&self) -> Option<f64> {
        self.standard_errors.as_ref()?.log10_decay_rate
    }
}

/// The standard errors of a [`Point`]. `None` means that the method has no finite estimate of one.
#[derive(Clone, Debug, PartialEq)]
pub struct PointErrors {
    /// That of the decimal logarithm of the decay rate.
    pub log10_decay_rate: Option<f64>,
    /// That of each variable's mean.
    pub means: Vec<Option<f64>>,
}

/// Whether a point was solved. It is displayed and stored as the same text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(into = "String", try_from = "String")]
#[non_exhaustive]
pub enum PointStatus {
    /// The point belongs to another shard, or the run was interrupted before it.
    #[strum(to_string = "pending")]
    Pending,
    /// The solution converged.
    #[strum(to_string = "ok")]
    Ok,
    /// The solution is as accurate as its conditioning allows, which is less than was requested.
    #[strum(to_string = "ill conditioned")]
    IllConditioned,
    /// The solution did not converge.
    #[strum(to_string = "not converged")]
    NotConverged,
    /// There is no solution, for this one-line cause.
    #[strum(to_string = "failed: {0}")]
    Failed(String),
}

impl PointStatus {
    /// Returns the failed status whose cause is the first line of `message`.
    pub fn from_error_message(message: &str) -> PointStatus {
        PointStatus::Failed(message.lines().next().unwrap_or_default().to_owned())
    }
}

impl From<PointStatus> for String {
    fn from(status: PointStatus) -> String {
        status.to_string()
    }
}

impl TryFrom<String> for PointStatus {
    type Error = String;

    fn try_from(text: String) -> Result<PointStatus, String> {
        use PointStatus::{Failed, IllConditioned, NotConverged, Pending};
        let cause = text.split_once(": ").map_or("", |(_, cause)| cause);
        [PointStatus::Ok, IllConditioned, NotConverged, Pending, Failed(cause.to_owned())]
            .into_iter()
            .find(|status| status.to_string() == text)
            .ok_or_else(|| format!("`{text}` is not the status of a point"))
    }
}

/// Stores the absence of a method as the empty string.
fn serialize_method<M: Serialize, S: Serializer>(
    method: &Option<M>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    match method {
        Some(method) => method.serialize(serializer),
        None => serializer.serialize_str(""),
    }
}

fn deserialize_method<'de, M: DeserializeOwned, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<M>, D::Error> {
    let name = String::deserialize(deserializer)?;
    if name.is_empty() {
        return Ok(None);
    }
    M::deserialize(name.into_deserializer()).map(Some)
}

/// Stores the errors as one list, with that of the decay rate first, and their absence as `[]`.
fn serialize_errors<S: Serializer>(
    errors: &Option<PointErrors>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let mut list = Vec::new();
    if let Some(errors) = errors {
        list.push(errors.log10_decay_rate);
        list.extend(&errors.means);
    }
    list.serialize(serializer)
}

fn deserialize_errors<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<PointErrors>, D::Error> {
    let list = Vec::<Option<f64>>::deserialize(deserializer)?;
    Ok(list
        .split_first()
        .map(|(&log10_decay_rate, means)| PointErrors { log10_decay_rate, means: means.to_vec() }))
}

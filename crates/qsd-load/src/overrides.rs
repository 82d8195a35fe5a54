//! Matching of the user's overrides with a model's parameters.

use qsd_models::ContactRates;

use crate::error::{LoadError, UnknownName};
use crate::options::{LoadOptions, ParameterValue};

/// The recovery rate of a contact process that gives none.
const DEFAULT_RECOVERY_RATE: f64 = 1.0;

/// The overrides that no parameter has taken yet, and the parameters that have asked for one.
pub(crate) struct Overrides<'a> {
    unused: Vec<&'a (String, ParameterValue)>,
    parameter_names: Vec<&'a str>,
}

impl<'a> Overrides<'a> {
    pub(crate) fn new(overrides: &'a [(String, ParameterValue)]) -> Overrides<'a> {
        Overrides { unused: overrides.iter().collect(), parameter_names: Vec::new() }
    }

    /// Removes the overrides of `parameter`, and returns the last.
    pub(crate) fn take_value(&mut self, parameter: &'a str) -> Option<&'a ParameterValue> {
        self.parameter_names.push(parameter);
        let matching = self.unused.extract_if(.., |(name, _)| name == parameter);
        matching.last().map(|(_, value)| value)
    }

    pub(crate) fn take_number(&mut self, parameter: &'a str) -> Result<Option<f64>, LoadError> {
        self.take_value(parameter).map(|value| value.to_number(parameter)).transpose()
    }

    /// Returns the override of a `parameter` that is a count, which may be written `1e6`.
    pub(crate) fn take_count(&mut self, parameter: &'a str) -> Result<Option<usize>, LoadError> {
        match self.take_number(parameter)? {
            Some(number) if number < 0.0 || number.fract() != 0.0 => {
                let reason = format!("expected a non-negative integer, got {number}");
                Err(LoadError::InvalidOverride { parameter: parameter.to_owned(), reason })
            }
            number => Ok(number.map(|number| number as usize)),
        }
    }

    /// Returns the overridden rates of a contact process whose file gives `infection` and
    /// `recovery`.
    pub(crate) fn take_contact_rates(
        &mut self,
        infection: Option<f64>,
        recovery: Option<f64>,
    ) -> Result<Option<ContactRates>, LoadError> {
        let infection = self.take_number("infection")?.or(infection);
        let recovery = self.take_number("recovery")?.or(recovery).unwrap_or(DEFAULT_RECOVERY_RATE);
        Ok(infection.map(|infection| ContactRates { infection, recovery }))
    }

    /// Returns an error if an override names none of the parameters.
    pub(crate) fn check_all_used(self) -> Result<(), LoadError> {
        match self.unused.first() {
            Some((name, _)) => {
                Err(UnknownName::new("parameter", name, self.parameter_names).into())
            }
            None => Ok(()),
        }
    }
}

/// Returns the rates that `options` set for the contact process on a graph.
///
/// # Errors
/// If `infection` is not set, or any parameter other than it and `recovery` is.
pub fn resolve_contact_rates(options: &LoadOptions) -> Result<ContactRates, LoadError> {
    let mut overrides = Overrides::new(&options.set);
    let rates = overrides.take_contact_rates(None, None)?;
    overrides.check_all_used()?;
    rates.ok_or_else(|| LoadError::MissingParameter("infection".to_owned()))
}

//! The text of an error: its cause, with options as a front end spells them, and its remedy.

use qsd::qsd_exact::Error::{UndeterminedAbsorptionTime, UndeterminedDecayRate};
use qsd::{Capability, Error, LoadError};

use super::decision::format_decision_remedy;
use super::read::format_read_error_remedy;
use super::sweep::format_sweep_error;
use crate::front_end::FrontEnd;

/// Returns the cause of `error`, followed by the remedy that a user of `front_end` has.
pub fn format_error(error: &Error, front_end: FrontEnd) -> String {
    if let Error::Sweep(error) = error {
        return format_sweep_error(error, front_end);
    }
    let cause = format_cause(error, front_end);
    match format_remedy(error, front_end) {
        Some(remedy) => format!("{cause}; {remedy}"),
        None => cause,
    }
}

/// Returns the error's own message, with each option that it names respelled.
fn format_cause(error: &Error, front_end: FrontEnd) -> String {
    let options: &[&str] = match *error {
        Error::InvalidOption { option, .. }
        | Error::InapplicableOption { option, .. }
        | Error::UnsupportedExtension { option, .. }
        | Error::WouldOverwrite { option, .. }
        | Error::Load(LoadError::InapplicableOption { option, .. }) => &[option],
        Error::ConflictingOptions { option, other_option }
        | Error::DuplicateOutput { option, other_option, .. } => &[option, other_option],
        Error::Load(LoadError::InvalidOverride { .. }) => &["set"],
        Error::InapplicableFamily { .. } => &["family"],
        Error::NoTrainedDistribution => &["save"],
        _ => &[],
    };
    let mut cause = error.to_string();
    for option in options {
        cause = cause.replacen(
            &FrontEnd::Library.format_option(option),
            &front_end.format_option(option),
            1,
        );
    }
    cause
}

fn format_remedy(error: &Error, front_end: FrontEnd) -> Option<String> {
    let format_option = |option| front_end.format_option(option);
    let particles = front_end.format_setting("method", "fleming-viot");
    Some(match error {
        Error::Load(LoadError::Read { source, .. }) => format_read_error_remedy(source, front_end)?,
        Error::Load(LoadError::Input(source)) => format_read_error_remedy(source, front_end)?,
        Error::InapplicableFamily { .. } => {
            format!("use {}", front_end.format_setting("method", "natural-actor"))
        }
        Error::InapplicableOption { option: "cost_formula", .. } => {
            format!("use {} or {}", format_option("cost"), format_option("cost_file"))
        }
        Error::NoTrainedDistribution => format!(
            "use {}, or write a table with {}",
            front_end.format_setting("family", "autoregressive"),
            format_option("output")
        ),
        Error::Exact(UndeterminedDecayRate { .. } | UndeterminedAbsorptionTime { .. }) => {
            "add the absorbing state to the matrix, and write the transitions into it in \
             scientific notation"
                .to_owned()
        }
        Error::NoExit => format!("name a state with {}", format_option("absorbing")),
        Error::ClosedClass(_) => {
            format!(
                "name them with {}, or avoid them with {}",
                format_option("absorbing"),
                format_option("start")
            )
        }
        Error::TooManyStates { .. } => format!("solving with {particles} needs no enumeration"),
        Error::TooManySites { .. } | Error::Unsupported(Capability::Enumeration) => {
            format!("use {particles}")
        }
        Error::Unsupported(Capability::NetworkTraining) => {
            format!("use {}", front_end.format_setting("family", "table"))
        }
        Error::DisconnectedGraph(_) => {
            format!("train the network on that component, or use {particles}")
        }
        Error::WouldOverwrite { .. } => "write to another path".to_owned(),
        Error::DuplicateOutput { .. } => "give each its own path".to_owned(),
        _ => format_decision_remedy(error, front_end)?,
    })
}

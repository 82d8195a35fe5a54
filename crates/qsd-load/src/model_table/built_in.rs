//! The TOML forms of the built-in models: the loopy chain, the queue and the contact process.

use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::definition::{GraphDefinition, ModelDefinition};
use crate::document::Document;
use crate::error::LoadError;
use crate::overrides::Overrides;
use crate::sequence::Sequence;

const MAX_QUEUE_STATES: usize = 100_000_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct LoopyTable {
    epsilon: f64,
}

impl LoopyTable {
    pub(super) fn build_definition(
        &self,
        overrides: &mut Overrides,
    ) -> Result<ModelDefinition, LoadError> {
        let epsilon = overrides.take_number("epsilon")?.unwrap_or(self.epsilon);
        Ok(ModelDefinition::Loopy { epsilon })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct QueueTable {
    states: usize,
    rho: Sequence,
}

impl QueueTable {
    pub(super) fn build_definition(
        &self,
        document: &Document,
        span: Range<usize>,
        overrides: &mut Overrides,
    ) -> Result<ModelDefinition, LoadError> {
        let state_count = overrides.take_count("states")?.unwrap_or(self.states);
        if !(1..=MAX_QUEUE_STATES).contains(&state_count) {
            let message =
                format!("`states` must be between 1 and {MAX_QUEUE_STATES}, got {state_count}");
            return Err(document.create_span_error(span, message));
        }
        let loads =
            overrides.take_value("rho").map_or_else(|| self.rho.clone(), Sequence::from_override);
        Ok(ModelDefinition::Queue { state_count, loads })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ContactTable {
    edges: Option<PathBuf>,
    ring: Option<usize>,
    lattice: Option<Vec<usize>>,
    infection: f64,
    recovery: Option<f64>,
}

impl ContactTable {
    pub(super) fn get_edge_path(&self, document: &Document) -> Option<PathBuf> {
        Some(document.resolve_path(self.edges.as_ref()?))
    }

    pub(super) fn build_definition(
        &self,
        document: &Document,
        span: Range<usize>,
        overrides: &mut Overrides,
    ) -> Result<ModelDefinition, LoadError> {
        let rates = overrides.take_contact_rates(Some(self.infection), self.recovery)?;
        let ring = overrides.take_count("ring")?.or(self.ring);
        let graph = match (self.get_edge_path(document), ring, &self.lattice) {
            (Some(path), None, None) => GraphDefinition::EdgeFile(path),
            (None, Some(site_count), None) => GraphDefinition::Lattice(vec![site_count]),
            (None, None, Some(side_lengths)) => GraphDefinition::Lattice(side_lengths.clone()),
            _ => {
                let message =
                    "a contact process needs exactly one of `edges`, `ring` and `lattice`";
                return Err(document.create_span_error(span, message));
            }
        };
        Ok(ModelDefinition::Contact {
            graph,
            rates: rates.expect("the table has an infection rate"),
        })
    }
}

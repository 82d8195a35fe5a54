//! A model's definition, after its overrides have been applied.

use std::ops::Range;
use std::path::PathBuf;

use qsd_models::{ContactRates, Population};

use crate::options::LoadOptions;
use crate::sequence::Sequence;

/// What a [`ModelTable`](crate::ModelTable) defines.
#[derive(Clone, Debug)]
pub struct ResolvedModel {
    /// The model.
    pub definition: ModelDefinition,
    /// The span of its table in the document, for errors that only building it reveals.
    pub span: Option<Range<usize>>,
    /// The caller's options, merged with those in the table.
    pub options: LoadOptions,
}

/// A model that has not been built, so that its size can be checked first.
#[derive(Clone, Debug)]
pub enum ModelDefinition {
    /// The model in another file.
    File(PathBuf),
    /// A population model.
    Population(Box<Population>),
    /// The paper's loopy chain.
    Loopy {
        /// The probability of absorption in one step.
        epsilon: f64,
    },
    /// The paper's queue.
    Queue {
        /// The number of states.
        state_count: usize,
        /// The load in each state but the last.
        loads: Sequence,
    },
    /// A contact process.
    Contact {
        /// Its graph.
        graph: GraphDefinition,
        /// Its rates.
        rates: ContactRates,
    },
}

/// The graph of a contact process.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GraphDefinition {
    /// The edge list at this path.
    EdgeFile(PathBuf),
    /// A periodic lattice with these side lengths.
    Lattice(Vec<usize>),
}

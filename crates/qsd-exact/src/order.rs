//! Fill-reducing elimination orders, computed from the sparsity pattern of the transitions.

mod dissection;
mod graph;
mod level_structure;
mod minimum_degree;
mod tree;

pub(crate) use dissection::order_by_dissection;
pub(crate) use graph::Graph;
pub(crate) use level_structure::LevelStructure;
pub(crate) use minimum_degree::order_by_minimum_degree;
pub(crate) use tree::EliminationTree;

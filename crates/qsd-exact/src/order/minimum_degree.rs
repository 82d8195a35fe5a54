//! Approximate minimum degree ordering (Amestoy, Davis and Duff 1996) and its supernodes, from
//! faer.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::perm::PermRef;
use faer::sparse::SymbolicSparseColMatRef;
use faer::sparse::linalg::cholesky::supernodal::SymbolicSupernodalCholesky;
use faer::sparse::linalg::cholesky::{
    CholeskySymbolicParams, SymbolicCholeskyRaw, SymmetricOrdering, factorize_symbolic_cholesky,
};
use faer::sparse::linalg::{SupernodalThreshold, amd};

use super::graph::Graph;
use super::tree::EliminationTree;

/// The upper triangle of a symmetric sparsity pattern, in compressed column form.
struct UpperPattern {
    column_starts: Vec<usize>,
    row_indices: Vec<usize>,
}

impl UpperPattern {
    fn from_graph(graph: &Graph) -> UpperPattern {
        let mut column_starts = vec![0];
        let mut row_indices = Vec::new();
        let mut column = Vec::new();
        for state in 0..graph.transitions.get_row_count() {
            let neighbors = graph.get_neighbors(state).into_iter().flatten();
            column.extend(neighbors.map(|&neighbor| neighbor as usize).filter(|&row| row < state));
            column.push(state);
            column.sort_unstable();
            column.dedup();
            row_indices.append(&mut column);
            column_starts.push(row_indices.len());
        }
        UpperPattern { column_starts, row_indices }
    }

    fn as_matrix(&self) -> SymbolicSparseColMatRef<'_, usize> {
        let size = self.column_starts.len() - 1;
        SymbolicSparseColMatRef::new_checked(
            size,
            size,
            &self.column_starts,
            None,
            &self.row_indices,
        )
    }
}

/// Orders the connected `graph`. Returns `None` if the factorization would take at least
/// `flop_limit` floating-point operations.
pub(crate) fn order_by_minimum_degree(graph: &Graph, flop_limit: f64) -> Option<EliminationTree> {
    let state_count = graph.transitions.get_row_count();
    let pattern = UpperPattern::from_graph(graph);
    let matrix = pattern.as_matrix();
    let mut order = vec![0; state_count];
    let mut inverse_order = vec![0; state_count];
    let scratch_layout = amd::order_scratch::<usize>(state_count, pattern.row_indices.len());
    let mut scratch_buffer = MemBuffer::try_new(scratch_layout).ok()?;
    let operation_counts = amd::order(
        &mut order,
        &mut inverse_order,
        matrix,
        amd::Control::default(),
        MemStack::new(&mut scratch_buffer),
    )
    .ok()?;
    if 2.0 * operation_counts.n_mult_subs_lu >= flop_limit {
        return None;
    }

    let parameters = CholeskySymbolicParams {
        supernodal_flop_ratio_threshold: SupernodalThreshold::FORCE_SUPERNODAL,
        ..Default::default()
    };
    let ordering =
        SymmetricOrdering::Custom(PermRef::new_checked(&order, &inverse_order, state_count));
    let symbolic =
        factorize_symbolic_cholesky(matrix, faer::Side::Upper, ordering, parameters).ok()?;
    let SymbolicCholeskyRaw::Supernodal(supernodes) = symbolic.raw() else {
        return None;
    };
    Some(build_elimination_tree(supernodes, &order))
}

/// Returns the tree with one front for each of `supernodes`, whose columns are indices in `order`.
fn build_elimination_tree(
    supernodes: &SymbolicSupernodalCholesky<usize>,
    order: &[usize],
) -> EliminationTree {
    let column_starts = supernodes.supernode_begin();
    let column_ends = supernodes.supernode_end();
    let root = column_ends.len() - 1;
    let find_parent = |node: usize| {
        let first_row = supernodes.supernode(node).pattern().first();
        first_row.map_or(root, |&row| column_ends.partition_point(|&end| end <= row))
    };
    let parents: Vec<usize> = (0..=root).map(find_parent).collect();
    let postorder_indices = compute_postorder_indices(&parents);
    let mut postorder = vec![root; parents.len()];
    for (node, &index) in postorder_indices.iter().enumerate() {
        postorder[index] = node;
    }

    let mut tree = EliminationTree {
        order: Vec::with_capacity(order.len()),
        pivot_ends: Vec::new(),
        parents: Vec::new(),
    };
    for node in postorder {
        let pivots = &order[column_starts[node]..column_ends[node]];
        tree.order.extend(pivots.iter().map(|&state| state as u32));
        tree.pivot_ends.push(tree.order.len() as u32);
        tree.parents.push(postorder_indices[parents[node]] as u32);
    }
    tree
}

/// Returns the postorder index of each node of the tree `parents`, in which every node precedes
/// its parent.
fn compute_postorder_indices(parents: &[usize]) -> Vec<usize> {
    let root = parents.len() - 1;
    let mut subtree_sizes = vec![1; parents.len()];
    for node in 0..root {
        subtree_sizes[parents[node]] += subtree_sizes[node];
    }
    // Each subtree takes the last unassigned range of its parent's indices.
    let mut indices = vec![root; parents.len()];
    let mut unassigned_ends = vec![root; parents.len()];
    for node in (0..root).rev() {
        indices[node] = unassigned_ends[parents[node]] - 1;
        unassigned_ends[parents[node]] -= subtree_sizes[node];
        unassigned_ends[node] = indices[node];
    }
    indices
}

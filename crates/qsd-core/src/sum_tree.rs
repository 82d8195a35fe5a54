//! Weighted sampling with weight updates, both in logarithmic time.
//!
//! An update recomputes each ancestor from its children instead of adding a difference, so a weight
//! of `1e-20` stays accurate when its sibling changes from 1 to 0.

use rand::RngExt;

use crate::random::Random;

/// The index of the root in [`SumTree::nodes`].
const ROOT_INDEX: usize = 1;

/// A complete binary tree of partial sums over non-negative weights.
#[derive(Clone, Debug)]
pub struct SumTree {
    /// Node `i` is the sum of nodes `2i` and `2i + 1`. The second half holds the leaves.
    nodes: Vec<f64>,
    weight_count: usize,
}

impl SumTree {
    /// Creates a tree whose leaves are `weights`.
    pub fn new(weights: impl ExactSizeIterator<Item = f64>) -> SumTree {
        let weight_count = weights.len();
        let leaf_count = weight_count.next_power_of_two();
        let mut nodes = vec![0.0; 2 * leaf_count];
        for (leaf, weight) in nodes[leaf_count..].iter_mut().zip(weights) {
            *leaf = weight;
        }
        for node in (ROOT_INDEX..leaf_count).rev() {
            nodes[node] = nodes[2 * node] + nodes[2 * node + 1];
        }
        SumTree { nodes, weight_count }
    }

    /// Returns the weights.
    #[inline]
    pub fn get_weights(&self) -> &[f64] {
        &self.nodes[self.get_first_leaf_index()..][..self.weight_count]
    }

    /// Returns the sum of the weights.
    #[inline]
    pub fn get_total(&self) -> f64 {
        self.nodes[ROOT_INDEX]
    }

    /// Replaces the weight at `index` by `weight`.
    #[inline]
    pub fn set_weight(&mut self, index: usize, weight: f64) {
        let mut node = self.get_first_leaf_index() + index;
        let mut subtree_sum = weight;
        while node > ROOT_INDEX {
            self.nodes[node] = subtree_sum;
            let sibling = node ^ 1;
            subtree_sum += self.nodes[sibling];
            node /= 2;
        }
        self.nodes[ROOT_INDEX] = subtree_sum;
    }

    /// Samples an index with probability proportional to its weight. The total must be positive.
    #[inline]
    pub fn sample_index(&self, random: &mut Random) -> usize {
        let first_leaf_index = self.get_first_leaf_index();
        let mut node = ROOT_INDEX;
        let mut remaining_weight = random.random::<f64>() * self.get_total();
        while node < first_leaf_index {
            let left_sum = self.nodes[2 * node];
            let right_sum = self.nodes[2 * node + 1];
            // The second condition prevents rounding from selecting a subtree of zero weight.
            let is_right = (remaining_weight >= left_sum) & (right_sum > 0.0);
            remaining_weight -= left_sum * f64::from(u8::from(is_right));
            node = 2 * node + usize::from(is_right);
        }
        node - first_leaf_index
    }

    #[inline(always)]
    fn get_first_leaf_index(&self) -> usize {
        self.nodes.len() / 2
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::stream;

    #[test]
    fn small_weights_stay_accurate_after_large_weight_is_zeroed() {
        let mut tree = SumTree::new([1e-20, 1.0, 0.0, 0.0, 3e-20].into_iter());
        tree.set_weight(1, 0.0);
        assert_eq!(tree.get_total(), 1e-20 + 3e-20);
        let mut counts = [0u32; 5];
        let mut random = stream(4, 0);
        for _ in 0..40_000 {
            counts[tree.sample_index(&mut random)] += 1;
        }
        assert_eq!(counts[1..4], [0; 3]);
        assert!(counts[0].abs_diff(10_000) < 350, "{counts:?}");
    }
}

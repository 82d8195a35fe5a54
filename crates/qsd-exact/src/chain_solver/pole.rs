//! The leading coefficient of the resolvent's pole at the decay rate `θ`, computed class by class.
//!
//! A dominant class with inflow `b` and eigenvectors `u` and `v` gets the coefficient
//! `(b·v) / (u·v) · u`, and raises the order of the pole by one. Any other class gets
//! `b (M_c − θ)⁻¹`. Only the classes of the highest order have a non-zero leading coefficient.

use std::borrow::Cow;

use qsd_core::{SparseMatrix, Wide};

use super::decomposition::{Component, Decomposition};
use crate::class::ClassSolution;
use crate::error::Error;
use crate::factor::Side;
use crate::options::Options;
use crate::result::OperationCounts;

/// The pole of `start · (M − s)⁻¹` on the left side, or of `(M − s)⁻¹ 1` on the right side.
pub(super) struct Pole<'a> {
    decomposition: &'a Decomposition<'a>,
    side: Side,
    /// For each class, the largest number of dominant classes on a path to it (left) or from it
    /// (right), including itself.
    pub(super) orders: Vec<usize>,
    pub(super) max_order: usize,
}

/// The leading coefficient of a [`Pole`].
pub(super) struct PoleCoefficient {
    /// An eigenvector of the whole chain, not normalized.
    pub(super) vector: Vec<Wide>,
    /// The smallest relative difference of `θ` from the decay rate of another class that was
    /// solved.
    pub(super) min_relative_gap: f64,
    pub(super) operation_counts: OperationCounts,
}

impl<'a> Pole<'a> {
    pub(super) fn new(decomposition: &'a Decomposition<'a>, side: Side) -> Pole<'a> {
        let classes = decomposition.classes;
        let transitions = decomposition.chain.get_transitions();
        let mut orders = vec![0; decomposition.components.len()];
        for class in list_classes_in_solve_order(decomposition, side) {
            let own_order = usize::from(decomposition.is_dominant[class]);
            let successors = classes
                .iter_outgoing_transitions(transitions, class)
                .map(|(_, target, _)| classes.get_class_index(target));
            match side {
                Side::Left => {
                    orders[class] += own_order;
                    for successor in successors {
                        orders[successor] = orders[successor].max(orders[class]);
                    }
                }
                Side::Right => {
                    let successor_order = successors.map(|successor| orders[successor]).max();
                    orders[class] = successor_order.unwrap_or(0) + own_order;
                }
            }
        }
        let max_order = orders.iter().copied().max().unwrap_or(0);
        Pole { decomposition, side, orders, max_order }
    }

    pub(super) fn compute_leading_coefficient(
        &self,
        options: &Options,
    ) -> Result<PoleCoefficient, Error> {
        let Decomposition { chain, classes, decay_rate, .. } = *self.decomposition;
        let inflow_weights = match self.side {
            Side::Left => Cow::Owned(chain.get_transitions().to_transposed()),
            Side::Right => Cow::Borrowed(chain.get_transitions()),
        };
        let mut vector = vec![Wide::ZERO; chain.states()];
        let mut min_relative_gap = f64::INFINITY;
        let mut operation_counts = OperationCounts::default();
        // The inflow of one class, and then its coefficient.
        let mut class_values = Vec::new();
        for class in list_classes_in_solve_order(self.decomposition, self.side) {
            // The classes that precede the only dominant class just scale its coefficient.
            if self.has_single_dominant_class() && self.orders[class] == 0 {
                continue;
            }
            self.compute_inflow(class, &inflow_weights, &vector, options.start, &mut class_values);
            operation_counts +=
                self.convert_inflow_to_coefficient(class, &mut class_values, options)?;
            for (state, &value) in classes.iter_members(class).zip(&class_values) {
                vector[state] = value;
            }
            if !self.decomposition.is_dominant[class]
                && let Some(class_rate) = self.decomposition.components[class].get_decay_rate()
            {
                min_relative_gap = min_relative_gap.min(class_rate.relative_error(decay_rate));
            }
        }
        for (state, value) in vector.iter_mut().enumerate() {
            if self.orders[classes.get_class_index(state)] < self.max_order {
                *value = Wide::ZERO;
            }
        }
        Ok(PoleCoefficient { vector, min_relative_gap, operation_counts })
    }

    fn has_single_dominant_class(&self) -> bool {
        self.decomposition.dominant_count == 1
    }

    /// Sets `inflow` to the leading-order inflow of each state of `class`: that from the
    /// `coefficients` of earlier classes, and at order zero that from the initial state `start`.
    /// Row `i` of `inflow_weights` has the weights by which other states contribute to state `i`.
    fn compute_inflow(
        &self,
        class: usize,
        inflow_weights: &SparseMatrix,
        coefficients: &[Wide],
        start: Option<usize>,
        inflow: &mut Vec<Wide>,
    ) {
        let classes = self.decomposition.classes;
        let inflow_order = self.orders[class] - usize::from(self.decomposition.is_dominant[class]);
        // With one dominant class, every initial distribution gives the same vector up to scale.
        let starts_everywhere = self.side == Side::Right || self.has_single_dominant_class();
        let compute_state_inflow = |state: usize| {
            let transition_inflow: Wide = inflow_weights
                .iter_row(state)
                .filter(|&(other, _)| self.orders[classes.get_class_index(other)] == inflow_order)
                .map(|(other, weight)| coefficients[other] * weight)
                .sum();
            let is_initial = starts_everywhere || start.is_none_or(|start| start == state);
            transition_inflow + Wide::from(f64::from(inflow_order == 0 && is_initial))
        };
        inflow.clear();
        inflow.extend(classes.iter_members(class).map(compute_state_inflow));
    }

    /// Replaces the inflow of `class` in `values` by its coefficient, and returns the operations.
    fn convert_inflow_to_coefficient(
        &self,
        class: usize,
        values: &mut Vec<Wide>,
        options: &Options,
    ) -> Result<OperationCounts, Error> {
        let decay_rate = self.decomposition.decay_rate;
        let is_dominant = self.decomposition.is_dominant[class];
        match &self.decomposition.components[class] {
            Component::Class(solved) if is_dominant => {
                project_onto_eigenvector(&solved.solution, self.side, values);
            }
            Component::Class(solved) => {
                let (solution, operation_counts) =
                    solved.class.solve_shifted_system(self.side, decay_rate, values, options)?;
                *values = solution;
                return Ok(operation_counts);
            }
            Component::SingleState { outflow } if !is_dominant => {
                // The outflow of a state without a cycle may round to `θ` although it is larger.
                values[0] /= (Wide::from(*outflow) - decay_rate).max(decay_rate * f64::EPSILON);
            }
            // The projection onto a single dominant state is the identity.
            Component::SingleState { .. } | Component::Unreachable => {}
        }
        Ok(OperationCounts::default())
    }
}

/// Returns the reachable classes: in topological order for the left `side`, reversed for the right.
fn list_classes_in_solve_order(decomposition: &Decomposition, side: Side) -> Vec<usize> {
    let classes = decomposition.iter_reachable_classes();
    match side {
        Side::Left => classes.collect(),
        Side::Right => classes.rev().collect(),
    }
}

/// Replaces `values` by its spectral projection onto the eigenvector of `solution` on `side`.
fn project_onto_eigenvector(solution: &ClassSolution, side: Side, values: &mut [Wide]) {
    let left_vector = &solution.left_vector;
    let Some(right_vector) = &solution.right_vector else {
        // Only the QSD of a single dominant class is requested, so its scale is arbitrary.
        values.copy_from_slice(left_vector);
        return;
    };
    let (eigenvector, dual_vector) = match side {
        Side::Left => (left_vector, right_vector),
        Side::Right => (right_vector, left_vector),
    };
    let multiply_by_dual = |vector: &[Wide]| -> Wide {
        vector.iter().zip(dual_vector).map(|(&value, &dual)| value * dual).sum()
    };
    let scale = multiply_by_dual(values) / multiply_by_dual(eigenvector);
    for (value, &entry) in values.iter_mut().zip(eigenvector) {
        *value = scale * entry;
    }
}

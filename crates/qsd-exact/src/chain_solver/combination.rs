//! The QSD of a reducible chain, from the solutions of its classes (van Doorn and Pollett 2009).
//!
//! The decay rate `θ` is the smallest of any reachable class, and the classes that attain it are
//! *dominant*. As `s` increases to `θ`, `start · (M − s)⁻¹` has a pole whose order in each class is
//! the largest number of dominant classes on a path to it. The QSD is the leading coefficient of
//! that pole. The right eigenvector is the same computation against the direction of the
//! transitions.

use qsd_core::{Chain, Reachability, Wide};

use super::decomposition::{Component, Decomposition, tighten_tolerance};
use super::pole::{Pole, PoleCoefficient};
use crate::class::{ClassSolution, compute_common_period};
use crate::eigenpair::{RateBounds, normalize_vector};
use crate::error::Error;
use crate::factor::Side;
use crate::options::{GapMode, Options, Solver};
use crate::plan_cache::PlanCache;
use crate::result::{ClassStructure, Gap, OperationCounts};

/// The relative rounding error of the decay rate of a single state, which is a sum of weights.
const OUTFLOW_ROUNDING_ERROR: f64 = 8.0 * f64::EPSILON;

/// Solves `chain`, with its exits replaced by `exits`, class by class.
pub(super) fn solve_reducible_chain(
    chain: &Chain,
    reachability: &Reachability,
    exits: &[f64],
    options: &Options,
    plan_cache: Option<&PlanCache>,
) -> Result<(ClassSolution, ClassStructure), Error> {
    let mut decomposition = Decomposition::new(chain, reachability, exits, options, plan_cache)?;
    let repeated_counts = complete_dominant_solutions(&mut decomposition, options)?;
    let mut solution = combine_class_solutions(&decomposition);
    solution.operation_counts += repeated_counts;

    let left_pole = Pole::new(&decomposition, Side::Left);
    let right_pole = Pole::new(&decomposition, Side::Right);
    if left_pole.max_order > 1 {
        // With dominant classes in series, the conditioned distribution converges only
        // polynomially.
        solution.gap = Gap::Estimate(Wide::ZERO);
    }
    solution.left_vector = compute_eigenvector(&left_pole, options, &mut solution)?;
    normalize_vector(&mut solution.left_vector);
    if options.compute_right_vector {
        solution.right_vector = Some(compute_eigenvector(&right_pole, options, &mut solution)?);
    }
    Ok((solution, describe_structure(&decomposition, &left_pole, &right_pole)))
}

/// Solves each dominant class again if its right eigenvector or its gap is needed. Returns the
/// operation counts of the solutions that are replaced.
fn complete_dominant_solutions(
    decomposition: &mut Decomposition,
    options: &Options,
) -> Result<OperationCounts, Error> {
    // The weights of several dominant classes depend on their right eigenvectors.
    let compute_right_vector = options.compute_right_vector || decomposition.dominant_count > 1;
    let options = Options { compute_right_vector, ..tighten_tolerance(options) };
    let mut replaced_counts = OperationCounts::default();
    for (component, &is_dominant) in
        decomposition.components.iter_mut().zip(&decomposition.is_dominant)
    {
        let Component::Class(solved) = component else { continue };
        let needs_gap =
            options.gap_mode != GapMode::Skip && solved.solution.solver == Solver::Direct;
        if is_dominant && (compute_right_vector || needs_gap) {
            replaced_counts += solved.solution.operation_counts;
            solved.solution = solved.class.solve_eigenproblem(&options, None)?;
        }
    }
    Ok(replaced_counts)
}

/// Returns the solution of the whole chain without its vectors.
fn combine_class_solutions(decomposition: &Decomposition) -> ClassSolution {
    let decay_rate = decomposition.decay_rate;
    let mut combined = ClassSolution {
        left_vector: Vec::new(),
        right_vector: None,
        decay_rate,
        decay_rate_bounds: RateBounds::from_exact_rate(decay_rate)
            .widen_by_error(OUTFLOW_ROUNDING_ERROR),
        error: 0.0,
        converged: true,
        gap: Gap::Infinite,
        solver: Solver::Direct,
        operation_counts: OperationCounts::default(),
    };
    for (component, &is_dominant) in decomposition.components.iter().zip(&decomposition.is_dominant)
    {
        if !is_dominant && let Some(class_rate) = component.get_decay_rate() {
            combined.gap = combined.gap.select_smaller(Gap::Estimate(class_rate - decay_rate));
        }
        let Component::Class(solved) = component else { continue };
        let solution = &solved.solution;
        let class_bounds = solution.decay_rate_bounds;
        let bounds = &mut combined.decay_rate_bounds;
        combined.operation_counts += solution.operation_counts;
        // A class that did not converge is harmless only if its bounds prove it is not dominant.
        combined.converged &=
            solution.converged || (!is_dominant && class_bounds.lower > decay_rate);
        bounds.lower = bounds.lower.min(class_bounds.lower);
        if is_dominant {
            bounds.upper = bounds.upper.max(class_bounds.upper);
            combined.error = combined.error.max(solution.error);
            combined.gap = combined.gap.select_smaller(solution.gap);
            if solution.solver == Solver::Iterative {
                combined.solver = Solver::Iterative;
            }
        }
    }
    combined
}

/// Returns the leading coefficient of `pole`, and adds its error and operations to `solution`.
fn compute_eigenvector(
    pole: &Pole,
    options: &Options,
    solution: &mut ClassSolution,
) -> Result<Vec<Wide>, Error> {
    let PoleCoefficient { vector, min_relative_gap, operation_counts } =
        pole.compute_leading_coefficient(options)?;
    // Each resolvent divides by a difference of decay rates, which amplifies their errors.
    let bounds = solution.decay_rate_bounds;
    let rate_error = bounds.upper.relative_error(bounds.lower);
    solution.error += rate_error * (1.0 + 1.0 / min_relative_gap);
    solution.operation_counts += operation_counts;
    Ok(vector)
}

fn describe_structure(
    decomposition: &Decomposition,
    left_pole: &Pole,
    right_pole: &Pole,
) -> ClassStructure {
    let Decomposition { chain, classes, .. } = *decomposition;
    let reachable_classes = decomposition.iter_reachable_classes();
    let dominant_classes =
        reachable_classes.clone().filter(|&class| decomposition.is_dominant[class]);
    let reachable_state_count: usize =
        reachable_classes.clone().map(|class| classes.iter_members(class).len()).sum();

    // The QSD depends on the initial state if several dominant classes lead to no other dominant
    // class, or if a class with a QSD of its own leads to none.
    let final_dominant_count =
        dominant_classes.clone().filter(|&class| right_pole.orders[class] == 1).count();
    let has_separate_qsd =
        |class: usize| right_pole.orders[class] == 0 && classes.has_cycle(chain, class);
    let periods = dominant_classes
        .clone()
        .filter(|&class| left_pole.orders[class] == left_pole.max_order)
        .map(|class| classes.compute_period(chain, class));
    let is_reducible = chain.states() > 1;
    ClassStructure {
        class_count: reachable_classes.clone().count(),
        unreachable_state_count: chain.states() - reachable_state_count,
        dominant_classes: if is_reducible {
            dominant_classes.map(|class| classes.iter_members(class).collect()).collect()
        } else {
            Vec::new()
        },
        depends_on_start: final_dominant_count > 1
            || reachable_classes.clone().any(has_separate_qsd),
        period: compute_common_period(periods),
    }
}

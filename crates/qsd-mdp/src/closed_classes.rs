//! Long-run averages under a policy: the Cesàro limit `P*` applied to a vector.

use qsd_core::{Chain, Wide};
use qsd_exact::Resolvent;

use crate::error::Error;
use crate::term::GroupedValues;
use crate::tracked_value::{TrackedValue, solve_signed};

/// Class averages that agree to this fraction of their magnitude are equal, and one that is this
/// small is zero. A cancellation error would otherwise accumulate to an infinite total.
const CANCELLATION_TOLERANCE: f64 = 1e-13;

/// A state of a closed class, with its probability in the stationary distribution of that class.
#[derive(Clone, Copy)]
struct ClassMember {
    state: usize,
    probability: Wide,
}

/// The closed classes of a chain.
pub(crate) struct ClosedClasses {
    classes: Vec<Vec<ClassMember>>,
}

/// The averages of a vector over the closed classes, with equal averages merged.
struct DistinctAverages {
    /// The distinct averages in increasing order.
    averages: Vec<TrackedValue>,
    /// For each class, the index of its average.
    class_groups: Vec<usize>,
}

/// The Cesàro limit `P* v` of a vector `v`.
pub(crate) struct CesaroLimit {
    pub(crate) values: Vec<TrackedValue>,
    /// The same values, grouped by the nearest class average. The offsets within a group keep their
    /// relative accuracy however small the probability of reaching another class is.
    pub(crate) grouped: GroupedValues,
}

impl ClosedClasses {
    pub(crate) fn from_resolvent(resolvent: &mut Resolvent) -> Result<ClosedClasses, Error> {
        let mut classes = Vec::new();
        for class in 0..resolvent.get_classes().get_class_count() {
            if resolvent.is_closed(class) {
                let distribution = resolvent.compute_stationary_distribution(class)?;
                let members = (resolvent.get_classes().iter_members(class).zip(distribution))
                    .map(|(state, probability)| ClassMember { state, probability });
                classes.push(members.collect());
            }
        }
        Ok(ClosedClasses { classes })
    }

    pub(crate) fn has_only_singletons(&self) -> bool {
        self.classes.iter().all(|class| class.len() == 1)
    }

    /// Returns the most probable state of each class, which has the shortest recurrence time.
    pub(crate) fn find_modes(&self) -> Vec<usize> {
        let find_mode = |class: &Vec<ClassMember>| {
            class.iter().copied().reduce(|best, other| {
                if other.probability > best.probability { other } else { best }
            })
        };
        self.classes.iter().filter_map(find_mode).map(|mode| mode.state).collect()
    }

    /// Returns `P* values`, where `resolvent` belongs to `chain`.
    pub(crate) fn compute_limit(
        &self,
        chain: &Chain,
        resolvent: &mut Resolvent,
        values: &[TrackedValue],
    ) -> Result<CesaroLimit, Error> {
        let DistinctAverages { averages, class_groups } = self.compute_averages(values);
        if let [average] = averages[..] {
            return Ok(CesaroLimit {
                values: vec![average; values.len()],
                grouped: GroupedValues::default(),
            });
        }
        let mut boundary_values = vec![TrackedValue::default(); values.len()];
        for (class, &group) in self.classes.iter().zip(&class_groups) {
            for member in class {
                boundary_values[member.state] = averages[group];
            }
        }
        let limits = solve_signed(resolvent, &boundary_values)?;

        let mut groups: Vec<u32> =
            limits.iter().map(|limit| find_nearest_average(&averages, limit.value)).collect();
        for (class, &group) in self.classes.iter().zip(&class_groups) {
            for member in class {
                groups[member.state] = group as u32;
            }
        }
        let get_group_average = |state: usize| averages[groups[state] as usize];
        let compute_residual = |state: usize| {
            let mut residual = TrackedValue::default();
            for (next_state, probability) in chain.get_transitions().iter_row(state) {
                if groups[next_state] != groups[state] {
                    let difference = get_group_average(next_state) - get_group_average(state);
                    residual += difference * probability.into();
                }
            }
            residual
        };
        let residuals: Vec<TrackedValue> = (0..values.len()).map(compute_residual).collect();
        let offsets = solve_signed(resolvent, &residuals)?;
        Ok(CesaroLimit { values: limits, grouped: GroupedValues { groups, offsets } })
    }

    fn compute_averages(&self, values: &[TrackedValue]) -> DistinctAverages {
        let mut class_averages: Vec<(usize, TrackedValue)> = self
            .classes
            .iter()
            .map(|class| compute_class_average(class, values))
            .enumerate()
            .collect();
        class_averages.sort_by(|(_, left), (_, right)| {
            left.value.partial_cmp(&right.value).expect("averages are finite")
        });
        let mut averages: Vec<TrackedValue> = Vec::new();
        let mut class_groups = vec![0; class_averages.len()];
        for (class, average) in class_averages {
            // The smaller magnitude keeps an inaccurate zero distinct from a small, accurate
            // average.
            let is_equal = |previous: &TrackedValue| {
                let scale = previous.magnitude.min(average.magnitude);
                average.value - previous.value <= scale * (2.0 * CANCELLATION_TOLERANCE)
            };
            if !averages.last().is_some_and(is_equal) {
                averages.push(average);
            }
            class_groups[class] = averages.len() - 1;
        }
        DistinctAverages { averages, class_groups }
    }
}

/// Returns the stationary mean of `values` over `class`, or zero if that is rounding error only.
fn compute_class_average(class: &[ClassMember], values: &[TrackedValue]) -> TrackedValue {
    let mut sum = TrackedValue::default();
    for member in class {
        sum += values[member.state] * member.probability;
    }
    if sum.value.abs() <= sum.magnitude * CANCELLATION_TOLERANCE {
        sum.value = Wide::ZERO;
    }
    sum
}

/// Returns the index of the entry of the sorted `averages` that is nearest to `value`.
fn find_nearest_average(averages: &[TrackedValue], value: Wide) -> u32 {
    let upper = averages.partition_point(|average| average.value < value).min(averages.len() - 1);
    let lower = upper.saturating_sub(1);
    let is_lower_nearer = value - averages[lower].value < averages[upper].value - value;
    let nearest = if is_lower_nearer { lower } else { upper };
    nearest as u32
}

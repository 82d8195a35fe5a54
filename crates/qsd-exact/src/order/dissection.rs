//! Nested dissection (George 1973) on coordinates that are derived from the graph.
//!
//! The states at a fixed distance from a landmark state separate the nearer states from the farther
//! ones, in the whole graph and in every subgraph. A few breadth-first searches therefore give each
//! state coordinates, and the dissection does not read the graph again. On lattices the separators
//! are the diagonal planes, which are optimal. On graphs without geometry the order is poor, which
//! its predicted cost reveals.

use super::graph::Graph;
use super::level_structure::{LevelStructure, UNREACHED};
use super::tree::EliminationTree;
use crate::parallel::{map_items, run_vectorized};

/// The number of coordinates of a state; each is the distance from one landmark.
const AXIS_COUNT: usize = 4;
/// A subgraph with at most this many states becomes one front.
const MAX_LEAF_SIZE: usize = 12;
/// The number of states above which searches and recursive calls run in parallel.
const PARALLEL_THRESHOLD: usize = 1 << 13;
/// A subgraph at this recursion depth becomes one front, whatever its size.
const MAX_DEPTH: usize = 200;
/// A graph counts as two-dimensional if the squared size of its middle level is at most this
/// multiple of its number of states.
const MAX_PLANAR_RATIO: usize = 4;
/// Added to the size of each separator, so that empty separators are ranked by their balance.
const SEPARATOR_SIZE_OFFSET: f64 = 0.5;

/// A state and its distances from the landmarks.
#[derive(Clone, Copy, Default)]
struct Point {
    coordinates: [u32; AXIS_COUNT],
    state: u32,
}

/// The separator that consists of the points whose coordinate on `axis` is `level`.
#[derive(Clone, Copy)]
struct Cut {
    axis: usize,
    level: u32,
}

/// A node of the dissection tree. A node that is not a leaf has two children.
#[derive(Clone, Copy)]
struct Front {
    pivot_count: u32,
    is_leaf: bool,
}

/// The inclusive range of the coordinates of a set of points.
struct BoundingBox {
    min: [u32; AXIS_COUNT],
    max: [u32; AXIS_COUNT],
}

/// Orders the connected `graph`. `forward_levels` is a search along its transitions.
pub(crate) fn order_by_dissection(
    graph: &Graph,
    forward_levels: &LevelStructure,
) -> EliminationTree {
    let mut points = compute_points(graph, forward_levels);
    let point_count = points.len();
    let mut dissection = Dissection::default();
    dissection.dissect_points(&mut points, &mut vec![Point::default(); point_count], 0);

    let mut tree = EliminationTree {
        order: points.iter().map(|point| point.state).collect(),
        pivot_ends: Vec::new(),
        parents: Vec::new(),
    };
    let mut subtree_roots = Vec::<usize>::new();
    let mut pivot_end = 0;
    for (index, front) in dissection.fronts.iter().enumerate() {
        pivot_end += front.pivot_count;
        tree.pivot_ends.push(pivot_end);
        tree.parents.push(index as u32);
        let child_count = if front.is_leaf { 0 } else { 2 };
        for child in subtree_roots.drain(subtree_roots.len() - child_count..) {
            tree.parents[child] = index as u32;
        }
        subtree_roots.push(index);
    }
    tree
}

/// Returns the point of each state. One landmark is a peripheral state, and the others are
/// mutually distant states halfway across the graph from it.
fn compute_points(graph: &Graph, forward_levels: &LevelStructure) -> Vec<Point> {
    let state_count = graph.transitions.get_row_count();
    let peripheral_levels = graph.search_from(forward_levels.get_farthest_state());
    let mut landmarks = select_middle_landmarks(graph, &peripheral_levels);
    let is_planar =
        peripheral_levels.get_middle_level().len().pow(2) <= MAX_PLANAR_RATIO * state_count;
    let mut axes = Vec::new();
    // Here the existing search is as good an axis as a third landmark in the middle level.
    if graph.is_symmetric() && is_planar {
        landmarks.pop();
        axes.push(forward_levels.distances.clone());
    }
    if state_count < PARALLEL_THRESHOLD {
        axes.extend(landmarks.iter().map(|&root| graph.search_from(root).distances));
    } else {
        axes.extend(map_items(&mut landmarks, |&mut root| graph.search_from(root).distances));
    }
    axes.push(peripheral_levels.distances);
    drop(peripheral_levels.order);
    let create_point = |state: usize| Point {
        coordinates: std::array::from_fn(|axis| axes[axis][state]),
        state: state as u32,
    };
    (0..state_count).map(create_point).collect()
}

/// Selects `AXIS_COUNT − 1` states near the middle level of `levels` by farthest-point sampling.
/// Distances are measured within that level and the two adjacent ones.
fn select_middle_landmarks(graph: &Graph, levels: &LevelStructure) -> Vec<u32> {
    let middle_level = levels.get_middle_level();
    let middle_distance = levels.distances[middle_level[0] as usize];
    let search_near_middle = |root: u32| {
        LevelStructure::search_breadth_first(
            levels.distances.len(),
            &[root],
            |state| graph.get_neighbors(state),
            |state| levels.distances[state as usize].abs_diff(middle_distance) <= 1,
        )
    };
    let mut landmarks = vec![search_near_middle(middle_level[0]).get_farthest_state()];
    let mut min_distances = vec![UNREACHED; middle_level.len()];
    while landmarks.len() < AXIS_COUNT - 1 {
        let distances = search_near_middle(landmarks[landmarks.len() - 1]).distances;
        for (min_distance, &state) in min_distances.iter_mut().zip(middle_level) {
            *min_distance = distances[state as usize].min(*min_distance);
        }
        let (&farthest_state, _) = middle_level
            .iter()
            .zip(&min_distances)
            .max_by_key(|&(_, distance)| distance)
            .expect("the middle level contains the median state");
        landmarks.push(farthest_state);
    }
    landmarks
}

/// The output and the scratch space of the recursion on one thread.
#[derive(Default)]
struct Dissection {
    /// The fronts, in postorder.
    fronts: Vec<Front>,
    /// The number of points at each level, for each axis in turn.
    histogram: Vec<u32>,
}

impl Dissection {
    /// Reorders `points` recursively into the near side, the far side and the separator, and
    /// appends their fronts. `scratch_buffer` must have the length of `points`.
    fn dissect_points(&mut self, points: &mut [Point], scratch_buffer: &mut [Point], depth: usize) {
        let is_divisible = points.len() > MAX_LEAF_SIZE && depth < MAX_DEPTH;
        let best_cut = if is_divisible { self.find_best_cut(points) } else { None };
        let Some(Cut { axis, level }) = best_cut else {
            self.fronts.push(Front { pivot_count: points.len() as u32, is_leaf: true });
            return;
        };
        // Each point is written to all three outputs and counted in one, which avoids a branch.
        let mut near_count = 0;
        let mut far_count = 0;
        let mut separator_count = 0;
        let last_index = points.len() - 1;
        for index in 0..points.len() {
            let point = points[index];
            points[near_count] = point;
            scratch_buffer[far_count] = point;
            scratch_buffer[last_index - separator_count] = point;
            near_count += usize::from(point.coordinates[axis] < level);
            far_count += usize::from(point.coordinates[axis] > level);
            separator_count += usize::from(point.coordinates[axis] == level);
        }
        let side_count = near_count + far_count;
        let (near_points, other_points) = points.split_at_mut(near_count);
        let (far_points, separator_points) = other_points.split_at_mut(far_count);
        far_points.copy_from_slice(&scratch_buffer[..far_count]);
        separator_points.copy_from_slice(&scratch_buffer[side_count..]);
        if separator_count > MAX_LEAF_SIZE {
            sort_along_longest_axis(separator_points);
        }

        let (near_buffer, far_buffer) = scratch_buffer[..side_count].split_at_mut(near_count);
        if side_count > PARALLEL_THRESHOLD {
            let mut far_dissection = Dissection::default();
            rayon::join(
                || self.dissect_points(near_points, near_buffer, depth + 1),
                || far_dissection.dissect_points(far_points, far_buffer, depth + 1),
            );
            self.fronts.extend(far_dissection.fronts);
        } else {
            self.dissect_points(near_points, near_buffer, depth + 1);
            self.dissect_points(far_points, far_buffer, depth + 1);
        }
        self.fronts.push(Front { pivot_count: separator_count as u32, is_leaf: false });
    }

    /// Returns the cut of `points` that minimizes the separator's size divided by the product of
    /// the sizes of the two sides, or `None` if every cut leaves a side empty.
    fn find_best_cut(&mut self, points: &[Point]) -> Option<Cut> {
        let BoundingBox { min, max } = compute_bounding_box(points);
        let mut axis_starts = [0; AXIS_COUNT + 1];
        for axis in 0..AXIS_COUNT {
            axis_starts[axis + 1] = axis_starts[axis] + (max[axis] - min[axis]) as usize + 1;
        }
        self.histogram.clear();
        self.histogram.resize(axis_starts[AXIS_COUNT], 0);
        for point in points {
            for axis in 0..AXIS_COUNT {
                let offset = (point.coordinates[axis] - min[axis]) as usize;
                self.histogram[axis_starts[axis] + offset] += 1;
            }
        }
        // The score is `size / balance`; cross-multiplication avoids the division.
        let mut best_cut = None;
        let mut best_size = 1.0;
        let mut best_balance = 0.0;
        for axis in 0..AXIS_COUNT {
            let level_counts = &self.histogram[axis_starts[axis]..axis_starts[axis + 1]];
            let mut near_count = 0;
            for (&separator_count, level) in level_counts.iter().zip(min[axis]..) {
                let far_count = points.len() as u32 - near_count - separator_count;
                let size = f64::from(separator_count) + SEPARATOR_SIZE_OFFSET;
                let balance = f64::from(near_count) * f64::from(far_count);
                if size * best_balance < best_size * balance {
                    best_cut = Some(Cut { axis, level });
                    best_size = size;
                    best_balance = balance;
                }
                near_count += separator_count;
            }
        }
        best_cut
    }
}

/// Sorts `points` so that neighboring states are adjacent. Their weights then have similar
/// magnitudes, which the extended-range panels of the factorization rely on.
fn sort_along_longest_axis(points: &mut [Point]) {
    let BoundingBox { min, max } = compute_bounding_box(points);
    let longest_axis = (0..AXIS_COUNT).max_by_key(|&axis| max[axis] - min[axis]).unwrap_or(0);
    points.sort_unstable_by_key(|point| point.coordinates[longest_axis]);
}

fn compute_bounding_box(points: &[Point]) -> BoundingBox {
    run_vectorized(
        #[inline(always)]
        || {
            let empty_box = BoundingBox { min: [u32::MAX; AXIS_COUNT], max: [0; AXIS_COUNT] };
            points.iter().fold(empty_box, |BoundingBox { min, max }, point| {
                let coordinates = point.coordinates;
                BoundingBox {
                    min: std::array::from_fn(|axis| min[axis].min(coordinates[axis])),
                    max: std::array::from_fn(|axis| max[axis].max(coordinates[axis])),
                }
            })
        },
    )
}

//! An undirected graph in compressed rows, with its sites partitioned into buckets by degree.

use crate::error::{ParameterError, validate_parameter};

/// The largest number of sites of a contact process.
pub const MAX_SITES: usize = 100_000_000;
/// The largest number of directed edges, which keeps their offsets within a `u32`.
const MAX_DIRECTED_EDGES: u64 = 2_000_000_000;
/// The bits of a site index, since `MAX_SITES < 2^27`.
const SITE_BITS: u32 = 27;

/// A site index, with its bucket index in the top five bits so that one load gives both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Neighbor(u32);

impl Neighbor {
    fn new(site: u32, bucket_index: u8) -> Neighbor {
        Neighbor(site | u32::from(bucket_index) << SITE_BITS)
    }

    #[inline(always)]
    pub(super) fn get_site(self) -> usize {
        (self.0 & ((1 << SITE_BITS) - 1)) as usize
    }

    #[inline(always)]
    pub(super) fn get_bucket_index(self) -> usize {
        (self.0 >> SITE_BITS) as usize
    }
}

/// The sites whose degrees round up to the same power of two.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct DegreeBucket {
    pub(super) max_degree: u64,
    pub(super) sites: Vec<u32>,
    /// The offset of this bucket in a state's array of infected sites. Each bucket has one extra
    /// element there, for the branch-free append.
    pub(super) offset: usize,
}

/// A simple undirected graph.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Graph {
    /// The offset of each site's row in `neighbors`, and then the length of `neighbors`.
    row_offsets: Vec<u32>,
    neighbors: Vec<Neighbor>,
    /// The non-empty buckets, in increasing order of degree.
    pub(super) buckets: Vec<DegreeBucket>,
}

impl Graph {
    /// Creates a graph from undirected `edges`, ignoring self-loops and duplicates.
    pub(super) fn new(
        site_count: usize,
        edges: impl Iterator<Item = (usize, usize)> + Clone,
    ) -> Result<Graph, ParameterError> {
        let is_valid = (1..=MAX_SITES).contains(&site_count);
        validate_parameter(is_valid, "sites", "between 1 and 1e8", site_count as f64)?;
        let directed_edges = edges
            .filter(|(first, second)| first != second)
            .flat_map(|(first, second)| [(first, second), (second, first)]);
        let (mut row_offsets, mut targets) = sort_by_source(site_count, directed_edges)?;
        remove_duplicate_targets(&mut row_offsets, &mut targets);

        let buckets = build_buckets(&row_offsets);
        let mut bucket_indices = vec![0u8; site_count];
        for (bucket, bucket_index) in buckets.iter().zip(0..) {
            for &site in &bucket.sites {
                bucket_indices[site as usize] = bucket_index;
            }
        }
        let neighbors = targets
            .into_iter()
            .map(|site| Neighbor::new(site, bucket_indices[site as usize]))
            .collect();
        Ok(Graph { row_offsets, neighbors, buckets })
    }

    #[inline]
    pub(super) fn get_site_count(&self) -> usize {
        self.row_offsets.len() - 1
    }

    pub(super) fn get_edge_count(&self) -> usize {
        self.neighbors.len() / 2
    }

    #[inline(always)]
    pub(super) fn get_neighbors(&self, site: usize) -> &[Neighbor] {
        &self.neighbors[self.row_offsets[site] as usize..self.row_offsets[site + 1] as usize]
    }

    /// Returns the sites that a breadth-first search from `source` reaches, in that order. The
    /// search follows an edge if `visit_edge(site, neighbor)` reports `neighbor` as unvisited.
    pub(super) fn search_breadth_first(
        &self,
        source: usize,
        mut visit_edge: impl FnMut(usize, usize) -> bool,
    ) -> Vec<u32> {
        let mut queue = vec![source as u32];
        let mut next_index = 0;
        while let Some(&site) = queue.get(next_index) {
            next_index += 1;
            for neighbor in self.get_neighbors(site as usize) {
                if visit_edge(site as usize, neighbor.get_site()) {
                    queue.push(neighbor.get_site() as u32);
                }
            }
        }
        queue
    }
}

/// Returns the row offsets and the targets of `directed_edges`, by a counting sort.
fn sort_by_source(
    site_count: usize,
    directed_edges: impl Iterator<Item = (usize, usize)> + Clone,
) -> Result<(Vec<u32>, Vec<u32>), ParameterError> {
    // The counts are shifted by two, so that filling the rows leaves each offset at its index.
    let mut row_offsets = vec![0u32; site_count + 2];
    for ((source, _), count) in directed_edges.clone().zip(1u64..) {
        validate_parameter(source < site_count, "edges", "between existing sites", source as f64)?;
        let is_within_limit = count <= MAX_DIRECTED_EDGES;
        validate_parameter(is_within_limit, "edges", "at most 1e9 in number", count as f64 / 2.0)?;
        row_offsets[source + 2] += 1;
    }
    for index in 2..row_offsets.len() {
        row_offsets[index] += row_offsets[index - 1];
    }
    let mut targets = vec![0u32; row_offsets.pop().unwrap_or(0) as usize];
    // Internal iteration compiles the nested `flat_map`s to plain loops.
    directed_edges.for_each(|(source, target)| {
        targets[row_offsets[source + 1] as usize] = target as u32;
        row_offsets[source + 1] += 1;
    });
    Ok((row_offsets, targets))
}

/// Sorts each row of `targets`, and removes its duplicates in place.
fn remove_duplicate_targets(row_offsets: &mut [u32], targets: &mut Vec<u32>) {
    let mut row_start = 0;
    let mut unique_count = 0;
    for row_end in &mut row_offsets[1..] {
        let row = row_start..*row_end as usize;
        row_start = row.end;
        targets[row.clone()].sort_unstable();
        let mut previous_target = None;
        for index in row {
            let target = targets[index];
            targets[unique_count] = target;
            unique_count += usize::from(previous_target != Some(target));
            previous_target = Some(target);
        }
        *row_end = unique_count as u32;
    }
    targets.truncate(unique_count);
}

fn build_buckets(row_offsets: &[u32]) -> Vec<DegreeBucket> {
    let mut buckets = vec![DegreeBucket::default(); SITE_BITS as usize + 1];
    for (row_bounds, site) in row_offsets.windows(2).zip(0..) {
        let degree = u64::from(row_bounds[1] - row_bounds[0]);
        let bucket = &mut buckets[degree.next_power_of_two().ilog2() as usize];
        bucket.max_degree = bucket.max_degree.max(degree);
        bucket.sites.push(site);
    }
    buckets.retain(|bucket| !bucket.sites.is_empty());
    let mut offset = 0;
    for bucket in &mut buckets {
        bucket.offset = offset;
        offset += bucket.sites.len() + 1;
    }
    buckets
}

//! A cache of elimination plans, which chains with the same sparsity pattern share.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use qsd_core::SparseMatrix;

use crate::factor::EliminationPlan;
use crate::order::LevelStructure;

/// The largest number of cached plans.
const CAPACITY: usize = 4;

/// All inputs that a plan depends on.
#[derive(Debug, PartialEq)]
struct CacheKey {
    row_lengths: Vec<u32>,
    column_indices: Vec<u32>,
    level_distances: Vec<u32>,
}

#[derive(Debug)]
struct CacheEntry {
    key: CacheKey,
    plan: Arc<EliminationPlan>,
}

/// The symbolic factorizations of the most recent sparsity patterns, for
/// [`solve_with_cache`](crate::solve_with_cache). The cache changes no result.
#[derive(Debug, Default)]
pub struct PlanCache {
    /// The newest entry is first.
    entries: Mutex<Vec<CacheEntry>>,
}

impl PlanCache {
    /// Returns the cached plan for `transitions` and `levels`, computing it on a cache miss.
    pub(crate) fn get_or_compute_plan(
        &self,
        transitions: &SparseMatrix,
        levels: &LevelStructure,
    ) -> Arc<EliminationPlan> {
        let rows = 0..transitions.get_row_count();
        let key = CacheKey {
            row_lengths: rows.map(|row| transitions.get_row_range(row).len() as u32).collect(),
            column_indices: transitions.get_column_indices().to_vec(),
            level_distances: levels.distances.clone(),
        };
        if let Some(entry) = self.lock_entries().iter().find(|entry| entry.key == key) {
            return Arc::clone(&entry.plan);
        }
        // Holding the lock here could deadlock: planning runs on the cache's other users' threads.
        let plan = Arc::new(EliminationPlan::select_ordered_plan(transitions, levels));
        let mut entries = self.lock_entries();
        entries.insert(0, CacheEntry { key, plan: Arc::clone(&plan) });
        entries.truncate(CAPACITY);
        plan
    }

    fn lock_entries(&self) -> MutexGuard<'_, Vec<CacheEntry>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

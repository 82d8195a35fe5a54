//! Work that models with the same pattern of transitions can share.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use qsd_exact::PlanCache;
use qsd_models::{Enumeration, ModelError, Population};

/// A smaller enumeration is repeated as quickly as it is reused.
const MIN_CACHED_STATES: usize = 2000;

/// The latest state enumeration and elimination plans. Sharing them changes no result.
#[derive(Debug, Default)]
pub struct SolveCache {
    pub(crate) plans: PlanCache,
    enumeration: Mutex<Option<Arc<Enumeration>>>,
}

impl SolveCache {
    fn lock_enumeration(&self) -> MutexGuard<'_, Option<Arc<Enumeration>>> {
        self.enumeration.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Enumerates `population`, without a search if it has the transitions of the cached one.
    pub(crate) fn enumerate_population(
        &self,
        population: &Population,
        caps: &[i32],
        max_states: usize,
    ) -> Result<Enumeration, ModelError> {
        let cached = self.lock_enumeration().clone();
        if let Some(cached) = cached
            && cached.chain.states() <= max_states
            && let Some(enumeration) = population.reuse_enumeration(caps, &cached)
        {
            return Ok(enumeration);
        }
        let enumeration = population.list(caps, max_states)?;
        let is_bounded = population.get_max_values().iter().all(Option::is_some);
        if is_bounded && enumeration.chain.states() >= MIN_CACHED_STATES {
            *self.lock_enumeration() = Some(Arc::new(enumeration.clone()));
        }
        Ok(enumeration)
    }
}

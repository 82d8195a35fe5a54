//! Reachability from an initial state, and the conditions under which a QSD exists.

use crate::chain::Chain;
use crate::classes::CommunicatingClasses;

/// The reason why a chain has no QSD. State indices start at 0.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum NoQsdError {
    #[error("no state has an exit, so the chain is never absorbed")]
    NoExit,
    #[error(
        "the class of state {} ({} states) is closed, so the chain is never absorbed from it",
        states[0],
        states.len()
    )]
    ClosedClass { states: Vec<usize> },
    #[error("absorption is certain within {steps} steps, so no QSD exists")]
    BoundedAbsorptionTime { steps: usize },
    #[error("the initial state must be below the state count {states}, got {start}")]
    StartOutOfRange { start: usize, states: usize },
}

/// The communicating classes of a chain that has a QSD, and which of them are reachable.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reachability {
    /// The classes of the whole chain.
    pub classes: CommunicatingClasses,
    /// For each class, whether it is reachable from the initial state.
    pub is_class_reachable: Vec<bool>,
}

impl Reachability {
    /// Checks that absorption of `chain` from `start` is certain, at a time that is unbounded.
    /// With `None`, every state is an initial state.
    ///
    /// # Errors
    /// Returns [`NoQsdError`] if `start` is out of range, no state has an exit, a closed class is
    /// reachable, or the absorption time is bounded.
    pub fn validate_chain(chain: &Chain, start: Option<usize>) -> Result<Reachability, NoQsdError> {
        if let Some(start) = start
            && start >= chain.states()
        {
            return Err(NoQsdError::StartOutOfRange { start, states: chain.states() });
        }
        if chain.get_exits().iter().all(|&exit| exit == 0.0) {
            return Err(NoQsdError::NoExit);
        }
        let classes = CommunicatingClasses::from_transitions(chain.get_transitions());
        // The largest number of classes on a path from `start` to each class; 0 if there is none.
        let mut depths = vec![usize::from(start.is_none()); classes.get_class_count()];
        if let Some(start) = start {
            depths[classes.get_class_index(start)] = 1;
        }
        let mut has_reachable_cycle = false;
        for class in 0..classes.get_class_count() {
            if depths[class] == 0 {
                continue;
            }
            if classes.is_closed(chain, class) {
                let states = classes.iter_members(class).collect();
                return Err(NoQsdError::ClosedClass { states });
            }
            has_reachable_cycle |= classes.has_cycle(chain, class);
            for (_, to, _) in classes.iter_outgoing_transitions(chain.get_transitions(), class) {
                let target_class = classes.get_class_index(to);
                depths[target_class] = depths[target_class].max(depths[class] + 1);
            }
        }
        if !has_reachable_cycle {
            let steps = depths.into_iter().max().unwrap_or(1);
            return Err(NoQsdError::BoundedAbsorptionTime { steps });
        }
        let is_class_reachable = depths.into_iter().map(|depth| depth > 0).collect();
        Ok(Reachability { classes, is_class_reachable })
    }

    /// Returns whether `state` is reachable from the initial state.
    pub fn is_reachable(&self, state: usize) -> bool {
        self.is_class_reachable[self.classes.get_class_index(state)]
    }

    /// Returns whether more than one class is reachable from the initial state.
    pub fn is_reducible(&self) -> bool {
        self.is_class_reachable.iter().filter(|&&is_reachable| is_reachable).count() > 1
    }
}

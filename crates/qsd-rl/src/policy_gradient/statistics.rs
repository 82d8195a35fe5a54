//! The sums over one batch, and their running means, from which the policy gradient gets its
//! baseline and its decay rate.
//!
//! A sample is *accepted* if it is a surviving state of the process.

/// The averaging window, in updates, of the acceptance rate and the baseline.
const SHORT_WINDOW: f64 = 4.0;
/// The averaging window, in updates, of the outflow and the exit.
const LONG_WINDOW: f64 = 50.0;

/// Sums over the accepted samples of a batch.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct BatchSums {
    pub(super) accepted_count: f64,
    /// The sum of `β / α`.
    pub(super) ratio: f64,
    pub(super) outflow: f64,
    pub(super) exit: f64,
}

impl BatchSums {
    /// Adds up `worker_sums` in order.
    pub(super) fn from_workers(worker_sums: &[BatchSums]) -> BatchSums {
        BatchSums {
            accepted_count: worker_sums.iter().map(|sums| sums.accepted_count).sum(),
            ratio: worker_sums.iter().map(|sums| sums.ratio).sum(),
            outflow: worker_sums.iter().map(|sums| sums.outflow).sum(),
            exit: worker_sums.iter().map(|sums| sums.exit).sum(),
        }
    }
}

/// Exponential moving averages over the recent batches.
#[derive(Clone, Copy, Debug)]
pub(super) struct RunningMeans {
    pub(super) acceptance_rate: f64,
    /// The mean of `β / α`, which is the baseline of the policy gradient.
    pub(super) ratio: f64,
    pub(super) outflow: f64,
    /// The mean exit, which estimates the decay rate.
    pub(super) exit: f64,
}

impl RunningMeans {
    /// The values before the first batch.
    pub(super) const INITIAL: RunningMeans =
        RunningMeans { acceptance_rate: 1.0, ratio: 1.0, outflow: 0.0, exit: 0.0 };

    /// Adds the `sums` of a batch of `batch_size` samples. `batch_count` includes that batch.
    pub(super) fn add_batch(&mut self, sums: &BatchSums, batch_size: usize, batch_count: u64) {
        let update_mean = |mean: &mut f64, value: f64, window: f64| {
            *mean += (value - *mean) / window.min(batch_count as f64);
        };
        let accepted_count = sums.accepted_count;
        update_mean(&mut self.acceptance_rate, accepted_count / batch_size as f64, SHORT_WINDOW);
        if accepted_count > 0.0 {
            update_mean(&mut self.ratio, sums.ratio / accepted_count, SHORT_WINDOW);
            update_mean(&mut self.outflow, sums.outflow / accepted_count, LONG_WINDOW);
            update_mean(&mut self.exit, sums.exit / accepted_count, LONG_WINDOW);
        }
    }
}

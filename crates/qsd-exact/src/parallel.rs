//! Parallel loops without overhead on small inputs.
//!
//! Work is split by size alone and results are returned in order, so sums do not depend on the
//! number of threads. A single task runs on the calling thread.

use rayon::prelude::*;

/// The number of vector entries in one task.
pub(crate) const CHUNK_SIZE: usize = 1 << 15;

/// Returns the results of `process_item` on each of `items`, in order.
pub(crate) fn map_items<T: Send, R: Send>(
    items: &mut [T],
    process_item: impl Fn(&mut T) -> R + Sync + Send,
) -> Vec<R> {
    match items {
        [item] => vec![process_item(item)],
        _ => items.par_iter_mut().map(process_item).collect(),
    }
}

/// Returns the results of `process_chunk` on each chunk of `chunk_size` entries of `values`, in
/// order. Its first argument is the offset of the chunk.
pub(crate) fn map_chunks<T: Send, R: Send>(
    values: &mut [T],
    chunk_size: usize,
    process_chunk: impl Fn(usize, &mut [T]) -> R + Sync,
) -> Vec<R> {
    if values.len() <= chunk_size {
        return vec![process_chunk(0, values)];
    }
    values
        .par_chunks_mut(chunk_size)
        .enumerate()
        .map(|(index, chunk)| process_chunk(index * chunk_size, chunk))
        .collect()
}

/// Returns `length` copies of `value`. A long vector's page faults are taken in parallel.
pub(crate) fn create_filled_vector<T: Clone + Send + Sync>(value: T, length: usize) -> Vec<T> {
    if length <= CHUNK_SIZE {
        vec![value; length]
    } else {
        rayon::iter::repeat_n(value, length).collect()
    }
}

/// Runs `kernel` with the widest vector instructions of the processor. The result does not depend
/// on them. `kernel` and every function that it calls must be `#[inline(always)]`.
#[inline(always)]
pub(crate) fn run_vectorized<R>(kernel: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(kernel)
}

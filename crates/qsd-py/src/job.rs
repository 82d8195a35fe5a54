//! Running a request without the interpreter's lock, while still handling Ctrl-C.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use qsd::{Context, Error};
use qsd_report::{FrontEnd, MAX_THREADS, Request};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::convert_error;

const SIGNAL_POLL_INTERVAL: Duration = Duration::from_millis(40);

/// Where a job runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scheduling {
    /// The call waits for a short job.
    Blocking,
    /// The job runs on other threads. A signal raises at once; the job then stops when it can, and
    /// writes nothing.
    Interruptible,
}

struct CachedPool {
    process_id: u32,
    thread_count: Option<usize>,
    pool: Arc<ThreadPool>,
}

/// The pool of the latest call. Rayon's global pool would hang after a fork.
static CACHED_POOL: Mutex<Option<CachedPool>> = Mutex::new(None);

/// The process that first ran a job. Rayon's global pool has no threads in any forked child of it.
static FIRST_PROCESS_ID: LazyLock<u32> = LazyLock::new(std::process::id);

/// Runs a short job and waits for it. It stays on the calling thread, whose parallel sections use
/// rayon's global pool, unless that pool is unusable or a `thread_count` is given.
pub(crate) fn run_blocking<T: Send>(
    py: Python,
    thread_count: Option<usize>,
    job: impl FnOnce() -> Result<T, Error> + Send,
) -> Result<T, Error> {
    if thread_count.is_none() && *FIRST_PROCESS_ID == std::process::id() {
        py.detach(job)
    } else {
        py.detach(|| acquire_pool(thread_count)?.install(job))
    }
}

/// Returns an idle pool of `thread_count` threads, or of one for each core.
pub(crate) fn acquire_pool(thread_count: Option<usize>) -> Result<Arc<ThreadPool>, Error> {
    LazyLock::force(&FIRST_PROCESS_ID);
    let process_id = std::process::id();
    let mut cache = CACHED_POOL.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(inherited) = cache.take_if(|cached| cached.process_id != process_id) {
        // A forked child has none of the threads that dropping the pool would stop.
        std::mem::forget(inherited);
    }
    // A pool that is in use would keep a second call, or one after an interrupt, waiting.
    if let Some(cached) = &*cache
        && cached.thread_count == thread_count
        && Arc::strong_count(&cached.pool) == 1
    {
        return Ok(cached.pool.clone());
    }
    let pool = Arc::new(ThreadPoolBuilder::new().num_threads(thread_count.unwrap_or(0)).build()?);
    *cache = Some(CachedPool { process_id, thread_count, pool: pool.clone() });
    Ok(pool)
}

/// Executes `request` on the result of `load_input`, and writes its files.
pub(crate) fn run_request<R: Request>(
    py: Python,
    request: R,
    load_input: impl FnOnce() -> Result<R::Input, Error> + Send + 'static,
    thread_count: Option<usize>,
    scheduling: Scheduling,
) -> PyResult<R::Output> {
    if let Some(count) =
        thread_count.filter(|count| !(1..=usize::from(MAX_THREADS)).contains(count))
    {
        let requirement = format!("from 1 to {MAX_THREADS}, got {count}");
        return Err(convert_error(Error::InvalidOption { option: "threads", requirement }));
    }
    let job = move |context: &Context| {
        let execution = request.execute_request(load_input()?, context)?;
        if context.is_interrupted() {
            return Err(Error::Interrupted);
        }
        execution.write_files(FrontEnd::Python)
    };
    match scheduling {
        Scheduling::Blocking => {
            run_blocking(py, thread_count, || job(&Context::default())).map_err(convert_error)
        }
        Scheduling::Interruptible => run_interruptibly(py, thread_count, job),
    }
}

fn run_interruptibly<T: Send + 'static>(
    py: Python,
    thread_count: Option<usize>,
    job: impl FnOnce(&Context) -> Result<T, Error> + Send + 'static,
) -> PyResult<T> {
    let interrupt_flag = Arc::new(AtomicBool::new(false));
    let job_flag = interrupt_flag.clone();
    let (sender, mut receiver) = mpsc::channel();
    let pool = acquire_pool(thread_count).map_err(convert_error)?;
    pool.clone().spawn(move || {
        let context = Context { interrupt: Some(&job_flag), ..Context::default() };
        // A panic in a spawned job would abort the interpreter.
        let result = catch_unwind(AssertUnwindSafe(|| job(&context)));
        drop(pool);
        if let Ok(result) = result {
            // The receiver is gone after an interrupt.
            sender.send(result).ok();
        }
    });
    loop {
        let received;
        (received, receiver) =
            py.detach(move || (receiver.recv_timeout(SIGNAL_POLL_INTERVAL), receiver));
        match received {
            Ok(result) => return result.map_err(convert_error),
            Err(RecvTimeoutError::Timeout) => {
                py.check_signals()
                    .inspect_err(|_| interrupt_flag.store(true, Ordering::Relaxed))?;
            }
            Err(RecvTimeoutError::Disconnected) => {
                return Err(PyRuntimeError::new_err("qsd panicked; this is a bug"));
            }
        }
    }
}

//! Threads, Ctrl-C, logs and progress. The last two go to stderr, and progress only to a terminal.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Once};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use signal_hook::consts::SIGINT;
use signal_hook::flag;
use tracing::Level;

use crate::arguments::GlobalOptions;
use crate::status::CommandError;

const SPINNER_INTERVAL: Duration = Duration::from_millis(100);
const PROGRESS_STEPS: u64 = 1000;

impl GlobalOptions {
    /// Sets up the process's logs and threads.
    ///
    /// # Errors
    /// If the threads cannot be started.
    pub fn configure_process(&self) -> Result<(), CommandError> {
        let level = match self.verbose {
            0 => None,
            1 => Some(Level::INFO),
            2 => Some(Level::DEBUG),
            _ => Some(Level::TRACE),
        };
        if let Some(level) = level {
            tracing_subscriber::fmt()
                .with_writer(std::io::stderr)
                .with_timer(tracing_subscriber::fmt::time::uptime())
                .with_target(false)
                .with_max_level(level)
                .init();
        }
        if let Some(thread_count) = self.threads {
            let builder = rayon::ThreadPoolBuilder::new().num_threads(thread_count.into());
            builder.build_global().map_err(qsd::Error::ThreadPool)?;
        }
        Ok(())
    }
}

/// A spinner that becomes a bar at the first report of progress. It is cleared when dropped.
pub struct ProgressDisplay {
    bar: ProgressBar,
    interrupt_flag: Arc<AtomicBool>,
    /// Installs the Ctrl-C handler; `None` if Ctrl-C always ends the process.
    handler_installation: Option<Once>,
}

impl ProgressDisplay {
    /// Starts the spinner with this `message`.
    pub fn new(message: &str) -> ProgressDisplay {
        let bar = ProgressBar::no_length()
            .with_style(create_style("{spinner} {msg} {elapsed}"))
            .with_finish(ProgressFinish::AndClear);
        // Logs and a bar would overwrite each other.
        if tracing::enabled!(Level::INFO) {
            bar.set_draw_target(ProgressDrawTarget::hidden());
        }
        if !bar.is_hidden() {
            bar.set_message(message.to_owned());
            bar.enable_steady_tick(SPINNER_INTERVAL);
        }
        ProgressDisplay { bar, interrupt_flag: Arc::default(), handler_installation: None }
    }

    /// Makes Ctrl-C set the interrupt flag, from the first report of progress on: only work that
    /// reports progress can stop early. Before that it ends the process, as a second one does.
    pub(crate) fn with_interrupt_handler(self) -> ProgressDisplay {
        ProgressDisplay { handler_installation: Some(Once::new()), ..self }
    }

    pub(crate) fn get_interrupt_flag(&self) -> &AtomicBool {
        &self.interrupt_flag
    }

    /// Shows this `fraction` as complete.
    pub fn set_progress(&self, fraction: f64) {
        if let Some(installation) = &self.handler_installation {
            installation.call_once(|| self.install_interrupt_handler());
        }
        if self.bar.length().is_none() {
            self.bar.set_style(create_style("{msg} {wide_bar} {percent:>3}% {elapsed}"));
            self.bar.set_length(PROGRESS_STEPS);
        }
        self.bar.set_position((fraction * PROGRESS_STEPS as f64) as u64);
    }

    fn install_interrupt_handler(&self) {
        // If this fails, Ctrl-C still ends the process, without a result.
        flag::register_conditional_default(SIGINT, self.interrupt_flag.clone())
            .and_then(|_| flag::register(SIGINT, self.interrupt_flag.clone()))
            .ok();
        tracing::info!("Ctrl-C now gives the estimate so far");
    }
}

fn create_style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid")
}

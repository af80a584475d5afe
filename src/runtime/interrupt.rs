//! Cooperative cancellation of long loops, on Ctrl-C or when another worker has failed.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crate::{Error, Result};

/// The minimum interval between calls to the hook, which may block on a lock.
pub(super) const HOOK_INTERVAL: Duration = Duration::from_millis(100);
/// The number of steps, of a few nanoseconds each, between two checks.
const STEPS_PER_CHECK: usize = 1 << 18;

static HOOK: OnceLock<fn() -> Result<()>> = OnceLock::new();

thread_local! {
    static LAST_HOOK_CALL: Cell<Option<Instant>> = const { Cell::new(None) };
    static CANCELLED: RefCell<Option<Arc<AtomicBool>>> = const { RefCell::new(None) };
}

/// Sets the function that returns an error if an interrupt is pending. Only the first call has an
/// effect.
pub fn set_hook(hook: fn() -> Result<()>) {
    HOOK.get_or_init(|| hook);
}

/// Registers this thread as a worker, which polls `cancelled` and never calls the hook.
pub(super) fn register_worker(cancelled: Arc<AtomicBool>) {
    CANCELLED.set(Some(cancelled));
}

/// Returns [`Error::Cancelled`] on a cancelled worker, or the hook's error if it reports one.
pub fn check_pending() -> Result<()> {
    match CANCELLED.with_borrow(|flag| flag.as_ref().map(|flag| flag.load(Ordering::Relaxed))) {
        Some(true) => Err(Error::Cancelled),
        Some(false) => Ok(()),
        None if LAST_HOOK_CALL.get().is_some_and(|last| last.elapsed() < HOOK_INTERVAL) => Ok(()),
        None => {
            LAST_HOOK_CALL.set(Some(Instant::now()));
            HOOK.get().map_or(Ok(()), |hook| hook())
        }
    }
}

/// Counts the steps of a loop, and calls [`check_pending`] at regular intervals.
#[derive(Default)]
pub struct InterruptChecker(usize);

impl InterruptChecker {
    /// Adds `steps` to the count, and returns an error if a check is due and finds an interrupt.
    #[inline]
    pub fn advance(&mut self, steps: usize) -> Result<()> {
        self.0 += steps;
        if self.0 < STEPS_PER_CHECK {
            return Ok(());
        }
        self.0 = 0;
        check_pending()
    }
}

/// Yields consecutive ranges that cover `0..len`, and calls [`check_pending`] between them.
pub fn iterate_chunks(len: usize) -> impl Iterator<Item = Result<std::ops::Range<usize>>> {
    (0..len).step_by(STEPS_PER_CHECK).map(move |start| {
        if start > 0 {
            check_pending()?;
        }
        Ok(start..len.min(start + STEPS_PER_CHECK))
    })
}

//! Delays `fork` and interpreter exit while the core is calling into Python.
//!
//! A child process would inherit a generator's lock with no thread to release it. At exit, CPython
//! may terminate a daemon thread that waits for the GIL by unwinding it, which aborts in a Rust
//! frame.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use pyo3::exceptions::PySystemExit;
use pyo3::prelude::*;
use pyo3::types::PyDict;

static N_GUARDS: AtomicUsize = AtomicUsize::new(0);
static N_FORKING: AtomicUsize = AtomicUsize::new(0);
static EXITING: AtomicBool = AtomicBool::new(false);

thread_local! {
    static N_THREAD_GUARDS: Cell<usize> = const { Cell::new(0) };
    /// Whether this thread is forking or exiting, and so must not wait for itself.
    static IS_FORKING_OR_EXITING: Cell<bool> = const { Cell::new(false) };
}

/// While a guard exists, no other thread forks or exits the interpreter.
pub struct ForkGuard(());

impl ForkGuard {
    /// Waits until no other thread is forking, and returns a guard. Guards may be nested. Raises
    /// `SystemExit` if the interpreter is exiting.
    pub fn enter(py: Python) -> PyResult<Self> {
        let is_exempt = N_THREAD_GUARDS.get() > 0 || IS_FORKING_OR_EXITING.get();
        loop {
            // A guard is counted before the flags are read, and the hooks set their flag before
            // they read the count. So at least one of two racing threads sees the other.
            N_GUARDS.fetch_add(1, SeqCst);
            N_THREAD_GUARDS.set(N_THREAD_GUARDS.get() + 1);
            let guard = Self(());
            if !is_exempt && EXITING.load(SeqCst) {
                return Err(PySystemExit::new_err("The interpreter is exiting."));
            }
            if is_exempt || N_FORKING.load(SeqCst) == 0 {
                return Ok(guard);
            }
            drop(guard);
            wait_until(py, || N_FORKING.load(SeqCst) == 0);
        }
    }
}

impl Drop for ForkGuard {
    fn drop(&mut self) {
        N_THREAD_GUARDS.set(N_THREAD_GUARDS.get() - 1);
        N_GUARDS.fetch_sub(1, SeqCst);
    }
}

/// Polls until `ready` returns true, and detaches from the interpreter between polls.
fn wait_until(py: Python, ready: impl Fn() -> bool) {
    while !ready() {
        py.detach(|| std::thread::sleep(Duration::from_micros(200)));
    }
}

fn wait_for_other_guards(py: Python) {
    IS_FORKING_OR_EXITING.set(true);
    wait_until(py, || N_GUARDS.load(SeqCst) == N_THREAD_GUARDS.get());
}

#[pyfunction]
fn prepare_exit(py: Python) {
    EXITING.store(true, SeqCst);
    wait_for_other_guards(py);
}

#[pyfunction]
fn prepare_fork(py: Python) {
    N_FORKING.fetch_add(1, SeqCst);
    wait_for_other_guards(py);
}

#[pyfunction]
fn resume_parent() {
    IS_FORKING_OR_EXITING.set(EXITING.load(SeqCst));
    N_FORKING.fetch_sub(1, SeqCst);
}

#[pyfunction]
fn resume_child() {
    IS_FORKING_OR_EXITING.set(EXITING.load(SeqCst));
    N_FORKING.store(0, SeqCst);
    // Another thread may have counted a guard that it was about to drop.
    N_GUARDS.store(N_THREAD_GUARDS.get(), SeqCst);
}

/// Registers the `atexit` and `os.register_at_fork` hooks that wait for all guards.
pub fn register_hooks(py: Python) -> PyResult<()> {
    py.import("atexit")?.call_method1("register", (wrap_pyfunction!(prepare_exit, py)?,))?;
    // Windows has no `fork`.
    if let Some(register) = py.import("os")?.getattr_opt("register_at_fork")? {
        let hooks = PyDict::new(py);
        hooks.set_item("before", wrap_pyfunction!(prepare_fork, py)?)?;
        hooks.set_item("after_in_parent", wrap_pyfunction!(resume_parent, py)?)?;
        hooks.set_item("after_in_child", wrap_pyfunction!(resume_child, py)?)?;
        register.call((), Some(&hooks))?;
    }
    Ok(())
}

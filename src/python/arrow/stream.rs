//! Consumes an Arrow C stream without the GIL, which the producer's threads may need.
//!
//! arrow-rs declares the callbacks as unable to unwind. But at exit, CPython before 3.14 unwinds a
//! daemon thread that waits for the GIL inside one of them, which would abort the process.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type};
use arrow_array::{ArrayRef, make_array};
use arrow_schema::Field;
use pyo3::exceptions::PySystemExit;
use pyo3::prelude::*;
use pyo3::sync::critical_section::with_critical_section;
use pyo3::types::PyCapsule;

use super::{ForkGuard, to_value_error};

/// How long the interpreter's exit waits for a producer to return its current batch.
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);

static ACTIVE_READERS: AtomicUsize = AtomicUsize::new(0);
static IS_EXIT_HOOK_REGISTERED: AtomicBool = AtomicBool::new(false);
static IS_CANCELLED: AtomicBool = AtomicBool::new(false);

type StreamCallback<T> =
    Option<unsafe extern "C-unwind" fn(*mut ArrowArrayStream, *mut T) -> c_int>;

/// The struct of the Arrow C stream interface.
#[repr(C)]
struct ArrowArrayStream {
    get_schema: StreamCallback<FFI_ArrowSchema>,
    get_next: StreamCallback<FFI_ArrowArray>,
    get_last_error: Option<unsafe extern "C-unwind" fn(*mut Self) -> *const c_char>,
    /// `None` once the stream has been released or moved.
    release: Option<unsafe extern "C-unwind" fn(*mut Self)>,
    private_data: *mut c_void,
}

// SAFETY: the interface allows calls from any thread, one at a time.
unsafe impl Send for ArrowArrayStream {}

impl ArrowArrayStream {
    /// Fills `output` through `getter`, which is a callback of this stream.
    fn call_stream_callback<T>(
        &mut self,
        getter: StreamCallback<T>,
        mut output: T,
    ) -> Result<T, String> {
        let (Some(getter), Some(_)) = (getter, self.release) else {
            return Err(
                "The stream has already been consumed. Pass a new reader or a table.".into()
            );
        };
        // SAFETY: the stream is not released, and `output` is an empty struct of the right type.
        let code = park_on_unwind(|| unsafe { getter(self, &raw mut output) });
        if code == 0 {
            return Ok(output);
        }
        // SAFETY: the last call failed, so the result is null or a string that outlives this copy.
        let message = self.get_last_error.and_then(|get_last_error| unsafe {
            let text = park_on_unwind(|| get_last_error(self));
            (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
        });
        Err(format!("The stream returned error code {code}. {}", message.unwrap_or_default()))
    }
}

impl Drop for ArrowArrayStream {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: this value owns the stream, which is not used again.
            park_on_unwind(|| unsafe { release(self) });
        }
    }
}

/// Calls `callback`, and blocks forever if the interpreter's exit unwinds it, as CPython 3.14 does.
fn park_on_unwind<T>(callback: impl FnOnce() -> T) -> T {
    struct ParkGuard;
    impl Drop for ParkGuard {
        fn drop(&mut self) {
            loop {
                std::thread::park();
            }
        }
    }
    let guard = ParkGuard;
    let result = callback();
    std::mem::forget(guard);
    result
}

/// Stops the readers on daemon threads, because pyarrow aborts if the exit unwinds its frames.
#[pyfunction]
fn cancel_readers(py: Python) {
    IS_CANCELLED.store(true, SeqCst);
    let start = Instant::now();
    py.detach(|| {
        while ACTIVE_READERS.load(SeqCst) > 0 && start.elapsed() < EXIT_TIMEOUT {
            std::thread::sleep(Duration::from_millis(1));
        }
    });
    // A later exit hook may still read a stream.
    IS_CANCELLED.store(false, SeqCst);
}

/// Returns the field and all the chunks of the stream in `capsule`, and releases the stream.
pub fn read_stream(capsule: &Bound<PyCapsule>) -> PyResult<(Field, Vec<ArrayRef>)> {
    let py = capsule.py();
    {
        // At exit, this raises `SystemExit` on a daemon thread.
        let _guard = ForkGuard::enter(py)?;
        if !IS_EXIT_HOOK_REGISTERED.swap(true, SeqCst) {
            py.import("atexit")?
                .call_method1("register", (wrap_pyfunction!(cancel_readers, py)?,))?;
        }
    }
    let pointer = capsule.pointer_checked(Some(c"arrow_array_stream"))?.cast::<ArrowArrayStream>();
    // SAFETY: by the PyCapsule interface, a capsule with this name holds a valid stream. It is
    // moved out as that interface prescribes, by copying it and marking the original as released.
    // The critical section keeps two threads from both moving it.
    let mut stream = with_critical_section(capsule, || unsafe {
        let stream = pointer.read();
        (*pointer.as_ptr()).release = None;
        stream
    });
    ACTIVE_READERS.fetch_add(1, SeqCst);
    let result = read_chunks(py, &mut stream);
    // Releasing a stream may wait for the producer's threads.
    py.detach(|| drop(stream));
    ACTIVE_READERS.fetch_sub(1, SeqCst);
    result
}

fn read_chunks(py: Python, stream: &mut ArrowArrayStream) -> PyResult<(Field, Vec<ArrayRef>)> {
    let schema =
        py.detach(|| stream.call_stream_callback(stream.get_schema, FFI_ArrowSchema::empty()));
    let field = Field::try_from(&schema.map_err(to_value_error)?).map_err(to_value_error)?;
    let mut chunks = Vec::new();
    loop {
        let array =
            py.detach(|| stream.call_stream_callback(stream.get_next, FFI_ArrowArray::empty()));
        let array = array.map_err(to_value_error)?;
        if array.is_released() {
            return Ok((field, chunks));
        }
        // SAFETY: every array of a stream has the type of its schema.
        let data = unsafe { from_ffi_and_data_type(array, field.data_type().clone()) };
        chunks.push(make_array(data.map_err(to_value_error)?));
        py.check_signals()?;
        if IS_CANCELLED.load(SeqCst) {
            return Err(PySystemExit::new_err("The interpreter is exiting."));
        }
    }
}

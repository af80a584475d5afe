//! Draws from the native generator, or from any NumPy bit generator.
#![allow(unsafe_code)]

use std::any::Any;
use std::ptr::NonNull;

use numpy::PyReadonlyArray1;
use numpy::npyffi::bitgen_t;
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyCapsule, PyDict, PyInt, PyType};

use super::arrays::copy_to_array;
use super::fork_guard::ForkGuard;
use super::run_kernel;
use crate::random::{BitGenerator, Mt19937, STATE_LEN};
use crate::{Error, Result};

/// From this many rows on, copying NumPy's MT19937 state in and out is faster than one call per
/// word.
const MIN_ROWS_TO_COPY_STATE: usize = 30_000;

/// The generator that a splitter draws from.
pub enum RandomSource {
    /// A generator that no other code can access.
    Private(Box<dyn BitGenerator>),
    /// A NumPy bit generator that the caller also references.
    Shared(Py<PyAny>),
}

impl RandomSource {
    /// Creates a source from an integer seed or a NumPy bit generator, which is copied if
    /// `is_private` is true.
    pub fn new(source: &Bound<PyAny>, is_private: bool) -> PyResult<Self> {
        Ok(if source.is_instance_of::<PyInt>() {
            Self::Private(Box::new(Mt19937::new(source.extract()?)))
        } else if is_private {
            Self::Private(copy_generator(source)?)
        } else {
            Self::Shared(source.clone().unbind())
        })
    }

    /// Calls `work` with the generator and whether it is private. A shared generator is locked
    /// during the call, and is advanced by exactly the words that were consumed.
    pub fn with_generator<T: Send>(
        &mut self,
        py: Python,
        n_rows: usize,
        work: impl FnOnce(&mut dyn BitGenerator, bool) -> Result<T> + Send,
    ) -> PyResult<T> {
        match self {
            Self::Private(rng) => run_kernel(py, n_rows, || work(rng.as_mut(), true)),
            Self::Shared(generator) => {
                let _lock = GeneratorLock::acquire(generator.bind(py))?;
                draw_with_lock_held(generator.bind(py), n_rows, |rng| work(rng, false))
            }
        }
    }
}

/// Holds a bit generator's lock, and releases it when dropped.
struct GeneratorLock<'py> {
    lock: Bound<'py, PyAny>,
    _guard: ForkGuard,
}

impl<'py> GeneratorLock<'py> {
    fn acquire(generator: &Bound<'py, PyAny>) -> PyResult<Self> {
        let guard = ForkGuard::enter(generator.py())?;
        let lock = generator.getattr(intern!(generator.py(), "lock"))?;
        lock.call_method0(intern!(generator.py(), "acquire"))?;
        Ok(Self { lock, _guard: guard })
    }
}

impl Drop for GeneratorLock<'_> {
    fn drop(&mut self) {
        // Releasing a lock that this thread holds does not fail.
        let _ = self.lock.call_method0(intern!(self.lock.py(), "release"));
    }
}

/// Returns the NumPy bit generator class that corresponds to `rng`, and its `state` dictionary.
pub fn get_class_and_state<'py>(
    py: Python<'py>,
    rng: &dyn BitGenerator,
) -> PyResult<(Bound<'py, PyType>, Bound<'py, PyAny>)> {
    let rng: &dyn Any = rng;
    if let Some(NumpyBitGenerator { generator, .. }) = rng.downcast_ref() {
        return Ok((generator.bind(py).get_type(), generator.bind(py).getattr("state")?));
    }
    let rng = rng.downcast_ref().expect("a generator is either NumpyBitGenerator or Mt19937");
    Ok((import_mt19937_class(py)?.clone(), to_state(py, rng)?.into_any()))
}

fn import_mt19937_class(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    CLASS.import(py, "numpy.random", "MT19937")
}

fn copy_generator(generator: &Bound<PyAny>) -> PyResult<Box<dyn BitGenerator>> {
    let _guard = ForkGuard::enter(generator.py())?;
    let (class, state) = (generator.get_type(), generator.getattr("state")?);
    if class.is(import_mt19937_class(generator.py())?) {
        return Ok(Box::new(from_state(&state)?));
    }
    let copy = class.call0()?;
    copy.setattr("state", state)?;
    Ok(Box::new(NumpyBitGenerator::new(&copy)?))
}

fn to_state<'py>(py: Python<'py>, rng: &Mt19937) -> PyResult<Bound<'py, PyDict>> {
    let (key, position) = rng.state();
    let (state, inner) = (PyDict::new(py), PyDict::new(py));
    inner.set_item("key", copy_to_array(py, key)?)?;
    inner.set_item("pos", position)?;
    state.set_item("bit_generator", "MT19937")?;
    state.set_item("state", inner)?;
    Ok(state)
}

fn from_state(state: &Bound<PyAny>) -> PyResult<Mt19937> {
    let inner = state.get_item("state")?;
    let key: PyReadonlyArray1<u32> = inner.get_item("key")?.extract()?;
    let words = key.as_slice()?;
    let key: &[u32; STATE_LEN] = words.try_into().map_err(|_| {
        PyValueError::new_err(format!(
            "The MT19937 key of random_state must have {STATE_LEN} words, but has {}.",
            words.len()
        ))
    })?;
    Ok(Mt19937::from_state(key, inner.get_item("pos")?.extract()?))
}

fn draw_with_lock_held<T: Send>(
    generator: &Bound<PyAny>,
    n_rows: usize,
    work: impl FnOnce(&mut dyn BitGenerator) -> Result<T> + Send,
) -> PyResult<T> {
    let py = generator.py();
    if n_rows >= MIN_ROWS_TO_COPY_STATE && generator.get_type().is(import_mt19937_class(py)?) {
        let mut rng = from_state(&generator.getattr("state")?)?;
        let result = run_kernel(py, n_rows, || work(&mut rng))?;
        generator.setattr("state", to_state(py, &rng)?)?;
        return Ok(result);
    }
    let mut rng = NumpyBitGenerator::new(generator)?;
    run_kernel(py, n_rows, || work(&mut rng))
}

/// A NumPy bit generator that is locked, or inaccessible to other code, while this value exists.
struct NumpyBitGenerator {
    generator: Py<PyAny>,
    bit_generator: NonNull<bitgen_t>,
    block: [u32; 240],
}

impl NumpyBitGenerator {
    fn new(generator: &Bound<PyAny>) -> PyResult<Self> {
        let capsule =
            generator.getattr(intern!(generator.py(), "capsule"))?.cast_into::<PyCapsule>()?;
        let bit_generator = capsule.pointer_checked(Some(c"BitGenerator"))?.cast();
        Ok(Self { generator: generator.clone().unbind(), bit_generator, block: [0; 240] })
    }
}

// SAFETY: NumPy lets any one thread at a time call a bit generator, without the GIL.
unsafe impl Send for NumpyBitGenerator {}
// SAFETY: the pointer is only followed through `&mut self`.
unsafe impl Sync for NumpyBitGenerator {}

impl BitGenerator for NumpyBitGenerator {
    fn next_words(&mut self, limit: usize) -> &[u32] {
        // SAFETY: a capsule named "BitGenerator" points to a `bitgen_t` inside its generator,
        // which `self` keeps alive.
        let bit_generator = unsafe { self.bit_generator.as_ref() };
        let len = limit.min(self.block.len());
        for word in &mut self.block[..len] {
            // SAFETY: this is the call that `bitgen_t` documents, and no other thread makes it
            // concurrently.
            *word = unsafe { (bit_generator.next_uint32)(bit_generator.state) };
        }
        &self.block[..len]
    }

    fn try_clone(&self) -> Result<Box<dyn BitGenerator>> {
        Python::attach(|py| copy_generator(self.generator.bind(py)))
            .map_err(|error| Error::Interrupted(Box::new(error)))
    }
}

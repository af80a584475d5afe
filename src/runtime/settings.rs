//! The instruction set and the thread count. Neither ever changes a result.

use std::cell::Cell;
use std::num::NonZeroUsize;
use std::sync::OnceLock;

use fearless_simd::Level;

use crate::{Error, Result};

/// An upper limit on the instruction set.
#[derive(Clone, Copy, Debug)]
pub enum SimdLimit {
    Portable,
    Avx2,
    Avx512,
}

impl SimdLimit {
    /// Returns the highest level that this processor supports within the limit.
    pub fn level(self) -> Level {
        let best = Level::new();
        match self {
            Self::Portable => Level::baseline(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => best.as_avx2().map_or(best, Level::Avx2),
            _ => best,
        }
    }
}

/// The instruction set and the maximum number of threads that kernels use.
#[derive(Clone, Copy)]
pub struct RuntimeSettings {
    pub level: Level,
    pub threads: usize,
}

static PROCESS_SETTINGS: OnceLock<RuntimeSettings> = OnceLock::new();

thread_local! {
    static THREAD_SETTINGS: Cell<Option<RuntimeSettings>> = const { Cell::new(None) };
}

/// Returns this thread's settings if it overrides them, and otherwise those of the process.
#[inline]
pub fn get_settings() -> RuntimeSettings {
    THREAD_SETTINGS
        .get()
        .unwrap_or_else(|| *PROCESS_SETTINGS.get_or_init(RuntimeSettings::detect_hardware))
}

/// Initializes the process's settings from `FOLDWISE_SIMD`, `FOLDWISE_NUM_THREADS` and
/// `OMP_NUM_THREADS`. It must be called before any kernel runs.
///
/// Returns an error if one of the first two has an invalid value.
pub fn read_environment() -> Result<()> {
    let read_variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let simd = match read_variable("FOLDWISE_SIMD").as_deref() {
        Some("portable") => SimdLimit::Portable,
        Some("avx2") => SimdLimit::Avx2,
        Some("avx512") | None => SimdLimit::Avx512,
        Some(other) => {
            return Err(Error::Invalid(format!(
                "FOLDWISE_SIMD is {other:?}. Set it to portable, avx2 or avx512, or unset it."
            )));
        }
    };
    let thread_limit: Option<NonZeroUsize> = match read_variable("FOLDWISE_NUM_THREADS") {
        Some(value) => Some(value.trim().parse().map_err(|_| {
            Error::Invalid(format!(
                "FOLDWISE_NUM_THREADS is {value:?}. Set it to 1 or more, or unset it."
            ))
        })?),
        // OpenMP takes one count per nesting level.
        None => read_variable("OMP_NUM_THREADS")
            .and_then(|list| list.split(',').next()?.trim().parse().ok()),
    };
    let threads = RuntimeSettings::detect_hardware()
        .threads
        .min(thread_limit.map_or(usize::MAX, NonZeroUsize::get));
    PROCESS_SETTINGS.get_or_init(|| RuntimeSettings { level: simd.level(), threads });
    Ok(())
}

impl RuntimeSettings {
    fn detect_hardware() -> Self {
        let threads = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        Self { level: Level::new(), threads }
    }

    /// Runs `work` on this thread with these settings, and then restores the previous ones.
    pub fn apply<R>(self, work: impl FnOnce() -> R) -> R {
        let previous = THREAD_SETTINGS.replace(Some(self));
        let result = work();
        THREAD_SETTINGS.set(previous);
        result
    }

    /// Returns the name of the instruction set: `avx512`, `avx2`, `neon` or `portable`.
    pub fn simd_name(self) -> &'static str {
        match self.level {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Level::Avx2(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            Level::Neon(_) => "neon",
            #[allow(unreachable_patterns)]
            _ => "portable",
        }
    }
}

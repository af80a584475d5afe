//! The error type of the core.

/// The result of a fallible operation of the core.
pub type Result<T> = std::result::Result<T, Error>;

/// An error of the core, which the bindings convert to a Python exception.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The arguments admit no valid split. The message gives the cause and the remedy.
    #[error("{0}")]
    Invalid(String),
    /// The input has NaN or infinity, first at `row`.
    #[error("row {row} contains a missing or infinite value")]
    Missing { row: usize },
    /// An allocation failed.
    #[error("Memory allocation failed for this split. Use fewer rows, or free memory.")]
    OutOfMemory,
    /// The interrupt hook, or another call into Python, returned this error.
    #[error("interrupted")]
    Interrupted(Box<dyn std::error::Error + Send + Sync>),
    /// A worker stopped because another one failed. The caller receives that first error instead.
    #[error("cancelled")]
    Cancelled,
}

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)).into());
        }
    };
}
pub(crate) use ensure;

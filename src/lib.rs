//! The core of foldwise. Data flows one way:
//!
//! 1. [`encoding`] turns values into dense codes, which [`target`], [`time`] and [`spatial`]
//!    interpret.
//! 2. One of the [`schemes`] turns codes and [`random`] draws into a [`plan`], which describes
//!    every split.
//! 3. [`output`] writes a split of a plan as indices, and [`gather`] copies its rows.
//!
//! [`serialization`] restores stored plans. Only the `python` module depends on Python.

pub mod audit;
pub mod encoding;
mod error;
pub mod gather;
pub mod output;
pub mod plan;
#[cfg(feature = "python")]
mod python;
pub mod random;
pub mod runtime;
pub mod schemes;
pub mod serialization;
pub mod similarity;
pub mod spatial;
pub mod target;
#[cfg(test)]
mod testing;
pub mod time;

pub use error::{Error, Result};

/// The maximum number of rows that foldwise splits: inside the core, a row index is a `u32`.
pub const MAX_ROWS: usize = u32::MAX as usize;

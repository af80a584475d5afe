//! Restoring stored plans. A payload may have been edited, so every field is validated.

pub mod fixed;
pub mod sampled;
pub mod v1;

use std::sync::Arc;

use crate::encoding::Labels;
use crate::plan::check_row_limit;
use crate::{Error, Result};

/// Fails with a message about the payload unless the condition holds.
macro_rules! validate {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::serialization::make_payload_error(&format!($($message)+)));
        }
    };
}
use validate;

/// Returns the error for a payload whose invalid field is described by `problem`.
fn make_payload_error(problem: &str) -> Error {
    Error::Invalid(format!("Invalid Folds payload: {problem}."))
}

/// Fails unless `n_rows` is within the limit, and is the length of each named column.
fn validate_lengths<const N: usize>(
    n_rows: usize,
    columns: [(&str, Option<&Arc<Labels>>); N],
) -> Result<()> {
    check_row_limit(n_rows)?;
    for (name, column) in columns {
        let Some(column) = column else { continue };
        validate!(
            column.n_rows() == n_rows,
            "{name} has {} rows, but n_rows={n_rows}",
            column.n_rows()
        );
    }
    Ok(())
}

/// Fails if any label of a column has no row.
fn validate_labels_used(name: &str, column: Option<&Arc<Labels>>) -> Result<()> {
    let counts = column.map(|column| column.counts()).transpose()?;
    if let Some(label) = counts.unwrap_or_default().iter().position(|&count| count == 0) {
        return Err(make_payload_error(&format!(
            "label {label} of {name} has 0 rows, expected 1 or more"
        )));
    }
    Ok(())
}

/// Fails unless every size is above zero, and they add up to `total` at most.
fn validate_sizes(name: &str, sizes: &[usize], total: usize) -> Result<()> {
    let subtract =
        |remaining: usize, &size: &usize| remaining.checked_sub(size).filter(|_| size > 0);
    validate!(
        sizes.iter().try_fold(total, subtract).is_some(),
        "{name} must be positive with a sum of at most {total}, but are {sizes:?}"
    );
    Ok(())
}

/// Fails unless each of `n_folds` folds can have one of `n_units` rows or groups.
fn validate_fold_count(name: &str, n_folds: usize, n_units: usize) -> Result<()> {
    validate!((2..=n_units).contains(&n_folds), "{name}={n_folds} must be from 2 to {n_units}");
    Ok(())
}

/// Returns the number of labels of `column`, or `default` if it is `None`.
fn count_labels_or(column: Option<&Arc<Labels>>, default: usize) -> usize {
    column.map_or(default, |column| column.n_labels())
}

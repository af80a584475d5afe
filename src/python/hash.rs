//! Bindings for assigning folds by hashing keys.

use pyo3::prelude::*;

use super::arrays::{with_numbers, with_slice};
use super::labels::{PyLabels, PyText};
use super::run_kernel;
use crate::encoding::Labels;
use crate::runtime::{memory, threads};
use crate::schemes::hash::{self, ChainedHash, FoldHash, HashRule};

/// A `Text` or a contiguous numeric array of keys, and optionally the index of each row's key in
/// it.
type KeyColumn<'py> = (Bound<'py, PyAny>, Option<PyRef<'py, PyLabels>>);

/// Fills `out` with the fold of each row, by hashing one or more `columns` of keys with `seed`.
#[pyfunction]
#[allow(clippy::needless_pass_by_value)]
pub fn hash_folds(
    columns: Vec<KeyColumn>,
    n_folds: u32,
    seed: u64,
    out: &Bound<PyAny>,
) -> PyResult<()> {
    let py = out.py();
    with_slice!(out, try_readwrite, [u8, u16, u32], out => {
        if let [column] = columns.as_slice() {
            return hash_column(FoldHash { n_folds, seed }, column, out);
        }
        let mut hashes = memory::allocate_filled(seed, out.len())?;
        columns.iter().try_for_each(|column| hash_column(ChainedHash, column, &mut hashes))?;
        run_kernel(py, out.len(), || threads::zip_chunks(&hashes, out, |hashes, out| {
            out.iter_mut().zip(hashes)
                .for_each(|(fold, &hash)| *fold = hash::map_hash_to_fold(hash, n_folds));
        }))
    })
}

fn hash_column<Out: Send>(
    rule: impl HashRule<Out> + Send,
    (keys, labels): &KeyColumn,
    out: &mut [Out],
) -> PyResult<()> {
    let (py, labels): (_, Option<&Labels>) =
        (keys.py(), labels.as_ref().map(|labels| labels.0.as_ref()));
    if let Ok(text) = keys.cast::<PyText>() {
        let text = &text.get().text;
        return run_kernel(py, out.len(), || hash::hash_text(rule, text, labels, out));
    }
    with_numbers!(keys, keys => {
        run_kernel(py, out.len(), || hash::hash_numbers(rule, keys, labels, out))
    })
}

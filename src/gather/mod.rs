//! Copies the rows of the train, validation and test sets out of columns.

mod bits;
mod compress;
mod ragged;
mod row_set;
mod spans;
mod strided;

use std::ops::Range;

pub use bits::gather_bits;
pub use ragged::{RaggedGather, RaggedOutput, ValueBuffer};
pub use row_set::RowSet;
pub use spans::OffsetInteger;
pub use strided::StridedArray;

use crate::Result;
use crate::plan::{RowMask, Rows};
use crate::runtime::{threads, vectorized};

/// This many bytes of the source stay in the cache while every row set is served.
const TILE_BYTES: usize = 1 << 17;

/// A source array, and one output buffer per row set.
pub type GatherJob<'a> = (StridedArray<'a>, Vec<&'a mut [u8]>);

enum GatherTask<'a> {
    Copy(&'a [u8], &'a mut [u8]),
    Indexed(StridedArray<'a>, &'a [u32], &'a mut [u8]),
    /// One pass over a range of source rows that fills the outputs of several masks.
    Masked(StridedArray<'a>, Range<usize>, Vec<MaskedOutput<'a>>),
}

/// A masked row set and the unwritten remainder of its output.
struct MaskedOutput<'a> {
    mask: &'a RowMask,
    set: bool,
    /// Empty if the kernel reads only the mask.
    indices: &'a [u32],
    out: &'a mut [u8],
}

impl MaskedOutput<'_> {
    /// Splits off the indices and the output that correspond to the next `rows` of `array`.
    fn split_off_rows(&mut self, array: &StridedArray, rows: &Range<usize>) -> Self {
        let n_set = self.mask.count_in_range(rows);
        let count = if self.set { n_set } else { rows.len() - n_set };
        let indices = self.indices.split_off(..count).unwrap_or_default();
        let out = self
            .out
            .split_off_mut(..count * array.row_len())
            .expect("the output has capacity for every selected row");
        Self { indices, out, ..*self }
    }
}

/// Copies the rows of each of `row_sets` from each job's array to the corresponding output, in
/// row-major order.
///
/// Every row must be in range, and each output must have exactly the size of its rows.
pub fn gather_arrays<'a>(jobs: Vec<GatherJob<'a>>, row_sets: &[&'a RowSet]) -> Result<()> {
    let n_selected: usize = row_sets.iter().map(|row_set| row_set.rows.count()).sum();
    let work = jobs.iter().map(|(array, _)| n_selected * array.estimate_row_cost()).sum();
    // Threads that share a huge page would each zero it, so chunks are long.
    let n_chunks = threads::count_chunks(work).div_ceil(jobs.len().max(1));
    let mut tasks = Vec::new();
    for (array, outputs) in jobs {
        let (row_len, mut masked_outputs) = (array.row_len(), Vec::new());
        let chunk_len = array.compute_chunk_len(n_selected, n_chunks);
        for (row_set, mut out) in row_sets.iter().zip(outputs) {
            match (&row_set.rows, array.as_contiguous()) {
                (Rows::Ranges(ranges), Some(bytes)) if ranges.len() * 64 <= out.len() => {
                    for Range { start, end } in ranges.iter() {
                        let run = &bytes[*start as usize * row_len..*end as usize * row_len];
                        for chunk in run.chunks(chunk_len * row_len) {
                            let out = out
                                .split_off_mut(..chunk.len())
                                .expect("the output has capacity for every selected row");
                            tasks.push(GatherTask::Copy(chunk, out));
                        }
                    }
                }
                (Rows::Masked { mask, set }, _) if n_selected * 16 >= mask.n_rows() => {
                    let indices =
                        if compress::is_supported(&array) { &[] } else { row_set.indices()? };
                    masked_outputs.push(MaskedOutput { mask, set: *set, indices, out });
                }
                _ => {
                    let chunks = row_set.indices()?.chunks(chunk_len);
                    let chunks = chunks.zip(out.chunks_mut(chunk_len * row_len));
                    tasks.extend(chunks.map(|(rows, out)| GatherTask::Indexed(array, rows, out)));
                }
            }
        }
        if let Some(n_rows) = masked_outputs.first().map(|row_set| row_set.mask.n_rows()) {
            for rows in threads::split_range(n_rows, n_rows.div_ceil(n_chunks).next_multiple_of(64))
            {
                let chunk_outputs = masked_outputs
                    .iter_mut()
                    .map(|row_set| row_set.split_off_rows(&array, &rows))
                    .collect();
                tasks.push(GatherTask::Masked(array, rows, chunk_outputs));
            }
        }
    }
    threads::for_each(work, tasks, |task| match task {
        GatherTask::Copy(from, to) => {
            to.copy_from_slice(from);
            Ok(())
        }
        GatherTask::Indexed(array, rows, out) => array.gather_rows(rows, out),
        GatherTask::Masked(array, rows, row_sets) => gather_masked(array, rows, row_sets),
    })
}

fn gather_masked(
    array: StridedArray,
    rows: Range<usize>,
    mut row_sets: Vec<MaskedOutput>,
) -> Result<()> {
    if compress::is_supported(&array) {
        let len = array.cell_len;
        let cells = &array.bytes[rows.start * len..rows.end * len];
        vectorized!(simd =>
            compress::compress_cells(simd, cells, len, rows.start / 64, &mut row_sets));
        return Ok(());
    }
    let height = (TILE_BYTES / array.row_len()).max(1).next_multiple_of(64);
    for start in rows.clone().step_by(height) {
        let tile = start..rows.end.min(start + height);
        for row_set in &mut row_sets {
            let MaskedOutput { indices, out, .. } = row_set.split_off_rows(&array, &tile);
            array.gather_ascending_rows(indices, out)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::encoding::Labels;
    use crate::testing::{make_random_values, run_on_every_back_end};

    pub fn make_row_set_variants(n_rows: usize) -> Vec<RowSet> {
        let labels = Labels::new(make_random_values(n_rows, 5), 5);
        let Rows::Masked { mask, .. } = Rows::from_label(&labels, 1).unwrap() else {
            unreachable!()
        };
        let n = n_rows as u32;
        let ranges = crate::plan::RowRanges::union([1..n / 3, n / 2..n].into_iter()).unwrap();
        let kinds = [
            Rows::Masked { mask: mask.clone(), set: false },
            Rows::Masked { mask, set: true },
            Rows::Ranges(ranges),
            Rows::from_indices(make_random_values(n_rows, n_rows)),
            Rows::from_indices(Vec::new()),
        ];
        kinds.into_iter().map(RowSet::from).collect()
    }

    pub fn make_random_bytes(len: usize) -> Vec<u8> {
        make_random_values(len, 256).iter().map(|&value| value as u8).collect()
    }

    #[test]
    fn gather_matches_naive_copy_for_all_layouts_and_row_sets() {
        let small = (1..300).flat_map(|len| [(50 + len, 1, len), (50, 2, len)]);
        let threaded = [1, 2, 4, 8, 20].map(|len| (150_001, 1, len));
        let read_in_order = [(120_001, 37, 4), (9_000, 19, 100)];
        for (n_rows, n_cells, cell_len) in small.chain(threaded).chain(read_in_order) {
            let column_len = n_rows * cell_len;
            let bytes = make_random_bytes(n_cells * column_len);
            let reversed = n_cells > 1;
            let array = StridedArray {
                bytes: &bytes,
                origin: if reversed { column_len - cell_len } else { 0 },
                row_stride: cell_len as isize * if reversed { -1 } else { 1 },
                cell_stride: column_len as isize,
                n_cells,
                cell_len,
            };
            let row_sets = make_row_set_variants(n_rows);
            let naive = |row_set: &RowSet| {
                let mut cells: Vec<u8> = Vec::new();
                for &row in row_set.indices().unwrap() {
                    let row = if reversed { n_rows - 1 - row as usize } else { row as usize };
                    for column in bytes.chunks(column_len) {
                        cells.extend(&column[row * cell_len..][..cell_len]);
                    }
                }
                cells
            };
            let expected: Vec<_> = row_sets.iter().map(naive).collect();
            run_on_every_back_end(|| {
                let mut outputs: Vec<_> =
                    expected.iter().map(|row_set| vec![0; row_set.len()]).collect();
                let job = (array, outputs.iter_mut().map(Vec::as_mut_slice).collect());
                gather_arrays(vec![job], &row_sets.iter().collect::<Vec<_>>()).unwrap();
                assert_eq!(outputs, expected);
            });
        }
    }
}

//! Gathers variable-length rows that offsets delimit, as in string columns and sparse matrices.

use super::spans::{OffsetInteger, SourceSpans};
use super::{RowSet, TILE_BYTES};
use crate::Result;
use crate::plan::compute_block_range;
use crate::runtime::{memory, threads, vectorized};

/// A buffer of items of `item_len` bytes each, which the offsets index.
#[derive(Clone, Copy)]
pub struct ValueBuffer<'a> {
    pub bytes: &'a [u8],
    pub item_len: usize,
}

/// The output for one row set: one offset per row plus one, and one buffer per source buffer.
pub struct RaggedOutput<'a, O> {
    pub offsets: &'a mut [O],
    pub items: Vec<&'a mut [u8]>,
}

/// The validated source ranges of the rows of each row set.
pub struct RaggedGather<'a, O> {
    offsets: &'a [O],
    buffers: &'a [ValueBuffer<'a>],
    indices: Vec<&'a [u32]>,
    /// The spans of each row set in each tile. Ascending sets read the same source rows in a tile.
    tiles: Vec<Vec<SourceSpans<O>>>,
    work: usize,
}

impl<'a, O: OffsetInteger> RaggedGather<'a, O> {
    /// Locates the rows of each row set. Returns `None` if a row's offsets are outside `buffers`,
    /// or if an output would overflow the offset type.
    pub fn locate_rows(
        offsets: &'a [O],
        buffers: &'a [ValueBuffer],
        row_sets: &[&'a RowSet],
    ) -> Result<Option<Self>> {
        let n_items = buffers.iter().map(|v| v.bytes.len() / v.item_len).min().unwrap_or(0);
        let n_bytes = size_of_val(offsets) + buffers.iter().map(|v| v.bytes.len()).sum::<usize>();
        let n_selected: usize = row_sets.iter().map(|row_set| row_set.rows.count()).sum();
        let bytes_taken = n_selected.saturating_mul(n_bytes / offsets.len());
        let n_tiles = bytes_taken.div_ceil(2 * TILE_BYTES).clamp(1, n_selected.max(1));
        let runs = row_sets.iter().map(|row_set| row_set.runs()).collect::<Result<Vec<_>>>()?;
        let indices =
            row_sets.iter().map(|row_set| row_set.indices()).collect::<Result<Vec<_>>>()?;
        let compute_spans = |index: usize, tile: usize| {
            let spans = if let Some(runs) = runs[index] {
                let rows = compute_block_range(offsets.len(), n_tiles, tile);
                let find_run = |row| runs.partition_point(|&[start, _]| (start as usize) < row);
                SourceSpans::from_runs(offsets, &runs[find_run(rows.start)..find_run(rows.end)])?
            } else {
                let rows = indices[index];
                SourceSpans::from_rows(
                    offsets,
                    &rows[compute_block_range(rows.len(), n_tiles, tile)],
                )?
            };
            Ok(vectorized!(_ => spans.count_items(n_items)))
        };
        let tiles = threads::map_tasks(n_selected, 0..n_tiles, |tile| {
            (0..row_sets.len())
                .map(|index| compute_spans(index, tile))
                .collect::<Result<Option<Vec<_>>>>()
        })?;
        let (tiles, work) =
            (tiles.into_iter().collect::<Option<_>>(), n_selected + bytes_taken / 16);
        let located = tiles.map(|tiles| Self { offsets, buffers, indices, tiles, work });
        Ok(located.filter(|gather| {
            (0..row_sets.len()).all(|index| gather.n_items(index) <= O::max_value().as_())
        }))
    }

    /// Returns the total number of items in the rows of the row set with this index.
    pub fn n_items(&self, row_set: usize) -> usize {
        self.tiles.iter().fold(0, |sum, tile| tile[row_set].n_items.saturating_add(sum))
    }

    /// Copies the rows to `outputs`, which has one entry per row set, sized by [`Self::n_items`].
    pub fn gather_rows(&self, outputs: Vec<RaggedOutput<O>>) -> Result<()> {
        let mut rest =
            memory::collect(outputs.into_iter().zip(&self.indices).map(|(mut output, &rows)| {
                *output
                    .offsets
                    .split_off_first_mut()
                    .expect("the output has capacity for every selected row") = O::new(0);
                (output, rows, 0)
            }))?;
        let mut tasks = memory::with_capacity(self.tiles.len() * rest.len())?;
        for tile in &self.tiles {
            for (spans, (output, rows, n_before)) in tile.iter().zip(&mut rest) {
                let offsets = output
                    .offsets
                    .split_off_mut(..spans.n_rows)
                    .expect("the output has capacity for every selected row");
                let items = output.items.iter_mut().zip(self.buffers).map(|(out, buffer)| {
                    out.split_off_mut(..spans.n_items * buffer.item_len)
                        .expect("the output has capacity for every selected row")
                });
                let rows = rows.split_off(..spans.n_rows).expect("the tiles cover every row");
                tasks.push((
                    spans,
                    rows,
                    *n_before,
                    RaggedOutput { offsets, items: items.collect() },
                ));
                *n_before += spans.n_items;
            }
        }
        // Threads that share a huge page would each zero it, so chunks are long.
        let chunk_len = tasks.len().div_ceil(threads::count_chunks(self.work)).max(1);
        threads::for_each(self.work, tasks.chunks_mut(chunk_len), |tasks| {
            for (spans, rows, n_before, output) in tasks {
                spans.write_ends(self.offsets, rows, *n_before, output.offsets);
                for (buffer, out) in self.buffers.iter().zip(&mut output.items) {
                    vectorized!(_ => spans.write_items(buffer.bytes, buffer.item_len, out));
                }
            }
            Ok(())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::{make_random_bytes, make_row_set_variants};
    use super::*;
    use crate::plan::Rows;
    use crate::testing::{make_random_values, run_on_every_back_end};

    #[test]
    fn ragged_gather_matches_naive_copy() {
        for (n_rows, max_len, item_len) in [(70, 3, 1), (500, 90, 4), (300_001, 9, 2)] {
            let mut offsets = vec![5];
            for len in make_random_values(n_rows, max_len) {
                offsets.push(offsets[offsets.len() - 1] + len as i32);
            }
            let n_items = offsets[n_rows] as usize;
            let items = make_random_bytes(n_items * item_len);
            let row_sets = make_row_set_variants(n_rows);
            let naive = |row_set: &RowSet| {
                let (mut taken, mut ends) = (Vec::<u8>::new(), vec![0]);
                for &row in row_set.indices().unwrap() {
                    let [start, end] = [row, row + 1].map(|row| offsets[row as usize] as usize);
                    taken.extend(&items[start * item_len..end * item_len]);
                    ends.push((taken.len() / item_len) as i32);
                }
                (taken, ends)
            };
            let expected: Vec<_> = row_sets.iter().map(naive).collect();
            run_on_every_back_end(|| {
                let (buffers, row_sets) =
                    ([ValueBuffer { bytes: &items, item_len }], Vec::from_iter(&row_sets));
                let ragged =
                    RaggedGather::locate_rows(&offsets, &buffers, &row_sets).unwrap().unwrap();
                let allocate_output = |(index, row_set): (usize, &&RowSet)| {
                    (vec![0; ragged.n_items(index) * item_len], vec![-1; row_set.rows.count() + 1])
                };
                let mut actual: Vec<_> = row_sets.iter().enumerate().map(allocate_output).collect();
                let outputs = actual
                    .iter_mut()
                    .map(|(out, offsets)| RaggedOutput { offsets, items: vec![out] });
                ragged.gather_rows(outputs.collect()).unwrap();
                assert_eq!(actual, expected);
            });
        }
    }

    #[test]
    fn invalid_or_overflowing_offsets_are_rejected() {
        let (repeated, bytes) =
            (RowSet::from(Rows::from_indices(vec![0; 1 << 11])), vec![0; 1 << 20]);
        let buffers = [ValueBuffer { bytes: &bytes, item_len: 1 }];
        assert!(
            RaggedGather::<i32>::locate_rows(&[0, 9], &buffers, &[&repeated]).unwrap().is_some()
        );
        for offsets in [[3, 2], [-1, 2], [1 << 20, (1 << 20) + 1], [0, 1 << 20]] {
            assert!(
                RaggedGather::<i32>::locate_rows(&offsets, &buffers, &[&repeated])
                    .unwrap()
                    .is_none()
            );
        }
    }
}

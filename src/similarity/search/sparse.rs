//! Search on sparse rows: selects an index for the data, and verifies its candidates.

use super::accumulated::{self, AccumulatedIndex};
use super::driver::{SearchOperands, run_search};
use super::metric::{self, LANE_COUNT, SimilarityMetric};
use super::prefix::PrefixIndex;
use super::sparse_rows::SparseRows;
use super::{SearchOptions, SimilarPair};
use crate::Result;
use crate::runtime::{memory, sort, threads};

enum SparseIndex<'a> {
    Prefix(PrefixIndex<'a>),
    Accumulated(AccumulatedIndex<'a>),
}

pub fn find_pairs(
    mut rows: SearchOperands<SparseRows>,
    column_count: usize,
    options: &SearchOptions,
) -> Result<Vec<SimilarPair>> {
    let column_count = compact_columns(&mut rows, column_count)?;
    let index = build_index(&rows, column_count, options)?;
    let row_counts = [rows.queries.row_count(), rows.targets().row_count()];
    // Each task allocates an accumulator per target, so the number of tasks is bounded.
    let queries_per_task = row_counts[0].div_ceil(256).max(512);
    run_search(&rows, row_counts, queries_per_task, options, &|queries, collector| {
        let verify = |query, target| {
            let similarity = compute_similarity(&rows, options.metric, query, target);
            collector.add_if_similar(query, target, similarity)
        };
        match &index {
            SparseIndex::Prefix(index) => index.visit_candidates(queries, verify).map(drop),
            SparseIndex::Accumulated(index) => index.visit_candidates(queries, verify),
        }
    })
}

/// Returns the index whose search is estimated to be faster.
fn build_index<'a>(
    rows: &'a SearchOperands<SparseRows>,
    column_count: usize,
    options: &SearchOptions,
) -> Result<SparseIndex<'a>> {
    let min_cosine = match options.metric {
        SimilarityMetric::Cosine => options.threshold,
        // The intersection is at least t / (1 + t) times the sum of the sizes.
        SimilarityMetric::Tanimoto => 2.0 * options.threshold / (1.0 + options.threshold),
    };
    let mut frequencies: Vec<u32> = memory::allocate_zeroed(column_count)?;
    rows.targets().columns.iter().for_each(|&column| frequencies[column as usize] += 1);
    let index = PrefixIndex::new(rows, &frequencies, min_cosine)?;
    if index.estimate_cost()? <= accumulated::estimate_cost(rows, &frequencies) {
        return Ok(SparseIndex::Prefix(index));
    }
    drop(index);
    AccumulatedIndex::new(rows, &frequencies, min_cosine).map(SparseIndex::Accumulated)
}

/// Renumbers the columns if there are more of them than entries, and returns their new count.
/// Each keeps its lane, and its order within the lane, so no dot product changes.
fn compact_columns(rows: &mut SearchOperands<SparseRows>, column_count: usize) -> Result<usize> {
    let entry_count = rows.count_entries();
    if column_count <= entry_count {
        return Ok(column_count);
    }
    let lane_count = LANE_COUNT as u32;
    let mut used_chunks = memory::with_capacity(entry_count)?;
    used_chunks.extend(rows.iter().flat_map(|rows| &rows.columns).map(|index| index / lane_count));
    sort::sort(&mut used_chunks)?;
    used_chunks.dedup();
    for rows in rows.iter_mut() {
        threads::fill_chunks(&mut rows.columns, |_, columns| {
            for column in columns {
                let chunk = used_chunks.partition_point(|&chunk| chunk < *column / lane_count);
                *column = chunk as u32 * lane_count + *column % lane_count;
            }
            Ok(())
        })?;
    }
    Ok(used_chunks.len() * LANE_COUNT)
}

fn compute_similarity(
    rows: &SearchOperands<SparseRows>,
    metric: SimilarityMetric,
    query: usize,
    target: usize,
) -> f64 {
    let (queries, targets) = (&rows.queries, rows.targets());
    let (mut a, mut b) = (queries.get_range(query), targets.get_range(target));
    let (sizes, mut sums) = ([a.len(), b.len()], [0.0; LANE_COUNT]);
    while a.start < a.end && b.start < b.end {
        let (a_column, b_column) = (queries.columns[a.start], targets.columns[b.start]);
        if a_column == b_column {
            sums[a_column as usize % LANE_COUNT] +=
                queries.get_value(a.start) * targets.get_value(b.start);
        }
        a.start += usize::from(a_column <= b_column);
        b.start += usize::from(b_column <= a_column);
    }
    let dot_product = metric::sum_lanes(sums);
    let squared_norms = [queries.squared_norms[query], targets.squared_norms[target]];
    match metric {
        SimilarityMetric::Cosine => metric::compute_cosine(dot_product, squared_norms),
        SimilarityMetric::Tanimoto => metric::compute_tanimoto(dot_product as usize, sizes),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::similarity::{MatrixValues, MatrixView};
    use crate::testing::make_random_values;

    #[test]
    fn dominant_columns_select_accumulation_and_give_the_pairs_of_the_dense_search() {
        const WIDTH: usize = 400;
        let draws = make_random_values(600 * WIDTH, 1000).into_iter().enumerate();
        let to_count = |(index, draw): (usize, u32)| {
            let frequency = 8.0 / (1 + index % WIDTH) as f64;
            (frequency * (0.5 + f64::from(draw) / 1000.0) + f64::from(u8::from(draw < 10))).floor()
        };
        let values: Vec<f64> = draws.map(to_count).collect();
        let wrap = |values| {
            let values: &[f64] = values;
            MatrixView::from_dense("X", [values.len() / WIDTH, WIDTH], MatrixValues::F64(values))
                .unwrap()
        };
        let metric = SimilarityMetric::Cosine;
        let options =
            SearchOptions { metric, threshold: 0.95, max_pairs: usize::MAX, progress: None };
        for other in [None, Some(wrap(&values[100 * WIDTH..]))] {
            let matrices = SearchOperands::new(wrap(&values), other);
            let rows = matrices.try_map(|matrix| SparseRows::new(matrix, metric)).unwrap();
            assert!(matches!(
                build_index(&rows, WIDTH, &options).unwrap(),
                SparseIndex::Accumulated(_)
            ));
            let expected = super::super::dense::find_pairs(&matrices, &options).unwrap();
            assert!(expected.len() > 1000);
            assert!(find_pairs(rows, WIDTH, &options).unwrap() == expected);
        }
    }
}

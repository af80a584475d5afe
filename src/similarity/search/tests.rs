use std::sync::Mutex;

use proptest::prelude::*;

use super::projection::PcaProjection;
use super::*;
use crate::Error;
use crate::similarity::{IndexSlice, MatrixValues};
use crate::testing::{make_proptest_config, make_random_values, run_on_every_back_end};

fn create_options(metric: SimilarityMetric, threshold: f64) -> SearchOptions<'static> {
    SearchOptions { metric, threshold, max_pairs: usize::MAX, progress: None }
}

fn wrap_dense(values: &[f64], width: usize) -> MatrixView<'_> {
    MatrixView::from_dense("X", [values.len() / width, width], MatrixValues::F64(values)).unwrap()
}

/// CSR arrays with each row's columns in descending order, and explicit zeros in column 0.
struct CsrArrays(Vec<i64>, Vec<i32>, Vec<f32>);

impl CsrArrays {
    fn new(values: &[f64], width: usize, column_stride: usize) -> Self {
        let mut csr = Self(vec![0], vec![], vec![]);
        for row in values.chunks(width) {
            for column in (0..width).rev().filter(|&column| column == 0 || row[column] != 0.0) {
                csr.1.push((column * column_stride) as i32);
                csr.2.push(row[column] as f32);
            }
            csr.0.push(csr.1.len() as i64);
        }
        csr
    }

    fn as_matrix(&self, width: usize) -> MatrixView<'_> {
        let (indptr, indices) = (IndexSlice::I64(&self.0), IndexSlice::I32(&self.1));
        MatrixView::from_csr(
            "X",
            [self.0.len() - 1, width],
            indptr,
            indices,
            MatrixValues::F32(&self.2),
        )
        .unwrap()
    }
}

/// Evaluates the textbook formulas on all pairs, with the documented order of summation.
fn compute_all_pairs(
    x: &[f64],
    y: Option<&[f64]>,
    width: usize,
    metric: SimilarityMetric,
) -> Vec<SimilarPair> {
    let multiply = |a: &[f64], b: &[f64]| {
        let mut sums = [0.0; 16];
        (0..width).for_each(|column| sums[column % 16] += a[column] * b[column]);
        metric::sum_lanes(sums)
    };
    let norms = [x, y.unwrap_or(x)]
        .map(|values| values.chunks(width).map(|row| multiply(row, row)).collect::<Vec<_>>());
    let mut pairs = Vec::new();
    for (left, a) in x.chunks(width).enumerate() {
        let first = if y.is_some() { 0 } else { left + 1 };
        for (right, b) in y.unwrap_or(x).chunks(width).enumerate().skip(first) {
            let (ab, aa, bb) = (multiply(a, b), norms[0][left], norms[1][right]);
            let similarity = match metric {
                SimilarityMetric::Cosine => (ab / (aa * bb).sqrt()).min(1.0),
                SimilarityMetric::Tanimoto => ab / (aa + bb - ab),
            };
            if ab > 0.0 {
                pairs.push(SimilarPair { left: left as u32, right: right as u32, similarity });
            }
        }
    }
    pairs
}

fn filter_pairs(pairs: &[SimilarPair], threshold: f64) -> Vec<SimilarPair> {
    pairs.iter().copied().filter(|pair| pair.similarity >= threshold).collect()
}

/// Returns mutated copies of a few prototypes, with equal rows and rows of zeros. All values are
/// exact in `f32`.
fn generate_rows(
    shape: [usize; 2],
    percent_nonzero: u32,
    metric: SimilarityMetric,
    seed: usize,
) -> Vec<f64> {
    let [row_count, width] = shape;
    let draws = make_random_values(2 * row_count * width + seed, 1 << 20);
    let prototype_count = row_count.div_ceil(5);
    let generate_value = |index: usize| {
        let (row, column) = (index / width, index % width);
        let is_mutated = draws[row_count * width + index] % 16 < (row % 4) as u32;
        let draw = draws[if is_mutated { index } else { row % prototype_count * width + column }];
        match metric {
            _ if row % 23 == 22 || draw % 100 >= percent_nonzero => 0.0,
            SimilarityMetric::Cosine => f64::from((draw >> 8) as f32 / 999.0 - 1.5),
            SimilarityMetric::Tanimoto => 1.0,
        }
    };
    (0..row_count * width).map(generate_value).collect()
}

/// Checks every algorithm and storage format against brute force, at a threshold that is a tie.
fn check_search(
    x: &[f64],
    y: Option<&[f64]>,
    width: usize,
    metric: SimilarityMetric,
    quantile: f64,
) {
    let all_pairs = compute_all_pairs(x, y, width, metric);
    let mut similarities: Vec<_> = all_pairs.iter().map(|pair| pair.similarity).collect();
    similarities.sort_by(f64::total_cmp);
    let tie = similarities.get((quantile * similarities.len() as f64) as usize).unwrap_or(&1.0);
    let (options, expected) = (create_options(metric, *tie), filter_pairs(&all_pairs, *tie));
    let (x_dense, y_dense) = (wrap_dense(x, width), y.map(|y| wrap_dense(y, width)));
    let matrices = SearchOperands::new(x_dense, y_dense);
    let create_rows = || matrices.try_map(|matrix| SparseRows::new(matrix, metric)).unwrap();
    let x_f32: Vec<_> = x.iter().map(|&value| value as f32).collect();
    let x_f32 =
        MatrixView::from_dense("X", [x.len() / width, width], MatrixValues::F32(&x_f32)).unwrap();
    let (x_csr, y_csr) = (CsrArrays::new(x, width, 1), y.map(|y| CsrArrays::new(y, width, 1)));
    let y_csr = y_csr.as_ref().map(|y| y.as_matrix(width));
    run_on_every_back_end(|| {
        let results = [
            match metric {
                SimilarityMetric::Cosine => dense::find_pairs(&matrices, &options),
                SimilarityMetric::Tanimoto => {
                    bit_sliced::find_pairs(&create_rows(), width, &options)
                }
            },
            sparse::find_pairs(create_rows(), width, &options),
            find_similar_pairs(&x_f32, y_csr.as_ref(), &options),
            find_similar_pairs(&x_csr.as_matrix(width), y_dense.as_ref(), &options),
        ];
        for (index, result) in results.into_iter().enumerate() {
            assert!(result.unwrap() == expected, "search {index} differs at threshold {tie}");
        }
    });
}

proptest! {
    #![proptest_config(make_proptest_config())]

    #[test]
    fn search_equals_brute_force(
        row_count in 0..60usize,
        split in proptest::option::of(0.0..1.0),
        width in 1..150usize,
        percent_nonzero in prop_oneof![1..10u32, 10..=100u32],
        metric in prop_oneof![Just(SimilarityMetric::Cosine), Just(SimilarityMetric::Tanimoto)],
        quantile in 0.0..1.1,
        seed in 0..1000usize,
    ) {
        let values = generate_rows([row_count, width], percent_nonzero, metric, seed);
        let (x, y) = values.split_at((split.unwrap_or(1.0) * row_count as f64) as usize * width);
        check_search(x, split.map(|_| y), width, metric, quantile);
    }
}

#[test]
fn search_equals_brute_force_across_blocks_and_threads() {
    for metric in [SimilarityMetric::Cosine, SimilarityMetric::Tanimoto] {
        let values = generate_rows([1100, 40], 20, metric, 0);
        check_search(&values, None, 40, metric, 0.99);
        let (x, y) = values.split_at(530 * 40);
        check_search(x, Some(y), 40, metric, 0.99);
    }
}

#[test]
fn projected_search_equals_brute_force() {
    let (row_count, width) = (1300, 35);
    let draws = make_random_values(row_count * width, 2001);
    // With a rank of 7, most components are linearly dependent and the residuals are zero.
    for noise in [0.0, 0.15] {
        let generate_value = |index: usize| {
            let draw = |index: usize| f64::from(draws[index]) - 1000.0;
            draw(index / width * width + index % width % 7) + noise * draw(index)
        };
        let values: Vec<_> = (0..row_count * width).map(generate_value).collect();
        let (x, y) = values.split_at(700 * width);
        for (x, y) in [(&values[..], None), (x, Some(y))] {
            let all_pairs = compute_all_pairs(x, y, width, SimilarityMetric::Cosine);
            let tie = filter_pairs(&all_pairs, 0.95)
                .iter()
                .map(|pair| pair.similarity)
                .fold(1.0, f64::min);
            let (x, y) = (wrap_dense(x, width), y.map(|y| wrap_dense(y, width)));
            assert!(
                PcaProjection::fit_projection_if_cheaper(&SearchOperands::new(x, y), tie)
                    .unwrap()
                    .is_some()
            );
            let (options, expected) =
                (create_options(SimilarityMetric::Cosine, tie), filter_pairs(&all_pairs, tie));
            run_on_every_back_end(|| {
                assert!(find_similar_pairs(&x, y.as_ref(), &options).unwrap() == expected);
            });
        }
    }
}

#[test]
fn isotropic_rows_are_not_projected() {
    let values: Vec<_> =
        make_random_values(2000 * 64, 201).iter().map(|&draw| f64::from(draw) - 100.0).collect();
    assert!(
        PcaProjection::fit_projection_if_cheaper(
            &SearchOperands::new(wrap_dense(&values, 64), None),
            0.4
        )
        .unwrap()
        .is_none()
    );
}

#[test]
fn column_count_does_not_determine_memory() {
    for metric in [SimilarityMetric::Cosine, SimilarityMetric::Tanimoto] {
        let values = generate_rows([50, 100], 30, metric, 0);
        // A stride of 1 modulo 16 keeps each column's lane.
        let csr = CsrArrays::new(&values, 100, 16_000_001);
        let pairs =
            find_similar_pairs(&csr.as_matrix(2_000_000_000), None, &create_options(metric, 0.5));
        assert_eq!(
            pairs.unwrap(),
            filter_pairs(&compute_all_pairs(&values, None, 100, metric), 0.5)
        );
    }
}

#[test]
fn extreme_magnitudes_do_not_change_cosines() {
    let scales = [1.0, 2f64.powi(1021), f64::MIN_POSITIVE, f64::from_bits(1), 0.0];
    for width in [3, 300] {
        let mut values = vec![0.0; scales.len() * width];
        for (row, scale) in values.chunks_mut(width).zip(scales) {
            row[..3].copy_from_slice(&[3.0 * scale, -7.0 * scale, scale]);
        }
        for threshold in [1.0, f64::MIN_POSITIVE] {
            let options = create_options(SimilarityMetric::Cosine, threshold);
            let pairs = find_similar_pairs(&wrap_dense(&values, width), None, &options).unwrap();
            assert_eq!(pairs.len(), 6);
            assert!(pairs.iter().all(|pair| pair.similarity == 1.0 && pair.right < 4));
        }
    }
}

#[test]
fn byte_rows_equal_float_rows() {
    let values = generate_rows([40, 200], 30, SimilarityMetric::Tanimoto, 0);
    let bytes: Vec<_> = values.iter().map(|&value| value as u8).collect();
    let matrix = MatrixView::from_dense("X", [40, 200], MatrixValues::U8(&bytes)).unwrap();
    for metric in [SimilarityMetric::Cosine, SimilarityMetric::Tanimoto] {
        let expected = filter_pairs(&compute_all_pairs(&values, None, 200, metric), 0.5);
        let options = create_options(metric, 0.5);
        run_on_every_back_end(|| {
            assert_eq!(find_similar_pairs(&matrix, None, &options).unwrap(), expected);
        });
    }
}

#[test]
fn duplicate_csr_entries_are_summed() {
    let csr = CsrArrays(
        vec![0, 3, 5, 7],
        vec![1, 0, 1, 0, 1, 1, 1],
        vec![1.0, 3.0, 1.0, 3.0, 2.0, 1.0, -1.0],
    );
    let pairs =
        find_similar_pairs(&csr.as_matrix(2), None, &create_options(SimilarityMetric::Cosine, 0.1));
    assert_eq!(pairs.unwrap(), [SimilarPair { left: 0, right: 1, similarity: 1.0 }]);
}

fn assert_fails<T>(result: Result<T>, expected: &str) {
    let message = result.err().expect("the call must fail").to_string();
    assert!(message.contains(expected), "{message}");
}

#[test]
fn invalid_values_are_reported_with_their_row() {
    for (metric, value, expected) in [
        (SimilarityMetric::Cosine, f64::NAN, "Row 2 of Y contains NaN"),
        (SimilarityMetric::Cosine, f64::NEG_INFINITY, "Row 2 of Y contains NaN or infinity"),
        (SimilarityMetric::Tanimoto, f64::NAN, "Row 2 of Y contains NaN"),
        (SimilarityMetric::Tanimoto, 0.5, "row 2 of Y contains 0.5"),
    ] {
        for background in [0.0, 1.0] {
            let (x, mut y) = (vec![background; 100], vec![background; 400]);
            (y[205], y[399]) = (value, value);
            let y = MatrixView::from_dense("Y", [4, 100], MatrixValues::F64(&y)).unwrap();
            let options = create_options(metric, 0.5);
            assert_fails(find_similar_pairs(&wrap_dense(&x, 100), Some(&y), &options), expected);
        }
    }
}

#[test]
fn invalid_arguments_are_rejected() {
    let (x, options) = (wrap_dense(&[1.0; 6], 2), create_options(SimilarityMetric::Cosine, 0.5));
    for threshold in [0.0, 1.5, f64::NAN] {
        assert_fails(
            find_similar_pairs(&x, None, &SearchOptions { threshold, ..options }),
            "threshold",
        );
    }
    assert_fails(find_similar_pairs(&x, Some(&wrap_dense(&[1.0; 6], 3)), &options), "2 columns");
    assert_fails(MatrixView::from_dense("X", [2, 2], MatrixValues::U8(&[1])), "holds 1 values");
    let (indptr, indices) = (IndexSlice::I32(&[0, 2]), IndexSlice::I32(&[0]));
    assert_fails(
        MatrixView::from_csr("X", [1, 2], indptr, indices, MatrixValues::U8(&[1])),
        "indptr",
    );
    let csr = CsrArrays(vec![0, 1], vec![2], vec![1.0]);
    assert_fails(find_similar_pairs(&csr.as_matrix(2), None, &options), "column index 2");
}

#[test]
fn search_fails_if_pair_count_exceeds_max_pairs() {
    let values = vec![1.0; 200_000];
    for metric in [SimilarityMetric::Cosine, SimilarityMetric::Tanimoto] {
        let search = |row_count: usize, max_pairs| {
            let options = SearchOptions { max_pairs, ..create_options(metric, 1.0) };
            find_similar_pairs(&wrap_dense(&values[..row_count], 1), None, &options)
        };
        assert_eq!(search(10, 45).unwrap().len(), 45);
        assert_fails(search(10, 44), "max_pairs=44");
        assert_fails(search(200_000, 1000), "Raise threshold");
    }
}

#[test]
fn progress_is_reported_on_the_calling_thread_and_can_cancel() {
    let values = generate_rows([2000, 30], 50, SimilarityMetric::Cosine, 0);
    let (matrix, calling_thread) = (wrap_dense(&values, 30), std::thread::current().id());
    let search = |progress: ProgressCallback| {
        let options = SearchOptions {
            progress: Some(progress),
            ..create_options(SimilarityMetric::Cosine, 0.9)
        };
        find_similar_pairs(&matrix, None, &options)
    };
    run_on_every_back_end(|| {
        let fractions = Mutex::new(Vec::new());
        search(&|fraction| {
            assert_eq!(std::thread::current().id(), calling_thread);
            fractions.lock().unwrap().push(fraction);
            Ok(())
        })
        .unwrap();
        let fractions = fractions.into_inner().unwrap();
        assert!(fractions.is_sorted() && fractions.last() == Some(&1.0));
        assert!(fractions.len() > 1 || crate::runtime::settings::get_settings().threads > 1);
        assert_fails(search(&|_| Err(Error::Invalid("stop".into()))), "stop");
    });
}

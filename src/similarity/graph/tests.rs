use proptest::prelude::*;

use super::balance::{FoldBalance, pack_items};
use super::objective::{DroppedRows, PartitionObjective, ROW_COST};
use super::*;
use crate::similarity::{MatrixValues, SimilarityMetric};
use crate::testing::{
    collect_codes, make_proptest_config, make_random_values, run_on_every_back_end,
};

const OPTIONS: SearchOptions = SearchOptions {
    metric: SimilarityMetric::Cosine,
    threshold: 0.99,
    max_pairs: 1000,
    progress: None,
};

fn build_graph(row_count: usize, edges: &[(usize, usize)]) -> SimilarityGraph {
    let (left, right): (Vec<_>, Vec<_>) = edges.iter().map(|&(a, b)| (a as i64, b as i32)).unzip();
    SimilarityGraph::from_pairs(row_count, IndexSlice::I64(&left), IndexSlice::I32(&right)).unwrap()
}

fn build_grid(side: usize) -> SimilarityGraph {
    let horizontal = (0..side * side).filter(|node| node % side > 0).map(|node| (node - 1, node));
    let vertical = (side..side * side).map(|node| (node - side, node));
    build_graph(side * side, &horizontal.chain(vertical).collect::<Vec<_>>())
}

fn build_from_bytes(values: &[u8], width: usize) -> SimilarityGraph {
    let matrix =
        MatrixView::from_dense("groups", [values.len() / width, width], MatrixValues::U8(values));
    SimilarityGraph::from_vectors(&matrix.unwrap(), &OPTIONS).unwrap()
}

fn count_dropped_rows(graph: &SimilarityGraph, folds: &Labels) -> usize {
    let count = |fold| graph.find_neighbor_rows(graph.node_of_row(), folds, fold).unwrap().len();
    (0..folds.n_labels()).map(count).sum()
}

fn count_fold_rows(graph: &SimilarityGraph, folds: &Labels) -> Vec<usize> {
    let mut sizes = vec![0; folds.n_labels()];
    for node in collect_codes(graph.node_of_row()) {
        sizes[folds.get(node as usize)] += 1;
    }
    sizes
}

fn generate_edges() -> impl Strategy<Value = (usize, Vec<(usize, usize)>)> {
    (7..250usize).prop_flat_map(|count| {
        (Just(count), proptest::collection::vec((0..count, 0..count), 0..3 * count / 2))
    })
}

proptest! {
    #![proptest_config(make_proptest_config())]

    #[test]
    fn components_equal_naive_relabeling((row_count, edges) in generate_edges()) {
        let mut roots: Vec<_> = (0..row_count).collect();
        for &(a, b) in &edges {
            let (low, high) = (roots[a].min(roots[b]), roots[a].max(roots[b]));
            roots.iter_mut().filter(|root| **root == high).for_each(|root| *root = low);
        }
        let compute_rank =
            |&root: &usize| (0..root).filter(|&row| roots[row] == row).count() as u32;
        let components = build_graph(row_count, &edges).find_components().unwrap();
        prop_assert_eq!(collect_codes(&components), roots.iter().map(compute_rank).collect::<Vec<_>>());
    }

    #[test]
    fn folds_are_balanced_and_neighbors_equal_brute_force(
        (row_count, edges) in generate_edges(),
        fold_count in 1..8usize,
        seed: u64,
    ) {
        let graph = build_graph(row_count, &edges);
        let folds = graph.partition_nodes(fold_count, seed).unwrap();
        let limits = compute_fold_size_limits(row_count, fold_count);
        for (fold, size) in count_fold_rows(&graph, &folds).into_iter().enumerate() {
            prop_assert!(limits.contains(&size), "{size} is outside {limits:?}");
            let mut expected: Vec<_> = (edges.iter().flat_map(|&(a, b)| [(a, b), (b, a)]))
                .filter(|&(a, b)| folds.get(a) == fold && folds.get(b) != fold)
                .map(|(_, b)| b as u32)
                .collect();
            expected.sort_unstable();
            expected.dedup();
            let rows = graph.find_neighbor_rows(graph.node_of_row(), &folds, fold).unwrap();
            prop_assert_eq!(rows, expected);
        }
    }

    #[test]
    fn move_deltas_equal_the_change_in_dropped_rows((row_count, edges) in generate_edges()) {
        let (graph, mut folds) = (build_graph(row_count, &edges), make_random_values(row_count, 4));
        let weights = &graph.graph.node_weights;
        let mut objective = DroppedRows::new(&graph.graph, weights, &folds, 4).unwrap();
        let compute_cost = |folds: &[u32]| {
            count_dropped_rows(&graph, &Labels::new(folds.to_vec(), 4)) as i64 * ROW_COST as i64
        };
        for node in 0..row_count.min(30) {
            let destination = (folds[node] + 1) % 4;
            let expected =
                compute_cost(&folds) + objective.compute_cost_delta(&folds, node, destination);
            objective.record_move(node, folds[node], destination);
            folds[node] = destination;
            prop_assert_eq!(compute_cost(&folds), expected);
        }
    }

    #[test]
    fn packing_succeeds_exactly_if_an_assignment_exists(
        weights in proptest::collection::vec(1..40u32, 3..8),
    ) {
        let limits = compute_fold_size_limits(weights.iter().sum::<u32>() as usize, 3);
        let is_balanced = |get_fold: &dyn Fn(usize) -> u32| {
            let mut sizes = [0; 3];
            for (item, &weight) in weights.iter().enumerate() {
                sizes[get_fold(item) as usize] += weight as usize;
            }
            sizes.iter().all(|size| limits.contains(size))
        };
        match pack_items(&weights, FoldBalance::new(vec![0; 3], limits.clone(), 0)).unwrap() {
            Some(folds) => prop_assert!(is_balanced(&|item| folds[item])),
            None => for code in 0..3u32.pow(weights.len() as u32) {
                prop_assert!(!is_balanced(&|item| code / 3u32.pow(item as u32) % 3));
            },
        }
    }

    #[test]
    fn duplicate_rows_produce_no_empty_fold(
        counts in proptest::collection::vec(prop_oneof![1..4usize, 1..200usize], 5..12),
        seed: u64,
    ) {
        let copies = counts.iter().zip(0..).flat_map(|(&count, index)| [10, index].repeat(count));
        let graph = build_from_bytes(&copies.collect::<Vec<_>>(), 2);
        let folds = graph.partition_nodes(5, seed).unwrap();
        prop_assert!(!count_fold_rows(&graph, &folds).contains(&0));
    }
}

#[test]
fn equal_rows_are_merged_and_rows_of_zeros_are_not() {
    let graph = build_from_bytes(&[1, 2, 0, 0, 9, 0, 1, 2, 0, 0, 2, 4], 2);
    assert_eq!(collect_codes(graph.node_of_row()), [0, 1, 2, 0, 3, 4]);
    assert_eq!(collect_codes(&graph.find_components().unwrap()), [0, 1, 2, 0, 3, 0]);
    let folds = Labels::new(vec![0u32, 0, 0, 0, 1], 2);
    assert_eq!(graph.find_neighbor_rows(graph.node_of_row(), &folds, 1).unwrap(), [0, 3]);
}

#[test]
fn million_equal_rows_are_assigned_to_one_fold_without_pairs() {
    let mut values = vec![1; 1_000_000];
    values.extend([0; 400]);
    let graph = build_from_bytes(&values, 1);
    let mut sizes = count_fold_rows(&graph, &graph.partition_nodes(5, 0).unwrap());
    sizes.sort_unstable();
    assert_eq!(sizes, [100, 100, 100, 100, 1_000_000]);
}

#[test]
fn errors_name_the_row_before_merging() {
    let matrix =
        MatrixView::from_dense("groups", [4, 1], MatrixValues::F32(&[1.0, 1.0, 1.0, f32::NAN]));
    let error = SimilarityGraph::from_vectors(&matrix.unwrap(), &OPTIONS).err().unwrap();
    assert!(error.to_string().starts_with("Row 3 of groups"));
}

#[test]
fn invalid_pairs_and_fold_counts_are_rejected() {
    for right in [&[3][..], &[-1], &[]] {
        assert!(
            SimilarityGraph::from_pairs(3, IndexSlice::I32(&[0]), IndexSlice::I32(right)).is_err()
        );
    }
    for fold_count in [0, 4] {
        assert!(build_graph(3, &[]).partition_nodes(fold_count, 0).is_err());
    }
}

#[test]
fn components_are_not_cut_if_they_can_be_balanced() {
    // Largest-first assignment balances the first list, and misses 300 + 300 against 3 * 200.
    for sizes in [&[50, 30, 20, 10, 5, 5][..], &[300, 300, 200, 200, 200]] {
        let (mut edges, mut row_count) = (Vec::new(), 0);
        for size in sizes {
            edges.extend((row_count + 1..row_count + size).map(|row| (row - 1, row)));
            row_count += size;
        }
        let graph = build_graph(row_count, &edges);
        for seed in 0..5 {
            assert_eq!(count_dropped_rows(&graph, &graph.partition_nodes(2, seed).unwrap()), 0);
        }
    }
}

#[test]
fn grid_partition_is_deterministic_and_near_quadrant_cost() {
    let graph = build_grid(30);
    let folds = graph.partition_nodes(4, 7).unwrap();
    // Quadrants drop 120 rows, and random folds about 1,800.
    let dropped_count = count_dropped_rows(&graph, &folds);
    assert!(dropped_count <= 132, "{dropped_count}");
    assert_ne!(collect_codes(&graph.partition_nodes(4, 8).unwrap()), collect_codes(&folds));
    run_on_every_back_end(|| {
        assert_eq!(collect_codes(&graph.partition_nodes(4, 7).unwrap()), collect_codes(&folds));
    });
}

#[test]
fn each_row_is_in_each_fold_with_equal_probability() {
    let graph = build_graph(12, &[(0, 1), (1, 2), (2, 3)]);
    let mut counts = [0; 3];
    (0..900).for_each(|seed| counts[graph.partition_nodes(3, seed).unwrap().get(0)] += 1);
    assert!(counts.iter().all(|count| (250..350).contains(count)), "{counts:?}");
}

#[test]
fn blocks_are_small_and_drop_few_rows() {
    let graph = build_grid(30);
    let blocks = graph.find_blocks(10, 0).unwrap();
    assert!(blocks.counts().unwrap().iter().all(|&count| count <= 94));
    let folds = Labels::new((0..blocks.n_labels() as u32).map(|block| block % 2).collect(), 2);
    assert!((1..150).contains(&graph.find_neighbor_rows(&blocks, &folds, 0).unwrap().len()));
}

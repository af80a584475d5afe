//! Near-duplicates: the exact search for pairs of similar rows, and the graph that they form.
//!
//! No result depends on the instruction set, the thread count, or the storage format of a matrix.

mod fingerprint;
mod graph;
mod matrix;
mod search;

pub use fingerprint::fingerprint_matrix;
pub use graph::{SimilarOverlap, SimilarityGraph, compute_fold_size_limits};
pub use matrix::{IndexSlice, MatrixValues, MatrixView};
pub use search::{
    ProgressCallback, SearchOptions, SimilarPair, SimilarityMetric, find_similar_pairs,
};

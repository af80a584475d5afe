"""Time `find_similar_pairs` against its peers on real data, with one thread each.

    python benches/similar_pairs.py [--cache-directory DIRECTORY] [--dense-rows 100000 1000000]

The first run builds the data sets of similar_pairs_data.py. A peer's time includes building its
index from arrays, except FPSim2's, whose database is built from SMILES and loaded beforehand.
"""

import argparse
import os
import time
from functools import partial
from pathlib import Path

# The libraries read these when they are imported.
for variable in ("FOLDWISE_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ[variable] = "1"
os.environ["TQDM_DISABLE"] = "1"

import foldwise  # noqa: E402
import numpy as np  # noqa: E402
from scipy import sparse  # noqa: E402
from similar_pairs_data import CACHE_DIRECTORY, build_cache, load_smiles  # noqa: E402

# The peers compute in float32, so they may decide a pair this close to the threshold either way.
TOLERANCE = 1e-5
MIN_MEASURED_SECONDS = 2.0


def measure_time(function):
    """Return the minimum time in seconds over the calls that fill the budget, and a result."""
    times = []
    while sum(times) < MIN_MEASURED_SECONDS or len(times) < 2:
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def load_fpsim2_engine(cache_directory):
    from FPSim2 import FPSim2Engine
    from FPSim2.io import create_db_file

    path = cache_directory / "fingerprints.h5"
    if not path.exists():
        molecules = [[smiles, row] for row, smiles in enumerate(load_smiles())]
        create_db_file(molecules, str(path), "smiles", "Morgan", {"radius": 2, "fpSize": 2048})
    return FPSim2Engine(str(path))


def search_with_fpsim2(engine, X, threshold):
    matrix = engine.symmetric_distance_matrix(threshold, n_workers=1).tocoo()
    rows = engine.fps[:, 0].astype(np.int64)
    return rows[matrix.row], rows[matrix.col]


def search_with_faiss(X, threshold):
    import faiss

    index = faiss.IndexFlatIP(X.shape[1])
    index.add(X)
    offsets, _, right = index.range_search(X, threshold)
    return np.repeat(np.arange(len(X)), np.diff(offsets.astype(np.int64))), right


def search_with_sparse_dot_topn(X, threshold):
    from sparse_dot_topn import sp_matmul_topn

    matrix = sp_matmul_topn(X, X.T.tocsr(), top_n=200, threshold=threshold, n_threads=1).tocoo()
    return matrix.row, matrix.col


def check_agreement(X, metric, threshold, pairs, peer_pairs):
    """Raise unless every pair that only one side has is a tie at the threshold."""
    row_count, (left, right) = X.shape[0], (side.astype(np.int64) for side in peer_pairs)
    keys = pairs["left"] * row_count + pairs["right"], (left * row_count + right)[left < right]
    rows = np.divmod(np.setxor1d(*keys), row_count)
    a, b = (sparse.csr_array(X[side], dtype=float) for side in rows)
    ab, aa, bb = ((u * v).sum(axis=1) for u, v in [(a, b), (a, a), (b, b)])
    similarities = ab / (np.sqrt(aa * bb) if metric == "cosine" else aa + bb - ab)
    if count := np.count_nonzero(~(np.abs(similarities - threshold) <= TOLERANCE)):
        raise SystemExit(f"{count} pairs differ from the peer's at {metric} {threshold}.")


def draw_isotropic_vectors(row_count, column_count=384):
    X = np.random.default_rng(0).standard_normal((row_count, column_count), np.float32)
    X /= np.sqrt(np.einsum("ij,ij->i", X, X))[:, None]
    return X


def print_comparison(cache_directory):
    fingerprints = np.load(cache_directory / "fingerprints.npy")
    embeddings = np.load(cache_directory / "embeddings.npy")
    tfidf = sparse.load_npz(cache_directory / "tfidf.npz")
    fpsim2 = "FPSim2", partial(search_with_fpsim2, load_fpsim2_engine(cache_directory))
    faiss, topn = ("faiss", search_with_faiss), ("sparse_dot_topn", search_with_sparse_dot_topn)
    cases = [
        ("Morgan fingerprints", fingerprints, "tanimoto", fpsim2, {0.4: "15x", 0.7: "15x"}),
        ("MiniLM embeddings", embeddings, "cosine", faiss, {0.9: "8x", 0.8: "4x"}),
        ("TF-IDF rows", tfidf, "cosine", topn, {0.9: "50x", 0.8: "20x"}),
        (
            "isotropic vectors",
            draw_isotropic_vectors(14_000),
            "cosine",
            faiss,
            {0.9: "1.8x", 0.2: "1.8x"},
        ),
        ("MiniLM embeddings", embeddings[:1000], "cosine", faiss, {0.9: ""}),
    ]
    print("| Data | Threshold | Pairs | Peer | Peer's time | foldwise | Speed-up | Target |")
    print("|---|---|---|---|---|---|---|---|")
    for name, X, metric, (peer, search), targets in cases:
        for threshold, target in targets.items():
            options = {"metric": metric, "threshold": threshold, "progress": False}
            seconds, pairs = measure_time(partial(foldwise.find_similar_pairs, X, **options))
            peer_seconds, peer_pairs = measure_time(partial(search, X, threshold))
            check_agreement(X, metric, threshold, pairs, peer_pairs)
            print(
                f"| {X.shape[0]:,} {name} | {metric} {threshold} | {len(pairs['left']):,} | {peer} "
                f"| {1000 * peer_seconds:,.1f} ms | {1000 * seconds:,.1f} ms "
                f"| {peer_seconds / seconds:.1f}x | {target} |",
                flush=True,
            )
    cv = foldwise.SimilarityKFold(metric="tanimoto", threshold=0.4, random_state=0)
    seconds, folds = measure_time(partial(cv.folds, fingerprints, groups=fingerprints))
    kept = np.mean([len(train) / (len(fingerprints) - len(test)) for train, test in folds])
    print(
        f"\nAt tanimoto 0.4, SimilarityKFold keeps {kept:.1%} of the training rows (target 85%), "
        f"and takes {1000 * seconds:,.0f} ms."
    )


def print_dense_times(row_counts):
    print("| Isotropic vectors of 384 dimensions | Cosine 0.9 | Cosine 0.5 |\n|---|---|---|")
    for row_count in row_counts:
        X, cells = draw_isotropic_vectors(row_count), []
        for threshold in (0.9, 0.5):
            start = time.perf_counter()
            foldwise.find_similar_pairs(X, metric="cosine", threshold=threshold, progress=False)
            cells.append(f"{time.perf_counter() - start:,.1f} s")
        print(f"| {row_count:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache-directory", type=Path, default=CACHE_DIRECTORY)
    parser.add_argument(
        "--dense-rows", type=int, nargs="+", help="time only the dense search, at these row counts"
    )
    arguments = parser.parse_args()
    if arguments.dense_rows:
        print_dense_times(arguments.dense_rows)
    else:
        build_cache(arguments.cache_directory)
        print_comparison(arguments.cache_directory)

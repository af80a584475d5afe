//! The core's hot loops at each instruction set, on one thread: `cargo bench`.

use divan::Bencher;
use divan::counter::ItemsCount;
use foldwise::encoding::encode_numbers;
use foldwise::plan::Plan;
use foldwise::random::{self, Mt19937};
use foldwise::runtime::settings::{RuntimeSettings, SimdLimit};
use foldwise::schemes::{kfold::assign_shuffled_folds, stratified::assign_stratified_folds};
use foldwise::{Result, output};

const N_ROWS: usize = 1_000_000;
const LEVELS: [SimdLimit; 3] = [SimdLimit::Portable, SimdLimit::Avx2, SimdLimit::Avx512];

fn main() {
    divan::main();
}

fn run_benchmark<T>(bencher: Bencher, simd: SimdLimit, mut work: impl FnMut() -> Result<T>) {
    let bencher = bencher.counter(ItemsCount::new(N_ROWS));
    RuntimeSettings { level: simd.level(), threads: 1 }
        .apply(|| bencher.bench_local(|| work().unwrap()));
}

fn make_values(n_distinct: usize, spacing: u64) -> Vec<u64> {
    let mut rng = Mt19937::new(0);
    (0..N_ROWS).map(|_| rng.next_index(n_distinct) as u64 * spacing).collect()
}

#[divan::bench(args = LEVELS)]
fn skip_shuffle_draws(bencher: Bencher, simd: SimdLimit) {
    run_benchmark(bencher, simd, || random::skip_shuffle(&mut Mt19937::new(0), N_ROWS));
}

#[divan::bench(args = LEVELS)]
fn draw_permutation(bencher: Bencher, simd: SimdLimit) {
    run_benchmark(bencher, simd, || random::draw_permutation(&mut Mt19937::new(0), N_ROWS));
}

#[divan::bench(args = LEVELS)]
fn encode_classes(bencher: Bencher, simd: SimdLimit) {
    let classes = make_values(5, 1);
    run_benchmark(bencher, simd, || encode_numbers(&classes));
}

#[divan::bench(args = LEVELS)]
fn encode_sparse_ids(bencher: Bencher, simd: SimdLimit) {
    let ids = make_values(N_ROWS / 80, 1 << 40);
    run_benchmark(bencher, simd, || encode_numbers(&ids));
}

#[divan::bench(args = LEVELS)]
fn assign_classes_to_folds(bencher: Bencher, simd: SimdLimit) {
    let classes = encode_numbers(&make_values(5, 1)).unwrap();
    run_benchmark(bencher, simd, || assign_stratified_folds(&classes, 5, None));
}

#[divan::bench(args = LEVELS)]
fn write_split_indices(bencher: Bencher, simd: SimdLimit) {
    let plan = Plan::from_folds(assign_shuffled_folds(N_ROWS, 5, &mut Mt19937::new(0)).unwrap());
    let mut indices = vec![0i64; N_ROWS];
    run_benchmark(bencher, simd, || {
        let split = plan.compute_split(&[0])?;
        let (train, test) = indices.split_at_mut(split.train.count());
        output::write_indices([(&split.train, train), (&split.test, test)])
    });
}

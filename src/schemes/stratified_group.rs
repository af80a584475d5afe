//! Stratified group k-fold.
//!
//! Ties depend on rounding, so each float is computed in the order that NumPy would use on a dense
//! table of groups by classes. Only the classes that occur in a group are visited.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use fearless_simd::{f64x8, prelude::*};

use super::pairwise::{self, ElementUpdate, NearlyConstantSum, SumTree};
use crate::Result;
use crate::encoding::{Crosstab, Labels, StratumCount};
use crate::random::{self, BitGenerator};
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::{memory, sort::sort, vectorized};

const LANES: usize = 8;

/// Returns the fold of each row. Each group is assigned to the fold that minimizes the mean
/// standard deviation of the class fractions, in descending order of the standard deviation of its
/// class counts.
///
/// `rng`, if given, breaks ties in that order. There must be at least `n_folds` groups.
pub fn assign_stratified_group_folds(
    classes: &Labels,
    groups: &Labels,
    n_folds: usize,
    rng: Option<&mut dyn BitGenerator>,
) -> Result<Labels> {
    let table = Crosstab::new(groups, classes)?;
    let sizes = groups.counts()?;
    let mut folds = FoldClassCounts::new(classes.counts()?, n_folds)?;
    let mut fold_ids: Vec<u32> = memory::allocate_zeroed(sizes.len())?;
    let mut checker = InterruptChecker::default();
    for group in sort_groups_by_std(&table, sizes, classes.n_labels(), rng)? {
        let (entries, size) = (table.entries(group as usize), sizes[group as usize]);
        fold_ids[group as usize] = folds.assign_group(entries, size, &mut checker)? as u32;
    }
    fill_empty_folds(&mut fold_ids, sizes, &folds.rows)?;
    groups.relabel(&fold_ids, n_folds)
}

fn sort_groups_by_std(
    table: &Crosstab,
    sizes: &[u32],
    n_classes: usize,
    rng: Option<&mut dyn BitGenerator>,
) -> Result<impl Iterator<Item = u32>> {
    let mut groups = memory::collect(0..sizes.len() as u32)?;
    if let Some(rng) = rng {
        random::shuffle(rng, &mut groups)?;
    }
    let (mut squares, mut accumulator) =
        (memory::with_capacity(n_classes)?, NearlyConstantSum::new());
    let mut ranked = memory::with_capacity(groups.len())?;
    let mut checker = InterruptChecker::default();
    for (&group, rank) in groups.iter().zip(0u32..) {
        let mean = f64::from(sizes[group as usize]) / n_classes as f64;
        squares.clear();
        squares.extend(table.entries(group as usize).iter().map(|entry| {
            let deviation = f64::from(entry.count) - mean;
            (entry.stratum as usize, deviation * deviation)
        }));
        let std_dev = (accumulator.sum_with_changes(n_classes, mean * mean, &squares)
            / n_classes as f64)
            .sqrt();
        ranked.push((!std_dev.to_bits(), rank, group));
        checker.advance(16 * squares.len())?;
    }
    sort(&mut ranked)?;
    Ok(ranked.into_iter().map(|(.., group)| group))
}

struct FoldClassCounts<'a> {
    class_sizes: &'a [u32],
    /// The number of folds, rounded up to a multiple of the vector length.
    width: usize,
    /// For each class, its rows in each fold.
    counts: Vec<f64>,
    rows: Vec<u32>,
    /// For each class, the standard deviation of its fractions over the folds.
    std_devs: SumTree,
    fractions: Vec<f64>,
    /// For each class of the current group, its standard deviation if the group joined each fold.
    candidate_stds: Vec<f64>,
    changes: Vec<ElementUpdate>,
    /// For each fold, the mean standard deviation if the current group joined it.
    scores: Vec<f64>,
}

impl<'a> FoldClassCounts<'a> {
    fn new(class_sizes: &'a [u32], n_folds: usize) -> Result<Self> {
        let (n_classes, width) = (class_sizes.len(), n_folds.next_multiple_of(LANES));
        Ok(Self {
            class_sizes,
            width,
            counts: memory::allocate_zeroed(n_classes.saturating_mul(width))?,
            rows: memory::allocate_zeroed(n_folds)?,
            std_devs: SumTree::new(n_classes)?,
            fractions: memory::allocate_zeroed(width)?,
            candidate_stds: memory::allocate_zeroed(n_classes.saturating_mul(width))?,
            changes: memory::with_capacity(n_classes)?,
            scores: memory::allocate_zeroed(width)?,
        })
    }

    /// Adds a group to its best fold, and returns that fold. Near-ties prefer the fold with fewer
    /// rows.
    fn assign_group(
        &mut self,
        entries: &[StratumCount],
        size: u32,
        checker: &mut InterruptChecker,
    ) -> Result<usize> {
        vectorized!(simd => {
            self.evaluate_folds(simd, entries, checker)?;
            self.score_folds(simd, entries);
            Ok::<_, crate::Error>(())
        })?;
        let (mut best, mut best_score) = (0, f64::INFINITY);
        for (fold, &score) in self.scores[..self.rows.len()].iter().enumerate() {
            let is_close = (score - best_score).abs() <= 1e-8 + 1e-5 * best_score;
            if score < best_score || (is_close && self.rows[fold] < self.rows[best]) {
                (best, best_score) = (fold, score);
            }
        }
        self.collect_changes(entries, best);
        self.std_devs.apply_changes(&self.changes);
        for entry in entries {
            self.counts[entry.stratum as usize * self.width + best] += f64::from(entry.count);
        }
        self.rows[best] += size;
        Ok(best)
    }

    /// Fills `scores` from `candidate_stds`.
    #[inline(always)]
    fn score_folds<S: Simd>(&mut self, simd: S, entries: &[StratumCount]) {
        let n_classes = self.class_sizes.len();
        if n_classes >= pairwise::MIN_PAIRWISE_LEN {
            for fold in 0..self.rows.len() {
                self.collect_changes(entries, fold);
                self.scores[fold] =
                    self.std_devs.sum_with_changes(&self.changes) / n_classes as f64;
            }
            return;
        }
        for first in (0..self.width).step_by(LANES) {
            let (mut sums, mut n_changed) = (f64x8::splat(simd, 0.0), 0);
            for (&std_dev, class) in self.std_devs.values().iter().zip(0..) {
                if entries.get(n_changed).is_some_and(|entry| entry.stratum == class) {
                    let start = n_changed * self.width + first;
                    sums += f64x8::from_slice(simd, &self.candidate_stds[start..start + LANES]);
                    n_changed += 1;
                } else {
                    sums += std_dev;
                }
            }
            (sums / n_classes as f64).store_slice(&mut self.scores[first..first + LANES]);
        }
    }

    #[inline]
    fn collect_changes(&mut self, entries: &[StratumCount], fold: usize) {
        let candidate_std = |(index, entry): (usize, &StratumCount)| {
            (entry.stratum as usize, self.candidate_stds[index * self.width + fold])
        };
        self.changes.clear();
        self.changes.extend(entries.iter().enumerate().map(candidate_std));
    }

    /// Fills `candidate_stds`. Each vector lane evaluates one fold.
    #[inline(always)]
    fn evaluate_folds<S: Simd>(
        &mut self,
        simd: S,
        entries: &[StratumCount],
        checker: &mut InterruptChecker,
    ) -> Result<()> {
        let n_folds = self.rows.len();
        for (entry, candidate_stds) in
            entries.iter().zip(self.candidate_stds.chunks_exact_mut(self.width))
        {
            let total = f64::from(self.class_sizes[entry.stratum as usize]);
            let added = f64::from(entry.count);
            let counts = &self.counts[entry.stratum as usize * self.width..][..self.width];
            for (fractions, counts) in
                self.fractions.chunks_exact_mut(LANES).zip(counts.chunks_exact(LANES))
            {
                (f64x8::from_slice(simd, counts) / total).store_slice(fractions);
            }
            let fractions = &mut self.fractions[..n_folds];
            for first in (0..n_folds).step_by(LANES) {
                checker.advance(16 + n_folds)?;
                let increased =
                    (f64x8::from_slice(simd, &counts[first..first + LANES]) + added) / total;
                let candidate_stds = &mut candidate_stds[first..first + LANES];
                if self.class_sizes.len() == 1 && n_folds >= 8 {
                    evaluate_single_class(fractions, first, increased.as_slice(), candidate_stds)?;
                    continue;
                }
                let lane_folds = f64x8::from_fn(simd, |lane| lane as f64) + first as f64;
                let mut sum = f64x8::splat(simd, 0.0);
                for (&fraction, fold) in fractions.iter().zip(0u32..) {
                    sum += lane_folds
                        .simd_eq(f64::from(fold))
                        .select(increased, f64x8::splat(simd, fraction));
                }
                let mean = sum / n_folds as f64;
                let mut squares = f64x8::splat(simd, 0.0);
                for (&fraction, fold) in fractions.iter().zip(0u32..) {
                    let fraction = lane_folds
                        .simd_eq(f64::from(fold))
                        .select(increased, f64x8::splat(simd, fraction));
                    squares += (fraction - mean) * (fraction - mean);
                }
                (squares / n_folds as f64).sqrt().store_slice(candidate_stds);
            }
        }
        Ok(())
    }
}

/// With one class the folds are contiguous in NumPy's table, so it sums them pairwise.
fn evaluate_single_class(
    fractions: &[f64],
    first: usize,
    increased: &[f64],
    candidate_stds: &mut [f64],
) -> Result<()> {
    let n_folds = fractions.len();
    for ((fold, &increased), candidate_std) in (first..n_folds).zip(increased).zip(candidate_stds) {
        let mut fractions = memory::collect(fractions.iter().copied())?;
        fractions[fold] = increased;
        let mean = pairwise::sum_pairwise(&fractions) / n_folds as f64;
        for fraction in &mut fractions {
            *fraction = (*fraction - mean) * (*fraction - mean);
        }
        *candidate_std = (pairwise::sum_pairwise(&fractions) / n_folds as f64).sqrt();
    }
    Ok(())
}

/// Moves to each empty fold the smallest group of the largest fold that has several groups.
fn fill_empty_folds(fold_ids: &mut [u32], sizes: &[u32], fold_rows: &[u32]) -> Result<()> {
    if !fold_rows.contains(&0) {
        return Ok(());
    }
    let key = |group: usize| (fold_ids[group], sizes[group], group as u32);
    let mut members = memory::collect((0..sizes.len()).map(key))?;
    sort(&mut members)?;
    let mut donors = BinaryHeap::from(memory::with_capacity(fold_rows.len())?);
    for members in members.chunk_by(|a, b| a.0 == b.0).filter(|members| members.len() > 1) {
        donors.push((fold_rows[members[0].0 as usize], Reverse(members)));
    }
    for empty in (0..fold_rows.len()).filter(|&fold| fold_rows[fold] == 0) {
        let (rows, Reverse(members)) = donors.pop().expect("n_groups is at least n_folds");
        let (_, size, group) = members[0];
        fold_ids[group as usize] = empty as u32;
        if members.len() > 2 {
            donors.push((rows - size, Reverse(&members[1..])));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{collect_codes, make_labels, make_random_values, run_on_every_back_end};

    #[test]
    fn all_back_ends_assign_identical_folds() {
        for (n_classes, n_folds) in [(1, 9), (3, 5), (12, 11), (300, 4)] {
            let classes = make_labels(&make_random_values(3000, n_classes));
            let groups = make_labels(&make_random_values(3001, 200)[1..]);
            let mut all = Vec::new();
            run_on_every_back_end(|| {
                all.push(collect_codes(
                    &assign_stratified_group_folds(&classes, &groups, n_folds, None).unwrap(),
                ));
            });
            assert!(all.iter().all(|folds| folds == &all[0]));
        }
    }

    #[test]
    fn empty_folds_receive_smallest_group_of_largest_fold() {
        let mut fold_ids = [0, 0, 0, 3, 3];
        fill_empty_folds(&mut fold_ids, &[5, 3, 4, 6, 4], &[12, 0, 0, 10]).unwrap();
        assert_eq!(fold_ids, [0, 1, 0, 3, 2]);
    }
}

//! scikit-learn's random hold-outs: of rows, of groups, and stratified.

use std::sync::Arc;

use crate::encoding::Labels;
use crate::plan::{Plan, RowMask, Rows, Sampler, Split, draw_plans_in_parallel};
use crate::random::{self, BitGenerator};
use crate::runtime::{memory, sort::sort, threads};
use crate::{Result, output};

/// Up to this many classes, one pass per class to list its rows is cheap relative to the shuffle.
const MAX_UNCACHED_CLASSES: usize = 10;

/// The sizes of the train set and the test set.
#[derive(Clone, Copy)]
pub struct SubsetSizes {
    pub train: usize,
    pub test: usize,
}

/// A hold-out whose test set is a prefix of a permutation, and whose train set follows it.
pub struct ShuffleSplit {
    pub n_rows: usize,
    pub sizes: SubsetSizes,
}

impl Sampler for ShuffleSplit {
    fn n_rows(&self) -> usize {
        self.n_rows
    }

    fn draw_plan(&self, rng: &mut dyn BitGenerator) -> Result<Plan> {
        let SubsetSizes { train, test } = self.sizes;
        let rows = Arc::new(random::draw_permutation(rng, self.n_rows)?);
        let train = Rows::Explicit { rows: rows.clone(), span: test..test + train };
        let test = Rows::Explicit { rows, span: 0..test };
        Ok(Plan::from_explicit(self.n_rows, vec![Split { train, test }]))
    }

    fn skip_repeat(&self, rng: &mut dyn BitGenerator) -> Result<()> {
        random::skip_shuffle(rng, self.n_rows)
    }

    fn draw_plans(&self, rng: &mut dyn BitGenerator, max_repeats: usize) -> Result<Vec<Plan>> {
        draw_plans_in_parallel(self, rng, max_repeats)
    }
}

/// A [`ShuffleSplit`] of the groups. The sizes count groups.
pub struct GroupShuffleSplit {
    pub groups: Arc<Labels>,
    pub sizes: SubsetSizes,
}

impl Sampler for GroupShuffleSplit {
    fn n_rows(&self) -> usize {
        self.groups.n_rows()
    }

    fn draw_plan(&self, rng: &mut dyn BitGenerator) -> Result<Plan> {
        Ok(self.draw_plans(rng, 1)?.remove(0))
    }

    /// Looking up each row's group dominates, so one look-up reads the flags of several repeats.
    fn draw_plans(&self, rng: &mut dyn BitGenerator, max_repeats: usize) -> Result<Vec<Plan>> {
        let (SubsetSizes { train, test }, n_groups) = (self.sizes, self.groups.n_labels());
        // The first flag of a repeat marks its test set. A second is needed if groups are unused.
        let n_flags = if train + test == n_groups { 1 } else { 2 };
        // A caller may use only the first split, so the others must cost little.
        let is_batched = self.n_rows() >= threads::MIN_CHUNK_LEN.max(32 * n_groups);
        let n_repeats = if is_batched { max_repeats.min(8 / n_flags) } else { 1 };
        let mut group_flags: Vec<u8> = memory::allocate_zeroed(n_groups)?;
        for repeat in 0..n_repeats {
            let mut flags: Vec<u8> = memory::allocate_zeroed(n_groups)?;
            flags[..test].fill(1);
            flags[test..test + train].fill(if n_flags == 2 { 2 } else { 0 });
            random::unshuffle(rng, &mut flags)?;
            let shift = repeat * n_flags;
            group_flags.iter_mut().zip(flags).for_each(|(all, flags)| *all |= flags << shift);
        }
        let mut masks =
            RowMask::from_label_flags(&self.groups, &group_flags, n_repeats * n_flags)?.into_iter();
        let build_plan = || {
            let mask = Arc::new(masks.next()?);
            let train = match n_flags {
                1 => Rows::Masked { mask: mask.clone(), set: false },
                _ => Rows::from_mask(masks.next()?),
            };
            Some(Plan::from_subsets(self.n_rows(), &[train, Rows::Masked { mask, set: true }]))
        };
        Ok(std::iter::from_fn(build_plan).collect())
    }

    fn skip_repeat(&self, rng: &mut dyn BitGenerator) -> Result<()> {
        random::skip_shuffle(rng, self.groups.n_labels())
    }
}

/// Shuffles each class, allocates it proportionally to the train and test sets, and shuffles both.
pub struct StratifiedShuffleSplit {
    classes: Arc<Labels>,
    counts: Vec<u32>,
    /// `None` if the rows are sorted again in each repeat, which frees memory for parallel draws.
    rows_by_class: Option<Vec<u32>>,
    sizes: SubsetSizes,
}

impl StratifiedShuffleSplit {
    /// Returns a sampler for `classes`. The two `sizes` must not add up to more than the row count.
    pub fn new(classes: &Arc<Labels>, sizes: SubsetSizes) -> Result<Self> {
        let counts = memory::collect(classes.counts()?.iter().copied())?;
        let is_cached =
            counts.len() > MAX_UNCACHED_CLASSES || classes.n_rows() < threads::MIN_CHUNK_LEN;
        let rows_by_class =
            is_cached.then(|| classes.sort_by_label(|row| row as u32)).transpose()?;
        Ok(Self { classes: classes.clone(), counts, rows_by_class, sizes })
    }

    fn sort_rows_by_class(&self) -> Result<Vec<u32>> {
        if let Some(rows) = &self.rows_by_class {
            return memory::collect(rows.iter().copied());
        }
        let mut rows = memory::allocate_for_overwrite(self.n_rows())?;
        let mut rest = rows.as_mut_slice();
        for (&count, class) in self.counts.iter().zip(0..) {
            let out = rest.split_off_mut(..count as usize).expect("the counts add up to the rows");
            output::write_indices([(&Rows::from_label(&self.classes, class)?, out)])?;
        }
        Ok(rows)
    }

    /// Returns the row count of each class in the train set, and in the test set.
    fn draw_class_allocations(&self, rng: &mut dyn BitGenerator) -> Result<[Vec<u32>; 2]> {
        let train = apportion_by_largest_remainder(&self.counts, self.sizes.train, rng)?;
        let rest = memory::collect(self.counts.iter().zip(&train).map(|(all, train)| all - train))?;
        Ok([train, apportion_by_largest_remainder(&rest, self.sizes.test, rng)?])
    }
}

impl Sampler for StratifiedShuffleSplit {
    fn n_rows(&self) -> usize {
        self.classes.n_rows()
    }

    fn draw_plan(&self, rng: &mut dyn BitGenerator) -> Result<Plan> {
        let [train_counts, test_counts] = self.draw_class_allocations(rng)?;
        let mut rows = self.sort_rows_by_class()?;
        random::shuffle_segments(rng, &mut rows, &self.counts)?;

        // The train rows are compacted in place, and the test rows are appended.
        let mut test = memory::with_capacity(self.sizes.test)?;
        let (mut start, mut n_train) = (0, 0);
        for ((&count, train_count), test_count) in
            self.counts.iter().zip(train_counts).zip(test_counts)
        {
            let test_start = start + train_count as usize;
            test.extend_from_slice(&rows[test_start..test_start + test_count as usize]);
            rows.copy_within(start..test_start, n_train);
            n_train += train_count as usize;
            start += count as usize;
        }
        rows.truncate(n_train);
        rows.append(&mut test);
        let n_used = rows.len();
        random::shuffle_segments(rng, &mut rows, &[n_train as u32, (n_used - n_train) as u32])?;

        let rows = Arc::new(rows);
        let train = Rows::Explicit { rows: rows.clone(), span: 0..n_train };
        let test = Rows::Explicit { rows, span: n_train..n_used };
        Ok(Plan::from_explicit(self.n_rows(), vec![Split { train, test }]))
    }

    fn skip_repeat(&self, rng: &mut dyn BitGenerator) -> Result<()> {
        let subset_sizes =
            self.draw_class_allocations(rng)?.map(|allocations| allocations.iter().sum());
        self.counts
            .iter()
            .chain(&subset_sizes)
            .try_for_each(|&len| random::skip_shuffle(rng, len as usize))
    }

    fn draw_plans(&self, rng: &mut dyn BitGenerator, max_repeats: usize) -> Result<Vec<Plan>> {
        draw_plans_in_parallel(
            self,
            rng,
            if self.rows_by_class.is_none() { max_repeats } else { 1 },
        )
    }
}

/// Apportions `n_draws` in proportion to `counts`. Each quota is rounded down, and the largest
/// remainders are rounded up, with ties broken at random.
fn apportion_by_largest_remainder(
    counts: &[u32],
    n_draws: usize,
    rng: &mut dyn BitGenerator,
) -> Result<Vec<u32>> {
    let total: f64 = counts.iter().copied().map(f64::from).sum();
    let compute_quota = |count: u32| f64::from(count) / total * n_draws as f64;
    let mut allocations = memory::collect(counts.iter().map(|&count| compute_quota(count) as u32))?;
    let mut n_remaining = n_draws.saturating_sub(allocations.iter().sum::<u32>() as usize);
    if n_remaining == 0 {
        return Ok(allocations);
    }
    // The inverted bits of a positive float sort in descending order.
    let key = |class: usize| {
        (!(compute_quota(counts[class]) - f64::from(allocations[class])).to_bits(), class)
    };
    let mut ranked = memory::collect((0..counts.len()).map(key))?;
    sort(&mut ranked)?;
    for tied in ranked.chunk_by_mut(|a, b| a.0 == b.0) {
        random::shuffle(rng, tied)?;
        for &(_, class) in tied.iter().take(n_remaining) {
            allocations[class] = counts[class].min(allocations[class] + 1);
        }
        n_remaining = n_remaining.saturating_sub(tied.len());
        if n_remaining == 0 {
            break;
        }
    }
    Ok(allocations)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Mt19937;
    use crate::testing::{
        assert_skip_matches_draw, collect_splits, make_labels, make_random_values,
    };

    const SIZES: SubsetSizes = SubsetSizes { train: 50, test: 30 };

    fn draw_first_split(sampler: &dyn Sampler) -> [Vec<u32>; 2] {
        assert_skip_matches_draw(sampler);
        collect_splits(&sampler.draw_plan(&mut Mt19937::new(0)).unwrap()).remove(0)
    }

    #[test]
    fn test_set_is_prefix_of_permutation() {
        let order = random::draw_permutation(&mut Mt19937::new(0), 100).unwrap();
        let split = draw_first_split(&ShuffleSplit { n_rows: 100, sizes: SIZES });
        assert_eq!(split, [&order[30..80], &order[..30]]);
    }

    #[test]
    fn group_shuffle_selects_same_indices_as_row_shuffle() {
        let groups = make_labels(&(0..300).map(|row| row % 100).collect::<Vec<_>>()).into();
        let group_split = draw_first_split(&GroupShuffleSplit { groups, sizes: SIZES });
        let row_split = draw_first_split(&ShuffleSplit { n_rows: 100, sizes: SIZES });
        for (rows, selected) in group_split.into_iter().zip(row_split) {
            assert!(rows.into_iter().eq((0..300).filter(|row| selected.contains(&(row % 100)))));
        }
    }

    #[test]
    fn batched_group_shuffles_equal_sequential_draws() {
        let groups: Arc<Labels> = make_labels(&make_random_values(140_001, 100)).into();
        for (train, n_batched) in [(70, 8), (50, 4)] {
            let sizes = SubsetSizes { train, test: 30 };
            let sampler = GroupShuffleSplit { groups: groups.clone(), sizes };
            let (mut batched, mut sequential) = (Mt19937::new(1), Mt19937::new(1));
            let plans = sampler.draw_plans(&mut batched, 10).unwrap();
            assert_eq!(plans.len(), n_batched);
            for plan in plans {
                let expected = sampler.draw_plan(&mut sequential).unwrap();
                assert!(collect_splits(&plan) == collect_splits(&expected));
            }
            assert_eq!(batched.state(), sequential.state());
        }
    }

    #[test]
    fn stratified_shuffle_preserves_class_proportions() {
        let classes = make_random_values(100, 7);
        let sampler = StratifiedShuffleSplit::new(&make_labels(&classes).into(), SIZES).unwrap();
        let [train, test] = draw_first_split(&sampler);
        assert_eq!((train.len(), test.len()), (50, 30));
        assert!(train.iter().all(|row| !test.contains(row)));
        for class in 0..7 {
            let in_train = train.iter().filter(|&&row| classes[row as usize] == class).count();
            let in_all = classes.iter().filter(|&&other| other == class).count();
            assert!((2 * in_train).abs_diff(in_all) <= 1);
        }
    }
}

//! An unbiased hold-out: each row's inclusion probability in a subset is that subset's fraction of
//! the rows.

use std::sync::Arc;

use num_traits::One;

use super::unbiased::{ExactFraction, UnitSampler, extract_units};
use super::{AssignmentMethod, AssignmentUnits, Strata, StratumWeight, exact};
use crate::encoding::Labels;
use crate::plan::{Assignment, Plan, Rows, Sampler, SeededSearch};
use crate::random::{self, BitGenerator, Mt19937};
use crate::runtime::memory;
use crate::{Result, output};

/// The sizes are explicit arguments, so a deviation costs more than it does in a k-fold.
const SIZE_WEIGHT: StratumWeight = StratumWeight { linear: 1.0, square: 10.0 };

/// An unbiased hold-out in which each subset gets its proportion of every stratum.
pub struct BalancedHoldOut {
    n_rows: usize,
    groups: Option<Arc<Labels>>,
    sizes: Vec<u32>,
    group_size_limits: Vec<Option<u32>>,
    method: AssignmentMethod,
}

impl BalancedHoldOut {
    /// `sizes` has the train set first, then one or two held-out sets. Other rows are unused.
    pub fn new(
        n_rows: usize,
        strata: &Strata,
        groups: Option<Arc<Labels>>,
        sizes: Vec<u32>,
    ) -> Result<Self> {
        let method = AssignmentMethod::new(n_rows, strata, groups.as_deref(), SIZE_WEIGHT)?;
        let group_sizes = groups.as_deref().map_or(Ok(&[][..]), Labels::counts)?;
        let group_size_limits = compute_group_size_limits(group_sizes, &sizes);
        Ok(Self { n_rows, groups, sizes, group_size_limits, method })
    }
}

impl SeededSearch for BalancedHoldOut {
    fn shape(&self) -> (usize, usize) {
        (self.n_rows, self.sizes.len() - 1)
    }

    fn search_assignment(&self, rng: &mut Mt19937) -> Result<Assignment> {
        let (sizes, n_held_out) = (&self.sizes, Some(self.sizes.len() - 1));
        let units = match &self.method {
            AssignmentMethod::Exact(column) => {
                return Ok(Assignment::new(
                    None,
                    exact::assign_subsets(column, sizes, rng)?,
                    n_held_out,
                ));
            }
            AssignmentMethod::Search(units) => units,
        };
        let sampler = UnitSampler { units, are_rows: self.groups.is_none(), rng };
        let subset_ids = draw_subset_ids(sampler, self.n_rows, sizes, &self.group_size_limits)?;
        let warning = describe_size_deviation(units, &subset_ids, sizes);
        let subsets = Labels::new(subset_ids, sizes.len() + 1);
        Ok(Assignment { warning, ..Assignment::new(self.groups.clone(), subsets, n_held_out) })
    }
}

/// A hold-out whose subsets are then each put in random order.
pub struct ShuffledHoldOut(pub BalancedHoldOut);

impl Sampler for ShuffledHoldOut {
    fn n_rows(&self) -> usize {
        self.0.n_rows
    }

    fn splits_per_repeat(&self) -> usize {
        self.0.splits_per_repeat()
    }

    fn draw_plan(&self, rng: &mut dyn BitGenerator) -> Result<Plan> {
        let plan = self.0.draw_plan(rng)?;
        let mut subsets = plan.to_subsets()?;
        for subset in &mut subsets {
            let mut rows = output::to_vec(subset)?;
            random::shuffle(rng, &mut rows)?;
            *subset = Rows::from_indices(rows);
        }
        Ok(Plan { warning: plan.warning, ..Plan::from_subsets(plan.n_rows, &subsets) })
    }
}

/// Returns, for each subset, the maximum size of a group in it, if that excludes any group.
///
/// A group larger than 1.25 times a held-out subset is excluded from it, provided that the other
/// groups have at least twice the held-out rows.
pub fn compute_group_size_limits(group_sizes: &[u32], sizes: &[u32]) -> Vec<Option<u32>> {
    let held_out: u64 = sizes[1..].iter().copied().map(u64::from).sum();
    let compute_limit = |&size: &u32| {
        let limit = size.saturating_add(size / 4);
        let fitting = group_sizes.iter().filter(|&&rows| rows <= limit);
        let excludes_any = fitting.clone().count() < group_sizes.len();
        (excludes_any && fitting.copied().map(u64::from).sum::<u64>() >= 2 * held_out)
            .then_some(limit)
    };
    std::iter::once(None).chain(sizes[1..].iter().map(compute_limit)).collect()
}

/// Returns the subset of each unit. Each subset is drawn from the units that are still unassigned.
fn draw_subset_ids(
    mut sampler: UnitSampler,
    n_rows: usize,
    sizes: &[u32],
    limits: &[Option<u32>],
) -> Result<Vec<u8>> {
    let units = sampler.units;
    let held_out: usize = sizes[1..].iter().map(|&size| size as usize).sum();
    // Small subsets are drawn first, so that units always remain for the others.
    let mut draw_order: Vec<usize> = (0..sizes.len()).collect();
    draw_order.sort_by_key(|&subset| (subset == 0 && 2 * held_out <= n_rows, sizes[subset]));

    let mut subset_ids = memory::allocate_filled(sizes.len() as u8, units.count())?;
    let mut pool = memory::collect(0..units.count() as u32)?;
    let mut excluded = Vec::new();
    // The probability that a unit is still in the pool.
    let mut remaining = ExactFraction::one();
    for (iteration, &subset) in draw_order.iter().enumerate() {
        let (size, is_last) = (u128::from(sizes[subset]), iteration + 1 == draw_order.len());
        let fits = |unit: usize| limits[subset].is_none_or(|limit| units.n_rows(unit) <= limit);
        let fraction = if is_last {
            pool.append(&mut excluded);
            ExactFraction::new(size, size + (n_rows - held_out) as u128 - u128::from(sizes[0]))
        } else {
            let fitting = (0..units.count()).filter(|&unit| fits(unit));
            ExactFraction::new(size, fitting.map(|unit| u128::from(units.n_rows(unit))).sum())
                / remaining
        };
        let mut fit = memory::collect(pool.iter().map(|&unit| fits(unit as usize)))?.into_iter();
        let mut too_large = extract_units(&mut pool, || fit.next() == Some(false))?;

        // No subset is empty. With few units, equal probabilities take priority over the sizes.
        let one_unit = ExactFraction::new(1, pool.len().max(1) as u128);
        let max_fraction =
            if is_last { ExactFraction::one() } else { ExactFraction::one() - one_unit };
        let fraction = fraction.min(max_fraction).max(one_unit);
        let taken = if fraction * 2 > ExactFraction::one() {
            let rest =
                sampler.draw_fraction(&mut pool, ExactFraction::one() - fraction, !is_last)?;
            std::mem::replace(&mut pool, rest)
        } else {
            sampler.draw_fraction(&mut pool, fraction, true)?
        };
        for unit in taken {
            subset_ids[unit as usize] = subset as u8;
        }

        // Large groups are removed at the same rate, so later subsets see equal probabilities.
        excluded.extend(sampler.draw_fraction(&mut too_large, fraction, false)?);
        pool.append(&mut too_large);
        if !is_last && fraction < ExactFraction::one() {
            remaining *= ExactFraction::one() - fraction;
        }
    }
    Ok(subset_ids)
}

fn describe_size_deviation(
    units: &AssignmentUnits,
    subset_ids: &[u8],
    sizes: &[u32],
) -> Option<String> {
    let mut rows = [0u32; 4];
    subset_ids
        .iter()
        .enumerate()
        .for_each(|(unit, &subset)| rows[subset as usize] += units.n_rows(unit));
    let names =
        if sizes.len() == 2 { &["train", "test"][..] } else { &["train", "validation", "test"] };
    let subset = (0..sizes.len()).rev().find(|&subset| {
        4 * u64::from(rows[subset].abs_diff(sizes[subset])) > sizes[subset].into()
    })?;
    let parameter = format!("{}_size", names[subset].replace("validation", "val"));
    Some(format!(
        "The {} set has {} rows instead of {} for {parameter}, because the groups are few or large \
         and each must have the same inclusion probability. BalancedGroupKFold tests every group \
         once.",
        names[subset], rows[subset], sizes[subset]
    ))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::schemes::balance::tests::make_class_strata;
    use crate::testing::{make_labels, make_proptest_config, make_random_values};

    fn make_grouped_hold_out(
        group_sizes: &[u32],
        held_out: &[u32],
        unused: u32,
    ) -> BalancedHoldOut {
        let groups =
            group_sizes.iter().zip(0..).flat_map(|(&size, group)| (0..size).map(move |_| group));
        let groups: Vec<u32> = groups.collect();
        let train = groups.len() as u32 - held_out.iter().sum::<u32>() - unused;
        let strata = make_class_strata(&make_random_values(groups.len(), 2));
        BalancedHoldOut::new(
            groups.len(),
            &strata,
            Some(make_labels(&groups).into()),
            [&[train], held_out].concat(),
        )
        .unwrap()
    }

    /// Returns, for each group, the fraction of draws in which it is in each subset.
    fn measure_inclusion_frequencies(group_sizes: &[u32], held_out: &[u32]) -> Vec<[f64; 4]> {
        let (sampler, mut rng) = (make_grouped_hold_out(group_sizes, held_out, 0), Mt19937::new(0));
        let mut frequencies = vec![[0.0; 4]; group_sizes.len()];
        for _ in 0..500 {
            let subset_ids = sampler.search_next_repeat(&mut rng).unwrap().subset_ids;
            (0..frequencies.len())
                .for_each(|group| frequencies[group][subset_ids.get(group)] += 1.0 / 500.0);
        }
        frequencies
    }

    #[test]
    fn group_inclusion_probability_equals_subset_fraction() {
        for [_, validation, test, _] in
            measure_inclusion_frequencies(&[20, 18, 15, 12, 10, 9, 7, 5, 3, 1], &[17, 31])
        {
            assert!((validation - 0.17).abs() < 0.07 && (test - 0.31).abs() < 0.07);
        }
    }

    #[test]
    fn large_group_is_excluded_only_if_other_groups_have_enough_rows() {
        let with_exclusion = measure_inclusion_frequencies(&[60, 10, 10, 10, 5, 5], &[10]);
        assert_eq!(with_exclusion[0][1], 0.0);
        assert!(with_exclusion[1..].iter().all(|group| (group[1] - 0.25).abs() < 0.07));
        assert!(
            measure_inclusion_frequencies(&[40, 30, 29, 1], &[10])
                .iter()
                .all(|group| (group[1] - 0.25).abs() < 0.07)
        );
    }

    proptest! {
        #![proptest_config(proptest::test_runner::Config { cases: 1000, ..make_proptest_config() })]

        #[test]
        fn no_subset_is_empty(
            group_sizes in prop::collection::vec((0..7u32).prop_map(|power| 1 << power), 3..7),
            cuts: [prop::sample::Index; 2],
            has_three: bool,
            seed: u32,
        ) {
            let n_free_rows = group_sizes.iter().sum::<u32>() as usize - 3;
            let [a, b] = cuts.map(|cut| cut.index(n_free_rows + 1) as u32);
            let (first, second) = (a.min(b) + 1, a.abs_diff(b) + 1);
            let hold_out = if has_three {
                make_grouped_hold_out(&group_sizes, &[first, second], 0)
            } else {
                make_grouped_hold_out(&group_sizes, &[first], second)
            };
            let subset_ids = hold_out.search_next_repeat(&mut Mt19937::new(seed)).unwrap().subset_ids;
            prop_assert!(!subset_ids.counts().unwrap()[..2 + usize::from(has_three)].contains(&0));
            prop_assert!(!has_three || subset_ids.counts().unwrap()[3] == 0);
        }
    }
}

//! The bootstrap: the train set is drawn with replacement, and the test set is the out-of-bag rows.

use std::sync::Arc;

use crate::Result;
use crate::encoding::{Crosstab, Labels};
use crate::error::ensure;
use crate::plan::{Plan, RowMask, Rows, Sampler, Split};
use crate::random::{self, BitGenerator};
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::memory;

/// Resamples units, which are rows or groups, within each class.
pub struct Bootstrap {
    n_rows: usize,
    class_sizes: Vec<u32>,
    /// The units sorted by class, or `None` without classes, when a drawn index is the unit.
    units_by_class: Option<Vec<u32>>,
    groups: Option<GroupRows>,
}

struct GroupRows {
    starts: Vec<u32>,
    rows: Vec<u32>,
}

impl Bootstrap {
    /// Fails if no class has two units, or if a group contains several classes.
    pub fn new(n_rows: usize, classes: Option<&Labels>, groups: Option<&Labels>) -> Result<Self> {
        let group_classes =
            groups.zip(classes).map(|(g, c)| find_group_classes(g, c)).transpose()?;
        let classes = group_classes.as_ref().or(classes);
        let class_sizes = match classes {
            Some(classes) => memory::collect(classes.counts()?.iter().copied())?,
            None => vec![groups.map_or(n_rows, Labels::n_labels) as u32],
        };
        let unit = if groups.is_some() { "group" } else { "row" };
        let name = if groups.is_some() { "groups" } else { "X" };
        let scope = if classes.is_some() { " in the largest class of y" } else { "" };
        ensure!(
            class_sizes.iter().any(|&size| size > 1),
            "{name} must have more than 1 {unit}{scope}, but has {}, so no {unit} is ever out of \
             bag.",
            class_sizes.iter().max().unwrap_or(&0)
        );
        let sort_indices = |labels: &Labels| labels.sort_by_label(|position| position as u32);
        let groups = match groups {
            Some(groups) => {
                Some(GroupRows { starts: groups.compute_offsets()?, rows: sort_indices(groups)? })
            }
            None => None,
        };
        Ok(Self {
            n_rows,
            class_sizes,
            units_by_class: classes.map(sort_indices).transpose()?,
            groups,
        })
    }

    /// Draws one sample per unit, and retries until at least one unit is out of bag.
    fn draw_units(&self, rng: &mut dyn BitGenerator) -> Result<Vec<u32>> {
        let mut units: Vec<u32> =
            memory::allocate_zeroed(self.class_sizes.iter().sum::<u32>() as usize)?;
        let mut checker = InterruptChecker::default();
        loop {
            let mut start = 0;
            for &size in &self.class_sizes {
                let drawn = &mut units[start..start + size as usize];
                random::draw_below(rng, size, drawn)?;
                if let Some(units_by_class) = &self.units_by_class {
                    let members = &units_by_class[start..];
                    for draw in &mut *drawn {
                        *draw = members[*draw as usize];
                    }
                }
                start += drawn.len();
                checker.advance(drawn.len())?;
            }
            if has_duplicate(&units)? {
                return Ok(units);
            }
        }
    }
}

impl Sampler for Bootstrap {
    fn n_rows(&self) -> usize {
        self.n_rows
    }

    fn draw_plan(&self, rng: &mut dyn BitGenerator) -> Result<Plan> {
        let mut train = self.draw_units(rng)?;
        if let Some(groups) = &self.groups {
            train = groups.collect_rows(&train)?;
        }
        let mask = Arc::new(RowMask::from_rows(self.n_rows, &train)?);
        let split =
            Split { train: Rows::from_indices(train), test: Rows::Masked { mask, set: false } };
        Ok(Plan::from_explicit(self.n_rows, vec![split]))
    }

    fn skip_repeat(&self, rng: &mut dyn BitGenerator) -> Result<()> {
        self.draw_units(rng).map(drop)
    }
}

impl GroupRows {
    fn collect_rows(&self, groups: &[u32]) -> Result<Vec<u32>> {
        let span = |&group: &u32| {
            self.starts[group as usize] as usize..self.starts[group as usize + 1] as usize
        };
        let mut rows = memory::with_capacity(groups.iter().map(|group| span(group).len()).sum())?;
        for group in groups {
            rows.extend_from_slice(&self.rows[span(group)]);
        }
        Ok(rows)
    }
}

/// Returns whether a unit was drawn twice, which is equivalent to another being out of bag.
fn has_duplicate(units: &[u32]) -> Result<bool> {
    let mut seen: Vec<u64> = memory::allocate_zeroed(units.len().div_ceil(64))?;
    Ok(units.iter().any(|&unit| {
        let (word, bit) = (&mut seen[unit as usize / 64], 1 << (unit % 64));
        *word ^= bit;
        *word & bit == 0
    }))
}

fn find_group_classes(groups: &Labels, classes: &Labels) -> Result<Labels> {
    let table = Crosstab::new(groups, classes)?;
    let n_mixed = (0..table.n_units()).filter(|&group| table.entries(group).len() > 1).count();
    ensure!(
        n_mixed == 0,
        "stratify=True requires one class of y per group, but {n_mixed} of the {} groups in \
         groups have several classes. Set stratify=False, or assign one class to each group.",
        table.n_units()
    );
    let group_classes = (0..table.n_units()).map(|group| table.entries(group)[0].stratum);
    Ok(Labels::new(memory::collect(group_classes)?, classes.n_labels()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Mt19937;
    use crate::testing::{assert_skip_matches_draw, collect_splits, make_labels};

    #[test]
    fn bootstrap_resamples_groups_within_classes_and_tests_out_of_bag_rows() {
        let groups: Vec<u32> = (0..60).map(|row| row % 20).collect();
        let classes: Vec<u32> = groups.iter().map(|group| u32::from(*group < 5)).collect();
        let (classes, groups) = (make_labels(&classes), make_labels(&groups));
        let sampler = Bootstrap::new(60, Some(&classes), Some(&groups)).unwrap();
        assert_skip_matches_draw(&sampler);
        let [train, test] =
            collect_splits(&sampler.draw_plan(&mut Mt19937::new(0)).unwrap()).remove(0);
        assert!(train.chunks(3).all(|rows| rows == [rows[0], rows[0] + 20, rows[0] + 40]));
        assert_eq!(train.iter().filter(|&&row| row % 20 < 5).count(), 15);
        assert!(test.into_iter().eq((0..60).filter(|row| !train.contains(row))));
    }

    #[test]
    fn sample_with_empty_test_set_is_redrawn() {
        let (sampler, mut rng) = (Bootstrap::new(2, None, None).unwrap(), Mt19937::new(0));
        assert!(
            (0..50).all(|_| collect_splits(&sampler.draw_plan(&mut rng).unwrap())[0][1].len() == 1)
        );
        assert!(Bootstrap::new(1, None, None).is_err());
    }
}

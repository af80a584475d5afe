//! Purged k-fold: finds the rows whose labels overlap each block of times or its embargo.

use std::sync::Arc;

use super::spans::LabelSpans;
use crate::Result;
use crate::encoding::Labels;
use crate::error::ensure;
use crate::plan::{Plan, PurgedBlock, compute_block_range};
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::{memory, sort::sort};
use crate::time::{RankedTimes, TimeAxis, TimeKind, TimeScale, TimeSize, TimeSizes};

/// The validated parameters of a purged k-fold that tests `n_tested` of `n_blocks` blocks.
pub struct PurgeParameters {
    pub n_blocks: usize,
    pub n_tested: usize,
    /// The distance from a row's time to the end of its label, if the ends are not given.
    pub horizon: TimeSize,
    pub embargo: TimeSize,
    /// The arguments that give the two sizes, for errors.
    pub sizes_text: String,
}

impl PurgeParameters {
    /// Validates `sizes` against the times. Fails if there are both ends and a non-zero horizon.
    pub fn new(
        n_blocks: usize,
        n_tested: usize,
        sizes: &TimeSizes,
        starts: Option<&RankedTimes>,
        has_ends: bool,
    ) -> Result<Self> {
        let axis = starts.map_or(TimeAxis::from_ranks(0), RankedTimes::axis);
        axis.validate_sizes(starts.map_or(TimeKind::Numbers, |starts| starts.kind), sizes)?;
        let horizon = sizes.get_margin("horizon");
        ensure!(
            !has_ends || horizon.is_zero(),
            "horizon above zero ({sizes}) is not supported with label end times in groups. Omit \
             horizon."
        );
        Ok(Self {
            n_blocks,
            n_tested,
            horizon,
            embargo: sizes.get_margin("embargo"),
            sizes_text: sizes.to_string(),
        })
    }
}

/// Returns the plan of a purged k-fold over blocks of `starts`, or of row indices without them.
/// Fails if any split has an empty train set.
pub fn plan_purged_splits(
    n_rows: usize,
    starts: Option<&RankedTimes>,
    ends: Option<&RankedTimes>,
    parameters: &PurgeParameters,
) -> Result<Plan> {
    let axis = starts.map_or(TimeAxis::from_ranks(n_rows), RankedTimes::axis);
    let calendar_starts = starts.filter(|_| parameters.horizon.as_calendar_duration().is_some());
    let computed_ends = calendar_starts
        .map(|starts| compute_label_ends(starts, &parameters.horizon))
        .transpose()?;
    let ends = ends.or(computed_ends.as_ref());
    let blocks = if let Some((starts, ends)) = starts.zip(ends) {
        let spans = LabelSpans::from_times("groups", starts, ends)?;
        compute_purged_blocks(
            &axis,
            &ends.axis(),
            |start| spans.get_end_range(start),
            &TimeSize::Count(0),
            parameters,
        )?
    } else {
        compute_purged_blocks(
            &axis,
            &axis,
            |start| [start as u32; 2],
            &parameters.horizon,
            parameters,
        )?
    };
    let labels = |times: &RankedTimes| times.labels.clone();
    Ok(Plan::from_purged(n_rows, starts.map(labels), ends.map(labels), blocks, parameters.n_tested))
}

/// Returns each start plus `horizon`. Near a DST transition or the end of a month, a later start
/// can have an earlier end.
fn compute_label_ends(starts: &RankedTimes, horizon: &TimeSize) -> Result<RankedTimes> {
    let (axis, mut checker) = (starts.axis(), InterruptChecker::default());
    let mut instants = memory::allocate_filled(i128::MIN, axis.n_times)?;
    for margin in horizon.iterate_margins() {
        for (rank, latest) in instants.iter_mut().enumerate() {
            let end = axis.scale.shift_point(&axis.point(rank), &margin, 1)?;
            *latest = end.instant().map_or(*latest, |end| end.max(*latest));
            checker.advance(32)?;
        }
    }
    let mut keys = memory::collect(instants.iter().copied())?;
    sort(&mut keys)?;
    keys.dedup();
    let labels: Arc<Labels> = if keys == instants {
        starts.labels.clone()
    } else {
        let find_rank = |end: &i128| keys.partition_point(|key| key < end) as u32;
        starts.labels.relabel(&memory::collect(instants.iter().map(find_rank))?, keys.len())?.into()
    };
    Ok(RankedTimes {
        labels,
        keys: Some(keys),
        scale: TimeScale::Calendar(starts.scale.calendar()?.with_tick(1)),
        kind: starts.kind,
    })
}

/// Returns the purge range of each block. `get_end_range` returns the earliest and the latest end
/// of a start, to which `horizon` is added.
fn compute_purged_blocks(
    starts: &TimeAxis,
    ends: &TimeAxis,
    get_end_range: impl Fn(usize) -> [u32; 2],
    horizon: &TimeSize,
    parameters: &PurgeParameters,
) -> Result<Vec<PurgedBlock>> {
    let n_starts = starts.n_times;
    let mut blocks = memory::with_capacity(parameters.n_blocks)?;
    let mut checker = InterruptChecker::default();
    for index in 0..parameters.n_blocks {
        let ranks = compute_block_range(n_starts, parameters.n_blocks, index);
        let purge_start =
            ends.count_before(&ends.scale.shift_point(&starts.point(ranks.start), horizon, -1)?);
        let last_end = ranks.clone().map(|start| get_end_range(start)[1]).max().unwrap_or(0);
        let last_end = ends.scale.shift_point(&ends.point(last_end as usize), horizon, 1)?;
        let mut purge_end = 0;
        for embargo in parameters.embargo.iterate_margins() {
            purge_end = purge_end.max(match embargo.as_count() {
                Some(count) => n_starts.min(starts.count_at_or_before(&last_end) + count as usize),
                None => starts.count_at_or_before(&ends.scale.shift_point(&last_end, &embargo, 1)?),
            });
        }
        blocks.push([ranks.start, ranks.end, purge_start, purge_end].map(|rank| rank as u32));
        checker.advance(64 + ranks.len())?;
    }
    ensure!(
        count_blocks_to_purge_all_rows(&blocks, n_starts, |start| get_end_range(start)[0])?
            > parameters.n_tested,
        "With {}, n_blocks={} and n_test_blocks={} on {n_starts} distinct times, a split has no \
         training rows after purging. Shorten the labels in groups, horizon or embargo, raise \
         n_blocks, or lower n_test_blocks.",
        parameters.sizes_text,
        parameters.n_blocks,
        parameters.n_tested
    );
    Ok(blocks)
}

/// Returns the minimum number of tested blocks that makes the train set empty.
///
/// This is a greedy interval cover. The remaining row that ends first must be purged by some block,
/// and of those the block with the latest `purge_end` purges a superset of the others' rows.
fn count_blocks_to_purge_all_rows(
    blocks: &[PurgedBlock],
    n_starts: usize,
    earliest_end: impl Fn(usize) -> u32,
) -> Result<usize> {
    // The remaining rows start at 0 or at a `purge_end`, so record the minimum end from each.
    let mut suffix_minima =
        memory::collect(blocks.iter().map(|&[.., purge_end]| (purge_end as usize, 0)))?;
    memory::push(&mut suffix_minima, (0, 0))?;
    suffix_minima.sort_unstable();
    let (mut first_end, mut scanned) = (u32::MAX, n_starts);
    for entry in suffix_minima.iter_mut().rev() {
        first_end = (entry.0..scanned).map(&earliest_end).fold(first_end, u32::min);
        (entry.1, scanned) = (first_end, entry.0);
    }
    let (mut dropped, mut n_tested, mut rest) = (0, 0, blocks.iter().peekable());
    while dropped < n_starts {
        let first_end = suffix_minima[suffix_minima.partition_point(|entry| entry.0 < dropped)].1;
        while let Some(&[.., purge_end]) =
            rest.next_if(|&&[_, _, purge_start, _]| purge_start <= first_end)
        {
            dropped = dropped.max(purge_end as usize);
        }
        n_tested += 1;
    }
    Ok(n_tested)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{collect_splits, make_proptest_config, make_times};

    proptest! {
        #![proptest_config(make_proptest_config())]

        #[test]
        fn purge_removes_exactly_the_labels_that_overlap_the_test_block(
            spans in prop::collection::vec((0..60u32, 0..9u32), 12..40),
        ) {
            let (starts, ends): (Vec<_>, Vec<_>) = spans.iter().map(|&(start, len)| (start, start + len)).unzip();
            let (horizon, embargo) = (TimeSize::Count(0), TimeSize::Count(0));
            let parameters = PurgeParameters { n_blocks: 4, n_tested: 1, horizon, embargo, sizes_text: String::new() };
            let plan = plan_purged_splits(spans.len(), Some(&make_times(&starts)), Some(&make_times(&ends)), &parameters);
            for [train, test] in collect_splits(&plan.unwrap()) {
                let first = test.iter().map(|&row| starts[row as usize]).min().unwrap();
                let last = test.iter().map(|&row| ends[row as usize]).max().unwrap();
                let disjoint = (0..spans.len()).filter(|&row| ends[row] < first || starts[row] > last);
                prop_assert!(disjoint.eq(train.into_iter().map(|row| row as usize)));
            }
        }
    }

    #[test]
    fn purge_with_empty_train_set_returns_error() {
        let parameters = |horizon| PurgeParameters {
            sizes_text: String::new(),
            n_blocks: 3,
            n_tested: 1,
            horizon: TimeSize::Count(horizon),
            embargo: TimeSize::Count(0),
        };
        assert_eq!(
            collect_splits(&plan_purged_splits(9, None, None, &parameters(2)).unwrap())[1][0],
            [0, 8]
        );
        assert!(plan_purged_splits(9, None, None, &parameters(3)).is_err());
    }
}

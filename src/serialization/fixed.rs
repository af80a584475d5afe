//! Stored plans that need no random draw.

use std::sync::Arc;

use super::{count_labels_or, validate, validate_labels_used, validate_lengths};
use crate::Result;
use crate::encoding::Labels;
use crate::output::to_vec;
use crate::plan::{Assignment, LabelEnds, Plan, PlanSource, RowMask, Rows, Split, Subsets};
use crate::runtime::memory;
use crate::schemes::crossed;

type SharedLabels = Arc<Labels>;

/// The maximum number of crossed plans, which bounds the recursion over them.
const MAX_FACTORS: usize = 64;

/// Restores a plan that tests every combination of `n_tested` out of `n_blocks` blocks of rows.
pub fn restore_blocks(n_rows: usize, n_blocks: usize, n_tested: usize) -> Result<Plan> {
    validate_lengths(n_rows, [])?;
    validate!(
        n_blocks <= n_rows && (1..n_blocks).contains(&n_tested),
        "expected 1 <= n_tested < n_blocks <= n_rows, but n_tested={n_tested}, \
         n_blocks={n_blocks} and n_rows={n_rows}"
    );
    Ok(Plan::from_blocks(n_rows, Subsets::with_size(n_blocks, n_tested)))
}

/// Restores a plan that tests every proper subset of the rows.
pub fn restore_exhaustive(n_rows: usize) -> Result<Plan> {
    validate_lengths(n_rows, [])?;
    validate!(n_rows > 1, "n_rows={n_rows} must be at least 2");
    Ok(Plan::from_blocks(n_rows, Subsets::new_proper(n_rows)))
}

/// Restores a plan that tests every combination of `n_tested` of the first `n_units` labels.
pub fn restore_partition(labels: SharedLabels, n_units: usize, n_tested: usize) -> Result<Plan> {
    let n_labels = labels.n_labels();
    validate!(
        (1..=n_units).contains(&n_tested)
            && (n_units..=labels.n_rows()).contains(&n_labels)
            && n_tested < n_labels,
        "expected 1 <= n_tested <= n_units <= n_labels <= n_rows and n_tested < n_labels, but \
         n_tested={n_tested}, n_units={n_units}, and labels has n_labels={n_labels} and \
         n_rows={}",
        labels.n_rows()
    );
    Ok(Plan::from_partition(labels, Subsets::with_size(n_units, n_tested)))
}

/// Restores windows, which are stored as four ranks each.
pub fn restore_windows(
    n_rows: usize,
    times: Option<SharedLabels>,
    windows: &[u32],
    ends: Option<SharedLabels>,
    end_limits: &[u32],
) -> Result<Plan> {
    validate_lengths(n_rows, [("times", times.as_ref()), ("ends", ends.as_ref())])?;
    let (n_times, windows) =
        (count_labels_or(times.as_ref(), n_rows), read_quadruples("windows", windows)?);
    let is_valid = |&[a, b, c, d]: &[u32; 4]| a < b && b <= c && c < d && d as usize <= n_times;
    for (index, window) in windows.iter().enumerate() {
        validate!(
            is_valid(window),
            "windows[{index}]={window:?} must be a non-empty train range followed by a non-empty \
             test range, with ranks of at most {n_times}"
        );
    }
    let n_ends = count_labels_or(ends.as_ref(), 0);
    let n_limits = if ends.is_some() { windows.len() } else { 0 };
    validate!(
        end_limits.len() == n_limits,
        "end_limits has {} items, expected {n_limits}",
        end_limits.len()
    );
    for (index, &limit) in end_limits.iter().enumerate() {
        validate!(
            limit as usize <= n_ends,
            "end_limits[{index}]={limit} exceeds the {n_ends} labels of ends"
        );
    }
    validate!(ends.is_none() || times.is_some(), "ends requires times, but times is None");
    let limits = memory::collect(end_limits.iter().copied())?;
    Ok(Plan::from_windows(n_rows, times, windows, ends.map(|ends| LabelEnds { ends, limits })))
}

/// Restores purged blocks, which are stored as four ranks each.
pub fn restore_purged(
    n_rows: usize,
    starts: Option<SharedLabels>,
    ends: Option<SharedLabels>,
    blocks: &[u32],
    n_tested: usize,
) -> Result<Plan> {
    validate_lengths(n_rows, [("starts", starts.as_ref()), ("ends", ends.as_ref())])?;
    let (n_starts, blocks) =
        (count_labels_or(starts.as_ref(), n_rows), read_quadruples("blocks", blocks)?);
    let is_valid = |block: &[u32; 4]| {
        let [start, end, reach, cutoff] = block.map(|rank| rank as usize);
        let n_reachable = count_labels_or(ends.as_ref(), start + 1);
        start < end && end <= cutoff && cutoff <= n_starts && reach < n_reachable
    };
    validate!(
        (1..blocks.len()).contains(&n_tested),
        "n_tested={n_tested} must be at least 1 and below len(blocks)={}",
        blocks.len()
    );
    for (index, block) in blocks.iter().enumerate() {
        validate!(
            is_valid(block),
            "blocks[{index}]={block:?} is empty, or has a rank that is out of range for ends or \
             for the {n_starts} labels of starts"
        );
    }
    for (index, (block, next)) in blocks.iter().zip(&blocks[1..]).enumerate() {
        validate!(
            block[1] <= next[0] && block[2] <= next[2],
            "blocks must be sorted and disjoint, but blocks[{index}]={block:?} precedes {next:?}"
        );
    }
    validate!(ends.is_none() || starts.is_some(), "ends requires starts, but starts is None");
    Ok(Plan::from_purged(n_rows, starts, ends, blocks, n_tested))
}

/// Restores explicit indices. `rows` has the train set and then the test set of each split, and
/// `lengths` has the length of each of those.
pub fn restore_explicit(n_rows: usize, rows: &[u32], lengths: &[u32]) -> Result<Plan> {
    validate_lengths(n_rows, [])?;
    let (rows, (pairs, rest)) = (memory::collect(rows.iter().copied())?, lengths.as_chunks());
    let lengths_sum: usize = lengths.iter().map(|&len| len as usize).sum();
    validate!(
        rest.is_empty() && lengths_sum == rows.len(),
        "lengths must have an even number of items that sum to len(rows)={}, but has {} items \
         that sum to {lengths_sum}",
        rows.len(),
        lengths.len()
    );
    validate!(
        rows.iter().all(|&row| (row as usize) < n_rows),
        "rows has the index {}, which is out of range for n_rows={n_rows}",
        rows.iter().max().unwrap_or(&0)
    );
    let (rows, mut end) = (Arc::new(rows), 0);
    let mut take_rows = |len: u32| {
        end += len as usize;
        Rows::Explicit { rows: rows.clone(), span: end - len as usize..end }
    };
    let splits =
        pairs.iter().map(|&[train, test]| Split { train: take_rows(train), test: take_rows(test) });
    Ok(Plan::from_explicit(n_rows, memory::collect(splits)?))
}

/// Restores splits from bit masks: that of the train set, then that of the test set, for each.
pub fn restore_masks(n_rows: usize, words: &[u64]) -> Result<Plan> {
    validate_lengths(n_rows, [])?;
    let words_per_split = 2 * n_rows.div_ceil(64);
    validate!(
        n_rows > 0 && words.len().is_multiple_of(words_per_split),
        "words has {} items, expected a multiple of {words_per_split} for n_rows={n_rows}, which \
         must be positive",
        words.len()
    );
    let read_rows = |words: &[u64]| -> Result<Rows> {
        Ok(Rows::from_mask(RowMask::from_words(n_rows, memory::collect(words.iter().copied())?)))
    };
    let mut splits = Vec::new();
    for pair in words.chunks_exact(words_per_split) {
        let (train, test) = pair.split_at(pair.len() / 2);
        let (train, test) = (read_rows(train)?, read_rows(test)?);
        validate!(
            train.count().min(test.count()) > 0 && train.intersection(&test, n_rows)?.count() == 0,
            "split {} of words must have non-empty, disjoint sets, but has {} train rows, {} \
             test rows and {} rows in both",
            splits.len(),
            train.count(),
            test.count(),
            train.intersection(&test, n_rows)?.count()
        );
        memory::push(&mut splits, Split { train, test })?;
    }
    Ok(Plan::from_explicit(n_rows, splits))
}

/// Restores the results of searches: for each repeat, the fold or subset of each group or row.
pub fn restore_assignments(
    groups: Option<&SharedLabels>,
    assignments: &[SharedLabels],
    n_held_out: Option<usize>,
) -> Result<PlanSource> {
    validate!(!assignments.is_empty(), "outcomes has 0 items, expected 1 or more");
    validate_labels_used("groups", groups)?;
    let n_units = count_labels_or(groups, assignments[0].n_rows());
    let n_subsets = assignments[0].n_labels();
    let n_used = n_held_out.map_or(n_subsets, |n_held_out| n_held_out.saturating_add(1));
    for (index, subsets) in assignments.iter().enumerate() {
        validate!(
            (subsets.n_rows(), subsets.n_labels()) == (n_units, n_subsets)
                && n_used > 1
                && subsets.counts()?.get(..n_used).is_some_and(|used| !used.contains(&0)),
            "outcomes[{index}] has {} rows and {} labels, of which {} are used, expected \
             {n_units} rows and {n_subsets} labels, of which the first {n_used} (at least 2) are \
             used",
            subsets.n_rows(),
            subsets.n_labels(),
            subsets.counts()?.iter().filter(|&&count| count > 0).count()
        );
    }
    let restore = |subsets: &SharedLabels| Assignment {
        groups: groups.cloned(),
        subset_ids: subsets.clone(),
        n_held_out,
        warning: None,
    };
    Ok(PlanSource::Recorded(memory::collect(assignments.iter().map(restore))?.into()))
}

/// Restores crossed splitters from the plans of each one's repeats.
pub fn restore_crossed(plans: Vec<Vec<Arc<Plan>>>, may_skip: bool) -> Result<Plan> {
    validate!(!plans.is_empty(), "parts has 0 items, expected 1 or more");
    for (index, repeats) in plans.iter().enumerate() {
        validate!(!repeats.is_empty(), "parts[{index}] has 0 plans, expected 1 or more");
    }
    let n_rows = plans[0][0].n_rows;

    validate!(
        plans.len() <= MAX_FACTORS,
        "parts is too long: {} crossed plans exceed {MAX_FACTORS}",
        plans.len()
    );
    for (index, repeats) in plans.iter().enumerate() {
        for (repeat, plan) in repeats.iter().enumerate() {
            validate!(
                plan.n_rows == n_rows,
                "parts[{index}][{repeat}] has n_rows={}, expected {n_rows}",
                plan.n_rows
            );
            validate!(
                plan.subsets == repeats[0].subsets,
                "parts[{index}][{repeat}] has {}, but parts[{index}][0] has {}",
                describe_subsets(plan),
                describe_subsets(&repeats[0])
            );
        }
    }
    let factors: Vec<_> = plans.iter().map(|repeats| (repeats[0].clone(), repeats.len())).collect();
    crossed::check_combination_limit(&factors)?;
    crossed::cross_plans(plans, may_skip)
}

/// Formats the fields that determine the number of splits of `plan`, for an error message.
fn describe_subsets(plan: &Plan) -> String {
    let n_tested = plan.subsets.size().map_or("None".into(), |size| size.to_string());
    format!("n_units={} and n_tested={n_tested}", plan.subsets.n_units())
}

/// Restores pairs of shared ids from the folds of their first and second ids in each repeat.
pub fn restore_pairs(
    first: Vec<SharedLabels>,
    second: Vec<SharedLabels>,
    may_skip: bool,
) -> Result<Plan> {
    let get_shape = |folds: &SharedLabels| (folds.n_rows(), folds.n_labels());
    validate!(
        !first.is_empty() && first.len() == second.len(),
        "first and second must have the same positive length, but have {} and {} items",
        first.len(),
        second.len()
    );
    let (n_rows, n_labels) = get_shape(&first[0]);
    validate!(
        n_labels <= n_rows.saturating_mul(2),
        "first[0] has n_labels={n_labels}, which exceeds twice its n_rows={n_rows}"
    );
    for (name, repeats) in [("first", &first), ("second", &second)] {
        for (index, shape) in repeats.iter().map(get_shape).enumerate() {
            validate!(
                shape == (n_rows, n_labels),
                "{name}[{index}] has (n_rows, n_labels)={shape:?}, expected ({n_rows}, \
                 {n_labels})"
            );
        }
    }
    crossed::cross_pairs(first.into_iter().zip(second).map(Into::into).collect(), may_skip)
}

/// Returns the input of [`restore_masks`], or `None` unless every set of `splits` is a mask.
pub fn serialize_masks(n_rows: usize, splits: &[Split]) -> Result<Option<Vec<u64>>> {
    let subsets = || splits.iter().flat_map(|Split { train, test }| [train, test]);
    if splits.is_empty() || !subsets().all(|rows| matches!(rows, Rows::Masked { .. })) {
        return Ok(None);
    }
    let mut words = memory::with_capacity(2 * splits.len() * n_rows.div_ceil(64))?;
    for rows in subsets() {
        words.extend_from_slice(rows.to_mask(n_rows)?.words());
    }
    Ok(Some(words))
}

/// Returns the input of [`restore_explicit`]: the indices, and the lengths.
pub fn serialize_explicit(splits: &[Split]) -> Result<[Vec<u32>; 2]> {
    let subsets = || splits.iter().flat_map(|Split { train, test }| [train, test]);
    let mut indices = memory::with_capacity(subsets().map(Rows::count).sum())?;
    let mut lengths = memory::with_capacity(2 * splits.len())?;
    for rows in subsets() {
        indices.extend(to_vec(rows)?);
        lengths.push(rows.count() as u32);
    }
    Ok([indices, lengths])
}

fn read_quadruples(name: &str, ranks: &[u32]) -> Result<Vec<[u32; 4]>> {
    let (quadruples, rest) = ranks.as_chunks();
    validate!(rest.is_empty(), "{name} has {} ranks, expected a multiple of 4", ranks.len());
    memory::collect(quadruples.iter().copied())
}

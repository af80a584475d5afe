//! A split at each of some given times.

use num_rational::BigRational;
use num_traits::ToPrimitive;

use super::windows::plan_windows;
use crate::Result;
use crate::error::ensure;
use crate::plan::{Plan, WindowRanks};
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::memory;
use crate::time::{TimeAxis, TimeColumn, TimeKind, TimePoint, TimeSize, TimeSizes};

/// One time at which the test set starts.
pub struct Cutoff {
    /// A number, or the attoseconds of a duration or of a date since 1970.
    pub value: BigRational,
    pub kind: TimeKind,
    /// Whether a date is an instant. Otherwise it is a local time in the zone of the times.
    pub has_zone: bool,
    /// The representation of the value in error messages.
    pub text: String,
}

impl Cutoff {
    fn describe_kind(&self) -> &'static str {
        match self.kind {
            TimeKind::Numbers => "number",
            TimeKind::Dates if self.has_zone => "zoned date",
            TimeKind::Dates => "date",
            TimeKind::Durations => "duration",
        }
    }
}

/// A non-empty, strictly ascending list of cut-offs of one kind.
pub struct CutoffList(Vec<Cutoff>);

impl CutoffList {
    /// Fails if `cutoffs` is empty, mixes kinds, or is not strictly ascending.
    pub fn new(cutoffs: Vec<Cutoff>) -> Result<Self> {
        ensure!(!cutoffs.is_empty(), "cutoffs is empty, but must have at least 1 item.");
        for (index, (earlier, later)) in cutoffs.iter().zip(&cutoffs[1..]).enumerate() {
            ensure!(
                earlier.describe_kind() == later.describe_kind(),
                "cutoffs must have one type, but cutoffs[{index}]={} is a {} and the next item, \
                 {}, is a {}. Convert them to one type.",
                earlier.text,
                earlier.describe_kind(),
                later.text,
                later.describe_kind()
            );
            ensure!(
                earlier.value < later.value,
                "cutoffs must ascend strictly, but {} follows cutoffs[{index}]={}. Sort them.",
                later.text,
                earlier.text
            );
        }
        Ok(Self(cutoffs))
    }

    /// Returns the number of cut-offs.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Returns whether the cut-offs are local times, which need the time zone's rules.
    pub fn are_local(&self) -> bool {
        self.0[0].kind == TimeKind::Dates && !self.0[0].has_zone
    }

    /// Fails unless the cut-offs are comparable with times of `kind` and with this `has_zone`.
    pub fn validate_on(&self, kind: TimeKind, has_zone: bool) -> Result<()> {
        let first = &self.0[0];
        ensure!(
            first.kind == kind,
            "cutoffs[0]={} is a {}, but the times in groups are {kind}. Convert them to one \
             type.",
            first.text,
            first.describe_kind()
        );
        ensure!(
            has_zone || !first.has_zone,
            "cutoffs[0]={} has a time zone, but the times in groups are timezone-naive. Set a \
             time zone on both, or on neither.",
            first.text
        );
        Ok(())
    }
}

/// Plans a split at each cut-off. Without a `test_size`, a test set runs up to the next one.
pub fn plan_cutoffs(
    starts: TimeColumn,
    ends: Option<TimeColumn>,
    CutoffList(cutoffs): &CutoffList,
    sizes: &TimeSizes,
) -> Result<Plan> {
    plan_windows(starts, ends, &|axis| {
        axis.validate_sizes(starts.kind(), sizes)?;
        compute_windows(axis, cutoffs, sizes)
    })
}

fn compute_windows(
    axis: &TimeAxis,
    cutoffs: &[Cutoff],
    sizes: &TimeSizes,
) -> Result<Vec<WindowRanks>> {
    let (test_size, max_train_size) = (sizes.get("test_size"), sizes.get("max_train_size"));
    let mut checker = InterruptChecker::default();
    let mut windows = memory::with_capacity(cutoffs.len())?;
    for (index, cutoff) in cutoffs.iter().enumerate() {
        let point = convert_to_point(axis, cutoff)?;
        let test_start = axis.count_before(&point);
        // Counts the times before the cut-off after it is shifted by each of `sizes` in order.
        let count_before_offset = |sizes: &[&TimeSize], direction: i128| -> Result<usize> {
            if let Some(counts) = sizes.iter().map(|size| size.as_count()).sum::<Option<i128>>() {
                return Ok(
                    (test_start as i128 + direction * counts).clamp(0, axis.n_times as i128)
                        as usize,
                );
            }
            Ok(axis.count_before(&axis.scale.shift_point_by_each(&point, sizes, direction)?))
        };
        let test_end = match (&test_size, cutoffs.get(index + 1)) {
            (Some(size), _) => count_before_offset(&[size], 1)?,
            (None, Some(next)) => axis.count_before(&convert_to_point(axis, next)?),
            (None, None) => axis.n_times,
        };
        let (mut train_start, mut train_end) = (0, test_start);
        for gap in sizes.get_margin("gap").iterate_margins() {
            train_end = train_end.min(count_before_offset(&[&gap], -1)?);
            if let Some(max_size) = &max_train_size {
                train_start = train_start.max(count_before_offset(&[&gap, max_size], -1)?);
            }
        }
        windows.push([train_start, train_end, test_start, test_end].map(|rank| rank as u32));
        checker.advance(256)?;
    }
    // This follows the loop, so that one run on a sample of the times asks for every boundary.
    for (&[train_start, train_end, test_start, test_end], cutoff) in windows.iter().zip(cutoffs) {
        ensure!(
            train_start < train_end && test_start < test_end,
            "With {sizes}, the cutoffs item {} leaves no rows to {}. Change that item, or the \
             sizes.",
            cutoff.text,
            if train_start < train_end { "test" } else { "train on" }
        );
    }
    Ok(windows)
}

fn convert_to_point(axis: &TimeAxis, cutoff: &Cutoff) -> Result<TimePoint> {
    match cutoff.value.to_integer().to_i128().filter(|_| axis.scale.calendar().is_ok()) {
        Some(local_time) if cutoff.kind == TimeKind::Dates && !cutoff.has_zone => {
            axis.scale.resolve_local_time(local_time)
        }
        Some(instant) => Ok(TimePoint::from_instant(instant)),
        None => Ok(TimePoint::Number(cutoff.value.clone())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{collect_splits, make_times};

    #[test]
    fn test_set_starts_at_cutoff_and_sizes_count_distinct_times() {
        let make_cutoff = |value: i32| Cutoff {
            value: BigRational::from_integer(value.into()),
            kind: TimeKind::Numbers,
            has_zone: false,
            text: value.to_string(),
        };
        let compute_splits = |cutoffs, test_size: Option<TimeSize>| {
            let sizes = [("test_size", test_size), ("gap", Some(TimeSize::Count(1)))].map(
                |(name, size)| {
                    (name, size.map(|size| crate::time::SizeArgument { size, text: String::new() }))
                },
            );
            let (times, sizes) = (make_times(&[50, 10, 20, 30, 30, 40]), TimeSizes::new(sizes)?);
            plan_cutoffs(TimeColumn::Ranked(&times), None, &CutoffList::new(cutoffs)?, &sizes)
                .map(|plan| collect_splits(&plan))
        };
        let expected = [[vec![1], vec![3, 4, 5]], [vec![1, 2, 3, 4], vec![0]]];
        assert_eq!(compute_splits(vec![make_cutoff(30), make_cutoff(45)], None).unwrap(), expected);
        assert_eq!(
            compute_splits(vec![make_cutoff(25)], Some(TimeSize::Count(1))).unwrap(),
            [[vec![1], vec![3, 4]]]
        );
        assert!(compute_splits(vec![make_cutoff(20)], None).is_err());
    }
}

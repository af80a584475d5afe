//! A slice of a split sequence.

use num_bigint::BigInt;
use num_traits::{One, Signed, ToPrimitive};

use crate::Result;
use crate::plan::{Plan, SplitSequence, Subsets};
use crate::runtime::interrupt::InterruptChecker;

/// The `len` splits with indices `start`, `start + step`, and so on.
pub struct SplitRange {
    pub start: BigInt,
    pub step: BigInt,
    pub len: usize,
}

impl SplitRange {
    /// Calls `visit` with the plan of each repeat, the selection within that repeat, and the number
    /// of selected splits that precede it.
    pub(super) fn visit_repeats(
        &self,
        sequence: &SplitSequence,
        mut visit: impl FnMut(&Plan, &Self, usize) -> Result<()>,
    ) -> Result<()> {
        let (mut n_visited, mut checker) = (0, InterruptChecker::default());
        while n_visited < self.len {
            let (repeat, start) =
                sequence.locate_split((&self.start + &self.step * n_visited).magnitude())?;
            let distance_to_end = if self.step.is_positive() {
                sequence.splits_per_repeat() - 1u32 - &start
            } else {
                start.clone()
            };
            let n_following =
                (distance_to_end / self.step.magnitude()).to_usize().unwrap_or(usize::MAX);
            let len = n_following.saturating_add(1).min(self.len - n_visited);
            let repeat_selection = Self { start: start.into(), step: self.step.clone(), len };
            visit(sequence.get_plan(repeat)?.as_ref(), &repeat_selection, n_visited)?;
            n_visited += len;
            checker.advance(sequence.n_rows())?;
        }
        Ok(())
    }

    /// Calls `visit` with the test units of `len` selected splits, starting at selected split
    /// `first`. `visit` returns its cost in steps, which determines when interrupts are checked.
    #[inline]
    pub(super) fn visit_splits(
        &self,
        subsets: Subsets,
        first: usize,
        len: usize,
        mut visit: impl FnMut(&[u32]) -> Result<usize>,
    ) -> Result<()> {
        let consecutive = self.step.is_one();
        let (mut tested, mut checker) = (Vec::new(), InterruptChecker::default());
        for index in first..first + len {
            if consecutive && index > first {
                subsets.advance(&mut tested);
            } else {
                let position = &self.start + &self.step * index;
                tested = subsets.unrank_subset(position.magnitude(), &mut checker)?;
            }
            checker.advance(visit(&tested)?)?;
        }
        Ok(())
    }
}

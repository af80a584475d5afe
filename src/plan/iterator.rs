//! Sequential iteration over splits, which draws each repeat lazily.

use std::collections::VecDeque;
use std::sync::Arc;

use super::{Plan, PlanSource, Split, WindowRanks};
use crate::Result;
use crate::random::BitGenerator;

/// Yields the splits of a [`PlanSource`] in order. The caller supplies the generator.
pub struct SplitIterator {
    source: PlanSource,
    /// The index of the first repeat that has not been drawn or started.
    next_repeat: usize,
    pending_plans: VecDeque<Plan>,
    /// The current plan, and the units that its next split tests.
    current: Option<(Arc<Plan>, Vec<u32>)>,
    /// The maximum number of splits still to yield.
    n_remaining: usize,
    /// Whether the last split was the final one of a repeat with several splits.
    pub has_ended_k_fold: bool,
    /// The first warning of the plans so far.
    pub warning: Option<String>,
}

impl SplitIterator {
    /// Returns an iterator over all splits of `source`.
    pub fn new(source: PlanSource) -> Self {
        let (pending_plans, n_remaining) = (VecDeque::new(), usize::MAX);
        Self {
            source,
            next_repeat: 0,
            pending_plans,
            current: None,
            n_remaining,
            has_ended_k_fold: false,
            warning: None,
        }
    }

    /// Returns an iterator over at most `len` splits, starting at the split `current` of `repeat`.
    pub(super) fn from_split(
        source: PlanSource,
        repeat: usize,
        current: (Arc<Plan>, Vec<u32>),
        len: usize,
    ) -> Self {
        let warning = current.0.warning.clone();
        Self {
            next_repeat: repeat + 1,
            current: Some(current),
            n_remaining: len,
            warning,
            ..Self::new(source)
        }
    }

    /// Returns the number of rows that are split.
    pub fn n_rows(&self) -> usize {
        self.source.n_rows()
    }

    /// Returns the remaining windows, if the source is a fixed plan of windows over row indices.
    pub fn row_windows(&self) -> Option<&[WindowRanks]> {
        let PlanSource::Fixed(plan) = &self.source else { return None };
        let super::PlanShape::Windows { times: None, windows, .. } = &plan.shape else {
            return None;
        };
        let remaining =
            &windows[self.current.as_ref().map_or(0, |(_, tested)| tested[0] as usize)..];
        Some(&remaining[..remaining.len().min(self.n_remaining)])
    }

    /// Returns whether the source is a fixed plan whose units are rows.
    pub fn has_row_units(&self) -> bool {
        matches!(&self.source, PlanSource::Fixed(plan) if plan.has_row_units())
    }

    /// Returns whether [`Self::draw_repeats`] must be called before [`Self::next_split`].
    #[inline]
    pub fn needs_draw(&self) -> bool {
        let is_empty =
            self.current.is_none() && self.pending_plans.is_empty() && self.n_remaining > 0;
        is_empty
            && matches!(self.source, PlanSource::Sampled(_, n_repeats) if self.next_repeat < n_repeats)
    }

    /// Draws the next repeat. Other code may use a shared generator between two splits, so further
    /// repeats are drawn in advance only if `is_private` is true.
    pub fn draw_repeats(&mut self, rng: &mut dyn BitGenerator, is_private: bool) -> Result<()> {
        if let PlanSource::Sampled(sampler, n_repeats) = &self.source {
            let max_repeats =
                if is_private { (n_repeats - self.next_repeat).min(self.n_remaining) } else { 1 };
            self.pending_plans = sampler.draw_plans(rng, max_repeats)?.into();
            self.next_repeat += self.pending_plans.len();
        }
        Ok(())
    }

    /// Returns the plan of the next repeat, or `None` if none is available.
    pub fn next_plan(&mut self) -> Result<Option<Arc<Plan>>> {
        let plan = match &self.source {
            PlanSource::Sampled(..) => return Ok(self.pending_plans.pop_front().map(Arc::new)),
            source if self.next_repeat == source.n_repeats() => return Ok(None),
            PlanSource::Fixed(plan) => plan.clone(),
            PlanSource::Recorded(assignments) => assignments[self.next_repeat].to_plan()?.into(),
        };
        self.next_repeat += 1;
        Ok(Some(plan))
    }

    /// Returns the next split, or `None` at the end.
    #[inline]
    pub fn next_split(&mut self) -> Result<Option<Split>> {
        self.visit_next_split(Plan::compute_split)?.transpose()
    }

    /// Calls `visit` with the plan of the next split and the units that it tests. Returns `None` at
    /// the end.
    #[inline]
    pub fn visit_next_split<T>(
        &mut self,
        visit: impl FnOnce(&Plan, &[u32]) -> T,
    ) -> Result<Option<T>> {
        if self.n_remaining == 0 {
            return Ok(None);
        }
        if self.current.is_none()
            && let Some(plan) = self.next_plan()?
        {
            self.warning = self.warning.take().or_else(|| plan.warning.clone());
            self.current = plan.subsets.first()?.map(|tested| (plan, tested));
        }
        let Some((plan, tested)) = &mut self.current else { return Ok(None) };
        let result = visit(plan, tested);
        let ends_plan = !plan.subsets.advance(tested);
        self.has_ended_k_fold = ends_plan && plan.subsets.n_units() > 1;
        if ends_plan {
            self.current = None;
        }
        self.n_remaining -= 1;
        Ok(Some(result))
    }
}

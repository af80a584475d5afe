//! The sources of plans. A scheme produces its splits in repeats of equal length.

use std::sync::Arc;

use super::{Assignment, Plan};
use crate::Result;
use crate::random::{BitGenerator, Mt19937};
use crate::runtime::threads;

/// The plans of every repeat of a scheme.
#[derive(Clone)]
pub enum PlanSource {
    /// One repeat, with no random draw.
    Fixed(Arc<Plan>),
    /// A sampler and its number of repeats, which are drawn in order from one generator.
    Sampled(Arc<dyn Sampler>, usize),
    /// The results of earlier searches, one per repeat. There is at least one.
    Recorded(Arc<Vec<Assignment>>),
}

impl PlanSource {
    /// Returns a source that draws `n_repeats` plans from `sampler`.
    pub fn from_sampler(sampler: impl Sampler + 'static, n_repeats: usize) -> Self {
        Self::Sampled(Arc::new(sampler), n_repeats)
    }

    /// Returns the number of rows that are split.
    pub fn n_rows(&self) -> usize {
        match self {
            Self::Fixed(plan) => plan.n_rows,
            Self::Sampled(sampler, _) => sampler.n_rows(),
            Self::Recorded(assignments) => assignments[0].n_rows(),
        }
    }

    /// Returns the number of repeats.
    pub fn n_repeats(&self) -> usize {
        match self {
            Self::Fixed(_) => 1,
            Self::Sampled(_, n_repeats) => *n_repeats,
            Self::Recorded(assignments) => assignments.len(),
        }
    }
}

impl From<Plan> for PlanSource {
    fn from(plan: Plan) -> Self {
        Self::Fixed(Arc::new(plan))
    }
}

/// A random scheme. Each repeat draws one plan: a set of folds, or a single split.
pub trait Sampler: Send + Sync {
    fn n_rows(&self) -> usize;

    fn splits_per_repeat(&self) -> usize {
        1
    }

    /// Draws the plan of the next repeat.
    fn draw_plan(&self, rng: &mut dyn BitGenerator) -> Result<Plan>;

    /// Advances `rng` exactly as [`Self::draw_plan`] would.
    fn skip_repeat(&self, rng: &mut dyn BitGenerator) -> Result<()> {
        self.draw_plan(rng).map(drop)
    }

    /// Draws the plans of the next repeats: one, or up to `_max_repeats` if that is faster.
    fn draw_plans(&self, rng: &mut dyn BitGenerator, _max_repeats: usize) -> Result<Vec<Plan>> {
        Ok(vec![self.draw_plan(rng)?])
    }

    /// Draws the next repeat as an assignment, if the scheme is stored by its results.
    fn draw_assignment(&self, _rng: &mut dyn BitGenerator) -> Result<Option<Assignment>> {
        Ok(None)
    }
}

/// A sampler that consumes one word per repeat as a seed, so skipping a repeat takes constant time.
pub trait SeededSearch: Send + Sync {
    /// Returns the number of rows, and the number of splits in each repeat.
    fn shape(&self) -> (usize, usize);

    /// Finds the assignment of one repeat, drawing from a generator of its own.
    fn search_assignment(&self, rng: &mut Mt19937) -> Result<Assignment>;

    /// Seeds a search with the next word of `rng`.
    fn search_next_repeat(&self, rng: &mut dyn BitGenerator) -> Result<Assignment> {
        self.search_assignment(&mut Mt19937::new(rng.next_words(1)[0]))
    }
}

impl<T: SeededSearch> Sampler for T {
    fn n_rows(&self) -> usize {
        self.shape().0
    }

    fn splits_per_repeat(&self) -> usize {
        self.shape().1
    }

    fn draw_plan(&self, rng: &mut dyn BitGenerator) -> Result<Plan> {
        self.search_next_repeat(rng)?.to_plan()
    }

    fn skip_repeat(&self, rng: &mut dyn BitGenerator) -> Result<()> {
        rng.next_words(1);
        Ok(())
    }

    fn draw_assignment(&self, rng: &mut dyn BitGenerator) -> Result<Option<Assignment>> {
        self.search_next_repeat(rng).map(Some)
    }
}

/// Draws the next repeat, and the one after it on a second thread if that is faster and
/// `max_repeats` allows it.
///
/// It suits a sampler whose draw is single-threaded, is much slower than a skip, and uses little
/// enough memory for two concurrent draws.
pub fn draw_plans_in_parallel(
    sampler: &dyn Sampler,
    rng: &mut dyn BitGenerator,
    max_repeats: usize,
) -> Result<Vec<Plan>> {
    let work = 4 * sampler.n_rows();
    let is_parallel = max_repeats > 1 && threads::count_threads(work) > 1;
    let Some(mut copy) = is_parallel.then(|| rng.clone_if_native()).flatten() else {
        return Ok(vec![sampler.draw_plan(rng)?]);
    };
    let tasks: [(&mut dyn BitGenerator, bool); 2] = [(rng, true), (&mut copy, false)];
    let mut plans = threads::map_tasks(work, tasks, |(rng, is_later)| {
        if is_later {
            sampler.skip_repeat(rng)?;
        }
        sampler.draw_plan(rng)
    })?;
    plans.reverse();
    Ok(plans)
}

//! Random access to the splits of a scheme.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use num_bigint::BigUint;
use num_traits::{ToPrimitive, Zero};

use super::{Assignment, Plan, PlanSource, Sampler, SplitIterator};
use crate::error::ensure;
use crate::random::BitGenerator;
use crate::runtime::interrupt::InterruptChecker;
use crate::{Error, Result};

/// The generator state is saved at this many evenly spaced repeats, and at as many again near the
/// requested repeat.
const N_CHECKPOINTS: usize = 512;

/// The splits of a [`PlanSource`], with thread-safe random access.
pub struct SplitSequence {
    source: PlanSource,
    splits_per_repeat: BigUint,
    /// The generator state before the first repeat.
    initial_generator: Option<Arc<dyn BitGenerator>>,
    /// Accessed only with `try_lock`, so that neither another thread nor a `fork` can block a
    /// caller.
    cache: Mutex<RepeatCache>,
}

#[derive(Default)]
struct RepeatCache {
    /// The generator state before some of the repeats.
    checkpoints: BTreeMap<usize, Arc<dyn BitGenerator>>,
    /// The most recently drawn repeat, its plan, and the generator state after it.
    latest: Option<(usize, Arc<Plan>, Arc<dyn BitGenerator>)>,
}

impl SplitSequence {
    /// Returns the sequence of a source that needs no generator. Fails for a sampled source.
    pub fn from_fixed_source(source: PlanSource) -> Result<Self> {
        ensure!(
            !matches!(source, PlanSource::Sampled(..)),
            "generator is None, but a random scheme requires one."
        );
        Self::new(source, None)
    }

    /// Returns the sequence that `source` draws from `rng`. Unless `is_private` is true, `rng` is
    /// advanced as if every split had been drawn.
    pub fn from_generator(
        source: PlanSource,
        rng: &mut dyn BitGenerator,
        is_private: bool,
    ) -> Result<Self> {
        let PlanSource::Sampled(sampler, n_repeats) = &source else {
            return Self::from_fixed_source(source);
        };
        if *n_repeats == 1 && sampler.splits_per_repeat() > 1 {
            // The fold ids use less memory than the sampler's inputs.
            return Self::from_fixed_source(sampler.draw_plan(rng)?.into());
        }
        let initial_generator = rng.try_clone()?.into();
        if !is_private {
            skip_repeats(sampler.as_ref(), rng, *n_repeats, &mut InterruptChecker::default())?;
        }
        Self::new(source, Some(initial_generator))
    }

    fn new(source: PlanSource, initial_generator: Option<Arc<dyn BitGenerator>>) -> Result<Self> {
        let splits_per_repeat = match &source {
            PlanSource::Fixed(plan) => plan.subsets.count()?,
            PlanSource::Sampled(sampler, _) => sampler.splits_per_repeat().into(),
            PlanSource::Recorded(assignments) => assignments[0].n_splits().into(),
        };
        Ok(Self { source, splits_per_repeat, initial_generator, cache: Mutex::default() })
    }

    /// Returns the source of the plans.
    pub fn source(&self) -> &PlanSource {
        &self.source
    }

    /// Returns the generator state before the first repeat, if repeats are drawn on demand.
    pub fn initial_generator(&self) -> Option<&dyn BitGenerator> {
        self.initial_generator.as_deref()
    }

    /// Returns the number of rows that are split.
    pub fn n_rows(&self) -> usize {
        self.source.n_rows()
    }

    /// Returns the number of splits in each repeat.
    pub fn splits_per_repeat(&self) -> &BigUint {
        &self.splits_per_repeat
    }

    /// Returns the number of splits over all repeats.
    pub fn n_splits(&self) -> BigUint {
        &self.splits_per_repeat * self.source.n_repeats()
    }

    /// Returns the repeat of a split and its index in that repeat. Fails if it is out of range.
    pub fn locate_split(&self, split_index: &BigUint) -> Result<(usize, BigUint)> {
        let repeat = (!self.splits_per_repeat.is_zero())
            .then(|| (split_index / &self.splits_per_repeat).to_usize());
        let repeat = repeat.flatten().filter(|&repeat| repeat < self.source.n_repeats());
        let repeat = repeat.ok_or_else(|| {
            Error::Invalid(format!(
                "Split index {split_index} is out of range for {} splits.",
                &self.splits_per_repeat * self.source.n_repeats()
            ))
        })?;
        Ok((repeat, split_index % &self.splits_per_repeat))
    }

    /// Returns the plan that contains a split, and the units that the split tests.
    pub fn find_split(&self, split_index: &BigUint) -> Result<(Arc<Plan>, Vec<u32>)> {
        let (repeat, offset) = self.locate_split(split_index)?;
        let plan = self.get_plan(repeat)?;
        let tested = plan.subsets.unrank_subset(&offset, &mut InterruptChecker::default())?;
        Ok((plan, tested))
    }

    /// Returns the plan of `repeat`, which must be in range, and draws it unless it is cached.
    pub fn get_plan(&self, repeat: usize) -> Result<Arc<Plan>> {
        match &self.source {
            PlanSource::Fixed(plan) => Ok(plan.clone()),
            PlanSource::Recorded(assignments) => assignments[repeat].to_plan().map(Arc::new),
            PlanSource::Sampled(sampler, _) => {
                let latest = self.cache.try_lock().ok().and_then(|cache| cache.latest.clone());
                if let Some((_, plan, _)) = latest.filter(|latest| latest.0 == repeat) {
                    return Ok(plan);
                }
                let mut rng = self.restore_generator_at(sampler.as_ref(), repeat)?;
                let plan = Arc::new(sampler.draw_plan(rng.as_mut())?);
                if let Ok(mut cache) = self.cache.try_lock() {
                    cache.latest = Some((repeat, plan.clone(), rng.into()));
                }
                Ok(plan)
            }
        }
    }

    /// Returns the search result of `repeat`, or `None` if the scheme does not search.
    pub fn find_assignment(&self, repeat: usize) -> Result<Option<Assignment>> {
        match &self.source {
            PlanSource::Fixed(_) => Ok(None),
            PlanSource::Recorded(assignments) => Ok(assignments.get(repeat).cloned()),
            PlanSource::Sampled(sampler, _) => sampler
                .draw_assignment(self.restore_generator_at(sampler.as_ref(), repeat)?.as_mut()),
        }
    }

    /// Returns an iterator over at most `len` splits from index `start`, and the private generator
    /// that it must draw from.
    pub fn iterate_from(
        &self,
        start: &BigUint,
        len: usize,
    ) -> Result<(SplitIterator, Option<Box<dyn BitGenerator>>)> {
        let (source, repeat) = (self.source.clone(), self.locate_split(start)?.0);
        let PlanSource::Sampled(sampler, _) = &self.source else {
            return Ok((
                SplitIterator::from_split(source, repeat, self.find_split(start)?, len),
                None,
            ));
        };
        let mut rng = self.restore_generator_at(sampler.as_ref(), repeat)?;
        let plan = sampler.draw_plan(rng.as_mut())?;
        let tested = plan
            .subsets
            .unrank_subset(&(start % &self.splits_per_repeat), &mut InterruptChecker::default())?;
        Ok((SplitIterator::from_split(source, repeat, (plan.into(), tested), len), Some(rng)))
    }

    /// Returns the generator state before `repeat`, by advancing from the nearest checkpoint and
    /// saving new checkpoints.
    fn restore_generator_at(
        &self,
        sampler: &dyn Sampler,
        repeat: usize,
    ) -> Result<Box<dyn BitGenerator>> {
        let initial_generator =
            self.initial_generator.clone().expect("a sampled source has a generator");
        let nearest = self.cache.try_lock().ok().and_then(|cache| {
            let saved =
                cache.checkpoints.range(..=repeat).next_back().map(|(&index, rng)| (index, rng));
            let latest = cache.latest.as_ref().map(|(latest, _, rng)| (latest + 1, rng));
            let usable = saved.into_iter().chain(latest).filter(|&(index, _)| index <= repeat);
            usable.max_by_key(|&(index, _)| index).map(|(index, rng)| (index, rng.clone()))
        });
        let (mut current_repeat, saved) = nearest.unwrap_or((0, initial_generator));
        let (mut rng, mut checker) = (saved.try_clone()?, InterruptChecker::default());

        let fine = self.source.n_repeats().div_ceil(N_CHECKPOINTS * N_CHECKPOINTS);
        let coarse = self.source.n_repeats().div_ceil(N_CHECKPOINTS).next_multiple_of(fine);
        let is_near = |index: usize| index / coarse == repeat / coarse;
        while current_repeat < repeat {
            let stride = if is_near(current_repeat) { fine } else { coarse };
            let stop = repeat.min((current_repeat + 1).next_multiple_of(stride));
            skip_repeats(sampler, rng.as_mut(), stop - current_repeat, &mut checker)?;
            current_repeat = stop;
            if current_repeat % stride == 0 {
                let copy = rng.try_clone()?.into();
                if let Ok(mut cache) = self.cache.try_lock() {
                    if cache.checkpoints.len() > 3 * N_CHECKPOINTS {
                        cache.checkpoints.retain(|&index, _| index % coarse == 0 || is_near(index));
                    }
                    cache.checkpoints.insert(current_repeat, copy);
                }
            }
        }
        Ok(rng)
    }
}

fn skip_repeats(
    sampler: &dyn Sampler,
    rng: &mut dyn BitGenerator,
    n_repeats: usize,
    checker: &mut InterruptChecker,
) -> Result<()> {
    (0..n_repeats).try_for_each(|_| {
        checker.advance(sampler.n_rows())?;
        sampler.skip_repeat(rng)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::output::to_vec;
    use crate::random::Mt19937;
    use crate::schemes::kfold::ShuffledKFold;

    const N_REPEATS: usize = 3000;

    fn make_source() -> PlanSource {
        PlanSource::from_sampler(ShuffledKFold { n_rows: 9, n_folds: 3 }, N_REPEATS)
    }

    fn collect_test_sets(mut iterator: SplitIterator, rng: &mut dyn BitGenerator) -> Vec<Vec<u32>> {
        let mut tests = Vec::new();
        loop {
            if iterator.needs_draw() {
                iterator.draw_repeats(rng, true).unwrap();
            }
            let Some(split) = iterator.next_split().unwrap() else { return tests };
            tests.push(to_vec(&split.test).unwrap());
        }
    }

    #[test]
    fn random_access_equals_sequential_iteration() {
        let (mut sequential, mut shared) = (Mt19937::new(4), Mt19937::new(4));
        let expected = collect_test_sets(SplitIterator::new(make_source()), &mut sequential);
        let sequence = SplitSequence::from_generator(make_source(), &mut shared, false).unwrap();
        assert_eq!((expected.len(), shared.state()), (3 * N_REPEATS, sequential.state()));

        let scattered = (0..expected.len()).map(|iteration| iteration * 7919 % expected.len());
        for split_index in (0..expected.len()).rev().chain(scattered) {
            let (plan, tested) = sequence.find_split(&split_index.into()).unwrap();
            assert_eq!(
                to_vec(&plan.compute_split(&tested).unwrap().test).unwrap(),
                expected[split_index]
            );
        }
        assert!(sequence.find_split(&expected.len().into()).is_err());

        let (iterator, rng) = sequence.iterate_from(&100u32.into(), 7).unwrap();
        assert_eq!(collect_test_sets(iterator, rng.unwrap().as_mut()), expected[100..107]);
    }
}

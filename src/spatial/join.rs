//! A dual-tree search for the points of one block that are within a distance of other blocks.
//!
//! The larger of the two nodes is split. A search per point would instead visit every leaf of a
//! ring that is just out of range, once for each point of a cluster at its centre.

use super::tree::{BoundingBox, KdTree, TreeItem};
use crate::Result;
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::memory;

/// A tested node is split if its squared diameter is this many times that of the candidates.
const MIN_RATIO_TO_SPLIT_TESTED: f64 = 4.0;
/// The cost of comparing two bounding boxes, in steps of an [`InterruptChecker`].
const STEPS_PER_NODE: usize = 8;

/// The position of a row in `D` dimensions.
#[derive(Clone, Copy)]
pub struct SpatialPoint<const D: usize> {
    pub position: [f64; D],
    pub row: u32,
}

impl<const D: usize> TreeItem<D> for SpatialPoint<D> {
    const LEAF_SIZE: usize = 64;

    #[inline(always)]
    fn bounds(&self) -> BoundingBox<D> {
        BoundingBox { low: self.position, high: self.position }
    }
}

/// The tree of a block's points, or one of its subtrees.
pub type PointTree<'a, const D: usize> = KdTree<'a, D, SpatialPoint<D>>;

/// Collects the neighbours in one block of candidates at a time.
pub struct DistanceJoin {
    squared_distance: f64,
    /// For each point of the current block, whether it is in `neighbours`.
    is_point_added: Vec<bool>,
    /// For each node of the current block, whether all its points are known to be in `neighbours`.
    is_node_added: Vec<bool>,
    neighbours: Vec<u32>,
    checker: InterruptChecker,
}

impl DistanceJoin {
    /// Creates a search for the points within the square root of `squared_distance`.
    pub fn new(squared_distance: f64) -> Self {
        Self {
            squared_distance,
            is_point_added: Vec::new(),
            is_node_added: Vec::new(),
            neighbours: Vec::new(),
            checker: InterruptChecker::default(),
        }
    }

    /// Makes `candidates` the current block. The other methods take only that tree.
    pub fn start_block<const D: usize>(&mut self, candidates: PointTree<D>) -> Result<()> {
        for (flags, len) in [
            (&mut self.is_point_added, candidates.items.len()),
            (&mut self.is_node_added, candidates.nodes.len()),
        ] {
            flags.clear();
            memory::reserve(flags, len)?;
            flags.resize(len, false);
        }
        memory::reserve(&mut self.neighbours, candidates.items.len())?;
        self.checker.advance(STEPS_PER_NODE + candidates.items.len())
    }

    /// Returns the rows that were added in all blocks, each once.
    pub fn into_neighbours(self) -> Vec<u32> {
        self.neighbours
    }

    /// Adds every point of `candidates`.
    pub fn add_all<const D: usize>(&mut self, candidates: PointTree<D>) {
        if std::mem::replace(&mut self.is_node_added[candidates.node], true) {
            return;
        }
        let flags = &mut self.is_point_added[candidates.offset..];
        for (point, is_added) in candidates.items.iter().zip(flags) {
            if !std::mem::replace(is_added, true) {
                self.neighbours.push(point.row);
            }
        }
    }

    /// Adds the points of `candidates` that are within the distance of a point of `tested`. Returns
    /// true only if all of `candidates` is then added.
    pub fn add_neighbours<const D: usize>(
        &mut self,
        candidates: PointTree<D>,
        tested: PointTree<D>,
    ) -> Result<bool> {
        self.checker.advance(STEPS_PER_NODE)?;
        let (bounds, tested_bounds) = (candidates.bounds(), tested.bounds());
        if self.is_node_added[candidates.node]
            || bounds.compute_min_squared_distance(tested_bounds) > self.squared_distance
        {
            return Ok(self.is_node_added[candidates.node]);
        }
        if bounds.compute_max_squared_distance(tested_bounds) <= self.squared_distance {
            self.add_all(candidates);
        } else if tested_bounds.squared_diameter()
            > MIN_RATIO_TO_SPLIT_TESTED * bounds.squared_diameter()
        {
            self.split_test_node(candidates, tested)?;
        } else if let Some([left, right]) = candidates.children() {
            self.is_node_added[candidates.node] =
                self.add_neighbours(left, tested)? & self.add_neighbours(right, tested)?;
        } else {
            self.search_each_point(candidates, tested)?;
        }
        Ok(self.is_node_added[candidates.node])
    }

    /// Compares `candidates` with each child of `tested`, or with each point if it is a leaf.
    fn split_test_node<const D: usize>(
        &mut self,
        candidates: PointTree<D>,
        tested: PointTree<D>,
    ) -> Result<()> {
        if let Some(children) = tested.children_by_distance(candidates.bounds()) {
            for (_, child) in children {
                self.add_neighbours(candidates, child)?;
            }
        } else {
            for point in tested.items {
                if self.add_neighbours(candidates, KdTree::new(&[*point], &[point.bounds()]))? {
                    break;
                }
            }
        }
        Ok(())
    }

    fn search_each_point<const D: usize>(
        &mut self,
        candidates: PointTree<D>,
        tested: PointTree<D>,
    ) -> Result<()> {
        let (squared_distance, mut are_all_added) = (self.squared_distance, true);
        let flags = &mut self.is_point_added[candidates.offset..];
        for (point, is_added) in candidates.items.iter().zip(flags).filter(|(_, added)| !**added) {
            let (bounds, mut steps) = (point.bounds(), 1);
            *is_added = tested.search_within_distance(&bounds, squared_distance, &mut |others| {
                steps += others.len();
                others.iter().any(|other| {
                    other.bounds().compute_max_squared_distance(&bounds) <= squared_distance
                })
            });
            self.neighbours.extend(is_added.then_some(point.row));
            are_all_added &= *is_added;
            self.checker.advance(steps)?;
        }
        self.is_node_added[candidates.node] = are_all_added;
        Ok(())
    }
}

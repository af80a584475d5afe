//! A k-d tree of bounding boxes, over points or over blocks.

use crate::Result;
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::memory;

/// An axis-aligned bounding box in `D` dimensions.
#[derive(Clone, Copy)]
pub struct BoundingBox<const D: usize> {
    pub low: [f64; D],
    pub high: [f64; D],
}

impl<const D: usize> BoundingBox<D> {
    const EMPTY: Self = Self { low: [f64::INFINITY; D], high: [f64::NEG_INFINITY; D] };

    #[inline(always)]
    fn union(self, other: Self) -> Self {
        Self {
            low: std::array::from_fn(|axis| select_min(self.low[axis], other.low[axis])),
            high: std::array::from_fn(|axis| select_max(self.high[axis], other.high[axis])),
        }
    }

    /// Returns the minimum squared distance between a point in `self` and a point in `other`.
    #[inline(always)]
    pub fn compute_min_squared_distance(&self, other: &Self) -> f64 {
        sum_squares::<D>(|axis| {
            select_max(
                select_max(self.low[axis] - other.high[axis], other.low[axis] - self.high[axis]),
                0.0,
            )
        })
    }

    /// Returns the maximum squared distance between a point in `self` and a point in `other`.
    #[inline(always)]
    pub fn compute_max_squared_distance(&self, other: &Self) -> f64 {
        sum_squares::<D>(|axis| {
            select_max(self.high[axis] - other.low[axis], other.high[axis] - self.low[axis])
        })
    }

    /// Returns the squared length of the diagonal.
    #[inline(always)]
    pub fn squared_diameter(&self) -> f64 {
        sum_squares::<D>(|axis| self.high[axis] - self.low[axis])
    }
}

// These compile to one instruction each, because they do not handle NaN.
#[inline(always)]
fn select_min(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

#[inline(always)]
fn select_max(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

#[inline(always)]
fn sum_squares<const D: usize>(component: impl Fn(usize) -> f64) -> f64 {
    (1..D).fold(component(0) * component(0), |sum, axis| sum + component(axis) * component(axis))
}

/// An element of a tree.
pub trait TreeItem<const D: usize> {
    /// A node with no more items than this is not split.
    const LEAF_SIZE: usize;
    /// Returns the bounding box of the item.
    fn bounds(&self) -> BoundingBox<D>;
}

/// Returns the node count of a tree over `len` items with at most `leaf_size` per leaf. The
/// children of node `i` are nodes `2i + 1` and `2i + 2`.
pub fn count_nodes(len: usize, leaf_size: usize) -> usize {
    2 * len.div_ceil(leaf_size).next_power_of_two() - 1
}

/// Allocates `n_nodes` empty nodes.
pub fn allocate_nodes<const D: usize>(n_nodes: usize) -> Result<Vec<BoundingBox<D>>> {
    memory::allocate_filled(BoundingBox::EMPTY, n_nodes)
}

/// Builds the subtree rooted at `node`: reorders `items` by recursive median splits along the
/// widest axis, and writes the bounding boxes to `nodes`.
pub fn build_tree<const D: usize, T: TreeItem<D>>(
    items: &mut [T],
    nodes: &mut [BoundingBox<D>],
    node: usize,
    checker: &mut InterruptChecker,
) -> Result<()> {
    let bounds = items.iter().map(T::bounds).fold(BoundingBox::EMPTY, BoundingBox::union);
    nodes[node] = bounds;
    checker.advance(4 * items.len())?;
    if items.len() <= T::LEAF_SIZE {
        return Ok(());
    }
    let width = |axis: usize| bounds.high[axis] - bounds.low[axis];
    let axis =
        (1..D).fold(0, |widest, axis| if width(axis) > width(widest) { axis } else { widest });
    let middle = items.len() / 2;
    items.select_nth_unstable_by(middle, |a, b| {
        a.bounds().low[axis].total_cmp(&b.bounds().low[axis])
    });
    let (left, right) = items.split_at_mut(middle);
    build_tree(left, nodes, 2 * node + 1, checker)?;
    build_tree(right, nodes, 2 * node + 2, checker)
}

/// A subtree of the items and nodes that [`build_tree`] has arranged.
#[derive(Clone, Copy)]
pub struct KdTree<'a, const D: usize, T> {
    /// The items of this subtree.
    pub items: &'a [T],
    /// The index of the first of `items` in the entire tree.
    pub offset: usize,
    /// The nodes of the entire tree.
    pub nodes: &'a [BoundingBox<D>],
    /// The index of this subtree's root in `nodes`.
    pub node: usize,
}

impl<'a, const D: usize, T: TreeItem<D>> KdTree<'a, D, T> {
    /// Returns the entire tree.
    pub fn new(items: &'a [T], nodes: &'a [BoundingBox<D>]) -> Self {
        Self { items, offset: 0, nodes, node: 0 }
    }

    /// Returns the bounding box of the items.
    #[inline(always)]
    pub fn bounds(&self) -> &'a BoundingBox<D> {
        &self.nodes[self.node]
    }

    /// Returns the two subtrees, or `None` for a leaf.
    #[inline(always)]
    pub fn children(&self) -> Option<[Self; 2]> {
        if self.items.len() <= T::LEAF_SIZE {
            return None;
        }
        let (left, right) = self.items.split_at(self.items.len() / 2);
        let offset = self.offset + left.len();
        Some([
            Self { items: left, node: 2 * self.node + 1, ..*self },
            Self { items: right, offset, node: 2 * self.node + 2, ..*self },
        ])
    }

    /// Returns [`Self::children`] with their squared distances from `target`, the nearer first.
    #[inline(always)]
    pub fn children_by_distance(&self, target: &BoundingBox<D>) -> Option<[(f64, Self); 2]> {
        let [left, right] = self.children()?;
        let left = (left.bounds().compute_min_squared_distance(target), left);
        let right = (right.bounds().compute_min_squared_distance(target), right);
        Some(if right.0 < left.0 { [right, left] } else { [left, right] })
    }

    /// Returns true if all of `target` is within squared distance `squared_radius` of every item of
    /// some node, or if `visit_leaf` returns true for a leaf within that distance. Nearer children
    /// are visited first.
    #[inline]
    pub fn search_within_distance(
        &self,
        target: &BoundingBox<D>,
        squared_radius: f64,
        visit_leaf: &mut impl FnMut(&[T]) -> bool,
    ) -> bool {
        self.bounds().compute_min_squared_distance(target) <= squared_radius
            && self.search_subtree(target, squared_radius, visit_leaf)
    }

    fn search_subtree(
        &self,
        target: &BoundingBox<D>,
        squared_radius: f64,
        visit_leaf: &mut impl FnMut(&[T]) -> bool,
    ) -> bool {
        if self.bounds().compute_max_squared_distance(target) <= squared_radius {
            return true;
        }
        let Some(children) = self.children_by_distance(target) else {
            return visit_leaf(self.items);
        };
        children.iter().any(|(distance, child)| {
            *distance <= squared_radius && child.search_subtree(target, squared_radius, visit_leaf)
        })
    }
}

//! Finds the rows that lie within a distance of a test row.
//!
//! A block is in one fold, so only points in different blocks are compared: first the blocks'
//! bounding boxes, and then the trees of each two blocks within the distance.

use std::ops::Range;

use super::join::{DistanceJoin, PointTree, SpatialPoint};
use super::tree::{self, BoundingBox, KdTree, TreeItem};
use super::{CoordinateSystem, compute_chord_length, to_unit_vector};
use crate::Result;
use crate::encoding::Labels;
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::{interrupt, memory, threads};

/// Finds the rows that lie within a distance of a fold of blocks.
pub struct NeighbourIndex(IndexByDimension);

enum IndexByDimension {
    Plane(BlockIndex<2>),
    Sphere(BlockIndex<3>),
}

impl NeighbourIndex {
    /// Builds a tree per block. `distance` is in metres for geographic coordinates.
    pub fn new(coordinates: CoordinateSystem, blocks: &Labels, distance: f64) -> Result<Self> {
        Ok(Self(if coordinates.is_geographic {
            IndexByDimension::Sphere(BlockIndex::new(
                coordinates,
                blocks,
                compute_chord_length(distance),
                to_unit_vector,
            )?)
        } else {
            IndexByDimension::Plane(BlockIndex::new(coordinates, blocks, distance, |x, y| [x, y])?)
        }))
    }

    /// Returns the rows outside `fold` that are within the distance of a row in it.
    pub fn find_neighbours(&self, block_fold_ids: &Labels, fold: usize) -> Result<Vec<u32>> {
        match &self.0 {
            IndexByDimension::Plane(index) => index.find_neighbours(block_fold_ids, fold),
            IndexByDimension::Sphere(index) => index.find_neighbours(block_fold_ids, fold),
        }
    }
}

#[derive(Clone)]
struct SpatialBlock<const D: usize> {
    bounds: BoundingBox<D>,
    points: Range<usize>,
    nodes: Range<usize>,
}

impl<const D: usize> TreeItem<D> for SpatialBlock<D> {
    const LEAF_SIZE: usize = 2;

    #[inline(always)]
    fn bounds(&self) -> BoundingBox<D> {
        self.bounds
    }
}

struct BlockIndex<const D: usize> {
    blocks: Vec<SpatialBlock<D>>,
    /// The points and the nodes of each block's tree, block after block.
    points: Vec<SpatialPoint<D>>,
    nodes: Vec<BoundingBox<D>>,
    /// The square of the distance.
    squared_distance: f64,
}

impl<const D: usize> BlockIndex<D> {
    fn new(
        coordinates: CoordinateSystem,
        blocks: &Labels,
        distance: f64,
        project: fn(f64, f64) -> [f64; D],
    ) -> Result<Self> {
        let (rows, counts) = (blocks.sort_by_label(|row| row as u32)?, blocks.counts()?);
        let n_nodes = |count: u32| tree::count_nodes(count as usize, SpatialPoint::<D>::LEAF_SIZE);
        let mut points =
            memory::allocate_filled(SpatialPoint { position: [0.0; D], row: 0 }, rows.len())?;
        let mut nodes = tree::allocate_nodes(counts.iter().copied().map(n_nodes).sum())?;

        let (mut rest_rows, mut rest_points, mut rest_nodes) =
            (&rows[..], &mut points[..], &mut nodes[..]);
        let tasks = counts.chunks(compute_task_len(counts.len())).map(|counts| {
            let len = counts.iter().map(|&count| count as usize).sum();
            let n_nodes = counts.iter().copied().map(n_nodes).sum();
            (
                counts,
                rest_rows.split_off(..len),
                rest_points.split_off_mut(..len),
                rest_nodes.split_off_mut(..n_nodes),
            )
        });
        threads::for_each(8 * rows.len(), tasks, |(counts, rows, points, nodes)| {
            let ((rows, mut points), mut nodes) =
                rows.zip(points).zip(nodes).expect("the counts add up");
            for (index, (point, &row)) in points.iter_mut().zip(rows).enumerate() {
                let prefetch_row = rows.get(index + 16).map_or(0, |&row| row as usize);
                memory::prefetch(coordinates.x, prefetch_row);
                memory::prefetch(coordinates.y, prefetch_row);
                *point = SpatialPoint {
                    position: project(coordinates.x[row as usize], coordinates.y[row as usize]),
                    row,
                };
            }
            let mut checker = InterruptChecker::default();
            counts.iter().try_for_each(|&count| {
                let block_tree = points
                    .split_off_mut(..count as usize)
                    .zip(nodes.split_off_mut(..n_nodes(count)));
                block_tree.map_or(Ok(()), |(points, nodes)| {
                    tree::build_tree(points, nodes, 0, &mut checker)
                })
            })
        })?;

        let (mut point, mut node) = (0, 0);
        let blocks = memory::collect(counts.iter().map(|&count| {
            let (points, node_range) = (point..point + count as usize, node..node + n_nodes(count));
            (point, node) = (points.end, node_range.end);
            SpatialBlock { bounds: nodes[node_range.start], points, nodes: node_range }
        }))?;
        Ok(Self { blocks, points, nodes, squared_distance: distance * distance })
    }

    fn get_tree(&self, block: &SpatialBlock<D>) -> PointTree<'_, D> {
        KdTree::new(&self.points[block.points.clone()], &self.nodes[block.nodes.clone()])
    }

    /// Adds the rows of `block` that are within the distance of a row in a tested block to `join`.
    fn add_neighbours(
        &self,
        block: &SpatialBlock<D>,
        tested: &KdTree<D, SpatialBlock<D>>,
        join: &mut DistanceJoin,
    ) -> Result<()> {
        let (candidates, mut status) = (self.get_tree(block), Ok(false));
        join.start_block(candidates)?;
        let are_all_neighbours =
            tested.search_within_distance(&block.bounds, self.squared_distance, &mut |others| {
                others.iter().any(|other| {
                    status = join.add_neighbours(candidates, self.get_tree(other));
                    !matches!(status, Ok(false))
                })
            });
        status?;
        if are_all_neighbours {
            join.add_all(candidates);
        }
        Ok(())
    }

    fn find_neighbours(&self, block_fold_ids: &Labels, fold: usize) -> Result<Vec<u32>> {
        let is_tested = |block: usize| block_fold_ids.get(block) == fold;
        let mut items = memory::with_capacity(block_fold_ids.counts()?[fold] as usize)?;
        items.extend(
            (0..self.blocks.len())
                .filter(|&index| is_tested(index))
                .map(|index| self.blocks[index].clone()),
        );
        let mut nodes =
            tree::allocate_nodes(tree::count_nodes(items.len(), SpatialBlock::<D>::LEAF_SIZE))?;
        tree::build_tree(&mut items, &mut nodes, 0, &mut InterruptChecker::default())?;
        let tested = KdTree::new(&items, &nodes);

        let tasks = threads::split_range(self.blocks.len(), compute_task_len(self.blocks.len()));
        let found = threads::map_tasks(8 * self.points.len(), tasks, |blocks| {
            interrupt::check_pending()?;
            let mut join = DistanceJoin::new(self.squared_distance);
            for block in blocks.filter(|&block| !is_tested(block)) {
                self.add_neighbours(&self.blocks[block], &tested, &mut join)?;
            }
            Ok(join.into_neighbours())
        })?;
        let mut neighbours = memory::with_capacity(found.iter().map(Vec::len).sum())?;
        neighbours.extend(found.iter().flatten());
        Ok(neighbours)
    }
}

/// Returns the blocks per task. The work per block varies, so short tasks balance the threads.
fn compute_task_len(n_blocks: usize) -> usize {
    n_blocks.div_ceil(64).clamp(1, 4096)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{make_random_values, run_on_every_back_end};

    #[test]
    fn neighbours_equal_brute_force_search() {
        let [x, y] = [3000, 3001].map(|len| {
            make_random_values(len, 200)[..3000]
                .iter()
                .map(|&index| index.into())
                .collect::<Vec<f64>>()
        });
        let coordinates = CoordinateSystem { x: &x, y: &y, is_geographic: false };
        for (size, distance) in [(70.0, 5.0), (9.0, 13.0), (1.0, 2.0), (70.0, 90.0)] {
            let blocks = coordinates.assign_blocks(size).unwrap();
            let folds =
                Labels::new((0..blocks.n_labels() as u32).map(|block| block % 7).collect(), 7);
            let (tested, others): (Vec<_>, Vec<_>) =
                (0..3000).partition(|&row| blocks.get(row).is_multiple_of(7));
            let is_near = |&a: &usize| {
                tested
                    .iter()
                    .any(|&b| (x[a] - x[b]).powi(2) + (y[a] - y[b]).powi(2) <= distance * distance)
            };
            let expected: Vec<_> =
                others.into_iter().filter(is_near).map(|row| row as u32).collect();
            run_on_every_back_end(|| {
                let mut neighbours = BlockIndex::new(coordinates, &blocks, distance, |x, y| [x, y])
                    .unwrap()
                    .find_neighbours(&folds, 0)
                    .unwrap();
                neighbours.sort_unstable();
                assert_eq!(neighbours, expected);
            });
        }
    }

    #[test]
    fn ring_around_cluster_equals_brute_force_search() {
        let radii = make_random_values(4000, 1000);
        let (x, y): (Vec<f64>, Vec<f64>) = (0..4000)
            .map(|row| {
                let radius = if row < 2000 { f64::from(radii[row]) * 1e-6 } else { 1.0 };
                let (sine, cosine) = libm::sincos(row as f64);
                (radius * cosine, radius * sine)
            })
            .unzip();
        let coordinates = CoordinateSystem { x: &x, y: &y, is_geographic: false };
        let blocks = Labels::new((0..4000).map(|row| u32::from(row >= 2000)).collect(), 2);
        let folds = Labels::new(vec![0u32, 1], 2);
        for distance in [0.998, 0.999_005, 0.9995, 1.0] {
            let index = NeighbourIndex::new(coordinates, &blocks, distance).unwrap();
            for (fold, tested, others) in [(0, 0..2000, 2000..4000), (1, 2000..4000, 0..2000)] {
                let is_near = |&a: &usize| {
                    tested.clone().any(|b: usize| {
                        (x[a] - x[b]).powi(2) + (y[a] - y[b]).powi(2) <= distance * distance
                    })
                };
                let mut neighbours = index.find_neighbours(&folds, fold).unwrap();
                neighbours.sort_unstable();
                assert!(neighbours.into_iter().eq(others.filter(is_near).map(|row| row as u32)));
            }
        }
    }
}

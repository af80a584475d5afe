//! Planar and geographic coordinates: their grid blocks, and neighbour queries.

mod join;
mod near;
mod tree;

use std::f64::consts::PI;

pub use near::NeighbourIndex;

use crate::Result;
use crate::encoding::{Labels, encode_numbers};
use crate::error::ensure;
use crate::runtime::{memory, threads, vectorized};

/// The mean radius of the Earth, in metres.
const EARTH_RADIUS: f64 = 6_371_008.8;
/// The maximum number of blocks along one axis, so that a block id fits 62 bits.
const MAX_BLOCKS_PER_AXIS: f64 = (1u32 << 31) as f64;

/// Finite coordinates. On the globe they are the longitude and the latitude, in degrees.
#[derive(Clone, Copy)]
pub struct CoordinateSystem<'a> {
    pub x: &'a [f64],
    pub y: &'a [f64],
    pub is_geographic: bool,
}

impl CoordinateSystem<'_> {
    /// Returns the grid block of each point, for blocks of side `size` (in metres if geographic).
    /// The grid does not depend on the data. Returns an error if an axis needs 2^31 blocks or more.
    pub fn assign_blocks(self, size: f64) -> Result<Labels> {
        if self.is_geographic {
            self.assign_equal_area_blocks(size)
        } else {
            self.assign_square_blocks(size)
        }
    }

    fn assign_square_blocks(self, size: f64) -> Result<Labels> {
        let cells = |values: &[f64]| {
            vectorized!(_ => find_min_max(values)).map(|value| (value / size).floor())
        };
        let ([west, east], [south, north]) = (cells(self.x), cells(self.y));
        let (width, height) = (east - west + 1.0, north - south + 1.0);
        ensure!(
            width < MAX_BLOCKS_PER_AXIS && height < MAX_BLOCKS_PER_AXIS,
            "block_size={size} produces {:e} blocks along one axis, but the limit is 2**31 \
             blocks. Increase block_size.",
            width.max(height)
        );
        self.encode_blocks(
            #[inline(always)]
            move |x, y| {
                let (column, row) = ((x / size).floor() - west, (y / size).floor() - south);
                i64::from(row as i32) * width as i64 + i64::from(column as i32)
            },
        )
    }

    /// Divides latitude bands of height about `size` into blocks of area about `size` squared.
    fn assign_equal_area_blocks(self, size: f64) -> Result<Labels> {
        let n_bands = (PI * EARTH_RADIUS / size).round().max(1.0);
        let max_blocks_per_band =
            4.0 * PI * (EARTH_RADIUS / size).powi(2) * libm::sin(PI / 2.0 / n_bands);
        ensure!(
            max_blocks_per_band < MAX_BLOCKS_PER_AXIS,
            "block_size={size} is in metres, and produces {max_blocks_per_band:.1e} blocks per \
             latitude band, but the limit is 2**31 blocks. Increase block_size."
        );
        let band_of =
            move |latitude: f64| ((latitude + 90.0) / 180.0 * n_bands).floor().min(n_bands - 1.0);
        let count_blocks = move |band: f64| {
            (max_blocks_per_band * libm::sin((band + 0.5) * PI / n_bands)).round().max(1.0)
        };
        let [first, last] = vectorized!(_ => find_min_max(self.y)).map(band_of);
        let n_cached = (last - first + 1.0).min(self.y.len() as f64) as usize;
        let cached_counts =
            memory::collect((0..n_cached).map(|index| count_blocks(first + index as f64)))?;
        let (cached_counts, stride) = (cached_counts.as_slice(), max_blocks_per_band as i64 + 2);
        self.encode_blocks(
            #[inline(always)]
            move |longitude, latitude| {
                let band = band_of(latitude);
                let n_blocks = cached_counts
                    .get((band - first) as usize)
                    .copied()
                    .unwrap_or_else(|| count_blocks(band));
                // A pole is a single point, regardless of its longitude.
                let east =
                    if latitude.abs() == 90.0 { 0.0 } else { wrap_longitude(longitude) + 180.0 };
                (band - first) as i64 * stride
                    + (east / 360.0 * n_blocks).min(n_blocks - 1.0) as i64
            },
        )
    }

    fn encode_blocks(self, block_of: impl Fn(f64, f64) -> i64 + Copy + Sync) -> Result<Labels> {
        #[inline(always)]
        fn fill_block_ids(
            x: &[f64],
            y: &[f64],
            block_ids: &mut [i64],
            block_of: impl Fn(f64, f64) -> i64,
        ) {
            for ((block_id, &x), &y) in block_ids.iter_mut().zip(x).zip(y) {
                *block_id = block_of(x, y);
            }
        }
        let mut block_ids = memory::allocate_zeroed(self.x.len())?;
        threads::fill_chunks(&mut block_ids, |start, block_ids| {
            vectorized!(_ =>
                fill_block_ids(&self.x[start..], &self.y[start..], block_ids, block_of));
            Ok(())
        })?;
        encode_numbers(&block_ids)
    }
}

/// Maps a longitude to `[-180, 180)`.
#[inline(always)]
fn wrap_longitude(longitude: f64) -> f64 {
    if longitude >= 180.0 { longitude - 360.0 } else { longitude }
}

/// Converts degrees of longitude and latitude to a point on the unit sphere.
fn to_unit_vector(longitude: f64, latitude: f64) -> [f64; 3] {
    let (sine, cosine) = libm::sincos(wrap_longitude(longitude).to_radians());
    let (height, radius) = libm::sincos(latitude.to_radians());
    [radius * cosine, radius * sine, height]
}

/// Converts a great-circle distance in metres to a Euclidean distance on the unit sphere.
fn compute_chord_length(metres: f64) -> f64 {
    if metres >= PI * EARTH_RADIUS {
        f64::MAX
    } else {
        2.0 * libm::sin(metres / EARTH_RADIUS / 2.0)
    }
}

#[inline(always)]
fn find_min_max(values: &[f64]) -> [f64; 2] {
    use crate::encoding::Number;
    let (mut low, mut high) = (i64::MAX, i64::MIN);
    for value in values {
        (low, high) = (low.min(value.key()), high.max(value.key()));
    }
    if values.is_empty() { [0.0; 2] } else { [low, high].map(f64::from_key) }
}

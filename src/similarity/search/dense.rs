//! Cosine search on dense rows: a fixed-point screen of all pairs, then verification in float64.

use std::ops::Range;

use fearless_simd::Simd;

use super::driver::{MatchCollector, SearchOperands, run_search};
use super::metric::{self, LANE_COUNT};
use super::projection::PcaProjection;
use super::quantized::{PANEL_SIZE, QuantizedRows, TILE_HEIGHT, screen_tile};
use super::{SearchOptions, SimilarPair};
use crate::Result;
use crate::runtime::interrupt::InterruptChecker;
use crate::runtime::{memory, vectorized};
use crate::similarity::matrix::{MatrixView, iterate_set_bits};

/// The panels of a task's queries stay in the L2 cache while the targets stream past them.
const QUERIES_PER_TASK: usize = 16 * PANEL_SIZE;
/// Exceeds the error of a unit vector in `f32`, and that of a cosine in float64.
const ROUNDING_MARGIN: f64 = 1e-6;

struct DenseRows<'a> {
    matrix: MatrixView<'a>,
    scales: Vec<f64>,
    squared_norms: Vec<f64>,
    quantized: QuantizedRows,
}

pub fn find_pairs(
    matrices: &SearchOperands<MatrixView>,
    options: &SearchOptions,
) -> Result<Vec<SimilarPair>> {
    let projection = PcaProjection::fit_projection_if_cheaper(matrices, options.threshold)?;
    let rows = matrices.try_map(|matrix| DenseRows::new(*matrix, projection.as_ref()))?;
    let error =
        ROUNDING_MARGIN + projection.map_or(0.0, |projection| projection.compute_error_bound());
    let minimum = rows.queries.quantized.quantize_threshold(options.threshold, error);
    let row_counts = [matrices.queries.row_count, matrices.targets().row_count];
    let search = |queries: Range<usize>, collector: &mut MatchCollector| {
        // The kernel is inlined here, once per instruction set.
        vectorized!(simd => search_range(simd, &rows, queries, minimum, collector))
    };
    run_search(&rows, row_counts, QUERIES_PER_TASK, options, &search)
}

/// Returns the length of a row buffer.
pub fn get_padded_width(matrix: &MatrixView) -> usize {
    matrix.column_count.next_multiple_of(LANE_COUNT)
}

/// Writes `row` to `unit` with a norm of 1, or 0 for a row of zeros. Returns its scale and its
/// squared norm after scaling. `buffer` and `unit` have the padded width.
pub fn normalize_row(
    matrix: &MatrixView,
    row: usize,
    buffer: &mut [f64],
    unit: &mut [f32],
) -> Result<(f64, f64)> {
    vectorized!(_ => {
        matrix.read_scaled(row, 1.0, buffer)?;
        let max_magnitude = metric::find_max_magnitude(buffer.iter().copied());
        matrix.check_finite(row, max_magnitude)?;
        let scale = metric::compute_row_scale(max_magnitude);
        for value in &mut *buffer {
            *value *= scale;
        }
        let squared_norm = metric::compute_dot_product(buffer, buffer);
        let inverse_norm = if squared_norm > 0.0 { squared_norm.sqrt().recip() } else { 0.0 };
        for (unit, value) in unit.iter_mut().zip(&*buffer) {
            *unit = (value * inverse_norm) as f32;
        }
        Ok((scale, squared_norm))
    })
}

impl<'a> DenseRows<'a> {
    fn new(matrix: MatrixView<'a>, projection: Option<&PcaProjection>) -> Result<Self> {
        let (row_count, width) = (matrix.row_count, get_padded_width(&matrix));
        let screen_width = projection.map_or(matrix.column_count, PcaProjection::get_output_width);
        let mut quantized = QuantizedRows::new(row_count, screen_width)?;
        let (mut scales, mut squared_norms) =
            (memory::allocate_zeroed(row_count)?, memory::allocate_zeroed(row_count)?);
        let (mut buffer, mut units) =
            (memory::allocate_zeroed(width)?, memory::allocate_zeroed(PANEL_SIZE * width)?);
        let mut checker = InterruptChecker::default();
        for start in (0..row_count).step_by(PANEL_SIZE) {
            checker.advance(units.len())?;
            let panel = start..row_count.min(start + PANEL_SIZE);
            for (row, unit) in panel.clone().zip(units.chunks_mut(width)) {
                (scales[row], squared_norms[row]) = normalize_row(&matrix, row, &mut buffer, unit)?;
            }
            let projected = projection.map(|projection| projection.project_rows(&units));
            let projected = projected.transpose()?;
            let coordinates = projected.as_ref().unwrap_or(&units);
            for (row, coordinates) in panel.zip(coordinates.chunks(coordinates.len() / PANEL_SIZE))
            {
                if squared_norms[row] > 0.0 {
                    quantized.set_row(row, coordinates);
                }
            }
        }
        Ok(Self { matrix, scales, squared_norms, quantized })
    }
}

#[inline(always)]
fn search_range<S: Simd>(
    simd: S,
    rows: &SearchOperands<DenseRows>,
    query_range: Range<usize>,
    minimum: i32,
    collector: &mut MatchCollector,
) -> Result<()> {
    let (queries, targets) = (&rows.queries, rows.targets());
    let (target_count, width) = (targets.matrix.row_count, get_padded_width(&targets.matrix));
    let (mut query_values, mut target_values) =
        (memory::allocate_zeroed(width)?, memory::allocate_zeroed(width)?);
    let (mut loaded_query, mut checker) = (None, InterruptChecker::default());
    let first_panel = rows.get_first_target(query_range.start) / PANEL_SIZE;
    for panel_start in (first_panel * PANEL_SIZE..target_count).step_by(PANEL_SIZE) {
        let panel = targets.quantized.get_panel(panel_start);
        checker.advance(query_range.len() * panel.len())?;
        for tile_start in query_range.clone().step_by(TILE_HEIGHT) {
            if rows.get_first_target(tile_start) >= panel_start + PANEL_SIZE {
                break;
            }
            let query_panel = queries.quantized.get_panel(tile_start);
            let mask = screen_tile(simd, query_panel, tile_start / TILE_HEIGHT, panel, minimum);
            for bit in iterate_set_bits(mask) {
                let (query, target) =
                    (tile_start + bit / PANEL_SIZE, panel_start + bit % PANEL_SIZE);
                if query >= query_range.end
                    || !(rows.get_first_target(query)..target_count).contains(&target)
                {
                    continue;
                }
                checker.advance(width)?;
                if loaded_query.replace(query) != Some(query) {
                    queries.matrix.read_scaled(query, queries.scales[query], &mut query_values)?;
                }
                targets.matrix.read_scaled(target, targets.scales[target], &mut target_values)?;
                let similarity = metric::compute_cosine(
                    metric::compute_dot_product(&query_values, &target_values),
                    [queries.squared_norms[query], targets.squared_norms[target]],
                );
                collector.add_if_similar(query, target, similarity)?;
            }
        }
    }
    Ok(())
}

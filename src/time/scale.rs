//! The mapping between times and their keys, which are integers in the order of the times.

use std::fmt::{Display, LowerExp};

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::ToPrimitive;

use super::calendar::ResolvedTimestamp;
use super::decimal::{FIXED_ONE, round_to_float, to_fixed, to_ratio};
use super::{Calendar, CalendarPeriod, Duration, SECOND, TimeKind, TimeSize};
use crate::encoding::Number;
use crate::error::ensure;
use crate::{Error, Result};

/// The interpretation of a column's keys.
#[derive(Clone, PartialEq)]
pub enum TimeScale {
    /// A key is the number itself.
    Integer,
    /// A float stands for the decimal that it prints as, so that 0.3 less 0.1 is 0.2.
    Float64,
    Float32,
    Calendar(Calendar),
}

/// A coordinate on a scale, which need not be one of the times.
#[derive(Clone)]
pub enum TimePoint {
    Integer(i128),
    /// A number in fixed point, which is far faster than a ratio.
    Fixed(i128),
    Number(BigRational),
    ResolvedTimestamp(ResolvedTimestamp),
}

impl TimePoint {
    fn as_ratio(&self) -> BigRational {
        match self {
            Self::Integer(integer) => BigInt::from(*integer).into(),
            Self::Fixed(fixed) => BigRational::new((*fixed).into(), FIXED_ONE.into()),
            Self::Number(number) => number.clone(),
            Self::ResolvedTimestamp(moment) => BigInt::from(moment.instant).into(),
        }
    }

    #[inline]
    fn as_fixed(&self) -> Option<i128> {
        match *self {
            Self::Integer(integer) => integer.checked_mul(FIXED_ONE),
            Self::Fixed(fixed) => Some(fixed),
            _ => None,
        }
    }

    #[inline]
    fn from_float<F: Copy + Display + LowerExp>(float: F) -> Self {
        to_fixed(float).map_or_else(|| Self::Number(to_ratio(float)), Self::Fixed)
    }

    /// Formats a time of `kind` for an error message. A zoned date is given in UTC.
    pub fn format_as(&self, kind: TimeKind) -> String {
        let Some(instant) = self.instant() else {
            return self.as_ratio().to_f64().expect("a ratio is never NaN").to_string();
        };
        match jiff::Timestamp::from_nanosecond(instant / (SECOND / 1_000_000_000)) {
            Ok(date) if kind == TimeKind::Dates => date.to_string().replace('Z', ""),
            _ => format!("{} seconds", instant as f64 / SECOND as f64),
        }
    }

    /// Returns the attoseconds since 1970, if this point is a date.
    pub fn instant(&self) -> Option<i128> {
        if let Self::ResolvedTimestamp(moment) = self { Some(moment.instant) } else { None }
    }

    /// Returns the date `instant` attoseconds after 1970-01-01 UTC.
    pub fn from_instant(instant: i128) -> Self {
        Self::ResolvedTimestamp(ResolvedTimestamp::from_instant(instant))
    }
}

impl TimeScale {
    /// Returns the point that `key` represents.
    #[inline]
    pub fn to_point(&self, key: i128) -> TimePoint {
        match self {
            Self::Integer => TimePoint::Integer(key),
            Self::Float64 => TimePoint::from_float(f64::from_key(key as i64)),
            Self::Float32 => TimePoint::from_float(f32::from_key(key as i32)),
            Self::Calendar(calendar) => TimePoint::from_instant(key.saturating_mul(calendar.tick)),
        }
    }

    /// Returns the greatest key at or before `point`, and whether it equals `point`.
    #[inline]
    pub fn find_floor_key(&self, point: &TimePoint) -> (i128, bool) {
        match (self, point) {
            (Self::Integer, TimePoint::Integer(integer)) => (*integer, true),
            (Self::Calendar(calendar), TimePoint::ResolvedTimestamp(moment)) => {
                let key = moment.instant.div_euclid(calendar.tick);
                (key, key.checked_mul(calendar.tick) == Some(moment.instant))
            }
            (Self::Integer, &TimePoint::Fixed(fixed)) => {
                (fixed.div_euclid(FIXED_ONE), fixed % FIXED_ONE == 0)
            }
            _ => self.find_floor_key_of_number(point),
        }
    }

    /// Returns the least key at or after `point`.
    #[inline]
    pub fn find_ceiling_key(&self, point: &TimePoint) -> i128 {
        let (key, is_exact) = self.find_floor_key(point);
        key.saturating_add((!is_exact).into())
    }

    fn find_floor_key_of_number(&self, point: &TimePoint) -> (i128, bool) {
        let fixed = point.as_fixed();
        let round_ratio = || point.as_ratio().to_f64().expect("a ratio is never NaN");
        let nearest = fixed.map_or_else(round_ratio, round_to_float);
        let (key, is_finite) = match self {
            Self::Float64 => (nearest.key().into(), nearest.is_finite()),
            Self::Float32 => ((nearest as f32).key().into(), (nearest as f32).is_finite()),
            _ => {
                return (
                    to_saturated_i128(&point.as_ratio().floor()),
                    point.as_ratio().is_integer(),
                );
            }
        };
        if !is_finite {
            return (key, false);
        }
        // Only the float that the number rounds to needs an exact comparison.
        let rounded = self.to_point(key);
        let order = match rounded.as_fixed().zip(fixed) {
            Some((rounded, fixed)) => rounded.cmp(&fixed),
            None => rounded.as_ratio().cmp(&point.as_ratio()),
        };
        (key - i128::from(order.is_gt()), order.is_eq())
    }

    /// Returns whether equal keys of the two scales are equal times.
    pub fn has_same_keys(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Calendar(calendar), Self::Calendar(other)) => calendar.tick == other.tick,
            _ => self == other,
        }
    }

    /// Fails if a date or a duration in `first..=last` is too large for exact arithmetic.
    pub fn validate_key_range(&self, first: i128, last: i128) -> Result<()> {
        const MAX_YEARS: i128 = 1_000_000_000_000;
        let Self::Calendar(calendar) = self else { return Ok(()) };
        let years = first.saturating_abs().max(last) as f64 * calendar.tick as f64
            / (Duration::DAY as f64 * 365.2425);
        ensure!(
            years <= MAX_YEARS as f64,
            "groups has a time of {years:.1e} years, and distances are measured only up to \
             {MAX_YEARS:e} years. Drop the rows with such placeholder values."
        );
        Ok(())
    }

    /// Shifts `from` by each of `sizes` in order, forwards for a `direction` of 1 and backwards for
    /// -1.
    pub fn shift_point_by_each(
        &self,
        from: &TimePoint,
        sizes: &[&TimeSize],
        direction: i128,
    ) -> Result<TimePoint> {
        sizes.iter().try_fold(from.clone(), |point, size| self.shift_point(&point, size, direction))
    }

    /// Returns `from + factor * by`. Fails if the type of `by` does not match this scale.
    #[inline]
    pub fn shift_point(&self, from: &TimePoint, by: &TimeSize, factor: i128) -> Result<TimePoint> {
        let add_multiple = |from: i128, by: i128| from.checked_add(by.checked_mul(factor)?);
        Ok(match (from, by) {
            (_, TimeSize::Count(0)) => from.clone(),
            (&TimePoint::Integer(from), &TimeSize::Count(count)) => {
                TimePoint::Integer(from.saturating_add(count.saturating_mul(factor)))
            }
            (TimePoint::ResolvedTimestamp(from), TimeSize::Duration(duration)) => {
                TimePoint::ResolvedTimestamp(
                    self.calendar()?.shift_moment(*from, duration, factor)?,
                )
            }
            (
                TimePoint::Integer(_) | TimePoint::Fixed(_) | TimePoint::Number(_),
                TimeSize::Number(by),
            ) => {
                let shift_integer = || match *from {
                    TimePoint::Integer(from) => add_multiple(from, by.integer?),
                    _ => None,
                };
                let shift_fixed =
                    || add_multiple(from.as_fixed()?, by.fixed?).map(TimePoint::Fixed);
                let shift_ratio =
                    || TimePoint::Number(from.as_ratio() + &by.ratio * BigInt::from(factor));
                shift_integer()
                    .map(TimePoint::Integer)
                    .or_else(shift_fixed)
                    .unwrap_or_else(shift_ratio)
            }
            _ => {
                return Err(make_size_type_error(
                    by.describe_kind(),
                    if from.instant().is_some() { "dates or durations" } else { "numbers" },
                ));
            }
        })
    }

    /// Returns a lower bound on the number of complete steps from `earlier` to `later`.
    pub fn count_steps_between(later: &TimePoint, earlier: &TimePoint, step: &TimeSize) -> i128 {
        match (later, earlier, step) {
            (
                TimePoint::ResolvedTimestamp(later),
                TimePoint::ResolvedTimestamp(earlier),
                TimeSize::Duration(step),
            ) => {
                let days = step.months.saturating_mul(31).saturating_add(step.days);
                let max_step = days.saturating_mul(Duration::DAY + 2 * 3600 * SECOND);
                later.instant.saturating_sub(earlier.instant)
                    / max_step.saturating_add(step.attoseconds)
            }
            (.., TimeSize::Number(step)) => {
                let divide_fixed = || {
                    later
                        .as_fixed()?
                        .checked_sub(earlier.as_fixed()?)?
                        .checked_div_euclid(step.fixed?)
                };
                divide_fixed().unwrap_or_else(|| {
                    to_saturated_i128(
                        &((later.as_ratio() - earlier.as_ratio()) / &step.ratio).floor(),
                    )
                })
            }
            _ => 0,
        }
    }

    /// Returns the start of the day or month after the one that contains `date`.
    pub fn find_period_end(&self, period: CalendarPeriod, date: &TimePoint) -> Result<TimePoint> {
        let instant = date.instant().ok_or_else(|| make_size_type_error("duration", "numbers"))?;
        Ok(TimePoint::ResolvedTimestamp(self.calendar()?.find_period_bounds(period, instant)?[1]))
    }

    /// Returns the point of a local time, which is given in attoseconds since local 1970-01-01.
    pub fn resolve_local_time(&self, local_attoseconds: i128) -> Result<TimePoint> {
        self.calendar()?.resolve_local_time(local_attoseconds).map(TimePoint::ResolvedTimestamp)
    }

    /// Returns the calendar. Fails if the times are numbers.
    pub fn calendar(&self) -> Result<&Calendar> {
        if let Self::Calendar(calendar) = self {
            Ok(calendar)
        } else {
            Err(make_size_type_error("duration", "numbers"))
        }
    }
}

fn make_size_type_error(size_kind: &str, time_kind: &str) -> Error {
    Error::Invalid(format!(
        "groups has {time_kind}, which do not support a {size_kind} as test_size, step, gap or \
         another size. Pass a float for numbers, and a duration otherwise."
    ))
}

fn to_saturated_i128(integer: &BigRational) -> i128 {
    let integer = integer.to_integer();
    integer.to_i128().unwrap_or(if integer < BigInt::ZERO { i128::MIN } else { i128::MAX })
}

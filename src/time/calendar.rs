//! Calendar arithmetic: shifting instants by days and months within a time zone.

use jiff::civil::DateTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use jiff::{Span, Timestamp};

use super::{CalendarPeriod, Duration, DurationInterpretation};
use crate::{Error, Result};

/// Instants are in attoseconds since 1970, which is NumPy's finest unit.
pub const SECOND: i128 = 1_000_000_000_000_000_000;

const GREGORIAN_CYCLE: i128 = 146_097 * Duration::DAY;
/// Instants up to one cycle beyond this distance from 1970 are well within the calendar's range.
const CALENDAR_RANGE: i128 = 18 * GREGORIAN_CYCLE;

/// An instant, and the local time from which it was resolved.
///
/// A local time that a DST transition skips resolves to a later instant. Retaining the local time
/// prevents that offset from propagating to the days that are counted from it.
#[derive(Clone, Copy)]
pub struct ResolvedTimestamp {
    pub(super) instant: i128,
    local_time: Option<DateTime>,
}

impl ResolvedTimestamp {
    /// Returns the moment `instant` attoseconds after 1970-01-01 UTC.
    pub(super) fn from_instant(instant: i128) -> Self {
        Self { instant, local_time: None }
    }
}

/// The unit and the time zone of a column of dates or durations.
#[derive(Clone, PartialEq)]
pub struct Calendar {
    /// The attoseconds in one unit of the times.
    pub tick: i128,
    /// The time zone. Without one, every day has 24 hours.
    zone: Option<TimeZone>,
}

impl Calendar {
    /// Fails unless `zone` is `None`, a known IANA name, or an offset such as "+05:30".
    pub fn new(tick: i128, zone: Option<&str>) -> Result<Self> {
        let parser = jiff::fmt::temporal::DateTimeParser::new();
        let find = |name: &str| {
            parser.parse_time_zone(name).map_err(|_| {
                Error::Invalid(format!(
                    "groups has the unknown time zone {name:?}, but a size in days or months \
                     requires a known one. Convert groups to a named zone, or specify the size \
                     in hours."
                ))
            })
        };
        Ok(Self { tick, zone: zone.map(find).transpose()? })
    }

    /// Returns a calendar with the same zone and a unit of `tick` attoseconds.
    #[must_use]
    pub fn with_tick(&self, tick: i128) -> Self {
        Self { tick, zone: self.zone.clone() }
    }

    /// Moves a moment by `factor` times a duration.
    pub(super) fn shift_moment(
        &self,
        from: ResolvedTimestamp,
        duration: &Duration,
        factor: i128,
    ) -> Result<ResolvedTimestamp> {
        let [months, mut days, mut elapsed] =
            [duration.months, duration.days, duration.attoseconds]
                .map(|field| field.saturating_mul(factor));
        let mut local_seconds = 0;
        if self.zone.is_none() {
            elapsed =
                elapsed.saturating_add(std::mem::take(&mut days).saturating_mul(Duration::DAY));
        } else if duration.interpretation == DurationInterpretation::WallClock {
            (local_seconds, elapsed) = (elapsed / SECOND, elapsed % SECOND);
        }
        let mut moment = from;
        if [months, days, local_seconds] != [0; 3] {
            // The calendar repeats every 400 years, which extends its range to sentinel dates.
            let excess = from.instant - from.instant.clamp(-CALENDAR_RANGE, CALENDAR_RANGE);
            let offset = excess / GREGORIAN_CYCLE * GREGORIAN_CYCLE;
            let local_time = self.to_local_datetime(if offset == 0 {
                from
            } else {
                ResolvedTimestamp::from_instant(from.instant - offset)
            })?;
            let shift_local_time = || {
                let [months, days, seconds] = [months, days, local_seconds].map(i64::try_from);
                let span = Span::new().try_months(months.ok()?).ok()?.try_days(days.ok()?).ok()?;
                self.resolve_datetime(
                    local_time.checked_add(span.try_seconds(seconds.ok()?).ok()?).ok()?,
                )
            };
            // A result outside the calendar's range saturates beyond every supported time.
            moment = shift_local_time().unwrap_or(ResolvedTimestamp::from_instant(
                factor.signum() * 400_000_000_000 * SECOND,
            ));
            moment.instant += from.instant.rem_euclid(SECOND);
            if offset != 0 {
                moment = ResolvedTimestamp::from_instant(moment.instant.saturating_add(offset));
            }
        }
        Ok(if elapsed == 0 {
            moment
        } else {
            ResolvedTimestamp::from_instant(moment.instant.saturating_add(elapsed))
        })
    }

    /// Returns the start of the local day or month that contains `instant`, and that of the next.
    pub(super) fn find_period_bounds(
        &self,
        period: CalendarPeriod,
        instant: i128,
    ) -> Result<[ResolvedTimestamp; 2]> {
        if period == CalendarPeriod::Day && self.zone.is_none() {
            let start = instant.saturating_sub(instant.rem_euclid(Duration::DAY));
            return Ok(
                [start, start.saturating_add(Duration::DAY)].map(ResolvedTimestamp::from_instant)
            );
        }
        let date = self.to_local_datetime(ResolvedTimestamp::from_instant(instant))?.date();
        let (first, last) = match period {
            CalendarPeriod::Day => (date, date),
            CalendarPeriod::Month => (date.first_of_month(), date.last_of_month()),
        };
        let end = last.tomorrow().ok().and_then(|next| self.resolve_datetime(next.into()));
        self.resolve_datetime(first.into())
            .zip(end)
            .map(Into::into)
            .ok_or_else(|| make_range_error(instant))
    }

    /// Returns the moment of a local time, which is given in attoseconds since local 1970-01-01.
    pub(super) fn resolve_local_time(&self, local_attoseconds: i128) -> Result<ResolvedTimestamp> {
        if self.zone.is_none() {
            return Ok(ResolvedTimestamp::from_instant(local_attoseconds));
        }
        let local_time = Offset::UTC.to_datetime(to_timestamp(local_attoseconds)?);
        let moment =
            self.resolve_datetime(local_time).ok_or_else(|| make_range_error(local_attoseconds))?;
        Ok(ResolvedTimestamp {
            instant: moment.instant + local_attoseconds.rem_euclid(SECOND),
            ..moment
        })
    }

    /// Returns the local date and time of `moment`, truncated to seconds.
    fn to_local_datetime(&self, moment: ResolvedTimestamp) -> Result<DateTime> {
        moment
            .local_time
            .map_or_else(|| Ok(self.zone().to_datetime(to_timestamp(moment.instant)?)), Ok)
    }

    /// Resolves an ambiguous local time to its first occurrence, and a skipped one to after the
    /// transition.
    fn resolve_datetime(&self, local_time: DateTime) -> Option<ResolvedTimestamp> {
        let seconds = self.zone().to_timestamp(local_time).ok()?.as_second();
        Some(ResolvedTimestamp {
            instant: i128::from(seconds) * SECOND,
            local_time: Some(local_time),
        })
    }

    fn zone(&self) -> &TimeZone {
        static UTC: TimeZone = TimeZone::UTC;
        self.zone.as_ref().unwrap_or(&UTC)
    }
}

fn to_timestamp(instant: i128) -> Result<Timestamp> {
    let seconds = i64::try_from(instant.div_euclid(SECOND)).ok();
    seconds
        .and_then(|seconds| Timestamp::from_second(seconds).ok())
        .ok_or_else(|| make_range_error(instant))
}

fn make_range_error(instant: i128) -> Error {
    let year = 1970.0 + instant as f64 / (Duration::DAY as f64 * 365.2425);
    Error::Invalid(format!(
        "groups or cutoffs has a time near the year {year:.0}, but a size in days or months \
         requires times strictly between the years -9999 and 9999. Drop those rows, or specify \
         the size in hours."
    ))
}

/// Parses ISO 8601 text to attoseconds since 1970, and whether it has a zone or an offset.
pub fn parse_time(text: &str) -> Option<(i128, bool)> {
    let pieces = Pieces::parse(text).ok()?;
    let zone = pieces.to_numeric_offset().map(TimeZone::fixed).or(pieces.to_time_zone().ok()?);
    let local_time = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    // A `Timestamp` ends a day before the last date, which is a common placeholder.
    let offset = match zone.as_ref().map(|zone| zone.to_ambiguous_timestamp(local_time).offset()) {
        None => Offset::UTC,
        Some(
            AmbiguousOffset::Unambiguous { offset }
            | AmbiguousOffset::Gap { before: offset, .. }
            | AmbiguousOffset::Fold { before: offset, .. },
        ) => offset,
    };
    let elapsed = local_time.duration_since(DateTime::constant(1970, 1, 1, 0, 0, 0, 0));
    let nanoseconds = (elapsed - offset.duration_since(Offset::UTC)).as_nanos();
    Some((nanoseconds * (SECOND / 1_000_000_000), zone.is_some()))
}

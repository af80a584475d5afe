//! The length of a window or a margin.

use num_traits::{Signed, Zero};

use super::{ExactDistance, SECOND};

/// A length on the time axis. Zero is always `Count(0)`, which is valid for times of any kind.
#[derive(Clone)]
pub enum TimeSize {
    /// A number of distinct times.
    Count(i128),
    /// A distance between numeric times.
    Number(ExactDistance),
    Duration(Duration),
}

/// Months and days of the calendar, followed by a length in attoseconds.
#[derive(Clone, Copy, Default)]
pub struct Duration {
    pub months: i128,
    pub days: i128,
    pub attoseconds: i128,
    pub interpretation: DurationInterpretation,
}

/// How the fields of a [`Duration`] apply across a DST transition.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum DurationInterpretation {
    /// Months and days move the wall clock, and the attoseconds are elapsed time.
    #[default]
    Calendar,
    /// Every field moves the wall clock, as in pandas' `DateOffset`.
    WallClock,
    /// The days came as a timedelta, so a margin must also hold if they are 24 hours each.
    CalendarOrElapsed,
    /// The days are 24 hours each as a margin, as pandas 2's `Day` is, and else calendar days.
    ElapsedAsMargin,
}

impl Duration {
    /// The number of attoseconds in 24 hours.
    pub(super) const DAY: i128 = 86_400 * SECOND;

    /// Parses text such as "36h" or "3mo".
    pub fn parse(text: &str) -> Option<Self> {
        let span: jiff::Span = text.parse().ok()?;
        let elapsed = span.years(0).months(0).weeks(0).days(0);
        let nanoseconds = jiff::SignedDuration::try_from(elapsed).ok()?.as_nanos();
        Some(Self {
            months: 12 * i128::from(span.get_years()) + i128::from(span.get_months()),
            days: 7 * i128::from(span.get_weeks()) + i128::from(span.get_days()),
            attoseconds: nanoseconds * (SECOND / 1_000_000_000),
            interpretation: DurationInterpretation::Calendar,
        })
    }

    /// Converts a timedelta. A multiple of 24 hours is interpreted as calendar days.
    pub fn from_timedelta(attoseconds: i128) -> Self {
        if attoseconds % Self::DAY != 0 {
            return Self { attoseconds, ..Self::default() };
        }
        let interpretation = DurationInterpretation::CalendarOrElapsed;
        Self { days: attoseconds / Self::DAY, interpretation, ..Self::default() }
    }
}

impl TimeSize {
    /// Returns the name of this size's type, for error messages.
    pub(super) fn describe_kind(&self) -> &'static str {
        match self {
            Self::Count(_) => "count",
            Self::Number(_) => "float",
            Self::Duration(_) => "duration",
        }
    }

    /// The size zero, for times of any kind.
    pub const ZERO: Self = Self::Count(0);

    /// Returns the number of distinct times, if this size is a count.
    pub fn as_count(&self) -> Option<i128> {
        if let Self::Count(count) = self { Some(*count) } else { None }
    }

    /// Returns the duration, if applying it needs the calendar or the time zone.
    pub fn as_calendar_duration(&self) -> Option<&Duration> {
        let Self::Duration(duration) = self else { return None };
        let is_wall_clock = duration.interpretation == DurationInterpretation::WallClock;
        (duration.months != 0 || duration.days != 0 || is_wall_clock).then_some(duration)
    }

    /// Returns whether every field of this size is zero.
    pub fn is_zero(&self) -> bool {
        match self {
            Self::Count(count) => *count == 0,
            Self::Number(number) => number.ratio.is_zero(),
            Self::Duration(duration) => {
                [duration.months, duration.days, duration.attoseconds] == [0; 3]
            }
        }
    }

    /// Returns whether any field of this size is negative.
    pub fn is_negative(&self) -> bool {
        match self {
            Self::Count(count) => *count < 0,
            Self::Number(number) => number.ratio.is_negative(),
            Self::Duration(duration) => {
                duration.months.min(duration.days).min(duration.attoseconds) < 0
            }
        }
    }

    /// Yields each interpretation of this size as a margin. A margin must satisfy all of them.
    pub fn iterate_margins(&self) -> impl Iterator<Item = Self> {
        let to_elapsed = |duration: &Duration| {
            let attoseconds = duration.days.saturating_mul(Duration::DAY);
            Some(Self::Duration(Duration { attoseconds, ..Duration::default() }))
        };
        let margins = match self {
            Self::Duration(duration)
                if duration.interpretation == DurationInterpretation::CalendarOrElapsed =>
            {
                [Some(self.clone()), to_elapsed(duration)]
            }
            Self::Duration(duration)
                if duration.interpretation == DurationInterpretation::ElapsedAsMargin =>
            {
                [to_elapsed(duration), None]
            }
            _ => [Some(self.clone()), None],
        };
        margins.into_iter().flatten()
    }
}

//! Measuring along times, in exact arithmetic: by count, by distance, or by the calendar.

mod axis;
mod calendar;
mod column;
mod decimal;
mod intervals;
mod parameters;
mod period;
mod scale;
mod size;

pub use axis::{QueryLog, TimeAxis};
pub use calendar::{Calendar, ResolvedTimestamp, SECOND, parse_time};
pub use column::{RankedTimes, RowTimes, TimeColumn, TimeKind};
pub use decimal::ExactDistance;
pub use intervals::TimeIntervals;
pub use parameters::{SizeArgument, TimeSizes};
pub use period::{CalendarPeriod, are_all_midnight, find_end_of_complete_periods};
pub use scale::{TimePoint, TimeScale};
pub use size::{Duration, DurationInterpretation, TimeSize};

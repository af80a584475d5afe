//! The size parameters of a time splitter, validated against each other and against the times.

use super::{Duration, TimeKind, TimeScale, TimeSize};
use crate::error::ensure;
use crate::{Error, Result};

/// One size parameter, with its representation for error messages.
#[derive(Clone)]
pub struct SizeArgument {
    pub size: TimeSize,
    pub text: String,
}

impl SizeArgument {
    /// Parses a duration such as "7d", given as the parameter `name`.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        // A lone "m" is minutes to Polars, and has been months to pandas.
        let has_ambiguous_unit =
            text.split(|c: char| !c.is_alphabetic()).any(|unit| matches!(unit, "m" | "M"));
        ensure!(
            !has_ambiguous_unit || text.trim_start_matches(['+', '-']).starts_with('P'),
            "{name}='{text}' is ambiguous: the unit is months or minutes. Use 'mo' or 'min'."
        );
        let duration = Duration::parse(text).ok_or_else(|| {
            Error::Invalid(format!(
                "{name} must be a duration such as '36h', '7d', '2w', '3mo' or '1y', of at most \
                 19,998 years, but is '{text:.60}'. Units are case-sensitive: pandas' month start \
                 'MS' is written 'mo', and 'D' is 'd'."
            ))
        })?;
        Ok(Self { size: TimeSize::Duration(duration), text: format!("'{text}'") })
    }
}

/// The sizes that a splitter was given, by parameter name.
///
/// They are all counts, all distances or all durations, apart from zeros and a `min_train_size`
/// that is a count.
#[derive(Clone)]
pub struct TimeSizes(Vec<(&'static str, SizeArgument)>);

impl TimeSizes {
    /// Validates the arguments that were given.
    pub fn new(
        arguments: impl IntoIterator<Item = (&'static str, Option<SizeArgument>)>,
    ) -> Result<Self> {
        let mut sizes = Self(Vec::new());
        for (name, argument) in arguments {
            let Some(SizeArgument { size, text }) = argument else { continue };
            ensure!(!size.is_negative(), "{name} must not be negative, but is {text}.");
            // As in TimeSeriesSplit, max_train_size=0 sets no limit.
            if name == "max_train_size" && size.as_count() == Some(0) {
                continue;
            }
            let is_margin = matches!(name, "gap" | "horizon" | "embargo");
            ensure!(is_margin || !size.is_zero(), "{name} must be above zero, but is {text}.");
            let size = if size.is_zero() { TimeSize::ZERO } else { size };
            sizes.0.push((name, SizeArgument { size, text }));
        }
        sizes.validate_kinds()?;
        Ok(sizes)
    }

    fn validate_kinds(&self) -> Result<()> {
        let mut kinds =
            self.0.iter().filter_map(|(name, SizeArgument { size, text })| match size {
                TimeSize::Count(0) => None,
                // A history of so many distinct times can be required of windows of any kind.
                TimeSize::Count(_) => (*name != "min_train_size").then_some((name, text, "count")),
                TimeSize::Number(_) => Some((name, text, "number")),
                TimeSize::Duration(_) => Some((name, text, "duration")),
            });
        let Some((first_name, first_text, first_kind)) = kinds.next() else { return Ok(()) };
        kinds.find(|&(.., kind)| kind != first_kind).map_or(Ok(()), |(name, text, kind)| {
            Err(Error::Invalid(format!(
                "The sizes must be of one kind, but {first_name}={first_text} is a {first_kind} and \
                 {name}={text} is a {kind}. An int counts distinct times, and a duration or a \
                 float measures a distance."
            )))
        })
    }

    /// Returns the size of the parameter `name`, if it was given.
    pub fn get(&self, name: &str) -> Option<TimeSize> {
        self.0.iter().find(|entry| entry.0 == name).map(|entry| entry.1.size.clone())
    }

    /// Returns the representation of the argument `name` in error messages, if it was given.
    pub fn get_text(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|entry| entry.0 == name).map(|entry| entry.1.text.as_str())
    }

    /// Returns the size of the margin parameter `name`, or zero if it was not given.
    pub fn get_margin(&self, name: &str) -> TimeSize {
        self.get(name).unwrap_or(TimeSize::ZERO)
    }

    /// Returns whether every size is a count, so that only the order of the times matters.
    pub fn are_counts(&self) -> bool {
        self.0.iter().all(|(_, argument)| argument.size.as_count().is_some())
    }

    /// Returns whether any size needs the number of distinct times between two points.
    pub fn counts_times(&self) -> bool {
        self.0.iter().any(|(name, argument)| {
            argument.size.as_count().is_some_and(|count| count > (*name == "min_train_size").into())
        })
    }

    /// Returns whether any size needs the time zone's rules.
    pub fn uses_calendar(&self) -> bool {
        self.0.iter().any(|(_, argument)| argument.size.as_calendar_duration().is_some())
    }

    /// Fails unless every size can be measured on the times that have these keys.
    pub fn validate_on(
        &self,
        kind: TimeKind,
        scale: &TimeScale,
        keys: impl Iterator<Item = i128> + Clone,
    ) -> Result<()> {
        let are_integers = *scale == TimeScale::Integer && !self.are_counts();
        let date_format = are_integers.then(|| find_date_format(keys)).flatten();
        for (name, SizeArgument { size, text }) in &self.0 {
            let problem = match (size, kind, date_format) {
                (TimeSize::Count(_), ..) => continue,
                (.., Some(format)) => format!(
                    "The times are numbers of the form {format} in groups, so {name}={text} is \
                     not supported: they are discontinuous at the end of a month or a year. \
                     Convert them to dates, for example with \
                     pandas.to_datetime(times.astype(str), format='{format}'), and specify \
                     {name} as a duration such as '5d'."
                ),
                (TimeSize::Duration(_), TimeKind::Numbers, _) => format!(
                    "The times are numbers in groups, but {name}={text} is a duration. If they \
                     encode dates, convert them, for example with pandas.to_datetime. Otherwise \
                     specify {name} as a float, in the unit of the times."
                ),
                (TimeSize::Number(_), TimeKind::Dates | TimeKind::Durations, _) => {
                    format!("groups has {kind}, so {name} must be a duration, but is {text}.")
                }
                (TimeSize::Number(number), ..)
                    if are_integers && number.ratio.numer() < number.ratio.denom() =>
                {
                    format!(
                        "{name}={text} is a distance, not a fraction of the data, and the times \
                         in groups are integers. Pass an int to count times, or a float of 1 or \
                         more."
                    )
                }
                (TimeSize::Duration(duration), TimeKind::Durations, _) if duration.months != 0 => {
                    format!(
                        "{name}={text} is not supported with durations in groups, which have no \
                         months. Specify {name} in days."
                    )
                }
                _ => continue,
            };
            return Err(Error::Invalid(problem));
        }
        Ok(())
    }
}

impl std::fmt::Display for TimeSizes {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let arguments = self.0.iter().map(|(name, argument)| format!("{name}={}", argument.text));
        formatter.write_str(&arguments.collect::<Vec<_>>().join(", "))
    }
}

/// Returns the `strftime` format if every key is a date written as digits, such as 20240131.
fn find_date_format(keys: impl Iterator<Item = i128> + Clone) -> Option<&'static str> {
    let (first, mut keys) = (keys.clone().next()?, keys);
    let (format, divisor) = match first.checked_ilog10()? + 1 {
        6 => ("%Y%m", 1),
        8 => ("%Y%m%d", 1),
        10 => ("%Y%m%d%H", 100),
        12 => ("%Y%m%d%H%M", 10_000),
        14 => ("%Y%m%d%H%M%S", 1_000_000),
        _ => return None,
    };
    let is_date = |key: i128| {
        let Ok(number) = i64::try_from(key) else { return false };
        let date =
            if first < 1_000_000 { number.saturating_mul(100) | 1 } else { number / divisor };
        (1800..2200).contains(&(date / 10_000))
            && (1..=12).contains(&(date / 100 % 100))
            && (1..=31).contains(&(date % 100))
            // Checking the hour tells 10 digits from a Unix time in seconds.
            && number % divisor * 100 / divisor < 24
    };
    keys.all(is_date).then_some(format)
}

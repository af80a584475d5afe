//! The sizes and cut-offs of the time splitters.

use num_rational::BigRational;
use pyo3::prelude::*;

use crate::schemes::cutoff::{Cutoff, CutoffList};
use crate::time::{
    self, Duration, DurationInterpretation, SizeArgument, TimeKind, TimeSize, TimeSizes,
};

/// One size argument. `text` is its repr, for errors.
#[pyclass(name = "TimeSize", module = "foldwise._core", frozen, from_py_object)]
#[derive(Clone)]
pub struct PyTimeSize(SizeArgument);

#[pymethods]
impl PyTimeSize {
    #[staticmethod]
    fn from_count(count: i128) -> Self {
        Self(SizeArgument { size: TimeSize::Count(count), text: count.to_string() })
    }

    #[staticmethod]
    fn from_distance(distance: BigRational, text: String) -> Self {
        Self(SizeArgument { size: TimeSize::Number(distance.into()), text })
    }

    #[staticmethod]
    fn from_text(name: &str, text: &str) -> PyResult<Self> {
        Ok(Self(SizeArgument::parse(name, text)?))
    }

    #[staticmethod]
    fn from_timedelta(attoseconds: i128, text: String) -> Self {
        Self(SizeArgument { size: TimeSize::Duration(Duration::from_timedelta(attoseconds)), text })
    }

    /// An offset whose fields all move the wall clock, or else are all elapsed time.
    #[staticmethod]
    fn from_offset(
        months: i128,
        days: i128,
        attoseconds: i128,
        is_wall_clock: bool,
        text: String,
    ) -> Self {
        let interpretation = match (is_wall_clock, attoseconds) {
            (true, _) => DurationInterpretation::WallClock,
            (false, 0) => DurationInterpretation::ElapsedAsMargin,
            (false, _) => DurationInterpretation::Calendar,
        };
        let duration = Duration { months, days, attoseconds, interpretation };
        Self(SizeArgument { size: TimeSize::Duration(duration), text })
    }
}

/// The validated size parameters of a time splitter.
#[pyclass(name = "TimeSizes", module = "foldwise._core", frozen)]
pub struct PyTimeSizes(pub TimeSizes);

#[pymethods]
impl PyTimeSizes {
    #[new]
    #[pyo3(signature = (
        *, test_size = None, step = None, max_train_size = None, min_train_size = None, gap = None,
        horizon = None, embargo = None, val_size = None, train_size = None
    ))]
    #[allow(clippy::too_many_arguments)]
    fn new(
        test_size: Option<PyTimeSize>,
        step: Option<PyTimeSize>,
        max_train_size: Option<PyTimeSize>,
        min_train_size: Option<PyTimeSize>,
        gap: Option<PyTimeSize>,
        horizon: Option<PyTimeSize>,
        embargo: Option<PyTimeSize>,
        val_size: Option<PyTimeSize>,
        train_size: Option<PyTimeSize>,
    ) -> PyResult<Self> {
        let arguments = [
            ("test_size", test_size),
            ("val_size", val_size),
            ("train_size", train_size),
            ("step", step),
            ("max_train_size", max_train_size),
            ("min_train_size", min_train_size),
            ("gap", gap),
            ("horizon", horizon),
            ("embargo", embargo),
        ];
        Ok(Self(TimeSizes::new(arguments.map(|(name, size)| (name, size.map(|size| size.0))))?))
    }

    #[getter]
    fn are_counts(&self) -> bool {
        self.0.are_counts()
    }

    #[getter]
    fn counts_times(&self) -> bool {
        self.0.counts_times()
    }

    #[getter]
    fn uses_calendar(&self) -> bool {
        self.0.uses_calendar()
    }
}

/// The validated cut-offs of a `CutoffSplit`.
#[pyclass(name = "CutoffList", module = "foldwise._core", frozen)]
pub struct PyCutoffs(pub CutoffList);

#[pymethods]
impl PyCutoffs {
    /// Each cut-off is its value, its kind, whether it has a time zone, and its text.
    #[new]
    fn new(cutoffs: Vec<(BigRational, TimeKind, bool, String)>) -> PyResult<Self> {
        let convert = |(value, kind, has_zone, text)| Cutoff { value, kind, has_zone, text };
        Ok(Self(CutoffList::new(cutoffs.into_iter().map(convert).collect())?))
    }

    fn __len__(&self) -> usize {
        self.0.count()
    }

    #[getter]
    fn are_local(&self) -> bool {
        self.0.are_local()
    }

    fn validate_on(&self, kind: TimeKind, has_zone: bool) -> PyResult<()> {
        Ok(self.0.validate_on(kind, has_zone)?)
    }
}

/// Parses ISO 8601 text to attoseconds since 1970, and whether it has a zone or an offset.
#[pyfunction]
pub fn parse_time(text: &str) -> Option<(i128, bool)> {
    time::parse_time(text)
}

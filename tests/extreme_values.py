"""Arguments for test_extreme_arguments.py, as source text, so that a failure prints as code.

`n` is the row count of the case. The other names are defined in extreme_calls.py.
"""

# Valid requests for any amount of work, if they are a count of splits or of rows.
LARGE_COUNTS = [
    *("10**6", "2**24 + 1", "2**31 - 1", "2**31", "2**32 - 1", "2**32", "2**62", "2**63 - 1"),
    *("2**63", "2**64", "10**400", "np.uint64(2**64 - 1)", "np.empty((2**32 - 1, 0))"),
]
SCALARS = [
    *LARGE_COUNTS,
    *("0", "1", "2", "3", "-1", "n", "n - 1", "n + 1", "255", "257", "-(2**63)", "-(10**400)"),
    *("np.int8(127)", "np.int8(-128)", "np.uint8(2)", "True", "False", "np.True_", "None"),
    *("0.0", "-0.0", "0.5", "1.0", "2.0", "-0.5", "1 - 2**-53", "5e-324", "1e-9", "1e18", "1e308"),
    *("np.nan", "np.inf", "-np.inf", "np.float16(0.3)", "np.longdouble(0.3)", "1j"),
    *("Fraction(1, 3)", "Fraction(10**400, 3)", "Decimal('0.3')", "Decimal('NaN')"),
    *("''", "'a'", "'2'", r"'\0'", r"'\ud800'", "'x' * 10**5", "b'1d'", "'0d'", "'-1d'", "'1ns'"),
    *("'1d'", "'1mo'", "'19998y'", "'9' * 30 + 'd'", "'2024-01-09'", "'9999-12-31'"),
    *("dt.timedelta.max", "dt.timedelta.min", "dt.timedelta(0)", "dt.date.max", "dt.datetime.min"),
    *("np.timedelta64('NaT', 's')", "np.timedelta64(1, 'as')", "np.timedelta64(2**62, 'W')"),
    *("np.timedelta64(2**59, 'Y')", "np.datetime64(2**62, 'Y')", "np.datetime64('NaT', 's')"),
    *("pd.NA", "pd.NaT", "pd.Timedelta.max", "pd.Timestamp.min", "pd.DateOffset(months=10**9)"),
    *("pd.offsets.BDay(2)", "np.array(2)", "np.random.default_rng(0)", "np.random.RandomState(0)"),
]
OTHER_OBJECTS = [
    *("[]", "()", "{}", "set()", "[[]]", "[None]", "[(), ()]", "[([], [])]", "[([0], [2**63])]"),
    *("[([-1], [0])]", "[([0], [0])]", "[([0], [1], [2])]", "{'a': []}", "{0: None}", "[2**64, 1]"),
    *("object()", "object", "len", "...", "iter([])", "iter(range(n))", "range(2**40)"),
    *("slice(0)", "slice(None, None, -1)", "slice(None, None, 2**70)", "slice(0, 1, 0)"),
    *("make_cyclic_list()", "make_nested_list(5000)", "np.empty((0, 5000))", "np.float32"),
    *("fw.KFold", "fw.KFold(2)", "fw.LeaveOneGroupOut()", "[fw.GroupKFold(2)] * 17"),
    *("fw.KFold(2).folds(24)", "fw.KFold(2).folds(24)[:0]", "fw.KFold(2).folds(2)"),
    *("fw.GroupTimeSeriesSplit(2)", "fw.PredefinedSplit(np.arange(n) % 2)", "DummyClassifier()"),
]
COLUMNS = [
    *("np.arange(n)", "np.arange(n) % 2", "np.arange(n)[::-1]", "np.zeros(n)", "np.ones(n, bool)"),
    *("np.arange(n) == 0", "np.full(n, -1)", "np.full(n, np.nan)", "range(n)", "[None] * n"),
    *("tile_items([-(2**63), 2**63 - 1, 0], n)", "tile_items([0, 2**64 - 1, 2**63], n, 'u8')"),
    *("2**63 - 1 - np.arange(n)", "tile_items([-128, 127, 0], n, 'i1')"),
    "tile_items([1, 2, 3], n, '>i4')",
    *("tile_items([-1.7e308, 1.7e308, 0, 1], n)", "np.arange(n) * 5e-324", "np.arange(n) * 1e149"),
    *("tile_items([0, 1, np.inf], n)", "tile_items([-0.0, 0.0], n)"),
    "tile_items([0.5, 6e4], n, 'f2')",
    *("np.arange(n, dtype='g')", "np.arange(n) * 1j", "tile_items([-90, 90, 0], n)"),
    *("[10**400 + row for row in range(n)]", "[Decimal(row) / 3 for row in range(n)]"),
    *("[''] * n", "tile_items(['a', 'b', ''], n)", r"tile_items(['\ud800', '\0'], n, object)"),
    *("np.zeros(n, 'S1')", "np.zeros(n, 'V0')", "np.zeros(n, [])", "np.zeros(n, 'i4,f8')"),
    *("tile_items([1, 'a', None], n, object)", "[object() for _ in range(n)]"),
    *("[()] * n", "[{}] * n"),
    *("[list(range(row)) for row in range(n)]", "[make_cyclic_list()] * n"),
    *("np.ma.masked_equal(np.arange(n), 1)", "np.broadcast_to(1, n)", "np.arange(n).view('M8[D]')"),
    *("np.arange(n).view('M8[as]')", "np.arange(n).view('m8[Y]')", "np.zeros(n, 'M8[7h]')"),
    *("(2**63 - 1 - np.arange(n)).view('M8[D]')", "(1 - 2**63 + np.arange(n)).view('M8[ns]')"),
    "tile_items([-(10**16), 2, 3, 4], n, 'M8[D]')",
    "tile_items([1 - 2**63, 0, 2**63 - 1], n, 'M8[Y]')",
    "tile_items([1 - 2**63, 0, 2**63 - 1], n, 'm8[s]')",
    "tile_items([dt.date.min, dt.date.max], n)",
    *("pd.Series(range(n), index=[0] * n)", "pd.array([None] * n, 'Int64')"),
    *("pd.Categorical(np.arange(n) % 3, range(300), True)", "pd.interval_range(0, periods=n)"),
    *("pd.date_range('2011-12-20', periods=n, tz='UTC').tz_convert('Pacific/Apia')",),
    *("pd.period_range('2024', periods=n, freq='M')", "pl.Series(range(n))", "pa.nulls(n)"),
    *("pl.Series([None] * n)", "pa.chunked_array([[], ['a'] * n], pa.string())"),
    *("pa.array([[]] * n)", "pa.array([{}] * n)", "pa.array(['a'] * n).dictionary_encode()"),
]
MATRICES = [
    *("np.zeros((n, 0))", "np.zeros((n, 1))", "np.zeros((n, 2))", "np.ones((n, 2))", "np.eye(n)"),
    *("np.zeros((n, 2, 2))", "np.ones((n, 300), bool)", "np.full((n, 2), 1e308)"),
    *("np.full((n, 2), np.nan)", "np.full((n, 3), 5e-324)", "np.full((n, 2), 2**63 - 1)"),
    *("-np.eye(n, 2, dtype=int)", "np.zeros((n, 2), 'M8[D]')", "np.zeros((n, 2), object)"),
    *("sparse.csr_array((n, 2**40))", "sparse.csc_matrix(np.eye(n))", "sparse.coo_array((n, 1))"),
    *("pd.DataFrame(index=range(n))", "pd.DataFrame(np.eye(n, 2), columns=['a', 'a'])"),
    *("pl.DataFrame({'a': range(n), 'b': range(n)})", "pa.table({'a': range(n)}).select([])"),
]

_TIMES = ["np.arange(n)", "np.arange(n) / 2", "np.arange(n).view('M8[D]')"]
_SIZES = ["2", "1.5", "'2d'"]
_PAIRS = "np.c_[np.arange(n) % 4, 10 + np.arange(n) // 4]"
_SPLITTERS = ["fw.KFold(2)", "fw.GroupKFold(2)", "fw.GroupTimeSeriesSplit(2)", "fw.LeaveOneOut()"]
# By parameter name. A required parameter gets the first value in the valid call. The others are
# mixed into the cases, so that an extreme value meets each mode of a function.
PLAUSIBLE_VALUES = {
    "X": ["np.arange(2.0 * n).reshape(n, 2)"],
    "y": ["np.arange(n) % 2", "np.arange(n) / 7", "np.arange(n)[:, None] % [2, 3] == 0"],
    "groups": ["np.arange(n) // 2", *_TIMES, "np.c_[np.arange(n), np.arange(n) + 1]"],
    "times": _TIMES,
    "n_splits": ["2", "3", "None"],
    "n_repeats": ["2"],
    "random_state": ["0"],
    **{name: ["True", "False"] for name in ("shuffle", "shared_ids", "allow_future", "classifier")},
    "stratify": ["'classes'", "'quantiles'", "'labels'", "True", "None", "np.arange(n) % 2"],
    "oversized_groups": ["'train'"],
    **{name: [*_SIZES, "0.3"] for name in ("test_size", "train_size", "val_size")},
    **dict.fromkeys(("gap", "step", "horizon", "embargo", "max_train_size"), _SIZES),
    "cutoffs": ["[5, 8]", "4.5", "'1970-01-09'"],
    "splitters": ["[fw.GroupKFold(2)] * 2", "[fw.GroupKFold(3)] * 2", f"[{_SPLITTERS[2]}] * 2"],
    "test_fold": ["np.arange(n) % 3"],
    **{name: ["2"] for name in ("p", "n_groups")},
    "block_size": ["1.0", "1e5"],
    "buffer": ["0.5", "2e4"],
    "coordinates": ["'xy'", "'latlon'"],
    "metric": ["'cosine'", "'tanimoto'", "'precomputed'"],
    "threshold": ["0.99"],
    **{name: ["np.arange(n)"] for name in ("arrays", "columns", "keys", "counts")},
    "pairs": ["np.array([[0, 1]])"],
    "similar_pairs": ["np.array([[0, 1]])"],
    "n_samples": ["n"],
    "cv": _SPLITTERS,
    "estimator": ["DummyClassifier()"],
    "estimators": ["{'a': DummyClassifier(), 'b': DummyClassifier(strategy='stratified')}"],
    **{name: ["{'random_state': [0, 1]}"] for name in ("param_grid", "param_distributions")},
    "method": ["'predict_proba'"],
    "scoring": ["'roc_auc'"],
    "validation_size": ["0.3"],
    "scores": ["[0.1, 0.4, 0.2]"],
    "folds": ["fw.KFold(3).folds(24)"],
    "index": ["0", "-1"],
    "side": ["'test'", "'train'"],
    **{name: ["'a'"] for name in ("baseline", "model")},
    "dtype": ["np.int32"],
}
_DATES = {"groups": _TIMES[2]}
_SPANS = {"groups": "np.c_[np.arange(n), np.arange(n) + 1]"}
_SERIES = {"allow_future": "True", "groups": _PAIRS}
_POINTS = {"groups": _PAIRS, "buffer": "0.5"}
_TARGETS = [{"y": target} for target in PLAUSIBLE_VALUES["y"]]
_HOLD_OUTS = [
    {},
    {"stratify": "np.arange(n) % 2"},
    {"groups": "np.arange(n) // 2", "oversized_groups": "'train'"},
    _DATES | {"shuffle": "False"},
    _DATES | {"shuffle": "False", "gap": "'1d'"},
]
_AUDITS = [{}, {"cv": _SPLITTERS[1], "groups": "np.arange(n) // 2"}, {"times": _TIMES[2]}]
# The valid calls of a name, as arguments that replace or add to the required ones.
MODES = {
    "BalancedKFold": _TARGETS,
    "BalancedGroupKFold": _TARGETS,
    **{
        name: [target | {"n_splits": "2", "test_size": "0.3"} for target in _TARGETS]
        for name in ("BalancedShuffleSplit", "BalancedGroupShuffleSplit")
    },
    **{
        name: [{"n_splits": "3"}, {"n_splits": "3", "stratify": "True", "y": "np.arange(n) // 8"}]
        for name in ("BootstrapOutOfBag", "GroupBootstrapOutOfBag")
    },
    "CrossedSplit": [
        {"groups": _PAIRS},
        {"groups": "np.c_[np.arange(n) % 6, np.arange(n) // 4]"}
        | {"splitters": "[fw.GroupKFold(3)] * 2", "shared_ids": "True"},
    ],
    "CutoffSplit": [{}, _SPANS, _DATES | {"cutoffs": "'1970-01-09'", "test_size": "'1mo'"}],
    "GroupTimeSeriesSplit": [
        {},
        _SPANS | {"n_splits": "2", "test_size": "1.5"},
        _DATES | {"n_splits": "None", "test_size": "'2d'"},
    ],
    "LeaveLastOut": [
        _SERIES,
        _SERIES | {"test_size": "1.5"},
        _SERIES | {"test_size": "'2d'", "groups": f"to_records(np.arange(n) % 2, {_TIMES[2]})"},
    ],
    "PurgedKFold": [{"horizon": "1"}],
    "PurgedGroupKFold": [{"horizon": "1"}, _SPANS, _DATES | {"horizon": "'1d'"}],
    "SpatialKFold": [
        _POINTS,
        _POINTS | {"coordinates": "'latlon'", "block_size": "1e5", "buffer": "2e4"},
    ],
    "SimilarityKFold": [
        {"groups": "np.eye(n)", "metric": metric} for metric in PLAUSIBLE_VALUES["metric"]
    ],
    "find_similar_pairs": [{}, {"X": "np.eye(n)", "Y": "np.eye(n)", "metric": "'tanimoto'"}],
    "fold_table": [{"groups": "np.arange(n) // 2", "counts": "1 + np.arange(n)"}],
    "link_groups": [{}, {"keys": _PAIRS, "shared_ids": "True"}],
    "HashKFold": [{"n_splits": "2"}],
    "Evaluation": [{"model": "'a'"}],
    "train_test_split": [*_HOLD_OUTS, _HOLD_OUTS[-1] | {"test_size": "'1d'"}],
    "train_val_test_split": [
        *_HOLD_OUTS,
        _HOLD_OUTS[-1] | {"test_size": "'1d'", "val_size": "'1d'"},
    ],
    "audit": _AUDITS,
    "plot_splits": _AUDITS,
}
# The receivers of the methods of results. The first must accept every method.
RESULTS = {
    "Folds": [
        "fw.KFold(2).folds(n)",
        "fw.KFold(2).folds(n)[:0]",
        "fw.ShuffleSplit(3, random_state=0).folds(n, dtype=np.int32)[::-1]",
        "fw.ExhaustiveSplit().folds(200)[:: 2**197]",
        "fw.GroupKFold(2).folds(n, np.arange(n) % 2, np.arange(n) // 2)",
        "fw.check_cv([([], [0]), ([1, 1], [])]).folds(n)",
    ],
    "Evaluation": ["get_evaluation()"],
    "AuditReport": ["fw.audit(fw.KFold(2), n)"],
    "Problem": ["fw.audit([([0], [0])], n).problems[0]"],
    "ScoreInterval": ["fw.score_interval([0.1, 0.4, 0.2], fw.KFold(3).folds(n))"],
}
# Calls that need several specific arguments at once, so that a short run would not draw them.
FIXED_CALLS = {
    "GroupTimeSeriesSplit": [
        f"fw.GroupTimeSeriesSplit(None, test_size='1d').folds(n, groups={times})"
        for times in COLUMNS
        if "'M8[" in times
    ],
}

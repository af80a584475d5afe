"""Cross-validation splitters: scikit-learn's indices, far faster, and the splits it lacks."""

import importlib.util as _importlib_util
from typing import TYPE_CHECKING

from foldwise._args import import_extra as _import_extra
from foldwise._audit.audit import audit
from foldwise._audit.plot import plot_splits
from foldwise._audit.report import AuditReport, Problem
from foldwise._core import __version__ as __version__
from foldwise._evaluation.evaluate import evaluate_models
from foldwise._evaluation.intervals.interval import ScoreInterval, score_interval
from foldwise._evaluation.out_of_fold import out_of_fold_predictions
from foldwise._evaluation.results.evaluation import Evaluation
from foldwise._evaluation.scoring import cross_val_predict, cross_val_score, cross_validate
from foldwise._folds.folds import Folds
from foldwise._functions.check_cv import check_cv
from foldwise._functions.fold_table import fold_table
from foldwise._functions.grouping import combine_groups, link_groups
from foldwise._functions.hash_folds import hash_folds
from foldwise._functions.hold_out import train_test_split, train_val_test_split
from foldwise._functions.similar_pairs import find_similar_pairs, link_pairs
from foldwise._splitters.balanced import BalancedGroupKFold, BalancedKFold
from foldwise._splitters.balanced_hold_out import BalancedGroupShuffleSplit, BalancedShuffleSplit
from foldwise._splitters.bootstrap import BootstrapOutOfBag, GroupBootstrapOutOfBag
from foldwise._splitters.crossed import CrossedSplit
from foldwise._splitters.cutoff import CutoffSplit
from foldwise._splitters.hashed import HashKFold
from foldwise._splitters.hooks import BaseCrossValidator
from foldwise._splitters.kfold import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold
from foldwise._splitters.last_out import LeaveLastOut
from foldwise._splitters.leave_out import (
    ExhaustiveSplit,
    LeaveOneGroupOut,
    LeaveOneOut,
    LeavePGroupsOut,
    LeavePOut,
)
from foldwise._splitters.predefined import PredefinedSplit
from foldwise._splitters.purged import PurgedGroupKFold, PurgedKFold
from foldwise._splitters.repeated import RepeatedKFold, RepeatedStratifiedKFold
from foldwise._splitters.shuffle import (
    BaseShuffleSplit,
    GroupShuffleSplit,
    ShuffleSplit,
    StratifiedShuffleSplit,
)
from foldwise._splitters.similarity import SimilarityKFold
from foldwise._splitters.spatial import SpatialKFold
from foldwise._splitters.time_series import GroupTimeSeriesSplit, TimeSeriesSplit

__all__ = [
    "AuditReport",
    "BalancedGroupKFold",
    "BalancedGroupShuffleSplit",
    "BalancedKFold",
    "BalancedShuffleSplit",
    "BaseCrossValidator",
    "BaseShuffleSplit",
    "BootstrapOutOfBag",
    "CrossedSplit",
    "CutoffSplit",
    "Evaluation",
    "ExhaustiveSplit",
    "Folds",
    "GroupBootstrapOutOfBag",
    "GroupKFold",
    "GroupShuffleSplit",
    "GroupTimeSeriesSplit",
    "HashKFold",
    "KFold",
    "LeaveLastOut",
    "LeaveOneGroupOut",
    "LeaveOneOut",
    "LeavePGroupsOut",
    "LeavePOut",
    "PredefinedSplit",
    "Problem",
    "PurgedGroupKFold",
    "PurgedKFold",
    "RepeatedKFold",
    "RepeatedStratifiedKFold",
    "ScoreInterval",
    "ShuffleSplit",
    "SimilarityKFold",
    "SpatialKFold",
    "StratifiedGroupKFold",
    "StratifiedKFold",
    "StratifiedShuffleSplit",
    "TimeSeriesSplit",
    "audit",
    "check_cv",
    "combine_groups",
    "cross_val_predict",
    "cross_val_score",
    "cross_validate",
    "evaluate_models",
    "find_similar_pairs",
    "fold_table",
    "hash_folds",
    "link_groups",
    "link_pairs",
    "out_of_fold_predictions",
    "plot_splits",
    "score_interval",
    "train_test_split",
    "train_val_test_split",
]

# Pickles then name functions by their public paths. `_public` does the same for classes.
for _name in __all__:
    if not isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__

# These subclass scikit-learn's, so they load on first use and `import *` leaves them out.
_LAZY_NAMES = ("GridSearchCV", "RandomizedSearchCV")

if TYPE_CHECKING:
    from foldwise._evaluation.searches.estimators import GridSearchCV as GridSearchCV
    from foldwise._evaluation.searches.estimators import RandomizedSearchCV as RandomizedSearchCV
else:

    def __getattr__(name: str) -> type:
        if name not in _LAZY_NAMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        _import_extra("sklearn", "sklearn")
        from foldwise._evaluation.searches import estimators

        return getattr(estimators, name)

    def __dir__() -> list[str]:
        # `help` and `inspect.getmembers` get each listed name, which must not raise.
        return sorted([*globals(), *(_LAZY_NAMES if _importlib_util.find_spec("sklearn") else ())])

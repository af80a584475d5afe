"""Format 1 names a plan or a scheme, and gives its arguments by position. It is only read."""

import pickle
from collections.abc import Callable
from typing import Any

import numpy as np

from foldwise._core import StoredPlan
from foldwise._folds.explicit import store_explicit_splits
from foldwise._folds.serialization import values
from foldwise._folds.state import FoldsState
from foldwise._inputs.groups import TIME_SCHEMA, GroupsSchema

# Each stored name, with a function of its stored arguments.
_CONSTRUCTORS: dict[str, Callable[..., StoredPlan]] = {
    "blocks": StoredPlan.Blocks,
    "exhaustive": StoredPlan.Exhaustive,
    "partition": StoredPlan.Partition,
    "windows": lambda n_rows, times, windows: StoredPlan.Windows(
        n_rows, times, windows, None, None
    ),
    "purged": StoredPlan.Purged,
    "listed": store_explicit_splits,
    "kfold": StoredPlan.ShuffledKFold,
    "stratified_kfold": StoredPlan.StratifiedKFold,
    "shuffle": StoredPlan.Shuffle,
    "group_shuffle": StoredPlan.GroupShuffle,
    "stratified_shuffle": StoredPlan.StratifiedShuffle,
    "bootstrap": StoredPlan.Bootstrap,
    "balanced": lambda n_rows, strata, rows, groups, sizes: StoredPlan.V1Balanced(
        n_rows, strata, rows, groups, *((None, sizes) if isinstance(sizes, list) else (sizes, []))
    ),
}


class _Format1Unpickler(values.BuiltInsUnpickler):
    def find_class(self, module: str, name: str) -> Any:
        """A bit generator's class was stored, under a private path if it was NumPy's."""
        if module.startswith("numpy.") and name in values.BIT_GENERATORS:
            return getattr(np.random, name)
        return pickle.Unpickler.find_class(self, module, name)


def read_state(payload: bytes) -> FoldsState:
    stored = _decode_values(_Format1Unpickler(payload).load())
    fields = stored["rounds"]
    name = fields["shape"] if "shape" in fields else fields["scheme"]
    plan = _CONSTRUCTORS[name](*fields["args"])
    if "generator" in fields:
        generator_class, generator_state = fields["generator"]
        generator = values.restore_generator(generator_class or np.random.MT19937, generator_state)
        sequence = plan.restore(generator, fields["n_rounds"]).to_sequence(is_private=True)
    else:
        sequence = plan.restore().to_sequence()
    if sequence.n_rows != stored["n_samples"]:
        raise ValueError(f"n_samples={stored['n_samples']} differs from n_rows={sequence.n_rows}.")
    has_times = name in ("windows", "purged") and fields["args"][1] is not None
    schema = GroupsSchema(TIME_SCHEMA.roles if has_times else (), is_purged=name == "purged")
    return FoldsState(sequence, range(*stored["chosen"]), bool(stored["narrow"]), schema)


def _decode_values(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_decode_values, value))
    if not isinstance(value, dict):
        return value
    if "$labels" in value:
        return values.read_labels(_decode_values(value["$labels"]), value["n_labels"])
    if "$array" in value:
        return values.read_array(value["$array"], value["dtype"])
    return {key: _decode_values(item) for key, item in value.items()}

"""Format 2: named fields of built-in values. docs/stability.md describes it."""

import pickle
from typing import Any, get_args

import numpy as np

from foldwise import _core
from foldwise._core import StoredPlan
from foldwise._folds.explicit import store_explicit_splits
from foldwise._folds.serialization import codecs, values
from foldwise._folds.serialization.codecs import BOOL, INT, LABELS, STR, UINT32_VECTOR, FieldCodec
from foldwise._folds.state import FoldsOrigin, FoldsState, get_range_length
from foldwise._inputs.groups import ColumnRole, GroupsSchema
from foldwise._inputs.target_fingerprint import TargetFingerprint

_OPTIONAL_LABELS = LABELS.make_optional()
_PLAN = FieldCodec(lambda plan: _write_plan(plan), lambda stored: _read_plan(stored))
_SIZES = {"n_train": INT, "n_test": INT}

# Each stored scheme name, with its class and its stored keys. The keys are in the order of the
# class's fields, so those can be renamed. Entries are never changed.
_SCHEMES: dict[str, tuple[Any, dict[str, FieldCodec]]] = {
    "blocks": (StoredPlan.Blocks, {"n_rows": INT, "n_blocks": INT, "n_tested": INT}),
    "subsets": (StoredPlan.Exhaustive, {"n_rows": INT}),
    "partition": (StoredPlan.Partition, {"labels": LABELS, "n_units": INT, "n_tested": INT}),
    "windows": (
        StoredPlan.Windows,
        {"n_rows": INT, "times": _OPTIONAL_LABELS, "windows": UINT32_VECTOR}
        | {"ends": _OPTIONAL_LABELS, "end_limits": UINT32_VECTOR.make_optional()},
    ),
    "purged": (
        StoredPlan.Purged,
        {"n_rows": INT, "starts": _OPTIONAL_LABELS, "ends": _OPTIONAL_LABELS}
        | {"blocks": UINT32_VECTOR, "n_tested": INT},
    ),
    "lists": (
        StoredPlan.Explicit,
        {"n_rows": INT, "rows": UINT32_VECTOR, "lengths": UINT32_VECTOR},
    ),
    "masks": (StoredPlan.Masks, {"n_rows": INT, "words": codecs.UINT64_VECTOR}),
    "outcomes": (
        StoredPlan.Assignments,
        {"groups": _OPTIONAL_LABELS, "outcomes": LABELS.make_list()}
        | {"n_held_out": INT.make_optional()},
    ),
    "crossed": (StoredPlan.Crossed, {"parts": _PLAN.make_list().make_list(), "may_skip": BOOL}),
    "pairs": (
        StoredPlan.Pairs,
        {"first": LABELS.make_list(), "second": LABELS.make_list(), "may_skip": BOOL},
    ),
    # These are drawn again, from a random stream that NumPy has frozen.
    "k-fold": (StoredPlan.ShuffledKFold, {"n_rows": INT, "n_folds": INT}),
    "stratified k-fold": (StoredPlan.StratifiedKFold, {"classes": LABELS, "n_folds": INT}),
    "shuffle": (StoredPlan.Shuffle, {"n_rows": INT} | _SIZES),
    "group shuffle": (StoredPlan.GroupShuffle, {"groups": LABELS} | _SIZES),
    "stratified shuffle": (StoredPlan.StratifiedShuffle, {"classes": LABELS} | _SIZES),
    "bootstrap": (
        StoredPlan.Bootstrap,
        {"n_rows": INT, "classes": _OPTIONAL_LABELS, "groups": _OPTIONAL_LABELS},
    ),
}
_STORED_SCHEME_NAMES = {plan_class: name for name, (plan_class, _) in _SCHEMES.items()}
_STORED_ROLE_NAMES = {role: role for role in get_args(ColumnRole)} | {"group": "entity"}
_ROLES: dict[str, Any] = {stored_name: role for role, stored_name in _STORED_ROLE_NAMES.items()}


def write_state(state: FoldsState) -> bytes:
    plan, indices = _write_sequence(state.sequence, state.split_indices)
    origin = state.get_origin()
    stored = {
        "plan": plan,
        "splits": {"start": indices.start, "stop": indices.stop, "step": indices.step},
        "int32": state.use_int32,
        "groups": {
            "roles": [_STORED_ROLE_NAMES[role] for role in state.groups_schema.roles],
            "purged": state.groups_schema.is_purged,
            "fingerprint": state.groups_fingerprint,
            "shared_ids": state.groups_schema.shared_ids,
        },
        "target": state.target_fingerprint and list(state.target_fingerprint),
        "splitter": origin and {"description": origin.description, "seed": origin.seed},
    }
    return pickle.dumps(stored, protocol=4)


def read_state(payload: bytes) -> FoldsState:
    # "target" and "shared_ids" are optional keys.
    stored = {"target": None} | values.BuiltInsUnpickler(payload).load()
    groups, splits, splitter = stored["groups"], stored["splits"], stored.get("splitter")
    schema = GroupsSchema(
        tuple(_ROLES[role] for role in groups["roles"]),
        BOOL.read_field(groups, "purged"),
        shared_ids=BOOL.make_optional().read_field({"shared_ids": None} | groups, "shared_ids"),
    )
    target = INT.make_list().make_optional().read_field(stored, "target")
    origin = splitter and FoldsOrigin(
        STR.read_field(splitter, "description"), INT.make_optional().read_field(splitter, "seed")
    )
    return FoldsState(
        _read_sequence(stored["plan"]),
        range(splits["start"], splits["stop"], splits["step"]),
        BOOL.read_field(stored, "int32"),
        schema,
        INT.make_optional().read_field(groups, "fingerprint"),
        None if target is None else TargetFingerprint(*target),
        lambda: origin or None,
    )


def _write_sequence(sequence: _core.SplitSequence, indices: range) -> tuple[dict[str, Any], range]:
    """Return the stored plan, and the indices of the selected splits within it."""
    if plan := sequence.serialize_fixed_plan():
        return _write_plan(plan), indices
    sampler, generator = sequence.stored_sampler, sequence.get_initial_generator()
    if sampler and generator and _is_numpy_generator(generator[0]):
        state = codecs.write_generator_state(generator[1])
        return _write_plan(sampler) | {"n_rounds": sequence.n_repeats, "generator": state}, indices
    if indices and (assignments := _write_assignments(sequence, indices)):
        return assignments
    # Another library's generator may be unavailable or changed when this is read.
    splits = ([rows.to_indices() for rows in sequence.get_subsets(index)] for index in indices)
    return _write_plan(store_explicit_splits(sequence.n_rows, splits)), range(
        get_range_length(indices)
    )


def _write_assignments(
    sequence: _core.SplitSequence, indices: range
) -> tuple[dict[str, Any], range] | None:
    """Store the results of the searches, for the repeats that hold the selected splits."""
    splits_per_repeat = sequence.splits_per_repeat
    if splits_per_repeat == 1:
        repeats, indices = indices, range(get_range_length(indices))
    else:
        first, last = sorted([indices[0] // splits_per_repeat, indices[-1] // splits_per_repeat])
        repeats = range(first, last + 1)
        indices = range(
            indices.start - first * splits_per_repeat,
            indices.stop - first * splits_per_repeat,
            indices.step,
        )
    assignments = []
    groups: _core.Labels | None = None
    for repeat in repeats:
        if (assignment := sequence.find_assignment(repeat)) is None:
            return None
        groups, subset_ids, n_held_out = assignment
        assignments.append(subset_ids)
    if groups is not None and len(assignments) == 1:
        assignments, groups = [groups.relabel(subset_ids)], None
    return _write_plan(StoredPlan.Assignments(groups, assignments, n_held_out)), indices


def _write_plan(plan: Any) -> dict[str, Any]:
    name = _STORED_SCHEME_NAMES[type(plan)]
    fields = zip(_SCHEMES[name][1].items(), plan.__match_args__, strict=True)
    return {"scheme": name} | {
        key: codec.write(getattr(plan, field)) for (key, codec), field in fields
    }


def _read_plan(stored: dict[str, Any]) -> StoredPlan:
    plan_class, keys = _SCHEMES[stored["scheme"]]
    plan: StoredPlan = plan_class(*(codec.read_field(stored, key) for key, codec in keys.items()))
    return plan


def _read_sequence(stored: dict[str, Any]) -> _core.SplitSequence:
    if "generator" not in stored:
        return _read_plan(stored).restore().to_sequence()
    generator = codecs.read_generator(stored["generator"])
    return _read_plan(stored).restore(generator, stored["n_rounds"]).to_sequence(is_private=True)


def _is_numpy_generator(generator_class: type) -> bool:
    name = generator_class.__name__
    return name in values.BIT_GENERATORS and generator_class is getattr(np.random, name)

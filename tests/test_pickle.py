import copy
import pickle
import pickletools
import zlib

import foldwise as fw
import numpy as np
import pytest
from helpers import (
    PUBLIC_NAMES,
    assert_same_splits,
    make_all_splitters,
    make_small_data,
    make_split_arguments,
    to_index_lists,
)

BIT_GENERATORS = ["PCG64", "PCG64DXSM", "Philox", "SFC64"]


class ThirdPartyBitGenerator(np.random.PCG64):
    """A bit generator that NumPy does not define."""


def make_third_party_generator(seed):
    return np.random.Generator(ThirdPartyBitGenerator(seed))


class TaggedKFold(fw.KFold):
    instance_count = 0

    def __init__(self, tag):
        super().__init__(2)
        self._tag = tag
        TaggedKFold.instance_count += 1


@pytest.mark.parametrize("name", make_all_splitters())
def test_splitter_pickles_by_its_public_path(name):
    cv = make_all_splitters()[name]
    arguments = make_split_arguments(cv, *make_small_data())
    expected = list(cv.split(*arguments))
    for protocol in (0, 2, 5):
        stored = pickle.dumps(cv, protocol)
        assert b"foldwise." not in stored
        assert_same_splits(pickle.loads(stored).split(*arguments), expected)
    assert not any(key.startswith("_") for key in cv.__getstate__() or ())


def test_copies_preserve_all_state_and_skip_init():
    cv = TaggedKFold("own")
    cv.random_state = np.random.RandomState(0)
    instance_count = TaggedKFold.instance_count
    for duplicate in (copy.deepcopy(cv), pickle.loads(pickle.dumps(cv))):
        assert (duplicate._tag, duplicate.shuffle) == ("own", False)
        assert_same_splits(duplicate.split(range(6)), fw.KFold(2).split(range(6)))
    assert TaggedKFold.instance_count == instance_count


@pytest.mark.parametrize("name", make_all_splitters())
@pytest.mark.parametrize(
    "seed",
    [
        0,
        None,
        *(np.random.Generator(getattr(np.random, name)(0)) for name in BIT_GENERATORS),
        make_third_party_generator(0),
    ],
)
def test_folds_round_trip_through_pickle(name, seed):
    cv = make_all_splitters(seed=seed)[name]
    folds = cv.folds(*make_split_arguments(cv, *make_small_data()), dtype=np.int32)
    for selection in (folds, folds[::-2], folds[4:], folds[:0]):
        assert_same_splits(pickle.loads(pickle.dumps(selection)), selection)


@pytest.mark.parametrize(
    "name",
    [
        name
        for name in make_all_splitters()
        if "KFold" in name
        and "repeated" not in name
        and "Purged" not in name
        and "Spatial" not in name
    ],
)
def test_k_fold_pickle_size_is_one_byte_per_row(name):
    cv, rows = make_all_splitters()[name], np.arange(100_000)
    assert len(
        pickle.dumps(cv.folds(*make_split_arguments(cv, rows, rows % 100, rows // 3)))
    ) < 1.04 * len(rows)


def test_corrupted_payload_raises():
    load, (version, checksum, payload) = fw.KFold(shuffle=True).folds(50).__reduce__()
    for position in range(len(payload)):
        corrupted = bytearray(payload)
        corrupted[position] ^= 1
        for stored in (bytes(corrupted), payload[:position]):
            with pytest.raises(ValueError, match="corrupt"):
                load(version, checksum, stored)
    with pytest.raises(ValueError, match="format version 3"):
        load(3, checksum, payload)


def test_explicit_splits_pickle_by_public_path():
    stored = pickle.dumps(fw.check_cv([([2, 0], [1])]))
    assert b"foldwise." not in stored
    assert to_index_lists(pickle.loads(stored).folds(3)) == [([2, 0], [1])]


def read_payload_fields(folds):
    return pickle.loads(folds.__reduce__()[1][2])


def load_fields(fields):
    payload = pickle.dumps(fields)
    return fw.Folds._load(2, zlib.crc32(payload), payload)


def make_folds(name, seed=0):
    cv = make_all_splitters(seed=seed)[name]
    return cv.folds(*make_split_arguments(cv, *make_small_data()))


@pytest.mark.parametrize("name", make_all_splitters())
def test_pickle_references_no_private_module_and_payload_no_class(name):
    folds = make_folds(name, np.random.default_rng(0))
    payload = folds.__reduce__()[1][2]
    assert not any("GLOBAL" in step.name for step, _, _ in pickletools.genops(payload))
    assert b"._" not in pickle.dumps(folds).replace(payload, b"")


def iter_mutations(value):
    """Yield copies of `value` with one field removed or changed."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield {other: value[other] for other in value if other != key}
            yield from (value | {key: mutated} for mutated in iter_mutations(item))
    elif isinstance(value, list) and value:
        yield from ([mutated, *value[1:]] for mutated in iter_mutations(value[0]))
        yield []
    elif isinstance(value, bytes):
        yield from (
            value[:-4],
            value + value[:8],
            b"\xff" * len(value),
            bytes(len(value)),
            value[::-1],
        )
    elif isinstance(value, int):
        yield from (0, -1, value - 1, value + 1, 2**70, None)
    else:
        yield from ("a later release", 1)


@pytest.mark.parametrize("name", make_all_splitters())
def test_mutated_payload_raises_or_yields_in_range_indices(name):
    error_count = 0
    for fields in iter_mutations(read_payload_fields(make_folds(name))):
        try:
            folds = load_fields(fields)
            splits = [*folds[:9], *folds[:9][::-1]]
        except ValueError:
            error_count += 1
            continue
        assert all(side.max(initial=0) < folds.n_samples for split in splits for side in split)
    assert error_count > 10


def test_balanced_search_is_serialized_as_fold_assignments():
    groups = np.arange(50_000) % 200
    cv = make_all_splitters()["BalancedGroupKFold-repeated"]
    cv.n_repeats = 30
    plan = read_payload_fields(cv.folds(groups, groups % 7, groups))["plan"]
    assert plan.keys() == {"scheme", "groups", "outcomes", "n_held_out"}
    assert [len(each["codes"]) for each in plan["outcomes"]] == [200] * 30


@pytest.mark.parametrize("name", PUBLIC_NAMES)
def test_every_public_name_pickles_by_its_public_path(name):
    stored = pickle.dumps(getattr(fw, name))
    assert b"foldwise." not in stored
    assert pickle.loads(stored) is getattr(fw, name)


@pytest.mark.parametrize(
    ("factor_count", "n_tested", "message"),
    [(20_000, 1, "20000 crossed plans exceed 64"), (2, 1500, r"2\*\*64 or more combinations")],
)
def test_crossed_payload_above_limits_raises(factor_count, n_tested, message):
    fields = read_payload_fields(make_folds("CrossedSplit"))
    plan = {"scheme": "blocks", "n_rows": 3000, "n_blocks": 3000, "n_tested": n_tested}
    fields["plan"]["parts"] = [[plan]] * factor_count
    with pytest.raises(ValueError, match=message):
        load_fields(fields)

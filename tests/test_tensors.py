"""Labels on a device are copied to the host, and taken rows stay on their device."""

import foldwise as fw
import numpy as np
import pytest

ROWS = np.arange(24)
X, Y, GROUPS = np.c_[ROWS, -ROWS].astype("f4"), ROWS % 3, ROWS // 2


@pytest.fixture(
    params=[
        "strict-CPU_DEVICE",
        "strict-device1",
        "torch-cpu",
        "torch-cuda",
        "jax-default",
        "cupy-default",
    ]
)
def transfer_functions(request):
    """Return the functions that copy an array to the device and back."""
    library, device = request.param.split("-")
    if library == "strict":
        xp = pytest.importorskip("array_api_strict")
        return (
            lambda array: xp.asarray(array, device=xp.Device(device)),
            lambda array: np.from_dlpack(array.to_device(xp.Device("CPU_DEVICE"))),
        )
    module = pytest.importorskip(library)
    if library == "torch":
        if device == "cuda" and not module.cuda.is_available():
            pytest.skip("needs CUDA")
        return lambda array: module.tensor(array, device=device), lambda array: array.cpu().numpy()
    return (module.device_put, np.asarray) if library == "jax" else (module.asarray, module.asnumpy)


@pytest.mark.parametrize(
    "labels",
    [{}, {"stratify": Y}, {"stratify": np.c_[Y, Y % 2]}, {"groups": GROUPS, "stratify": Y}],
)
def test_subsets_match_numpy_and_preserve_device(transfer_functions, labels):
    to_device, to_host = transfer_functions
    data, on_device = to_device(X), {name: to_device(array) for name, array in labels.items()}
    subsets = fw.train_test_split(data, random_state=0, **on_device)
    for actual, expected in zip(
        subsets, fw.train_test_split(X, random_state=0, **labels), strict=True
    ):
        assert (type(actual), actual.device) == (type(data), data.device)
        np.testing.assert_array_equal(to_host(actual), expected, strict=True)


def test_similar_pairs_match_numpy(transfer_functions):
    to_device, _ = transfer_functions
    actual, expected = (
        fw.find_similar_pairs(data, metric="cosine", threshold=0.9) for data in (to_device(X), X)
    )
    assert len(expected["left"]) > 0
    np.testing.assert_equal(actual, expected)


def test_folds_and_keys_match_numpy(transfer_functions):
    to_device, to_host = transfer_functions
    cv, data = fw.BalancedGroupKFold(3, random_state=0), to_device(X)
    folds = cv.folds(data, to_device(Y), to_device(GROUPS), dtype=np.int32)
    assert np.array_equal(folds.fold_ids(), cv.folds(X, Y, GROUPS).fold_ids())
    assert np.array_equal(to_host(folds.take(data)[1][1]), X[folds.test(1)])
    assert np.array_equal(fw.hash_folds(to_device(GROUPS)), fw.hash_folds(GROUPS))
    keys = fw.fold_table(to_device(GROUPS), n_splits=3)["group"]
    assert (type(keys), keys.tolist()) == (np.ndarray, list(range(12)))


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_torch_labels_support_bfloat16_sparse_scalars_and_requires_grad(device):
    torch = pytest.importorskip("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs CUDA")
    y, cv = torch.tensor(Y, device=device), fw.StratifiedKFold(2)
    for labels in (
        y.bfloat16(),
        y.to_sparse(),
        y.float().requires_grad_(),
        list(y),
        list(y[:, None]),
    ):
        assert np.array_equal(cv.folds(24, labels).fold_ids(), cv.folds(24, Y).fold_ids())


def test_torch_dataset_is_split_into_subsets_without_loading_an_item():
    data = pytest.importorskip("torch.utils.data")

    class UnloadableDataset(data.Dataset):
        def __len__(self):
            return 24

        def __getitem__(self, index):
            raise AssertionError(f"item {index} was loaded")

    dataset = UnloadableDataset()
    subsets = fw.train_val_test_split(dataset, stratify=Y, random_state=0)
    assert all(type(subset) is data.Subset and subset.dataset is dataset for subset in subsets)
    expected = fw.train_val_test_split(range(24), stratify=Y, random_state=0)
    assert [subset.indices for subset in subsets] == expected


def test_torch_iterable_dataset_raises():
    data = pytest.importorskip("torch.utils.data")

    class StreamingDataset(data.IterableDataset):
        def __len__(self):
            return 24

        def __iter__(self):
            return iter(range(24))

    with pytest.raises(TypeError, match="IterableDataset, which cannot be indexed"):
        fw.train_test_split(StreamingDataset())

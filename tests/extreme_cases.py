"""Generates calls of a public name from its signatures, as source text."""

import importlib.util
import inspect
import math
import random
import re
from collections.abc import Iterator
from typing import NamedTuple

import extreme_values as values
import foldwise as fw

ROW_COUNT = 24
OPTIONAL_MODULES = {
    "pd": "pandas",
    "pl": "polars",
    "pa": "pyarrow",
    "sparse": "scipy",
    "DummyClassifier": "sklearn",
}
DATA_PARAMETERS = {"X", "Y", "y", "groups", "times", "arrays", "columns", "keys", "counts"}
DATA_PARAMETERS |= {"test_fold", "pairs", "similar_pairs", "scores", "sort_by", "X_new"}
# A large value of these asks for that much work. Such a call need only be interruptible.
WORK_PARAMETERS = {"n_splits", "n_repeats", "n_iter", "n_blocks", "n_samples", "cv", "X", "arrays"}
# Any other number would start that many workers.
N_JOBS_VALUES = ["0", "1", "None", "'a'", "[]", "np.nan", "object()"]
ABSTRACT_CLASSES = {"BaseCrossValidator": "CustomSplit", "BaseShuffleSplit": "CustomShuffleSplit"}


class ArgumentCase(NamedTuple):
    source: str
    row_count: int = ROW_COUNT
    is_large_request: bool = False


class PublicCall(NamedTuple):
    """A chain of calls, such as a constructor and a method, and its sets of valid arguments."""

    steps: list[tuple[str, list[inspect.Parameter]]]
    # Each maps a step's index and a parameter's name to a value.
    modes: list[dict[tuple[int, str], str]]
    must_return: bool


def filter_available(sources):
    absent = [
        name for name, module in OPTIONAL_MODULES.items() if not importlib.util.find_spec(module)
    ]
    return [source for source in sources if set(absent).isdisjoint(re.findall(r"\w+", source))]


SCALARS, OTHER_OBJECTS, COLUMNS, MATRICES = map(
    filter_available, (values.SCALARS, values.OTHER_OBJECTS, values.COLUMNS, values.MATRICES)
)
ALL_VALUES = SCALARS + OTHER_OBJECTS + COLUMNS + MATRICES


def list_parameters(function):
    return [each for each in inspect.signature(function).parameters.values() if each.name != "self"]


def list_methods(cls):
    names = [name for name in dir(cls) if name[0] != "_" or name == "__getitem__"]
    return [name for name in names if inspect.isfunction(getattr(cls, name))]


def make_call(name, steps, must_return=True):
    data = {"y": values.PLAUSIBLE_VALUES["y"][0]}
    if "Group" in name or name in ("CutoffSplit", "HashKFold"):
        data["groups"] = values.PLAUSIBLE_VALUES["groups"][0]
    modes = [make_valid_arguments(steps, data | mode) for mode in values.MODES.get(name, [{}])]
    return PublicCall(steps, modes, must_return)


def make_valid_arguments(steps, mode):
    arguments = {}
    for index, (_, parameters) in enumerate(steps):
        for parameter in parameters:
            is_required = parameter.default is parameter.empty or parameter.name == "X"
            if parameter.name in mode:
                arguments[index, parameter.name] = mode[parameter.name]
            elif is_required and parameter.kind != parameter.VAR_KEYWORD:
                plausible = values.PLAUSIBLE_VALUES.get(parameter.name, ["None"])
                arguments[index, parameter.name] = plausible[0]
    return arguments


def list_calls(name) -> Iterator[PublicCall]:
    """Yield a call of a function, or calls of a class's constructor and of each of its methods."""
    public = getattr(fw, name)
    if not isinstance(public, type):
        yield make_call(name, [(f"fw.{name}", list_parameters(public))])
        return
    parameters = [] if public is fw.BaseCrossValidator else list_parameters(public)
    constructor = (ABSTRACT_CLASSES.get(name, f"fw.{name}"), parameters)
    # Users get results from functions, so these constructors have no valid call here.
    yield make_call(name, [constructor], must_return=name not in values.RESULTS)
    for receiver in values.RESULTS.get(name, []):
        yield make_call(name, [(f"(lambda: {receiver})", [])])
    for method_name in list_methods(public):
        method = getattr(public, method_name)
        step = (f".{method_name}", list_parameters(method))
        # scikit-learn's methods depend on the estimator, and requests on its configuration.
        must_return = method.__module__.startswith("foldwise") and "request" not in method_name
        if name in values.RESULTS:
            for index, receiver in enumerate(values.RESULTS[name]):
                yield make_call(name, [(receiver + step[0], step[1])], must_return and index == 0)
        elif hasattr(public, "fit") and method_name != "fit":
            fit = (".fit", list_parameters(public.fit))
            yield make_call(name, [constructor, fit, step], must_return)
        else:
            yield make_call(name, [constructor, step], must_return)


def format_call(call, arguments, attributes=None):
    source = ""
    for index, (prefix, parameters) in enumerate(call.steps):
        texts = []
        for parameter in parameters:
            if (value := arguments.get((index, parameter.name))) is not None:
                is_positional = parameter.kind == parameter.VAR_POSITIONAL
                texts.append(value if is_positional else f"{parameter.name}={value}")
        source += f"{prefix}({', '.join(texts)})"
        if index == 0 and attributes:
            texts = [f"{name}={value}" for name, value in attributes.items()]
            source = f"set_attributes({source}, {', '.join(texts)})"
    return source


def draw_extreme_value(rng, name):
    if name == "n_jobs":
        return rng.choice(N_JOBS_VALUES)
    if rng.random() < 0.25:
        return rng.choice(ALL_VALUES)
    if name not in DATA_PARAMETERS:
        return rng.choice(SCALARS if rng.random() < 0.8 else OTHER_OBJECTS)
    if rng.random() < 0.2:
        first = rng.choice(COLUMNS)
        return f"to_records({first}, {rng.choice([first, 'np.arange(n) % 4', *COLUMNS[:30]])})"
    return rng.choice(COLUMNS + MATRICES)


def draw_case(rng, call, key):
    """Give the parameter `key` an extreme value, and sometimes others too."""
    keys = list_keys(call)
    arguments, attributes = dict(rng.choice(call.modes)), {}
    for other in rng.sample(keys, min(len(keys), rng.choice([0, 0, 1, 2]))):
        if plausible := values.PLAUSIBLE_VALUES.get(other[1]):
            arguments[other] = rng.choice(plausible)
    row_count = rng.choice([0, 1, 2, 3]) if rng.random() < 0.3 else ROW_COUNT
    is_large_request = False
    # With tiny data, the arguments sometimes stay valid, so that the call reaches the core.
    if key and (row_count == ROW_COUNT or rng.random() < 0.5):
        for index, name in dict.fromkeys([key, *rng.sample(keys, rng.random() < 0.3)]):
            value = draw_extreme_value(rng, name)
            is_large_request |= name in WORK_PARAMETERS and value in values.LARGE_COUNTS
            if index == 0 and len(call.steps) > 1 and rng.random() < 0.2:
                attributes[name] = value
            else:
                arguments[index, name] = value
    return ArgumentCase(format_call(call, arguments, attributes), row_count, is_large_request)


def list_keys(call):
    return [(index, each.name) for index, step in enumerate(call.steps) for each in step[1]]


def draw_cases(calls, seed, cases_per_parameter) -> Iterator[ArgumentCase]:
    rng = random.Random(seed)
    for call in calls:
        # A constructor's parameters recur with each method. Those that read data get most cases.
        keys = list_keys(call)
        reads_data = len(call.steps) == 1 or any(name == "X" for _, name in keys)
        count = cases_per_parameter if reads_data else math.ceil(cases_per_parameter / 6)
        for key in keys or [None]:
            yield from (draw_case(rng, call, key) for _ in range(count))

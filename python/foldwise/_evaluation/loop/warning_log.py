"""Recording the warnings that are shown, without hiding them or changing the filters."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

_thread_state = threading.local()
_hook_lock = threading.Lock()


class WarningRecord(NamedTuple):
    category: str
    message: str


class _RecordingHook:
    def __init__(self, show_warning: Any) -> None:
        self.show_warning, self.context_count = show_warning, 0

    def __call__(self, message: Any, category: type, *location: Any, **options: Any) -> None:
        if (records := getattr(_thread_state, "records", None)) is not None:
            record = WarningRecord(category.__name__, str(message))
            if record not in records:
                records.append(record)
        self.show_warning(message, category, *location, **options)


@contextmanager
def record_warnings(records: list[WarningRecord]) -> Iterator[None]:
    """Append this thread's distinct warnings to `records`, in the innermost context only.

    `catch_warnings(record=True)` would mix up the warnings of concurrent threads.
    """
    outer_records, _thread_state.records = getattr(_thread_state, "records", None), records
    with _hook_lock:
        current: Any = warnings.showwarning
        hook = current if isinstance(current, _RecordingHook) else _RecordingHook(current)
        hook.context_count += 1
        warnings.showwarning = hook
    try:
        yield
    finally:
        _thread_state.records = outer_records
        # Other threads may still be recording.
        with _hook_lock:
            hook.context_count -= 1
            if hook.context_count == 0:
                warnings.showwarning = hook.show_warning

"""The progress bar."""

import sys
from importlib.util import find_spec
from time import monotonic
from typing import Any

from foldwise._args import check_bool, import_extra

DELAY_SECONDS = 2.0


class ProgressBar:
    """Counts finished steps. tqdm is imported only when the bar appears."""

    def __init__(self, total: int, progress: bool | None, unit: str = "fit") -> None:
        self._unit = unit
        self._total, self._count, self._start = total, 0, monotonic()
        self._bar: Any = None
        self._is_pending = progress is None
        if progress is not None and check_bool("progress", progress):
            self._create_progress_bar()

    def increment_count(self) -> None:
        self.set_count(self._count + 1)

    def set_count(self, count: int) -> None:
        step_count, self._count = count - self._count, count
        if self._bar is not None:
            self._bar.update(step_count)
        elif self._is_pending and monotonic() - self._start >= DELAY_SECONDS:
            self._is_pending = False
            if self._count < self._total and _is_interactive() and find_spec("tqdm"):
                self._create_progress_bar()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _create_progress_bar(self) -> None:
        has_widgets = _is_notebook() and find_spec("ipywidgets") is not None
        tqdm = import_extra("tqdm.auto" if has_widgets else "tqdm", "sklearn").tqdm
        self._bar = tqdm(total=self._total, unit=self._unit, smoothing=0, mininterval=0.1)
        # The rate and the elapsed time include the delay.
        self._bar.start_t -= monotonic() - self._start
        self._bar.update(self._count)
        self._bar.refresh()


def _is_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def _is_interactive() -> bool:
    return _is_notebook() or (hasattr(sys.stderr, "isatty") and sys.stderr.isatty())

"""torch in a process of its own. Its import cannot stall the window, nor a driver's crash take the reader's work."""

import importlib
import logging
import signal
import threading
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

from cxrviewer.analysis.packs.loading import ModelError

INSTALL = "Install the GPU edition, or the gpu extra with uv run --extra gpu."
LONGEST_SECONDS = 180


class TorchFailed(ModelError):
    pass


def has_torch() -> bool:
    return find_spec("torch") is not None


class TorchProcess:
    """Starts on the first call, and again after a stop. Any thread may call; they take turns."""

    def __init__(self) -> None:
        self._turn, self._life = threading.Lock(), threading.Lock()
        self._process: Any = None
        self._closed = False

    def call(self, function: str, *arguments: object) -> Any:
        """Run a function of `on_torch`, which this process must never import."""
        with self._turn:
            self._start()
            try:
                self._pipe.send((function, arguments))
                if not self._pipe.poll(LONGEST_SECONDS):
                    raise TimeoutError
                fault, result = self._pipe.recv()
            except (EOFError, OSError) as error:
                self.stop()
                raise TorchFailed("torch stopped answering") from error
        if fault:
            raise TorchFailed(fault)
        return result

    def stop(self) -> None:
        with self._life:
            if self._process:
                self._process.kill()
                self._process.join()
                self._process = None

    def close(self) -> None:
        self._closed = True
        self.stop()

    def _start(self) -> None:
        import multiprocessing

        with self._life:
            if self._closed:
                raise TorchFailed("the application is closing")
            if self._process is None:
                context = multiprocessing.get_context("spawn")
                self._pipe, theirs = context.Pipe()
                self._process = context.Process(target=_serve, args=(theirs,), daemon=True)
                self._process.start()
                theirs.close()


def _serve(pipe: Any) -> None:
    """Runs in the other process, until the pipe closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # torch warns of parts that we never use. Faults go back through the pipe.
    logging.disable(logging.WARNING)
    with suppress(EOFError, OSError):
        while True:
            function, arguments = pipe.recv()
            try:
                on_torch = importlib.import_module("cxrviewer.analysis.runtimes.on_torch")
                answer: tuple[str | None, object] = None, getattr(on_torch, function)(*arguments)
            except Exception as error:
                answer = (str(error).partition("\n")[0][:200].rstrip(".") or type(error).__name__), None
            pipe.send(answer)

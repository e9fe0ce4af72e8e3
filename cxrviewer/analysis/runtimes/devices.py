"""Where the networks run: on the CPU at once, on a GPU when that is ready, and on the CPU again if it fails."""

import ctypes
import platform
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from weakref import WeakSet

import numpy as np

from cxrviewer.analysis.packs.loading import ModelError, Pack
from cxrviewer.analysis.preprocess import Greys
from cxrviewer.analysis.runtimes.on_cpu import Floats, OnnxRuntime, sigmoid
from cxrviewer.analysis.runtimes.torch_process import INSTALL, TorchFailed, TorchProcess, has_torch

GPU_BATCH = 16
# Between plain probabilities. Calibration may steepen them, and the promise is 0.005.
MOST_DISAGREEMENT = 0.002


def has_gpu_driver() -> bool:
    """Asked before torch is started, which would cost a machine with no GPU several seconds of a core."""
    if sys.platform == "darwin":
        return platform.machine() == "arm64"
    try:
        return bool(ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"))
    except OSError:
        return False


class Device:
    """Any thread may use it. `failed` is told, from any thread, why the GPU was given up."""

    def __init__(self, failed: Callable[[str], object] = lambda why: None) -> None:
        self.gpu: str | None = None
        self.torch = TorchProcess()
        self._failed = failed
        self._runtimes: WeakSet[DeviceRuntime] = WeakSet()
        self._lock = threading.Lock()
        self._given_up = False
        self._search: threading.Thread | None = None

    @property
    def name(self) -> str:
        return (self.gpu or "cpu").upper()

    def runtime(self, pack: Pack[Any], threads: int) -> DeviceRuntime:
        runtime = DeviceRuntime(pack, threads, self)
        with self._lock:
            self._runtimes.add(runtime)
        return runtime

    def require(self, kind: str) -> None:
        """Move to this kind of GPU now."""
        if not has_torch():
            raise ModelError(f"The device {kind} needs torch. {INSTALL}")
        try:
            found = self.torch.call("find_gpu")
        except TorchFailed as error:
            raise ModelError(f"The device {kind} cannot be started: {error}. {INSTALL}") from error
        if found != kind:
            needs = {
                "cuda": "Install NVIDIA's driver and a CUDA build of torch",
                "mps": "Install torch on a Mac with Apple silicon",
            }
            raise ModelError(f"There is no {kind} device. {needs[kind]}, or use --device cpu.")
        self._move_to(kind)

    def look_for_gpu(self) -> None:
        """Returns at once; the work moves over if a GPU turns up."""

        def search() -> None:
            try:
                if has_torch() and has_gpu_driver() and (kind := self.torch.call("find_gpu")):
                    return self._move_to(kind)
            except TorchFailed as error:
                self.give_up(error)

        with self._lock:
            if self._search is None and not self._given_up:
                self._search = threading.Thread(target=search, name="cxrviewer-gpu")
                self._search.start()

    def give_up(self, error: Exception) -> None:
        with self._lock:
            is_news, self._given_up, self.gpu = not self._given_up, True, None
        if is_news:
            # That frees the GPU's memory.
            self.torch.stop()
            self._failed(f"The GPU failed ({error}). Analysis goes on with the CPU.")

    def close(self) -> None:
        with self._lock:
            self._given_up, self.gpu = True, None
        self.torch.close()
        if self._search:
            self._search.join()

    def _move_to(self, kind: str) -> None:
        with self._lock:
            runtimes = list(self._runtimes)
        try:
            for runtime in runtimes:
                runtime.prove(kind)
        except TorchFailed as error:
            self.give_up(error)
        with self._lock:
            self.gpu = None if self._given_up else kind


@dataclass(eq=False)
class _Request:
    square: Greys
    outputs: list[Floats] | None = None


class DeviceRuntime:
    """One pack's network. On a GPU, the films that arrive while one batch runs make up the next."""

    def __init__(self, pack: Pack[Any], threads: int, device: Device) -> None:
        self.key = pack.folder.absolute(), pack.checksum
        self._size, self._device, self._on_cpu = pack.input_size, device, OnnxRuntime(pack, threads, cached=True)
        self._proven = False
        self._waiting: list[_Request] = []
        self._turn = threading.Lock()

    def __call__(self, square: Greys) -> list[Floats]:
        request = _Request(square)
        if self._device.gpu:
            self._waiting.append(request)
            with self._turn:
                while request in self._waiting:
                    self._run_batch([self._waiting.pop(0) for _ in self._waiting[:GPU_BATCH]])
        return request.outputs or self._on_cpu(square)

    def prove(self, kind: str) -> None:
        """Load the network there, and hold its answer for a test pattern against the CPU's."""
        wave = np.sin(np.linspace(0, 7, self._size, dtype=np.float32))
        pattern = 128 + 100 * np.outer(wave, wave)
        on_gpu = self._device.torch.call("run", self.key, kind, pattern[None])[0][0]
        if not np.allclose(sigmoid(on_gpu), sigmoid(self._on_cpu(pattern)[0]), rtol=0, atol=MOST_DISAGREEMENT):
            raise TorchFailed("its answers differ from the CPU's")
        self._proven = True

    def _run_batch(self, batch: list[_Request]) -> None:
        """Requests that are left without outputs go to the CPU."""
        if (kind := self._device.gpu) is None:
            return
        try:
            if not self._proven:
                self.prove(kind)
            outputs = self._device.torch.call("run", self.key, kind, np.array([r.square for r in batch], np.float32))
            if not all(np.isfinite(output).all() for output in outputs):
                raise TorchFailed("it gave no number")
        except TorchFailed as error:
            return self._device.give_up(error)
        for place, request in enumerate(batch):
            request.outputs = [output[place] for output in outputs]

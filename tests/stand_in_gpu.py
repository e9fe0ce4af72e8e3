"""A "cuda" device that is torch on the CPU, with the faults that a test gives it."""

import threading

from cxrviewer.analysis.runtimes import devices
from cxrviewer.analysis.runtimes.torch_process import TorchProcess


class StandInGpu:
    def __init__(self, monkeypatch, own_process):
        self.batches, self.fault, self.ready = [], None, threading.Event()
        self.ready.set()
        in_its_process = TorchProcess.call

        def in_this_process(process, function, *arguments):
            from cxrviewer.analysis.runtimes import on_torch

            return getattr(on_torch, function)(*arguments)

        def call(process, function, *arguments):
            self.ready.wait(60)
            if function == "find_gpu":
                return "cuda"
            key, _, films, *rest = arguments
            answer = (in_its_process if own_process else in_this_process)(process, function, key, "cpu", films, *rest)
            self.batches.append(len(films))
            return self.fault(answer) if self.fault else answer

        monkeypatch.setattr(devices, "has_gpu_driver", lambda: True)
        monkeypatch.setattr(TorchProcess, "call", call)

"""The device, its precision, and this process's place among those that `torchrun` started."""

import ctypes
import os
import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import torch
from torch import distributed, nn
from torch.nn.parallel import DistributedDataParallel

# The others wait while the first process reads a large data set for the first time.
LONGEST_WAIT = timedelta(hours=12)


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    rank: int = 0
    processes: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    @property
    def precision(self) -> torch.dtype:
        if self.device.type == "cpu":
            native = torch.cpu._is_avx512_bf16_supported()
            return torch.bfloat16 if native else torch.float32
        native = self.device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16

    def shared(self, network: nn.Module) -> nn.Module:
        """The network, averaging its gradients with the other processes'."""
        return DistributedDataParallel(network, find_unused_parameters=True) if self.processes > 1 else network

    def from_leader[Value](self, compute: Callable[[], Value]) -> Value:
        """Run in the first process alone, and give every process the result."""
        results: list[Any] = [compute() if self.leads else None]
        if self.processes > 1:
            distributed.broadcast_object_list(results)
        return results[0]

    def leader_first[Value](self, compute: Callable[[], Value]) -> Value:
        """Run in every process, once the first has filled the caches."""
        results: list[Value] = []
        self.from_leader(lambda: results.append(compute()))
        return results[0] if self.leads else compute()


@contextmanager
def claim_hardware() -> Iterator[Hardware]:
    _keep_freed_memory()
    torch.backends.cudnn.benchmark = True
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Hardware(device)
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group(distributed.get_default_backend_for_device(device), timeout=LONGEST_WAIT)
    try:
        yield Hardware(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()


def _keep_freed_memory() -> None:
    """glibc returns each large tensor to the kernel, and faulting it back in halves the speed of CPU training."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
        ctypes.CDLL(None).mallopt(mmap_max, 0)

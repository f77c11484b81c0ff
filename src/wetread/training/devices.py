"""Where training runs: on a processor or a GPU, alone or as one of the workers that a launcher started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import distributed, nn

from wetread.domain import UsageError
from wetread.domain.devices import check_device

_PATIENCE = timedelta(hours=12)  # The others wait while the first worker encodes a large collection.


@dataclass(frozen=True)
class Worker:
    device: torch.device
    rank: int = 0
    count: int = 1

    def autocast(self, network: nn.Module) -> torch.autocast:
        """Mixed precision wherever it is faster. On a processor that takes hardware for it, and no depthwise layers."""
        if self.device.type == "cuda":
            return torch.autocast(
                "cuda", torch.bfloat16, enabled=torch.cuda.is_bf16_supported(including_emulation=False)
            )
        is_depthwise = any(isinstance(layer, nn.Conv2d) and layer.groups > 1 for layer in network.modules())
        return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported() and not is_depthwise)

    def wait(self) -> None:
        if self.count > 1:
            distributed.barrier()


@contextmanager
def joined(device: str) -> Iterator[Worker]:
    """`torchrun` and `accelerate launch` both say in the environment which worker this is."""
    check_device(device)
    if device == "cuda" and not torch.cuda.is_available():
        raise UsageError("the GPU cannot be used: PyTorch finds no CUDA device")
    on_gpu = device != "cpu" and torch.cuda.is_available()
    place = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0))) if on_gpu else torch.device("cpu")
    if on_gpu:
        torch.cuda.set_device(place)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Worker(place)
        return
    distributed.init_process_group("nccl" if on_gpu else "gloo", timeout=_PATIENCE)
    try:
        yield Worker(place, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()

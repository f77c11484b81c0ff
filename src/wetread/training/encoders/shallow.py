"""A shallow CNN, to be trained as a classifier or, without labels, as an autoencoder."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional

from wetread.training.batches import Batch
from wetread.training.encoders.network import TorchEncoder

_WIDTHS = (3, 16, 32, 64, 128, 256)


class _Shallow(nn.Sequential):
    def forward_features(self, pixels: Tensor) -> Tensor:
        regions: Tensor = self(pixels)
        return regions


def _stage(convolution: nn.Module, width: int) -> nn.Module:
    return nn.Sequential(convolution, nn.BatchNorm2d(width), nn.ReLU())


def shallow_encoder(name: str) -> TorchEncoder:
    stages = (_stage(nn.Conv2d(before, width, 3, 2, 1, bias=False), width) for before, width in pairwise(_WIDTHS))
    encoder = TorchEncoder(_Shallow(*stages), name, (0.5,) * 3, (0.25,) * 3)
    encoder.name = name
    return encoder


class Autoencoder(nn.Module):
    def __init__(self, encoder: TorchEncoder) -> None:
        super().__init__()
        self.encoder = encoder
        widths = _WIDTHS[:0:-1]
        stages = (
            _stage(nn.ConvTranspose2d(before, width, 4, 2, 1, bias=False), width) for before, width in pairwise(widths)
        )
        self.decoder = nn.Sequential(*stages, nn.Conv2d(widths[-1], 1, 3, padding=1))

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        drawn = self.decoder(self.encoder.look(batch.pixels)[1]).sigmoid()
        wanted = functional.adaptive_avg_pool2d(batch.pixels, drawn.shape[-1])
        return {"pixels": 100 * functional.mse_loss(drawn, wanted) * len(drawn)}

"""BatchNorm over groups of the batch, which is what several GPUs do and what MoCo's key shuffle relies on."""

import torch
import torch.nn.functional as F
from timm.layers.norm_act import BatchNormAct2d
from torch import Tensor, nn


class SplitBatchNorm(nn.BatchNorm2d):
    """Its state is that of an ordinary BatchNorm, so the weights transfer as they are."""

    def __init__(self, layer: nn.BatchNorm2d, groups: int) -> None:
        super().__init__(layer.num_features, layer.eps, layer.momentum)
        self.load_state_dict(layer.state_dict())
        self.groups = groups
        self.after = nn.Sequential(layer.drop, layer.act) if isinstance(layer, BatchNormAct2d) else nn.Identity()

    def forward(self, maps: Tensor) -> Tensor:
        activated: Tensor = self.after(self._by_groups(maps) if self.training else super().forward(maps))
        return activated

    def _by_groups(self, maps: Tensor) -> Tensor:
        assert self.running_mean is not None and self.running_var is not None and self.momentum is not None
        means, variances = (
            [state.clone() for _ in range(self.groups)] for state in (self.running_mean, self.running_var)
        )
        outputs = [
            F.batch_norm(group, mean, variance, self.weight, self.bias, True, self.momentum, self.eps)
            for group, mean, variance in zip(maps.chunk(self.groups), means, variances, strict=True)
        ]
        self.running_mean.copy_(torch.stack(means).mean(0))
        self.running_var.copy_(torch.stack(variances).mean(0))
        return torch.cat(outputs)


def split_batch_norms(encoder: nn.Module, groups: int) -> None:
    for name, layer in list(encoder.named_modules()):
        if isinstance(layer, nn.BatchNorm2d):
            encoder.set_submodule(name, SplitBatchNorm(layer, groups))

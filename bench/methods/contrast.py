"""Contrastive losses that several methods share."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

# A logit that softmax ignores. Infinity would make NaN of 0 times it.
EXCLUDED = -1e9


def positives_loss(logits: Tensor, positives: Tensor) -> Tensor:
    """Per row, the mean of -log softmax over its `positives`; 0 for a row with none."""
    return -(logits.log_softmax(-1) * positives).sum(-1) / positives.sum(-1).clamp(min=1)


class KeyQueue(nn.Module):
    """MoCo's ring of earlier keys. Each remembers its frame, so that no image is contrasted with itself.

    lightly's queue cannot do that, and is missing from its `state_dict`.
    """

    keys: Tensor
    frames: Tensor
    next_slot: Tensor

    def __init__(self, slots: int, width: int) -> None:
        super().__init__()
        self.register_buffer("keys", F.normalize(torch.randn(slots, width), dim=1))
        self.register_buffer("frames", torch.full((slots,), -1))
        self.register_buffer("next_slot", torch.zeros((), dtype=torch.long))

    def forward(self, queries: Tensor, keys: Tensor, frames: Tensor, temperature: float) -> Tensor:
        """The InfoNCE loss of (B, D) `queries` against their `keys` and the old queue, which the keys then join."""
        queries, keys = F.normalize(queries, dim=1), F.normalize(keys.detach(), dim=1)
        positive = (queries * keys).sum(1, keepdim=True) / temperature
        # The backward pass needs the queue as it was.
        negatives = (queries @ self.keys.clone().T / temperature).masked_fill(frames[:, None] == self.frames, EXCLUDED)
        loss = -torch.cat((positive, negatives), dim=1).log_softmax(1)[:, 0].mean()

        slots = (self.next_slot + torch.arange(len(keys), device=keys.device)) % len(self.keys)
        self.keys.index_copy_(0, slots, keys)
        self.frames.index_copy_(0, slots, frames)
        self.next_slot.copy_((self.next_slot + len(keys)) % len(self.keys))
        return loss

"""How much of a device frames may take."""

import math

import torch

# Of a GPU's memory. The rest is for the network.
FRAME_SHARE = 0.3


def room_for_frames(device: torch.device) -> float:
    """In bytes. It goes by the card's whole memory, so that a resumed run decides as the first one did."""
    return FRAME_SHARE * torch.cuda.get_device_properties(device).total_memory if device.type == "cuda" else math.inf

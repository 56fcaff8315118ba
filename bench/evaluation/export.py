"""A fine-tuned model as ONNX, from camera bytes to label ids, and its encoder as weights for timm."""

import json
import logging
import statistics
import time
import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np
import safetensors.torch
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor, nn

from bench.core.errors import BenchError
from bench.core.model_names import ENET, ModelName
from bench.core.workspace import DISTRIBUTION
from bench.data.images import Shape, working_shape
from bench.evaluation.segmenter import Segmenter

OPSET = 18
# Two runtimes round differently, which can turn a pixel on the border between two classes.
LEAST_AGREEMENT = 99.5
TIMED_RUNS = 10


class _WholeModel(nn.Module):
    """From an (H, W, 3) uint8 RGB frame to (H, W) label ids."""

    down: Tensor
    across: Tensor
    ids: Tensor

    def __init__(self, segmenter: Segmenter, shape: Shape) -> None:
        super().__init__()
        self.segmenter = segmenter.eval()
        self.shape = shape
        for name, side, resized in zip(("down", "across"), shape, working_shape(shape, segmenter.size), strict=True):
            # Pillow's own antialiased resizing, as a matrix. Runtimes differ in theirs, or have none.
            matrix = Image.fromarray(np.eye(side, dtype=np.float32)).resize((side, resized), Image.Resampling.BILINEAR)
            self.register_buffer(name, torch.tensor(np.array(matrix)))
        self.register_buffer("ids", torch.tensor([label for label, _ in segmenter.classes], dtype=torch.int32))

    def forward(self, image: Tensor) -> Tensor:
        # Pillow rounds to bytes after each axis.
        narrowed = (image.permute(2, 0, 1).float() @ self.across.T + 0.5).floor()
        logits = self.segmenter((self.down @ narrowed + 0.5).floor()[None] / 255).permute(0, 3, 1, 2)
        return self.ids[F.interpolate(logits, self.shape, mode="bilinear", align_corners=False)[0].argmax(0)]


def to_onnx(segmenter: Segmenter, shape: Shape, run: str) -> bytes:
    if missing := [name for name in ("onnx", "onnxscript", "onnxruntime") if not find_spec(name)]:
        raise BenchError(f"Exporting needs more packages. Run: pip install {' '.join(missing)}")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        example = (torch.zeros(*shape, 3, dtype=torch.uint8),)
        names: dict[str, Any] = {"input_names": ["image"], "output_names": ["labels"]}
        program = torch.onnx.export(
            _WholeModel(segmenter, shape).eval(), example, opset_version=OPSET, verbose=False, **names
        )
    assert program is not None
    model = program.model_proto
    # The exporter notes each node's line of source, with this machine's folders.
    for part in (model.graph, *model.graph.node, *model.graph.input, *model.graph.output, *model.graph.value_info):
        del part.metadata_props[:]
    model.producer_name = DISTRIBUTION
    for key, value in {
        "classes": json.dumps(dict(segmenter.classes)),
        "run": run,
        "model": segmenter.network.model,
    }.items():
        model.metadata_props.add(key=key, value=value)
    return bytes(model.SerializeToString())


def compare_with_pytorch(
    exported: bytes, segmenter: Segmenter, frames: Sequence[Image.Image], threads: int
) -> dict[str, Any]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(exported, options, providers=["CPUExecutionProvider"])
    inputs = [{"image": np.asarray(frame)} for frame in frames]
    same = [session.run(None, each)[0] == segmenter.predict(frame) for each, frame in zip(inputs, frames, strict=True)]
    if (agreement := 100 * float(np.mean(same))) < LEAST_AGREEMENT:
        raise BenchError(
            f"The exported {segmenter.network.model} agrees with PyTorch on only {agreement:.1f}% of pixels, so it was "
            "not written. Upgrade onnxscript and onnxruntime, or use another --model."
        )
    seconds = []
    for _ in range(TIMED_RUNS):
        started = time.perf_counter()
        session.run(None, inputs[0])
        seconds.append(time.perf_counter() - started)
    latency = 1000 * statistics.median(seconds)
    return {"checked_frames": len(frames), "agreement_percent": agreement, "latency_ms": latency, "threads": threads}


def timm_encoder(segmenter: Segmenter) -> tuple[str, bytes]:
    """The encoder's name in timm, and its weights for `features_only=True`."""
    network, name = segmenter.network, ModelName.parse(segmenter.network.model).encoder
    if name == ENET:
        raise BenchError("timm has no ENet. Export the whole model, to a file that ends in .onnx.")
    tensors = {key: tensor.contiguous() for key, tensor in network.encoder.get_submodule("model").state_dict().items()}
    normalisation = {key: json.dumps(getattr(network, key).flatten().tolist()) for key in ("mean", "std")}
    return name, safetensors.torch.save(tensors, {"producer": DISTRIBUTION, "architecture": name, **normalisation})

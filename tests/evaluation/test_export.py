import json

import numpy as np
import onnxruntime
import pytest
import timm
import torch
from PIL import Image
from support import TINY, run_tiny

import bench
from bench.evaluation.segmenter import Segmenter
from bench.models.devices import CPU


@pytest.mark.parametrize("model", [TINY["model"], "enet"])
def test_onnx_takes_camera_bytes_and_gives_the_masks_of_predict(room, workspace, cli, model):
    run = run_tiny("random", {"model": model, "finetune.steps": 25, "finetune.lr": 0.01}).id
    made = json.loads(cli("export", run[:5], "--out", "robot.onnx", "--json").out)
    assert (made["width"], made["height"]) == (64, 48) and made["latency_ms"] > 0
    assert b"site-packages" not in (workspace / "robot.onnx").read_bytes()

    session = onnxruntime.InferenceSession("robot.onnx")
    (mask,) = bench.predict(run, room / "rgb/rgb_2.png", "masks")
    (labels,) = session.run(None, {"image": np.array(Image.open(room / "rgb/rgb_2.png"))})
    assert len(np.unique(labels)) > 1 and np.mean(labels == np.array(Image.open(mask))) > 0.998
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"])["12"] == "floor"
    assert b"pretrain-bench" in (workspace / "robot.onnx").read_bytes()[:1024]


def test_the_encoder_loads_in_timm_and_nothing_else_is_overwritten(room, workspace):
    run = run_tiny("random").id
    for _ in range(2):
        made = bench.export(run, "encoder.safetensors")
    theirs = timm.create_model(made["encoder"], features_only=True, output_stride=16, checkpoint_path=made["file"])
    ours = Segmenter.load(workspace / "results" / run / "model.safetensors", CPU).network.eval()
    image = torch.rand(1, 3, 64, 64)
    torch.testing.assert_close(
        theirs.eval()((image - ours.mean) / ours.std)[-1].permute(0, 2, 3, 1), ours.encode(image)
    )
    with pytest.raises(bench.BenchError, match="not an earlier export"):
        bench.export(run, workspace / "results" / run / "model.safetensors")


def test_overlays_lie_beside_the_masks_and_a_mask_does_not_depend_on_its_company(room, workspace):
    run = run_tiny("random").id
    for _ in range(2):
        masks = bench.predict(run, room / "rgb", "all", overlays=True)
    assert {Image.open(path).size for path in workspace.glob("all/overlays/*.jpg")} == {(64, 48)} and len(masks) == 20
    (alone,) = bench.predict(run, room / "rgb/rgb_13.png", "one")
    assert alone.read_bytes() == (workspace / "all/rgb_13.png").read_bytes()

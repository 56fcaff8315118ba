"""Losses and gradients against the outputs of each method's official code. See tests/vectors/README.md."""

import pytest
import torch
import torch.nn.functional as F
from support import vectors
from torch import nn

from bench.data.crops import Crops
from bench.methods import detcon, pixpro, plrc
from bench.methods.contrast import EXCLUDED, KeyQueue, positives_loss
from bench.methods.simsiam import simsiam_loss
from bench.methods.teacher import Teacher
from bench.models.split_batch_norm import SplitBatchNorm

pytestmark = pytest.mark.vectors


def assert_official(official, **found):
    expected = {name: official[name] for name in found}
    torch.testing.assert_close(found, expected, rtol=1e-6, atol=1e-7, check_dtype=False)


def gradients(loss, **inputs):
    return {
        f"grad_{name}": value
        for name, value in zip(inputs, torch.autograd.grad(loss, list(inputs.values())), strict=True)
    }


def leaves(official, *names):
    return {name: official[name].requires_grad_() for name in names}


def queue_of(keys):
    queue = KeyQueue(*keys.shape).double()
    queue.keys.copy_(keys)
    return queue


def test_moco():
    official = vectors("moco")
    inputs, queue = leaves(official, "q"), queue_of(official["queue"])
    loss = queue(inputs["q"], official["k"], torch.arange(len(official["k"])), float(official["temperature"]))
    assert_official(official, loss=loss, queue_after=queue.keys, **gradients(loss, **inputs))


def test_moco_over_several_steps():
    official = vectors("moco_steps")
    online = nn.ModuleDict({"encoder": nn.Linear(*official["w0"].T.shape, bias=False)}).double()
    online.encoder.weight.data.copy_(official["w0"])
    teacher = Teacher(online, nn.Identity(), momentum=float(official["m"]), steps=10**9, rising=False).double()
    queue, optimiser = queue_of(official["queue0"]), torch.optim.SGD(online.parameters(), float(official["lr"]))
    for step, (queries, keys) in enumerate(zip(official["x_q"], official["x_k"], strict=True)):
        teacher.follow(online, nn.Identity())
        frames = torch.arange(len(keys)) + step * len(keys)
        loss = queue(online.encoder(queries), teacher.network.encoder(keys), frames, float(official["temperature"]))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        found = {"loss": loss, "wq_after": online.encoder.weight, "wk_after": teacher.network.encoder.weight}
        found |= {"queue_after": queue.keys, "ptr_after": queue.next_slot}
        assert_official({name: official[name][step] for name in found}, **found)


def test_split_batch_norm():
    official = vectors("moco_split_bn")
    x, groups = official["x"], int(official["num_splits"])
    layer = SplitBatchNorm(nn.BatchNorm2d(x.shape[1]), groups).double()
    layer.load_state_dict({name: official[name] for name in ("weight", "bias")}, strict=False)
    # The official groups interleave and ours are contiguous. The batch's order is random either way.
    order = (torch.arange(len(x)) % groups).argsort(stable=True)
    y = layer(x[order])[order.argsort()]
    assert_official(official, y=y, running_mean_after=layer.running_mean, running_var_after=layer.running_var)


def test_simsiam():
    official = vectors("simsiam")
    inputs = leaves(official, "z1", "z2")
    p1, p2 = (z @ official["predictor_weight"].T for z in inputs.values())
    loss = simsiam_loss([p1, p2], list(inputs.values()))
    assert_official(official, loss=loss, **gradients(loss, p1=p1, p2=p2, **inputs))


def test_pixpro():
    official = vectors("pixpro")
    inputs = leaves(official, "proj1", "proj2", "transform_weight")

    def cells(name):
        return official[name].flatten(2).mT

    def smoothed(name):
        transformed = F.linear(cells(name), inputs["transform_weight"].flatten(1), official["transform_bias"])
        return pixpro.propagate(cells(name), transformed, float(official["gamma"]))

    corners = [official[name][:, None].split(2, dim=2) for name in ("coord1", "coord2")]
    crops = [Crops((start + end) / 2, end - start) for start, end in corners]
    rows, columns = official["proj1"].shape[2:]
    near = pixpro.nearby_cells(*crops, (rows, columns), float(official["pos_ratio"]))
    assert torch.equal(near, official["pos_mask"].bool())
    torch.testing.assert_close(smoothed("proj1"), cells("propagated1"))

    forward = pixpro.consistency_loss(smoothed("proj1"), cells("key2"), near)
    backward = pixpro.consistency_loss(smoothed("proj2"), cells("key1"), near.mT)
    assert_official(official, loss_12=forward, loss_21=backward, **gradients(forward + backward, **inputs))


def test_detcon_loss():
    official = vectors("detcon_loss")
    inputs = leaves(official, "pred1", "pred2")
    targets, ids = ([official[f"{name}{view}"] for view in "12"] for name in ("target", "ids"))
    loss = detcon.detcon_loss(list(inputs.values()), targets, ids, float(official["temperature"]))
    assert_official(official, loss=loss, **gradients(loss, **inputs))


def test_detcon_pooling():
    official = vectors("detcon_pool")
    segments, features = official["segments"].long(), official["features"]
    owners = detcon.majority_ids(segments, features.shape[2], int(segments.max()) + 1)
    pooled = detcon.pool_cells(features.flatten(2).mT, owners, official["sampled_ids"])
    assert_official(official, cell_ids=owners.view(official["cell_ids"].shape), pooled=pooled)


def test_plrc_distillation():
    official = {name: values[0] if values.ndim else values for name, values in vectors("plrc_distill").items()}
    inputs = leaves(official, "student")
    temperatures = float(official["student_temp"]), float(official["teacher_temp"])
    loss = plrc.distillation(inputs["student"], official["teacher"], *temperatures).mean()
    assert_official(official, loss=loss, **gradients(loss, **inputs))


def test_plrc_loss_over_many_positives():
    official = vectors("plrc_point_contrast")
    inputs = leaves(official, "q")
    points = F.normalize(torch.cat((inputs["q"], official["k"]), dim=1), dim=2)
    image = torch.arange(len(points)).repeat_interleave(points.shape[1])
    itself, points = torch.eye(len(image), dtype=torch.bool), points.flatten(0, 1)
    logits = (points @ points.T / official["temperature"]).masked_fill(itself, EXCLUDED)
    loss = positives_loss(logits, (image[:, None] == image) & ~itself).mean()
    loss = loss * official["temperature"] / official["base_temperature"]
    assert_official(official, loss=loss, **gradients(loss, **inputs))

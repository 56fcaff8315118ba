"""What a GPU that is too small needs, checked on the CPU by pretending that it has no room."""

import pytest
import torch
from support import plan_tiny, pretraining_objective, run_tiny

from bench import BenchError
from bench.runner.stages import Stages
from bench.training import loop
from bench.training.pools import stream_if_too_large
from bench.training.step import Step


@pytest.mark.parametrize("strategy", ["regconsist", "detcon", "mocov2"])
def test_every_frame_passes_through_a_small_pool_with_all_that_belongs_to_it(room, strategy):
    objective, _ = pretraining_objective(strategy)
    whole = {name: buffer for name, buffer in objective.named_buffers(recurse=False) if len(buffer) == 20}
    pairs, seen = set(map(tuple, getattr(objective, "pairs", torch.zeros(0)).tolist())), set()
    assert stream_if_too_large(objective, 0, batch=2, seed=0) == 8
    address = objective.images.data_ptr()
    for step in range(0, 500, 16):
        objective.refill(step)
        frames = objective.frame_numbers
        seen.update(frames.tolist())
        assert all(torch.equal(objective.get_buffer(name), values[frames]) for name, values in whole.items())
        assert not pairs or set(map(tuple, frames[objective.pairs].tolist())) <= pairs
    assert seen == set(range(20)) and objective.images.data_ptr() == address


def test_a_run_streams_in_both_stages(room, monkeypatch):
    monkeypatch.setattr(loop, "room_for_frames", lambda device: 0)
    pools, take = [], Step.__call__
    monkeypatch.setattr(Step, "__call__", lambda step: (pools.append(len(step.objective.images)), take(step)))
    assert run_tiny(settings={"finetune.batch": 3}, propagate=True).status == "ok"
    assert pools == [8] * 3 + [12] * 3


def test_running_out_of_memory_names_the_setting_and_stores_no_result(room, workspace, monkeypatch):
    monkeypatch.setattr(Step, "__call__", lambda step: torch.empty(2**60, dtype=torch.uint8))
    with pytest.raises(BenchError, match=r"Memory ran out\. Lower finetune\.batch \(now 4\) or size"):
        run_tiny("random")
    assert not list(workspace.glob("results/*/record.json"))


def test_a_sweeps_fine_tunings_compile_the_network_once(room):
    graphs = []

    def backend(graph, inputs):
        graphs.append(sum("conv2d" in str(node.target) for node in graph.graph.nodes))
        return graph.forward

    torch.compiler.reset()
    for labels in (1, 9):
        stages = Stages(plan_tiny("random", label_count=labels))
        _, objective = stages.start_finetuning(stages.pretrained_weights(), *stages.training_labels())
        objective.compiled(lambda part: torch.compile(part, backend=backend, dynamic=False, fullgraph=True))()
    assert len(graphs) == 5 and sum(convolutions > 1 for convolutions in graphs) == 1

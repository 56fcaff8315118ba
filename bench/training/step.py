"""One whole training step: sampling, augmentation, loss, clipping and update. CPU and GPU run this same code."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial

import torch
from torch import Tensor

from bench.core.settings import TrainingSettings
from bench.models.devices import can_compile
from bench.models.network import Network
from bench.models.weights import overwrite
from bench.training.objective import Objective, Rate
from bench.training.optimisers import build_optimiser, learning_rates

# Compiling takes a minute or two, which a shorter run does not win back.
COMPILE_FROM_STEPS = 3000
CAPTURE_WARMUP_STEPS = 3
# Past its own limit of 8, torch would silently stop compiling for the rest of a sweep.
MOST_COMPILED_FORMS = 256


class Step:
    """Call it to take a step. It changes only the tensors of `state`, in place, and returns nothing to the host."""

    def __init__(self, objective: Objective, settings: TrainingSettings, device: torch.device) -> None:
        for network in objective.modules():
            if isinstance(network, Network):
                network.place(device)
        self.objective = objective.to(device).train()
        self.device = device
        self.clip = settings.clip
        self.forward: Callable[[], dict[str, Tensor]] = objective

        trained = {name: parameter for name, parameter in objective.named_parameters() if parameter.requires_grad}
        self.parameters = list(trained.values())
        self.updated = [_in_memory_order(parameter.detach()) for parameter in self.parameters]
        groups: dict[Rate, list[Tensor]] = defaultdict(list)
        for name, view in zip(trained, self.updated, strict=True):
            groups[objective.rate_of(name, view)].append(view)
        self.optimiser = build_optimiser(list(groups.values()), settings, device)
        self.rates = [learning_rates(settings, rate).to(device) for rate in groups]

        self.taken = torch.zeros(1, dtype=torch.long, device=device)
        self.history = torch.zeros(settings.total_steps, len(objective.logged), device=device)

    def __call__(self) -> None:
        for group, rates in zip(self.optimiser.param_groups, self.rates, strict=True):
            group["lr"].copy_(rates.index_select(0, self.taken).squeeze(0))
        figures = self.forward()
        logged = [figures[name] for name in self.objective.logged]
        logged[0].backward()
        for parameter, view in zip(self.parameters, self.updated, strict=True):
            if parameter.grad is not None:
                view.grad, parameter.grad = _in_memory_order(parameter.grad), None
        if self.clip:
            torch.nn.utils.clip_grad_norm_(self.updated, self.clip, foreach=True)
        self.optimiser.step()
        self.optimiser.zero_grad()
        self.history.index_copy_(0, self.taken, torch.stack([figure.detach().float() for figure in logged])[None])
        self.taken.add_(1)

    def state(self) -> dict[str, Tensor]:
        """Everything that the next step depends on, as live tensors."""
        state = {f"objective.{name}": tensor for name, tensor in self.objective.state_dict().items()}
        for index, view in enumerate(self.updated):
            state |= {f"optimiser.{index}.{name}": tensor for name, tensor in self.optimiser.state[view].items()}
        return state | {"taken": self.taken, "history": self.history}

    def restore(self, saved: Mapping[str, Tensor]) -> None:
        overwrite(self.state(), saved)


def _in_memory_order(tensor: Tensor) -> Tensor:
    """A contiguous view of a channels-last weight.

    Given the weight itself, torch's fused CPU optimisers make a transposed copy, which costs up to a third of a step.
    """
    return tensor.permute(0, 2, 3, 1) if tensor.ndim == 4 else tensor


def fastest_form(step: Step) -> Callable[[], None]:
    """On a GPU, the step as one CUDA graph, compiled first if the run is long. On a CPU, the step itself."""
    if step.device.type != "cuda":
        return step
    if len(step.history) - int(step.taken) >= COMPILE_FROM_STEPS and can_compile(step.device):
        step.forward = step.objective.compiled(partial(torch.compile, dynamic=False))

    # Compilation, cuDNN's search and lazy allocations must be over before the capture, and leave no trace.
    start = {name: tensor.clone() for name, tensor in step.state().items()}
    stream = torch.cuda.Stream(step.device)
    stream.wait_stream(torch.cuda.current_stream(step.device))
    with torch.cuda.stream(stream), torch._dynamo.config.patch(recompile_limit=MOST_COMPILED_FORMS):
        for _ in range(CAPTURE_WARMUP_STEPS):
            step()
            step.restore(start)
    torch.cuda.current_stream(step.device).wait_stream(stream)

    graph = torch.cuda.CUDAGraph()
    # A thread that loads the next pool must not spoil the capture.
    with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
        step()
    return graph.replay

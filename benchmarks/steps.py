"""One kind of training step in each of its forms: ours, the bare network, and the baselines."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from bench.core.settings import TrainingSettings
from bench.models.network import Network
from bench.runner.plan import Plan
from bench.runner.stages import Stages
from bench.training.objective import Objective
from bench.training.step import Step, fastest_form
from benchmarks.baselines import single_image
from benchmarks.baselines.common import Style, segmentation_model
from benchmarks.baselines.finetuning import finetuning_steps
from benchmarks.baselines.regconsist import regconsist_steps

# Of the two views of each pair, how many pass through the student and how many through a teacher.
VIEWS = {"mocov2": (1, 1), "plrc": (1, 2), "pixpro": (2, 2), "detcon": (2, 2)}
TakeStep = Callable[[], None]


class BareNetwork(Objective):
    """The limit: forward, backward and update on a resident batch, and a teacher's forward where the method has one."""

    def __init__(self, model: str, parts: tuple[str, ...], crops: int, side: int, views: tuple[int, int]) -> None:
        super().__init__(Network(model, seed=0), np.zeros(0), parts)
        batch, teacher_batch = (torch.rand(crops * each // 2, 3, side, side) for each in views)
        self.hold(batch=batch, teacher_batch=teacher_batch)
        self.teacher = Network(model, seed=0).requires_grad_(False) if views[1] else None

    def forward(self) -> dict[str, Tensor]:
        run = Network.forward if "decoder" in self.trained_parts else Network.encode
        loss = run(self.network, self.batch).square().mean()
        return {"loss": loss + run(self.teacher, self.teacher_batch).mean() if self.teacher else loss}


def step_forms(plan: Plan) -> dict[str, Callable[..., TakeStep]]:
    """`random` stands for fine-tuning. The baseline takes a `Style`, and is absent if lightly lacks the method."""
    stages, name, settings = Stages(plan), plan.strategy.name, plan.strategy.settings

    def ours(objective: Objective, own: TrainingSettings) -> TakeStep:
        return fastest_form(Step(objective, own, plan.device))

    if name == "random":
        segmenter, objective = stages.start_finetuning(stages.pretrained_weights(), *stages.training_labels())
        own, crops, side = settings.finetune, settings.finetune.batch, settings.size
        data = objective.images.numpy(), objective.labels.numpy()

        def baseline(style: Style):
            return finetuning_steps(segmentation_model(settings.model, len(segmenter.classes)), *data, own, side, style)
    else:
        objective, own, method = stages.start_method(plan.pretraining), settings.pretrain, plan.strategy.method
        crops, side, baseline = own.crops_per_step, own.crop, None
        if name == "regconsist":
            frames = stages.method_context(plan.pretraining, objective.network).frames
            data = frames, objective.pairs.numpy(), objective.regions.numpy()
            baseline = partial(regconsist_steps, settings.model, *data, own, method.pixel_pairs)
        elif name in single_image.METHODS:
            baseline = partial(
                single_image.single_image_steps, name, method, settings.model, objective.images.numpy(), own
            )

    def limit() -> TakeStep:
        return ours(BareNetwork(settings.model, objective.trained_parts, crops, side, VIEWS.get(name, (2, 0))), own)

    forms = {"ours": partial(ours, objective, own), "limit": limit}
    return forms | ({"baseline": lambda style: baseline(style).__next__} if baseline else {})

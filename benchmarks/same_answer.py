"""Does speed change the answer? Fine-tune from ImageNet with ours and with the stock float32 baseline, seed by seed.

python -m benchmarks.same_answer --target replica --preset quick
"""

import argparse
from collections import deque

import numpy as np
import torch

from bench.core.progress import Reporter
from bench.core.workspace import Workspace
from bench.reporting.statistics import estimate
from bench.runner.execute import execute
from bench.runner.planner import Planner
from bench.runner.spec import RunSpec
from bench.runner.stages import Stages
from benchmarks.baselines.common import Style, segmentation_model
from benchmarks.baselines.finetuning import Files, finetuning_steps, miou


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="demo")
    parser.add_argument("--preset")
    options, planner, differences = parser.parse_args(), Planner(Workspace.current(), Reporter()), {}
    for seed in range(3):
        plan = planner.plan(RunSpec(strategy="imagenet", seed=seed, **vars(options)))
        stages, settings, files, style = (
            Stages(plan),
            plan.strategy.settings,
            plan.target.files,
            Style(False, plan.device),
        )
        segmenter, objective = stages.start_finetuning(stages.pretrained_weights(), *stages.training_labels())

        torch.manual_seed(seed)
        np.random.seed(seed)
        model = segmentation_model(settings.model, len(segmenter.classes), plan.strategy.method.tag)
        deque(
            finetuning_steps(
                model, objective.images.numpy(), objective.labels.numpy(), settings.finetune, settings.size, style
            ),
            0,
        )
        scored = Files(
            *([paths[frame] for frame in plan.split.test] for paths in (files.images, files.masks)), settings.size
        )
        stock = miou(model, scored, [label for label, _ in segmenter.classes], plan.target.card.void[0], style)
        ours = execute(plan).metrics.miou
        differences[seed, 0] = ours - stock
        print(f"Seed {seed}: ours {ours:.1f}, stock {stock:.1f}", flush=True)
    print("Ours minus stock: {:+.1f} ± {:.1f}".format(*estimate(differences)))


if __name__ == "__main__":
    main()

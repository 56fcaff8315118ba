"""Turn a `RunSpec` into a `Plan`. Nothing trains here."""

import operator
import time
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cache, partial
from typing import Any, TypeVar

import torch

from bench.core.errors import BenchError, unknown_name
from bench.core.method import Need
from bench.core.progress import Reporter
from bench.core.settings import MAX_SEED
from bench.core.strategy import Strategy, resolve_strategy
from bench.core.workspace import Workspace
from bench.data.splits import Split, split_frames
from bench.data.target import Target, open_target
from bench.models.devices import choose_device
from bench.models.network import Network
from bench.runner.choosing import Chooser
from bench.runner.other_tests import OtherTest, other_test
from bench.runner.plan import Plan
from bench.runner.pretrainer import Pretrainer
from bench.runner.pretraining import PretrainingPlan
from bench.runner.spec import RunSpec
from bench.store.cache import Cache
from bench.store.results import Results

CHOICES = ("random", "coverage")

Made = TypeVar("Made")


class Planner:
    """Plans any number of runs, and reads or hashes whatever they share only once."""

    def __init__(self, workspace: Workspace, reporter: Reporter) -> None:
        self.workspace = workspace
        self.cache = Cache(workspace.cache, reporter)
        self.results = Results(workspace.results)
        self._made: dict[Hashable, Any] = {}

    def plan(self, spec: RunSpec) -> Plan:
        started = time.monotonic()
        seed = operator.index(spec.seed)  # keys are made from JSON, which has no NumPy integers
        if not 0 <= seed <= MAX_SEED:
            raise BenchError(f"The seed {seed} is out of range. Choose one from 0 to {MAX_SEED}.")
        spec, device = self._settled(spec)
        self._strategy(spec)  # a mistake in it shows before a target is rendered or read
        target = self.target(spec.target)
        strategy, split = self._strategy_on(target, spec), self._split(target, spec, seed)
        spec = replace(spec, propagate=spec.propagate or not strategy.method.uses_network)
        if strategy.settings.finetune.patience and not split.validation:
            self.note_once(f"The split '{split.name}' has no validation frames, so nothing stops early. 70-10-20 has.")

        pretraining = self._once(
            ("pretraining", id(strategy), target, tuple(split.unlabelled)),
            lambda: PretrainingPlan(strategy, target, split.unlabelled, self.workspace),
        )
        pretraining.refuse_leak(target, split.test + split.validation)
        others = [
            self._once(("other", target, name), partial(self._other_test, target, name))
            for name in spec.also_test
            # Another walk has its own coordinates, so no label can be carried into it.
            if strategy.method.uses_network
        ]
        for other in others:
            pretraining.refuse_leak(other.target, other.frames)
        return Plan(
            spec=spec,
            split=split,
            chooser=self._chooser(target, split.unlabelled) if spec.choose != "random" else None,
            other_tests=tuple({str(other.target): other for other in others}.values()),
            pretraining=pretraining,
            seed=seed,
            device=device,
            results=self.results,
            planning_seconds=time.monotonic() - started,
        )

    def pretrainer(self, spec: RunSpec) -> Pretrainer:
        """For pretraining alone. A target without masks has no split, and all its frames are used."""
        spec, device = self._settled(spec)
        target = self.target(spec.target)
        frames = list(range(len(target)))
        if target.annotated:
            frames = split_frames(spec.split, target.layout, None, 1, 0).unlabelled
        return Pretrainer(PretrainingPlan(self._strategy_on(target, spec), target, frames, self.workspace), device)

    def target(self, name: str) -> Target:
        return self._once(("target", name), lambda: open_target(name, self.workspace, self.cache))

    def note_once(self, message: str) -> None:
        self._once(message, lambda: self.cache.reporter.note(message))

    def _split(self, target: Target, spec: RunSpec, seed: int) -> Split:
        def by_coverage(shuffled: list[int], visible: list[int]) -> list[int]:
            """The seed picks the first frame, so that seeds still differ in their labels."""
            return [shuffled[0], *self._chooser(target, visible).order(shuffled, shuffled[:1])]

        if spec.choose not in CHOICES:
            raise unknown_name("value of --choose", spec.choose, CHOICES)
        labels = (spec.label_fraction, spec.label_count, seed)
        reorder = None if spec.choose == "random" else by_coverage
        return self._once(
            ("split", target, spec.split, spec.choose, labels),
            lambda: _checked(split_frames(spec.split, target.layout, *labels, reorder), target),
        )

    def _chooser(self, target: Target, frames: list[int]) -> Chooser:
        return self._once(("chooser", target, tuple(frames)), lambda: Chooser(target, frames))

    def _strategy_on(self, target: Target, spec: RunSpec) -> Strategy:
        strategy = self._strategy(spec)
        if Need.GEOMETRY in strategy.needs() and not target.has_geometry:
            return self._once(("without geometry", id(strategy)), strategy.without_geometry)
        return strategy

    def _other_test(self, target: Target, name: str) -> OtherTest:
        return other_test(target, self.target(name))

    @staticmethod
    def _settled(spec: RunSpec) -> tuple[RunSpec, torch.device]:
        device = choose_device(spec.device)
        return replace(spec, preset=spec.preset or default_preset(on_gpu=device.type == "cuda")), device

    def _strategy(self, spec: RunSpec) -> Strategy:
        asked = (spec.strategy, spec.preset, spec.model, repr(spec.settings))
        return self._once(("strategy", asked), lambda: self._fitted_to_model(spec))

    def _fitted_to_model(self, spec: RunSpec) -> Strategy:
        assert spec.preset is not None
        overrides = {**spec.settings, **({"model": spec.model} if spec.model else {})}
        strategy = resolve_strategy(spec.strategy, spec.preset, overrides, self.workspace)
        network = model_prototype(strategy.settings.model)
        network.require_side(strategy.settings.size, "size")
        strategy = strategy.for_model()
        for crop in {link.settings.pretrain.crop for link in strategy.chain if link.method.trains}:
            network.require_side(crop, "pretrain.crop")
        return strategy

    def _once(self, key: Hashable, make: Callable[[], Made]) -> Made:
        if key not in self._made:
            self._made[key] = make()
        made: Made = self._made[key]
        return made


def default_preset(*, on_gpu: bool) -> str:
    return "standard" if on_gpu else "quick"


@cache
def model_prototype(model: str) -> Network:
    """For questions about the model. It is never trained."""
    return Network(model, seed=0)


def _checked(split: Split, target: Target) -> Split:
    fix = "Check the card's void ids, or choose another seed or number of labels."
    for role, frames in (("labelled", split.labelled), ("validation", split.validation), ("test", split.test)):
        if frames and not target.class_pixels[frames].any():
            raise BenchError(f"Every pixel of the {role} frames is void, as in {target.files.masks[frames[0]]}. {fix}")
    if target.class_pixels[split.labelled].any(0).sum() < 2:
        mask = target.files.masks[split.labelled[0]]
        raise BenchError(f"The labelled frames show one class only, as in {mask}, so there is nothing to learn. {fix}")
    return split

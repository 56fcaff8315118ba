"""Stop when the validation score no longer improves, and keep the best weights."""

from collections.abc import Callable

import torch
from torch import Tensor

from bench.models.weights import overwrite
from bench.training.objective import Objective


class EarlyStopping:
    def __init__(self, objective: Objective, score: Callable[[], float], *, every: int, patience: int) -> None:
        """`score` is asked every `every` steps; higher is better. Training ends after `patience` misses in a row."""
        self.objective = objective
        self.score = score
        self.every = every
        self.patience = patience
        self.best = {name: tensor.to("cpu", copy=True) for name, tensor in objective.state_dict().items()}
        self.best_score = torch.tensor(-torch.inf, dtype=torch.float64)
        self.best_step = torch.tensor(0)

    def state(self) -> dict[str, Tensor]:
        """What a checkpoint must hold, as live tensors."""
        weights = {f"best.{name}": tensor for name, tensor in self.best.items()}
        return weights | {"best_score": self.best_score, "best_step": self.best_step}

    def observe(self, step: int) -> None:
        self.objective.eval()
        score = self.score()
        self.objective.train()
        if score > self.best_score:
            self.best_score.fill_(score)
            self.best_step.fill_(step)
            overwrite(self.best, self.objective.state_dict())

    def exhausted(self, step: int) -> bool:
        return 0 < int(self.best_step) <= step - self.every * self.patience

    def rewind(self) -> None:
        self.objective.load_state_dict(self.best)

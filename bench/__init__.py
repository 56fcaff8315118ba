"""With few labelled frames, which pretraining gives the best segmentation model?"""

from bench.api.results import cache_list, cache_prune, leaderboard, report
from bench.api.runs import available, plan, predict, run
from bench.api.sweeps import reproduce, status, sweep
from bench.core.errors import BenchError, TrainingFailed

__all__ = [
    "BenchError", "TrainingFailed", "available", "cache_list", "cache_prune", "leaderboard", "plan", "predict",
    "report", "reproduce", "run", "status", "sweep",
]  # fmt: skip

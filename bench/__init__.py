"""With few labelled frames, which pretraining gives the best segmentation model?"""

from bench.api.data import add_data, check_data, fetch_weights, get_data, suggest
from bench.api.results import cache_list, cache_prune, leaderboard, report
from bench.api.runs import available, export, plan, predict, pretrain, run
from bench.api.sweeps import reproduce, status, sweep
from bench.core.errors import BenchError, TrainingFailed

__all__ = [
    "BenchError", "TrainingFailed", "add_data", "available", "cache_list", "cache_prune", "check_data", "export",
    "fetch_weights", "get_data", "leaderboard", "plan", "predict", "pretrain", "report", "reproduce", "run", "status",
    "suggest", "sweep",
]  # fmt: skip

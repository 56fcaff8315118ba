"""With few labelled frames, which pretraining gives the best segmentation model?"""

from bench.api import available, leaderboard, plan, predict, run
from bench.core.errors import BenchError, TrainingFailed

__all__ = ["BenchError", "TrainingFailed", "available", "leaderboard", "plan", "predict", "run"]

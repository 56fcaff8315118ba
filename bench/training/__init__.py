"""The one training loop: the captured step, schedules, checkpoints and health checks."""

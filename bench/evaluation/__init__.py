"""Fine-tuning, prediction and metrics."""

"""Measurements that take too long for a test. Run each from the checkout, as in `python -m benchmarks.speed`."""

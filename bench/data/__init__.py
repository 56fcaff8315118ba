"""Datasets on disk, the frame cache, splits and batched augmentation."""

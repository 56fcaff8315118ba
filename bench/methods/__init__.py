"""One module or package per pretraining method."""

"""What a user could assemble from smp, lightly, torchvision and a DataLoader. Only ENet's layers come from `bench`.

Stock follows the libraries' examples, in float32. Careful adds bfloat16, channels-last, a fused optimiser and
persistent workers, and may be compiled. Both get their frames resized and in memory, and RegConsist's view pairs and
regions ready-made, as ours does.
"""

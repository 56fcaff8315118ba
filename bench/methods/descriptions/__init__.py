"""What each method needs and which settings it has, apart from its code so that listing needs no torch.

docs/strategies.md says what each setting does.
"""

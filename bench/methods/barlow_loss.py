"""The Barlow Twins loss (Zbontar et al. 2021), with rows that can be switched off so that shapes stay fixed."""

from torch import Tensor

EPSILON = 1e-5


def barlow_loss(first: Tensor, second: Tensor, valid: Tensor, redundancy_weight: float) -> Tensor:
    """The loss of the `valid` rows of two (N, D) float32 matrices; 0 if there are fewer than two.

    Columns are standardised with the biased variance, and both terms are sums, as in the official code.
    """
    rows = valid.sum()
    share = valid.to(first.dtype)[:, None] / rows.clamp(min=1)
    first, second = first - share.T @ first, second - share.T @ second
    weighted = first * share
    # Scaling the small covariance matrix equals standardising the large inputs.
    first_scale = ((weighted * first).sum(0) + EPSILON).rsqrt()
    second_scale = (share.T @ second.square() + EPSILON).rsqrt()
    correlation = (weighted.T @ second) * first_scale[:, None] * second_scale
    diagonal = correlation.diagonal()
    redundancy = correlation.square().sum() - diagonal.square().sum()
    return ((1 - diagonal).square().sum() + redundancy_weight * redundancy) * (rows >= 2)

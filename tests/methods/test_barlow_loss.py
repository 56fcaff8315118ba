import pytest
import torch
from support import vectors

from bench.methods.barlow_loss import barlow_loss


@pytest.mark.vectors
@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize("name", ["barlow", "barlow_degenerate"])
def test_equals_the_official_code_whatever_the_switched_off_rows_hold(name, padding):
    official = vectors(name)
    rows, columns = official["z1"].shape
    first, second = (
        torch.cat((official[key], 100 * torch.randn(padding, columns))).requires_grad_() for key in ("z1", "z2")
    )
    loss = barlow_loss(first, second, torch.arange(rows + padding) < rows, float(official["lambd"]))
    loss.backward()
    found = {"loss": loss, "grad_z1": first.grad[:rows], "grad_z2": second.grad[:rows]}
    torch.testing.assert_close(found, {key: official[key] for key in found}, rtol=1e-6, atol=1e-7)
    assert not first.grad[rows:].any()


@pytest.mark.parametrize("rows", [0, 1])
def test_too_few_rows_give_no_loss_and_no_gradient(rows):
    first = torch.randn(4, 8, requires_grad=True)
    loss = barlow_loss(first, torch.randn(4, 8), torch.arange(4) < rows, 0.005)
    loss.backward()
    assert loss == 0
    assert not first.grad.any()

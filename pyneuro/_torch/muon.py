"""Muon: momentum whose update of each weight matrix is made orthogonal.

torch's own takes no convolutions, and computes in bfloat16, which most CPUs only emulate.
"""

from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.9
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # five steps take singular values to about 0.7 to 1.2
_LARGEST_SIDE = 512  # beyond this the orthogonalisation costs as much as a batch


class Muon(torch.optim.AdamW):
    """AdamW, except for the matrices of groups that are marked `orthogonal`.

    Their update is scaled to the size of AdamW's, so that one learning rate serves both.
    """

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"] if group.get("orthogonal") else ():
                rows, columns = len(weight), weight[0].numel()
                if weight.grad is None or min(rows, columns) > _LARGEST_SIDE:
                    continue
                if not (state := self.state[weight]):
                    state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
                state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
                ahead = weight.grad.lerp(state["momentum"], _MOMENTUM)  # Nesterov's
                update = orthogonalised(ahead.reshape(rows, columns)).reshape(weight.shape)
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(update, alpha=group["lr"] * 0.2 * max(rows, columns) ** 0.5)
                weight.grad = None  # so AdamW passes over it
        return super().step(closure)


def orthogonalised(matrix: Tensor) -> Tensor:
    """About U V' for the matrix U S V'."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    x = matrix / matrix.square().sum().sqrt().clamp_min(1e-20)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x

"""Small networks for 8 x 8 images, each with one structure that pruning must follow or refuse."""

import torch
from sklearn.datasets import load_digits
from torch import nn


def digits(batch_size=64):
    """Batches for training, and for validation."""
    images, labels = map(torch.as_tensor, load_digits(return_X_y=True))
    order = torch.randperm(len(labels), generator=torch.Generator().manual_seed(0))
    images, labels = (images[order] / 16).float().view(-1, 1, 8, 8), labels[order]
    batches = list(zip(images.split(batch_size), labels.split(batch_size), strict=True))
    return batches[: len(batches) * 3 // 4], batches[len(batches) * 3 // 4 :]


def plain(width=32):
    return nn.Sequential(
        *(nn.Conv2d(1, width, 3, padding=1), nn.BatchNorm2d(width), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(width, 2 * width, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()),
        *(nn.Linear(8 * width, 64), nn.ReLU(), nn.Linear(64, 10)),
    )


class Around(nn.Module):
    """first, then `middle(self, x)`, which gives 16 channels or `n_features`, then two layers."""

    def __init__(self, middle, n_features=None, **layers):
        super().__init__()
        self.middle, self.first = middle, nn.Conv2d(1, 16, 3)
        self.extra = nn.ModuleDict(layers)
        self.second = nn.Linear(n_features, 24) if n_features else nn.Conv2d(16, 24, 3)
        self.last = nn.Linear(24, 10)

    def forward(self, x):
        x = self.second(self.middle(self.extra, self.first(x).relu())).relu()
        return self.last(x.mean((2, 3)) if x.ndim == 4 else x)


def conv(inputs=16, outputs=16, **options):
    return nn.Conv2d(inputs, outputs, 3, padding=1, **options)


def joined(extra, x):
    return torch.cat([extra.a(x), extra.b(x)], 1)


def shuffled(_, x):
    n, channels, height, width = x.shape
    return x.view(n, 2, channels // 2, height, width).transpose(1, 2).reshape(x.shape)


def through(layer):
    return Around(lambda extra, x: extra.a(x), a=layer)


FOLLOWED = {
    "residual": lambda: Around(lambda extra, x: x + extra.a(x), a=conv()),
    "concatenation": lambda: Around(joined, a=conv(16, 8), b=conv(16, 8)),
    "flatten": lambda: Around(lambda _, x: x.flatten(1), 16 * 36),
    "depthwise": lambda: through(conv(groups=16)),
    "grouped": lambda: through(conv(groups=2)),
    "group norm": lambda: through(nn.GroupNorm(4, 16)),
    "transposed": lambda: through(nn.ConvTranspose2d(16, 16, 2, 2)),
    "response norm": lambda: through(nn.LocalResponseNorm(5, alpha=10)),
    "shared": lambda: Around(lambda extra, x: extra.a(extra.a(x).relu()), a=conv()),
    "prelu": lambda: through(nn.PReLU(16)),
    "excitation": lambda: Around(
        lambda extra, x: x * extra.b(extra.a(x.mean((2, 3), True)).relu()).sigmoid(),
        a=conv(16, 8),
        b=conv(8, 16),
    ),
}
# Each with a layer that must be left whole.
REFUSED = {
    "shuffle": (lambda: Around(shuffled), "first"),
    "flip": (lambda: Around(lambda _, x: x.flip(1)), "first"),
    "slice": (lambda: Around(lambda extra, x: extra.a(x)[:, 4:20], a=conv(16, 32)), "extra.a"),
    "view": (lambda: Around(lambda _, x: x.view(-1, 16 * 36), 16 * 36), "first"),
    "weight norm": (lambda: through(nn.utils.parametrizations.weight_norm(conv())), "first"),
    "softmax": (lambda: Around(lambda _, x: x.softmax(1)), "first"),
    "flattened concatenation": (
        lambda: Around(
            lambda extra, x: joined(extra, x).flatten(1), 16 * 36, a=conv(16, 8), b=conv(16, 8)
        ),
        "extra.a",
    ),
}

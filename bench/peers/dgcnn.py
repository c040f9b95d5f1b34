"""The thesis's network in PyTorch, as the peer for speed and as an oracle. Modules are named as Polder's tensors."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


def nearest(space: Tensor, k: int) -> Tensor:
    """[blocks, n, dim] -> [blocks, n, k]. A row's own norm does not change its order, so it is left out."""
    scores = torch.baddbmm(space.square().sum(2).unsqueeze(1), space, space.mT, alpha=-2)
    return scores.topk(k, dim=2, largest=False, sorted=False).indices


class Layer(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.product = nn.Linear(inputs, outputs, bias=False)
        self.norm = nn.BatchNorm1d(outputs)

    def forward(self, rows: Tensor) -> Tensor:
        return functional.leaky_relu(self.norm(self.product(rows)), 0.2, inplace=True)


def perceptron(*widths: int) -> nn.Sequential:
    return nn.Sequential(*(Layer(inputs, outputs) for inputs, outputs in pairwise(widths)))


class Thesis(nn.Module):
    def __init__(self, k: int) -> None:
        super().__init__()
        self.k = k
        self.edge0 = perceptron(18, 64, 64)
        self.edge1 = perceptron(128, 64, 64)
        self.edge2 = perceptron(128, 64)
        self.embedding = perceptron(192, 1024)
        self.head = perceptron(1216, 512, 256)
        self.classifier = nn.Linear(256, 4, bias=False)

    def forward(self, points: Tensor, graphs: Sequence[Tensor] | None = None, keep: Tensor | None = None) -> Tensor:
        """[blocks, n, 9] -> [blocks * n, 4]. `graphs` and `keep` hold the neighbours and the dropout mask fixed."""
        blocks, n, _ = points.shape
        first_rows = torch.arange(blocks, device=points.device).view(-1, 1, 1) * n
        x, space, outputs = points.flatten(0, 1), points[:, :, 6:], []
        for stage, layers in enumerate((self.edge0, self.edge1, self.edge2)):
            graph = graphs[stage] if graphs else nearest(space.detach(), self.k) + first_rows
            neighbours = x.index_select(0, graph.flatten()).view(blocks * n, self.k, -1)
            centres = x.unsqueeze(1).expand_as(neighbours)
            edges = layers(torch.cat((neighbours - centres, centres), 2).flatten(0, 1))
            x = self.largest(edges.view(blocks * n, self.k, -1))
            space = x.view(blocks, n, -1)
            outputs.append(x)
        local = torch.cat(outputs, 1)
        pooled = self.largest(self.embedding(local).view(blocks, n, -1))
        hidden = self.head(
            torch.cat((pooled.unsqueeze(1).expand(-1, n, -1), local.view(blocks, n, -1)), 2).flatten(0, 1)
        )
        hidden = functional.dropout(hidden, 0.5, self.training) if keep is None else hidden * keep * 2
        logits: Tensor = self.classifier(hidden)
        return logits

    def largest(self, groups: Tensor) -> Tensor:
        # amax is the faster forward and max the faster backward.
        return groups.max(1).values if self.training else groups.amax(1)

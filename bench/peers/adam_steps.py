"""Repeats Polder's training steps in float64 PyTorch. Reads the steps as JSON on stdin, and writes its own results.

One network takes Polder's gradients for its Adam steps, so that every later value can be compared closely: Adam
turns rounding noise in a gradient near zero into a whole step. A second network trains freely.
"""

import json
import sys
from typing import Any

import torch

from dgcnn import Thesis

PARTS = {
    "weight": "product.weight",
    "scale": "norm.weight",
    "shift": "norm.bias",
    "mean": "norm.running_mean",
    "variance": "norm.running_var",
}


class Trainer:
    def __init__(self, job: dict[str, Any]) -> None:
        self.job = job
        self.network = Thesis(job["k"]).double()
        state = self.network.state_dict(keep_vars=True)
        self.tensors: dict[str, torch.Tensor] = {}
        for name, values in job["tensors"].items():
            layer, part = name.rsplit(".", 1)
            self.tensors[name] = state[name if layer == "classifier" else f"{layer}.{PARTS[part]}"]
            self.tensors[name].data.copy_(self.shaped(name, values))
        self.optimiser = torch.optim.Adam(self.network.parameters(), job["rate"], weight_decay=job["weight_decay"])

    def shaped(self, name: str, values: list[float]) -> torch.Tensor:
        """Polder's weights are [inputs, outputs]."""
        return torch.tensor(values, dtype=torch.float64).view(self.tensors[name].t().shape).t().contiguous()

    def logits(self, batch: dict[str, Any]) -> torch.Tensor:
        points = torch.tensor(batch["features"], dtype=torch.float64).view(self.job["blocks"], -1, 9)
        keep = torch.tensor(batch["keep"]).view(-1, 256) if self.network.training else None
        logits: torch.Tensor = self.network(points, list(torch.tensor(batch["graphs"]).view(3, -1)), keep)
        return logits

    def backward(self, batch: dict[str, Any]) -> float:
        self.optimiser.zero_grad()
        loss = torch.nn.functional.cross_entropy(
            self.logits(batch),
            torch.tensor(batch["labels"]),
            torch.tensor(self.job["class_weights"], dtype=torch.float64),
            ignore_index=-1,
            label_smoothing=self.job["smoothing"],
        )
        loss.backward()
        return loss.item()


def flat(tensors: dict[str, torch.Tensor | None]) -> dict[str, list[float]]:
    return {name: tensor.t().flatten().tolist() for name, tensor in tensors.items() if tensor is not None}


def main() -> None:
    job = json.load(sys.stdin)
    led, free, steps = Trainer(job), Trainer(job), []
    for batch in job["steps"]:
        losses = {"loss": led.backward(batch), "free_loss": free.backward(batch)}
        steps.append({**losses, "gradient": flat({name: tensor.grad for name, tensor in led.tensors.items()})})
        for name, values in batch["gradient"].items():
            led.tensors[name].grad = led.shaped(name, values)
        led.optimiser.step()
        free.optimiser.step()
    led.network.eval()
    logits = led.logits(job["steps"][-1]).flatten().tolist()
    json.dump({"steps": steps, "tensors": flat({**led.tensors}), "logits": logits}, sys.stdout)


if __name__ == "__main__":
    main()

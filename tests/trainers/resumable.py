"""Trains a small network, saves on SIGTERM, and goes on from there with --resume. It prints a digest of its weights.

Before each step in PAUSE_AT it waits for the signal, once, so that the test can pre-empt it there."""

import hashlib
import os
import signal
import sys
import time
from pathlib import Path

import torch
from torch import nn

STEPS = 60
CHECKPOINT = Path(f"checkpoint-{os.environ['PITWALL_JOB_ID']}.pt")


def main():
    asked = []
    signal.signal(signal.SIGTERM, lambda *_: asked.append(True))
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = nn.Sequential(nn.Linear(8, 32), nn.ReLU(), nn.Dropout(0.1), nn.Linear(32, 1))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    first = 0
    if "--resume" in sys.argv:
        first, weights, moments, generator = torch.load(CHECKPOINT)
        model.load_state_dict(weights)
        optimizer.load_state_dict(moments)
        torch.set_rng_state(generator)

    for step in range(first, STEPS):
        while step > first and str(step) in os.environ.get("PAUSE_AT", "").split() and not asked:
            time.sleep(0.01)
        if asked:
            torch.save((step, model.state_dict(), optimizer.state_dict(), torch.get_rng_state()), CHECKPOINT)
            return
        inputs = torch.randn(64, 8)
        loss = nn.functional.mse_loss(model(inputs), inputs.sum(dim=1, keepdim=True))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(f"step {step + 1}/{STEPS} loss {loss.item():.5f}")
    weights = b"".join(tensor.numpy().tobytes() for tensor in model.state_dict().values())
    print("weights are", hashlib.sha256(weights).hexdigest())


main()

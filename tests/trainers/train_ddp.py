"""Fits a small network with DistributedDataParallel until the file that it is given exists. Run it under torchrun."""

import os
import sys
import time
from itertools import count
from pathlib import Path

import torch
from torch import distributed, nn

LEAST_STEPS = 40


def say(line):
    # In one write, so that the ranks' lines do not mix.
    os.write(sys.stdout.fileno(), f"{line}\n".encode())


def main(stop_file):
    distributed.init_process_group("gloo")
    rank = distributed.get_rank()
    say(f"rank {rank} of {distributed.get_world_size()} has pid {os.getpid()}")

    torch.manual_seed(rank)
    model = nn.parallel.DistributedDataParallel(nn.Sequential(nn.Linear(8, 32), nn.ReLU(), nn.Linear(32, 1)))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.02)
    for step in count():
        inputs = torch.randn(64, 8)
        loss = nn.functional.mse_loss(model(inputs), inputs.sum(dim=1, keepdim=True))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if rank == 0 and step % 10 == 0:
            say(f"step {step} loss {loss.item():.4f}")

        stops = torch.tensor(int(step >= LEAST_STEPS and stop_file.exists()))
        distributed.broadcast(stops, src=0)
        if stops:
            break
        # It leaves the CPUs to the window that watches it.
        time.sleep(0.05)

    say(f"rank {rank} ends with weights {sum(weights.sum().item() for weights in model.parameters()):.6f}")
    distributed.destroy_process_group()
    # Gloo's threads may abort the process if Python shuts down around them.
    os._exit(0)


main(Path(sys.argv[1]))

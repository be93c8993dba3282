"""What a rank does in the tests of launchers. The last argument names one of the functions in STEPS."""

import os
import signal
import sys
import time
from pathlib import Path

import torch
from torch import distributed
from torch.utils.data import DataLoader


def say(line):
    # In one write, so that the ranks' lines do not mix.
    os.write(sys.stdout.fileno(), f"{line}\n".encode())


def hold_place():
    say(f"rank has {os.environ['CUDA_VISIBLE_DEVICES']} {os.environ['MASTER_PORT']}")
    while not Path("gate").exists():
        time.sleep(0.05)


def meet():
    distributed.init_process_group("gloo")
    hold_place()
    distributed.barrier()
    distributed.destroy_process_group()


def meet_in_lightning():
    from lightning import Fabric

    fabric = Fabric(accelerator="cpu", devices=2, strategy="ddp")
    fabric.launch()
    hold_place()
    fabric.barrier()


def raise_in_one():
    distributed.init_process_group("gloo")
    for step in range(1000):
        if step == 3 and distributed.get_rank() == 1:
            raise ValueError("a bad batch")
        distributed.all_reduce(torch.ones(1))


def save_when_asked():
    asked = []
    signal.signal(signal.SIGTERM, lambda *_: asked.append(True))
    batches = iter(DataLoader(range(10**6), num_workers=2))
    next(batches)
    next(batches)
    say("is training")
    while not asked:
        time.sleep(0.05)
    # More than the workers have ready, so this fails if they have been ended.
    for _ in range(50):
        next(batches)
    say("checkpoint saved")


STEPS = {"meet": meet, "lightning": meet_in_lightning, "raise": raise_in_one, "save": save_when_asked}
if __name__ == "__main__":
    STEPS[sys.argv[-1]]()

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


def say_sum():
    total = torch.tensor(distributed.get_rank() + 1)
    distributed.all_reduce(total)
    say(f"the sum is {total}")


def add_up():
    distributed.init_process_group("gloo")
    say_sum()
    distributed.destroy_process_group()


def fit_in_lightning():
    from lightning import LightningModule, Trainer

    class Model(LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(1, 1)

        def training_step(self, batch):
            return self.layer(batch).square().mean()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

        def on_train_end(self):
            say_sum()

    trainer = Trainer(accelerator="cpu", devices=2, strategy="ddp", max_epochs=2, barebones=True)
    trainer.fit(Model(), DataLoader(torch.ones(8, 1)))


STEPS = {
    "meet": meet,
    "lightning": meet_in_lightning,
    "raise": raise_in_one,
    "save": save_when_asked,
    "sum": add_up,
    "fit": fit_in_lightning,
}
if __name__ == "__main__":
    STEPS[sys.argv[-1]]()
    # Rank 0 must not end the job before the others have spoken.
    if distributed.is_initialized():
        distributed.barrier()
    # Gloo's threads abort the process about one time in ten if Python shuts down around them.
    os._exit(0)

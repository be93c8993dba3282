"""Trains a tiny model with the trainer that is named, and writes to truth.json what it reported, by step."""

import json
import os
import sys
import time
from pathlib import Path

os.environ["KERAS_BACKEND"] = "torch"
os.environ["HF_HUB_OFFLINE"] = "1"

import torch

EPOCHS, BATCHES = 2, 10
torch.manual_seed(0)
inputs = torch.randn(BATCHES * 4, 3)
targets = inputs.sum(1, keepdim=True)
truth = {}


def pause(step):
    """Slowly enough for a bar to draw each step. Halfway it waits, so that the test can see it live."""
    time.sleep(0.15)
    while step == EPOCHS * BATCHES * 3 // 4 and not Path("gate").exists():
        time.sleep(0.05)


def with_tqdm():
    from torch.utils.tensorboard import SummaryWriter
    from tqdm import tqdm

    writer = SummaryWriter("runs/a", flush_secs=1)
    writer.add_image("picture", torch.rand(3, 900, 900))
    for epoch in range(EPOCHS):
        with tqdm(total=BATCHES, desc=f"Epoch {epoch + 1}/{EPOCHS}") as bar:
            for batch in range(BATCHES):
                step = epoch * BATCHES + batch + 1
                truth[step] = torch.rand(1).item()
                pause(step)
                bar.set_postfix(loss=truth[step], refresh=False)
                bar.update()
                writer.add_scalar("plain", truth[step], step)
                writer.add_scalar("as/tensor", truth[step], step, new_style=True, double_precision=True)
                writer.add_histogram("weights", inputs, step)
        for _ in tqdm(range(3), desc="Validation"):
            pass
    writer.close()

    from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
    from tensorboard.util.tensor_util import make_ndarray

    events = EventAccumulator("runs/a", tensor_size_guidance={"scalars": 0}).Reload()
    scalars = {
        tag: [[event.step, make_ndarray(event.tensor_proto).item()] for event in events.Tensors(tag)]
        for tag in events.PluginTagToContent("scalars")
    }
    Path("tensorboard.json").write_text(json.dumps(scalars))


def with_trainer():
    from transformers import Trainer, TrainerCallback, TrainingArguments

    class Model(torch.nn.Linear):
        def forward(self, x, labels):
            return {"loss": (super().forward(x) - labels).square().mean()}

    class Recorder(TrainerCallback):
        def on_step_begin(self, args, state, control, **_):
            pause(state.global_step + 1)

        def on_log(self, args, state, control, logs, **_):
            if "loss" in logs:
                truth[state.global_step] = logs["loss"]

    rows = [{"x": x, "labels": y} for x, y in zip(inputs, targets, strict=True)]
    settings = TrainingArguments(
        "out",
        num_train_epochs=EPOCHS,
        per_device_train_batch_size=4,
        logging_steps=2,
        eval_strategy="epoch",
        save_strategy="no",
        report_to="none",
        use_cpu=True,
    )
    Trainer(Model(3, 1), settings, train_dataset=rows, eval_dataset=rows, callbacks=[Recorder()]).train()


def with_lightning(bar):
    import lightning

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(3, 1)

        def training_step(self, batch, _):
            pause(self.global_step + 1)
            loss = (self.layer(batch[0]) - batch[1]).square().mean()
            truth[self.global_step + 1] = loss.item()
            self.log("loss", loss, prog_bar=True)
            return loss

        def validation_step(self, batch, _):
            self.log("val_loss", (self.layer(batch[0]) - batch[1]).square().mean(), prog_bar=True)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.05)

    loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(inputs, targets), 4)
    bars = [lightning.pytorch.callbacks.TQDMProgressBar()] if bar == "tqdm" else []
    trainer = lightning.Trainer(max_epochs=EPOCHS, callbacks=bars, logger=False, enable_checkpointing=False)
    trainer.fit(Model(), loader, loader)


def with_keras():
    import keras

    class Recorder(keras.callbacks.Callback):
        def on_train_batch_end(self, batch, logs):
            truth[len(truth) + 1] = float(logs["loss"])
            pause(len(truth))

    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    data = (inputs.numpy(), targets.numpy())
    model.fit(*data, batch_size=4, epochs=EPOCHS, validation_data=data, callbacks=[Recorder()])
    model.evaluate(*data, batch_size=2)


globals()["with_" + sys.argv[1]](*sys.argv[2:])
Path("truth.json").write_text(json.dumps(truth))

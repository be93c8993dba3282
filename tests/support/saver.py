"""Stands in for a trainer with a loader worker. On the signal named, it saves once the file "gate" exists."""

import os
import signal
import sys
import time
from pathlib import Path

asked = []
worker = os.fork()
if worker == 0:
    time.sleep(300)
    sys.exit()
signal.signal(signal.Signals[sys.argv[1]], lambda *_: asked.append(True))
print("pid", worker, flush=True)
while not asked:
    time.sleep(0.01)
print("saving", flush=True)
while not Path("gate").exists():
    time.sleep(0.01)
print("saved" if os.waitpid(worker, os.WNOHANG) == (0, 0) else "its worker died", flush=True)

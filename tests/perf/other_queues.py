"""Times jobs that do nothing on two slots of Pitwall, HyperQueue and gflow, in turns. beside_queues runs it."""

import json
import logging
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, redirect_stderr
from pathlib import Path

from hyperqueue import Job, LocalCluster
from hyperqueue.cluster import WorkerConfig

ROUNDS = 5
# gflow starts a tmux session and a shell for each job, so it gets fewer.
FEW, MANY = 20, 1000


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@contextmanager
def pitwall(jobs):
    os.environ["PITWALL_HOME"] = str(Path.cwd())
    run(sys.argv[1], "config", "--cpus", "2")
    yield lambda: run(sys.argv[1], "run", "--wait", "--sweep", f"n=1..{jobs}", "--", "/bin/true")
    run(sys.argv[1], "engine", "stop")


@contextmanager
def hyperqueue(jobs):
    def sweep():
        job = Job(default_workdir=Path.cwd())
        for _ in range(jobs):
            job.program(["/bin/true"])
        with Path("progress").open("w") as progress, redirect_stderr(progress):
            client.wait_for_jobs([client.submit(job)])

    with LocalCluster(str(Path.cwd()), WorkerConfig(cores=2)) as cluster:
        client = cluster.client()
        first = Job(default_workdir=Path.cwd())
        first.program(["/bin/true"])
        with Path("progress").open("w") as progress, redirect_stderr(progress):
            client.wait_for_jobs([client.submit(first)])
        yield sweep


@contextmanager
def gflow(jobs):
    def states():
        return [job["state"] for job in json.loads(run("gqueue", "--all", "--output", "json"))["jobs"]]

    def sweep():
        run("gbatch", "--auto-close", "--array", f"1-{jobs}", "--max-concurrent", "2", "true")
        # It has no command that waits.
        while {"Queued", "Running"} & set(states()):
            time.sleep(0.2)
        if states() != ["Finished"] * jobs:
            sys.exit("not every job of gflow succeeded")

    os.environ["XDG_DATA_HOME"] = str(Path.cwd())
    run("gflowd", "start")
    while subprocess.run(["gqueue"], check=False, capture_output=True).returncode != 0:
        time.sleep(0.1)
    yield sweep
    run("gflowd", "stop")


def milliseconds_per_job(queue, jobs):
    os.chdir(tempfile.mkdtemp(dir=Path.home()))
    with queue(jobs) as sweep:
        start = time.perf_counter()
        sweep()
        return (time.perf_counter() - start) * 1000 / jobs


logging.disable(logging.INFO)
for name, peer, count in [("HyperQueue", hyperqueue, MANY), ("gflow", gflow, FEW)]:
    rounds = [(milliseconds_per_job(pitwall, count), milliseconds_per_job(peer, count)) for _ in range(ROUNDS)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    what = f"A sweep of {count}, per job, beside {name}"
    print(f"{what:56} {ours:8.2f} against {theirs:7.2f} ms  {ours / theirs:7.3f}×", flush=True)

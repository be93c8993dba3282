"""The commands from which the golden files are made, and with which a build is checked against them."""

import shutil
import socket
import subprocess
from pathlib import Path

from rig import HERE, Connection, body_of, eventually, kind_of

TPU = "--project test-project --zone us-central1-c --json"
FOREVER = "until [ -e gate ]; do sleep 0.2; done"
PRINT_VARIABLES = "import json, os; print(json.dumps({name: None for name in os.environ}))"
RUNNING, ON_RAY, HELD, QUEUED = 1, 2, 3, 10

# It ends in a state that does not change by itself. A pair waits for a job to reach a state.
SETUP = [
    "config --cpus 8 --memory 8G --keep-jobs 90d --notify none --stall-after 2h --application-xids 13,31 "
    "--record always --on-event true --json",
    "target add host --kind ssh --host far --ssh-config /home/user/ssh_config --map /here=/there --setup true --copy",
    "target add hpc --kind slurm --host far --partition gpu --account lab",
    "target add kube --kind kubernetes --context test --namespace team --image train:1 --mount pvc:data:/data",
    "target add ray --kind ray --url http://127.0.0.1:8265 --poll 1s",
    "target add tpus --kind cloud-tpu --project test-project --zone us-central1-c --no-hbm-oom-exit",
    "template save greet --gpus 1 --cpu 0.5 --mem 1M --env K=v --param who=you --workload 2 -- echo 'hello {who}'",
    "run --json --name train --gpus 1 --gpu-mem 1G --gpu-type 80GB --gpu-uuids --cpu 1 --cpu-limit 2 --mem 64M "
    f"--mem-limit 1G --time 1000h --priority 5 --retries 1 --env K=v --shell -- 'echo started; {FOREVER}'",
    (RUNNING, "running"),
    "run --on ray --gpus 1 --name remote -- train",
    (ON_RAY, "running"),
    "run --hold --template greet",
    f"run --wait --gpus 1 -- python3 -c '{PRINT_VARIABLES}'",
    "run --json --sweep n=1,2 --max-parallel 1 --halt-after 0 --workload n -- test {n} = 1",
    (6, "failed"),
    "run --after 6 -- true",
    (7, "skipped"),
    "run --tpus 1 --shell -- 'kill -9 $$'",
    (8, "failed"),
    "rerun 5 --json",
    (9, "succeeded"),
    "bench scheduler --total-num-actors 1 --num-actors-per-nodes 1 --total-num-task 2 --task-duration-s 0 "
    "--output scheduler.json --json",
    "drain 1",
    "drain",
    "run --after 9 -- echo later",
    "dask up --workers 1 --no-wait --python-env /home/user/venv",
]

QUERIES = [
    "jobs --json",
    "jobs --all --expand --json",
    "jobs --unfinished --json",
    f"show {RUNNING} --json",
    "logs 4",
    "run --dry-run --json --on ray --sweep n=1,2 -- train {n}",
    "devices --json",
    "devices 0 --json",
    "events --json",
    "events --open --json",
    "history --since 5m --json",
    f"history --job {RUNNING} --json",
    "config --json",
    "template list --json",
    "target list --json",
    "target list ray --json",
    "dask list --json",
    f"tpu list {TPU}",
    f"tpu status a {TPU}",
    f"tpu wait a {TPU}",
    f"tpu version a {TPU}",
    f"tpu stop a {TPU}",
    f"tpu start a {TPU}",
    "bench show scheduler.json --json",
    "bench show earlier.json --json",
    "bench compare earlier.json earlier.json --json",
    "export -",
    "doctor --json",
    "engine status --json",
]

# Only the window and other engines send these. The last is refused.
WINDOW_REQUESTS = [
    "library {}",
    f'spec {{"id":"{RUNNING}"}}',
    "foreign_jobs {}",
    "unfinished {}",
    f'follow_log {{"job":"{ON_RAY}","waits":false}}',
    f'read_log {{"job":"{RUNNING}","offset":0}}',
    'list {"before":"5","limit":2}',
    'node_change {"node":"tpus/a","interrupts":true}',
    'acknowledge {"ids":[]}',
    f'control {{"action":"hold","ids":["{QUEUED}"],"grace_s":10}}',
    'end_process {"pid":2147483647,"start_ticks":1,"grace_s":1}',
    'preview {"submission":{"token":"t","specs":[{"command":[]}]},"max_runs":1}',
]

ENDING = [
    "return 1",
    "dask scale dask 2",
    "dask down",
    "resume 1",
    "resume",
    f"release {HELD}",
    f"wait {HELD}",
    f"kill {RUNNING} {ON_RAY} --grace 1s",
    "clear 4",
    "template remove greet",
    "target remove hpc",
    "bench job --rounds 2 --gpus 1 --json -- true",
    "clear --older-than 1d",
]

HELLO = 'hello {"protocol":1,"oldest":1}'


def prepare(home):
    """The files that the commands name."""
    shutil.copy(HERE.parent / "bench/report-format-1.json", home.path / "earlier.json")
    for name in ["ssh_config", "venv/pyvenv.cfg", "venv/bin/python", "venv/bin/dask"]:
        (home.path / name).parent.mkdir(parents=True, exist_ok=True)
        (home.path / name).touch(0o700)


def take(home, step):
    """What a step prints, if that is JSON."""
    if isinstance(step, tuple):
        return home.await_state(*step)
    if step in QUERIES or "--json" in step:
        # The doctor finds the quarantined card.
        return home.json(step, status=1 if step.startswith("doctor") else 0)
    home.pitwall(step)
    return None


def raise_alert(home):
    """As the device benchmark does when a card computes wrongly."""
    card = home.json("devices 1 --json")[0]["id"]
    engine = Connection.to(home.address(), HELLO, f'corruption {{"device":"{card}","evidence":"2 + 2 gave 5"}}')
    assert engine.receive() == "ok {}"
    engine.close()


def bridge_greeting(home):
    command = [home.programs / "pitwall-engine", "--bridge"]
    return subprocess.check_output(command, input="", env=home.environment, text=True).strip()


def orders_to_supervisor(home):
    """The frames that the engine sends for a job that is killed, as a stand-in for the supervisor got them."""
    programs = home.path / "programs"
    programs.mkdir()
    for name in ["pitwall", "pitwall-engine"]:
        shutil.copy(home.programs / name, programs)
    (programs / "pitwall-supervisor").write_text('#!/bin/sh\ncat <&3 >"$HOME/orders.$$" &\n')
    (programs / "pitwall-supervisor").chmod(0o700)

    home.pitwall("run --gpus 1 --mem-limit 1G --cpu-limit 1 --time 1h -- sleep 1000", programs)
    eventually(lambda: "launch" not in sent(home) and "nothing was launched")
    engine = Connection.to(home.address(), HELLO, 'control {"action":"kill","ids":["1"],"grace_s":2}')
    engine.receive()
    engine.close()
    eventually(lambda: "stop" not in sent(home) and "nothing was stopped")
    home.pitwall("engine stop")
    eventually(lambda: "farewell" not in sent(home) and "nobody said farewell")
    return sent(home)


def sent(home):
    frames = [frame for file in home.path.glob("orders.*") for frame in file.read_text().split("\n")[:-1]]
    return {kind_of(frame): frame for frame in frames}


def supervise(home, orders):
    """The records with which the supervisor answers those orders, and its record file."""
    record = Path(body_of(orders["launch"])["record"])
    for folder in [record.parent, Path(body_of(orders["launch"])["log"]).parent]:
        folder.mkdir(parents=True, exist_ok=True)
    ours, theirs = socket.socketpair()
    command = ["sh", "-c", 'exec "$0" "$1" 3<&0 </dev/null', home.programs / "pitwall-supervisor", f"@{home.path}"]
    with theirs:
        subprocess.run(command, stdin=theirs, env=home.environment | {"PITWALL_SERVICE": str(home.state)}, check=True)

    supervisor = Connection(ours)
    supervisor.send(orders["launch"])
    records = {}
    while "ended" not in records:
        frame = supervisor.receive()
        records[body_of(frame)["phase"]] = frame
        if body_of(frame)["phase"] == "running":
            supervisor.send(orders["stop"])
    supervisor.send(orders["farewell"])
    supervisor.close()
    return records, record.read_text()

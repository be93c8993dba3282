"""What recording a release and checking against it share: a home to run in, frames, and the keys of JSON."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from web import Web

HERE = Path(__file__).resolve().parent
GOLDEN = HERE / "golden"
PATIENCE_S = int(os.environ.get("PITWALL_TEST_PATIENCE_MS", 30000)) / 1000
TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z")
STAND_INS = ["ssh", "nvidia-smi", "sinfo", "squeue", "sbatch", "scontrol", "scancel", "sacctmgr", "kubectl", "gcloud"]


class Home:
    """A user's home, with simulated devices and stand-ins for every target. All that runs in it ends with it."""

    def __init__(self, programs):
        self.programs = Path(programs).resolve()
        self._folder = tempfile.TemporaryDirectory(prefix="pitwall-")
        self.path = Path(self._folder.name)
        self.state = self.path / f"state/host-{socket.gethostname()}/simulated-gpu2-tpu4"
        self.web = Web()
        (self.path / "bin").mkdir()
        for name in STAND_INS:
            (self.path / "bin" / name).symlink_to(HERE / "stand_in")
        (self.path / "bin" / "python3").symlink_to(sys.executable)
        (self.path / "bin" / "openssl").symlink_to(shutil.which("openssl"))
        (self.path / ".profile").write_text('PATH="$HOME/bin:/usr/bin:/bin"\n')
        self.environment = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")} | {
            "HOME": str(self.path),
            "PATH": f"{self.path}/bin:/usr/bin:/bin",
            "PITWALL_HOME": f"{self.path}/state",
            "PITWALL_SIMULATE": "gpu:2,tpu:4",
            "PITWALL_SYSTEM_ROOT": f"{self.path}/root",
            "PITWALL_TPU_API_URL": self.web.url,
            "PITWALL_TPU_TOKEN": "token",
        }
        # What differs from run to run, by the text that stands for it in the golden files.
        self._particulars = {
            "/home/user": str(self.path),
            "/host-box/": f"/host-{socket.gethostname()}/",
            "http://127.0.0.1:8265": self.web.url,
            "00000000-0000-4000-8000-000000000000": Path("/proc/sys/kernel/random/boot_id").read_text().strip(),
        }

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        # Either may be refused, when there is no such target or no engine.
        for command in ["target remove ray --force", "engine stop --kill"]:
            self.start(command).communicate(timeout=PATIENCE_S)
        self.web.shutdown()
        self.web.server_close()
        self._folder.cleanup()

    def general(self, text):
        for general, particular in self._particulars.items():
            text = text.replace(particular, general)
        return text

    def particular(self, text):
        for general, particular in self._particulars.items():
            text = text.replace(general, particular)
        return text

    def start(self, command, programs=None):
        words = [Path(programs or self.programs) / "pitwall", *shlex.split(self.particular(command))]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(words, cwd=self.path, env=self.environment, text=True, **pipes)

    def pitwall(self, command, programs=None, status=0):
        """What the command prints. It must exit with that status."""
        process = self.start(command, programs)
        out, errors = process.communicate(timeout=2 * PATIENCE_S)
        assert process.returncode == status, f"pitwall {command} exited with {process.returncode}: {errors}"
        return out

    def json(self, command, status=0):
        return json.loads(self.pitwall(command, status=status))

    def await_state(self, job, state):
        eventually(lambda: (found := self.json(f"show {job} --json")["state"]) != state and f"job {job} is {found}")

    def address(self, name="engine.sock"):
        # A socket's path holds about 100 bytes, which a long host name would pass.
        return f"/proc/self/fd/{os.open(self.state, os.O_PATH)}/{name}"


class Connection:
    """Frames over a Unix socket, as lines without their newline."""

    def __init__(self, connected):
        connected.settimeout(PATIENCE_S)
        self._socket = connected
        self._lines = connected.makefile(encoding="utf-8")

    @classmethod
    def to(cls, address, *frames):
        connected = socket.socket(socket.AF_UNIX)
        connected.connect(address)
        connection = cls(connected)
        for frame in frames:
            connection.send(frame)
        return connection

    def send(self, frame):
        self._socket.sendall(frame.encode() + b"\n")

    def receive(self):
        """Empty when the other side has hung up."""
        return self._lines.readline().rstrip("\n")

    def close(self):
        self._lines.close()
        self._socket.close()


def kind_of(frame):
    return frame.partition(" ")[0]


def body_of(frame):
    return json.loads(frame.partition(" ")[2])


def keys_of(value, path=""):
    """{"jobs[].id": "string", ...}. The items of a list are merged, and null gives way to any other type."""
    types = {dict: "object", list: "list", str: "string", bool: "boolean", int: "number", float: "number"}
    keys = {path: types.get(type(value), "null")} if path else {}
    children = []
    if isinstance(value, list):
        children = [(path + "[]", item) for item in value]
    # The names of a target's facts are captions for people.
    elif isinstance(value, dict) and not path.endswith("facts"):
        children = [(f"{path}.{name}".lstrip("."), item) for name, item in value.items()]
    for child_path, child in children:
        keys |= {key: kind for key, kind in keys_of(child, child_path).items() if keys.get(key, "null") == "null"}
    return keys


def lost_keys(pinned, offered):
    """A list may be empty of plain values, and what was null may be anything."""
    return [
        f"{key}: {kind}, now {offered.get(key, 'missing')}"
        for key, kind in pinned.items()
        # That one is absent on a host where limits can use cgroups.
        if not key.endswith("no_cgroup_reason")
        and (kind not in ("null", offered[key]) if key in offered else not key.endswith("[]"))
    ]


def timestamp(time):
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def made_recent(text, then):
    """With every time moved on as far as makes `then` now, so that nothing has expired."""
    age = datetime.now(UTC) - datetime.fromisoformat(then)
    return TIMESTAMP.sub(lambda found: timestamp(datetime.fromisoformat(found[0]) + age), text)


def flags_of(home):
    """The flags and arguments of each command that --help lists."""
    commands = re.findall(r"^  ([a-z]+(?: [a-z]+)?)  ", home.pitwall("--help"), re.MULTILINE)
    flags = {}
    for command in commands:
        flags[command] = []
        for names, value in re.findall(r"^  (-\S+|[A-Z]+)( \S)?", home.pitwall(f"{command} --help"), re.MULTILINE):
            flags[command] += [name + (" VALUE" if value and name[0] == "-" else "") for name in names.split(",")]
    return flags


def eventually(complaint):
    """Waits until `complaint()` has none."""
    deadline = time.monotonic() + PATIENCE_S
    while said := complaint():
        assert time.monotonic() < deadline, said
        time.sleep(0.1)

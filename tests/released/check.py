"""check.py PROGRAMS [CLASS...]: checks that a build keeps what the golden files pin. It may offer more."""

import contextlib
import json
import os
import re
import socket
import sqlite3
import subprocess
import sys
import unittest
from functools import partial
from pathlib import Path

import tour
from rig import (
    GOLDEN,
    PATIENCE_S,
    Connection,
    Home,
    body_of,
    eventually,
    flags_of,
    keys_of,
    kind_of,
    lost_keys,
    made_recent,
)

PROGRAMS = Path(sys.argv.pop(1))
RELEASED = os.environ.get("PITWALL_RELEASED")
# Readings and estimates, and sentences that are made when they are asked for.
UNSTEADY_KEYS = {"eta_s", "polled_at", "usage", "waiting_reason", "facts"}


def golden_json(name):
    return json.loads((GOLDEN / name).read_text())


def golden_frames(name, mark):
    return [line[2:] for line in (GOLDEN / name).read_text().splitlines() if line[0] == mark]


def lost_from(pinned, frame):
    """What a frame lacks of a pinned one."""
    if kind_of(frame) != kind_of(pinned):
        return [f"{kind_of(pinned)}, now {frame}"]
    return lost_keys(keys_of(body_of(pinned)), keys_of(body_of(frame)))


class Case(unittest.TestCase):
    maxDiff = None

    def home(self, programs=PROGRAMS):
        return self.enterContext(Home(programs))

    def connect(self, home, *frames):
        return self.enterContext(contextlib.closing(Connection.to(home.address(), tour.HELLO, *frames)))

    def take_tour(self, client, engine):
        home = self.home(client)
        tour.prepare(home)
        home.pitwall("jobs", engine)
        engine_pid = home.json("engine status --json")["pid"]
        pinned = golden_json("keys.json")

        def lost_by(step):
            lost = lost_keys(pinned.get(step, {}), keys_of(tour.take(home, step)))
            return lost and f"pitwall {step} has lost {lost}"

        for step in tour.SETUP:
            self.assertFalse(lost_by(step))
        tour.raise_alert(home)
        for step in tour.QUERIES:
            eventually(partial(lost_by, step))
            del pinned[step]
        for step in tour.ENDING:
            self.assertFalse(lost_by(step))
        self.assertLessEqual(pinned.keys(), {*tour.SETUP, *tour.ENDING})
        self.assertEqual(home.json("engine status --json")["pid"], engine_pid)


class Commands(Case):
    def test_every_flag_is_offered(self):
        offered = flags_of(self.home())
        for command, flags in golden_json("flags.json").items():
            with self.subTest(command):
                self.assertEqual([flag for flag in flags if flag not in offered.get(command, [])], [])

    def test_every_key_is_printed(self):
        self.take_tour(PROGRAMS, PROGRAMS)


class Protocol(Case):
    def test_every_request_is_answered_with_its_keys(self):
        home = self.home()
        tour.prepare(home)
        home.pitwall("jobs")
        engine, watcher, heard = self.connect(home), None, {}

        def ask(request, pinned):
            engine.send(request)
            while kind_of(reply := engine.receive()) == "stopped":
                pass
            lost = lost_from(pinned, reply)
            return lost and f"the reply to {request} has lost {lost}"

        def hear(pinned):
            # Notices of a kind are joined and split as the load has it.
            while lost_keys(keys_of(body_of(pinned)), heard.get(kind_of(pinned), {})) or kind_of(pinned) not in heard:
                self.assertTrue(notice := watcher.receive(), f"no notice had the keys of {pinned}")
                notices.setdefault(kind_of(notice), []).append(body_of(notice))
                heard[kind_of(notice)] = {key[3:]: kind for key, kind in keys_of(notices[kind_of(notice)]).items()}

        notices = {}
        text = home.particular((GOLDEN / "engine.frames").read_text())
        then = body_of(golden_frames("engine.frames", "!")[0])["machine"]["time"]
        lines = iter(made_recent(text, then).splitlines()[1:])
        for line in lines:
            mark, frame = line[0], line[2:]
            if mark == "=":
                home.await_state(*frame.split())
            elif mark == "!":
                hear(frame)
            elif kind_of(frame) == "watch":
                watcher = self.connect(home, frame)
                hear(next(lines)[2:])
            else:
                # Any request may be sent twice, and some keys come only with the next reading.
                eventually(partial(ask, frame, next(lines)[2:]))

    def test_the_bridge_greets(self):
        home = self.home()
        home.pitwall("jobs")
        self.assertEqual(lost_from(*golden_frames("bridge.frames", "!"), tour.bridge_greeting(home)), [])


class Supervisor(Case):
    def test_the_engine_gives_the_orders(self):
        sent = tour.orders_to_supervisor(self.home())
        for pinned in golden_frames("supervisor.frames", ">"):
            self.assertEqual(lost_from(pinned, sent[kind_of(pinned)]), [])

    def test_the_supervisor_takes_the_orders(self):
        home = self.home()
        orders = {kind_of(frame): home.particular(frame) for frame in golden_frames("supervisor.frames", ">")}
        records, file = tour.supervise(home, orders)
        for pinned in golden_frames("supervisor.frames", "<"):
            self.assertEqual(lost_from(pinned, records[body_of(pinned)["phase"]]), [])
        pinned_heading, *pinned_entries = (GOLDEN / "attempt.record").read_text().splitlines()
        heading, *entries = file.splitlines()
        self.assertEqual(heading, pinned_heading)
        self.assertEqual(lost_from(pinned_entries[-1], entries[-1]), [])


class State(Case):
    """The folder is opened while its local job still runs, under a stand-in for the released supervisor."""

    def setUp(self):
        self.process = self.enterContext(subprocess.Popen(["sleep", "1000"]))
        self.addCleanup(self.process.kill)
        self.box = self.home()
        tour.prepare(self.box)
        self.listener = self.enterContext(socket.create_server(f"\0{self.box.path}", family=socket.AF_UNIX))
        self.listener.settimeout(PATIENCE_S)

        self.files = self.restore_files()
        self.answers = json.loads(self.files["state_answers.json"])
        self.ray_id = self.answers["jobs --expand --json"][tour.ON_RAY - 1]["id_on_target"]
        self.box.web.start_ray_job(self.ray_id)
        self.box.pitwall("jobs")
        self.supervisor = self.enterContext(contextlib.closing(Connection(self.listener.accept()[0])))
        self.supervisor.send((self.box.state / "runs/1.1").read_text().splitlines()[-1])

    def restore_files(self):
        files = [GOLDEN / "state_answers.json", *(file for file in (GOLDEN / "state").rglob("*") if file.is_file())]
        # As one text, so that all its times move alike.
        text = self.box.particular("\0".join(f"/{file.relative_to(GOLDEN)}\0{file.read_text()}" for file in files))
        text = made_recent(text, golden_json("state_answers.json")["events --json"][-1]["time"])
        # The numbers of that day's processes are other processes' now.
        ticks = Path(f"/proc/{self.process.pid}/stat").read_text().split()[21]
        text = re.sub(r'(pid": ?)\d+', rf"\g<1>{self.process.pid}", text)
        text = re.sub(r'(start_ticks": ?)\d+', rf"\g<1>{ticks}", text)
        text = re.sub(r"@pitwall-\w+", f"@{self.box.path}", text)

        parts = text.split("\0")
        restored = {name[1:]: content for name, content in zip(parts[::2], parts[1::2], strict=True)}
        for name, content in restored.items():
            path = self.box.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.suffix == ".sql":
                with contextlib.closing(sqlite3.connect(path.with_suffix(""))) as database:
                    database.executescript(content)
            else:
                path.write_text(content)
        return restored

    def changes(self, pinned, now, path):
        """Where `now` differs from `pinned`, apart from what it adds and what moves with time."""
        if isinstance(pinned, dict) and isinstance(now, dict):
            steady = pinned.keys() - UNSTEADY_KEYS
            return [change for key in steady for change in self.changes(pinned[key], now.get(key), f"{path}.{key}")]
        if isinstance(pinned, list) and isinstance(now, list):
            if len(pinned) != len(now):
                return [f"{path}: {len(pinned)} items, now {len(now)}"]
            return [change for at, item in enumerate(pinned) for change in self.changes(item, now[at], f"{path}[{at}]")]
        return [] if pinned == now else [f"{path}: {pinned!r}, now {now!r}"]

    def changes_in_answer(self, command):
        pinned, now = self.answers[command], self.box.json(command)
        if command.startswith("jobs"):
            # The jobs that were started elsewhere are not stored.
            pinned, now = ([job for job in jobs if job["id"].isdigit()] for jobs in (pinned, now))
        return self.changes(pinned, now, command)

    def end_local_job(self):
        ended = golden_frames("supervisor.frames", "<")[-1]
        self.supervisor.send(made_recent(ended, body_of(ended)["finished_at"]))

    def test_everything_is_there(self):
        self.addCleanup(self.end_local_job)
        for command in self.answers:
            with self.subTest(command):
                eventually(partial(self.changes_in_answer, command))
        self.assertEqual(self.box.pitwall(f"logs {tour.RUNNING}"), "started\n")
        [report] = [name for name in self.files if "/benchmarks/" in name]
        self.assertIn(Path(report).stem, self.box.pitwall("bench list"))
        shown = self.box.json(f"bench show {Path(report).stem} --json")
        self.assertEqual(self.changes(json.loads(self.files[report]), shown, "$"), [])
        card = self.box.json("devices 1 --json")[0]
        self.assertEqual((card["drained"], card["quarantined"]), (True, True))

    def test_the_work_goes_on(self):
        killing = self.box.start(f"kill {tour.RUNNING} --grace 2s")
        self.assertEqual(self.supervisor.receive(), golden_frames("supervisor.frames", ">")[1])
        self.end_local_job()
        killing.communicate(timeout=PATIENCE_S)
        self.box.await_state(tour.RUNNING, "killed")

        self.box.await_state(tour.ON_RAY, "running")
        self.box.web.end_ray_job(self.ray_id, "SUCCEEDED")
        self.box.await_state(tour.ON_RAY, "succeeded")
        self.assertEqual(len(self.box.web.ray_jobs), 2, "it was handed over again")

        for command in ["dask down", "resume", f"release {tour.HELD}", f"wait {tour.HELD} {tour.QUEUED}"]:
            self.box.pitwall(command)
        self.assertEqual(self.box.pitwall(f"logs {tour.HELD}"), "hello you\n")
        self.assertEqual(self.box.pitwall(f"logs {tour.QUEUED}"), "later\n")


@unittest.skipUnless(RELEASED, "PITWALL_RELEASED names no folder of released programs; see tests/run --released")
class Programs(Case):
    def test_the_released_client_drives_this_engine(self):
        self.take_tour(client=RELEASED, engine=PROGRAMS)

    def test_this_client_drives_the_released_engine(self):
        self.take_tour(client=PROGRAMS, engine=RELEASED)

    def test_this_client_filters_and_folds_for_the_released_engine(self):
        home = self.home()
        home.pitwall("run --wait --name Alpha -- false", RELEASED, status=1)
        # Named, since only this engine labels unnamed runs by their parameters.
        home.pitwall("run --wait --name b{n} --sweep n=7,8,9 -- test x{n} != x8", RELEASED, status=1)
        home.pitwall("run --hold --gpus 1 --name c{n} --sweep n=1..3 -- echo alpha", RELEASED)
        home.pitwall("run --wait -- true", RELEASED)
        filters = ["", "--unfinished", "--state failed", "--limit 2", "--match alpha", "--match x7 --since 1h"]

        def answers():
            tables = [home.pitwall(f"jobs {flags}{rows}") for flags in filters for rows in ("", " --expand")]
            return tables, [[job["id"] for job in home.json(f"jobs --json {flags}")] for flags in filters]

        with contextlib.closing(Connection.to(home.address(), tour.HELLO)):
            from_released = answers()
        self.assertEqual(from_released[1][2:4], [["1", "3"], ["7", "8"]])
        home.pitwall("engine stop")
        self.assertEqual(answers(), from_released)

    def test_this_engine_adopts_the_jobs_of_the_released_one(self):
        home = self.home()
        for _ in range(2):
            home.pitwall(f"run --gpus 1 --shell -- 'echo started; {tour.FOREVER}; exit 3'", RELEASED)
        eventually(lambda: [job for job in (1, 2) if home.pitwall(f"logs {job}", RELEASED) != "started\n"])
        home.pitwall("engine stop", RELEASED)

        self.assertEqual([job["state"] for job in home.json("jobs --json")], ["running", "running"])
        self.assertEqual([card["jobs"] for card in home.json("devices --json")[:2]], [["1"], ["2"]])
        home.pitwall("kill 1")
        (home.path / "gate").touch()
        home.pitwall("wait 2", status=1)
        endings = [(job["state"], job["exit_code"], job["attempt"]) for job in home.json("jobs --json")]
        self.assertEqual(endings, [("killed", None, 1), ("failed", 3, 1)])

    def test_an_upgrade_finishes_what_the_release_began(self):
        home = self.home()
        home.pitwall("target add ray --kind ray --url http://127.0.0.1:8265 --poll 1s", RELEASED)
        home.pitwall("template save greet --gpus 1 --param who=you -- echo 'hello {who}'", RELEASED)
        home.pitwall(f"run --gpus 1 --shell -- 'echo started; {tour.FOREVER}; echo ended'", RELEASED)
        home.pitwall("run --after 1 --template greet", RELEASED)

        def readings(programs):
            series = json.loads(home.pitwall("history --since 5m --step 1s --json", programs))["series"]
            return sum(value is not None for value in series[0]["mean"])

        eventually(lambda: readings(RELEASED) < 3)
        recorded = readings(RELEASED)
        home.pitwall("engine stop", RELEASED)

        self.assertGreaterEqual(readings(PROGRAMS), recorded)
        self.assertEqual([target["name"] for target in home.json("target list --json")], ["ray"])
        home.pitwall("run --after 2 --template greet --param who=again")
        (home.path / "gate").touch()
        home.pitwall("wait")
        logs = [home.pitwall(f"logs {job}") for job in (1, 2, 3)]
        self.assertEqual(logs, ["started\nended\n", "hello you\n", "hello again\n"])


unittest.main()

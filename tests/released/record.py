"""Writes the golden files. Run it through ./record.

In a .frames file, > marks what is sent, < the reply and ! a notice. "= 2 running" says that a job reached a state.
"""

import contextlib
import json
import shutil
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime, timedelta

import tour
from rig import GOLDEN, Connection, Home, body_of, flags_of, keys_of, kind_of, timestamp

# What these are answered depends on the moment, so they are pinned only when nothing is changing.
QUESTIONS = {"machine", "show", "list", "status", "events", "unfinished"}
STORED_ANSWERS = ["jobs --expand --json", "events --json", "config --json", "template list --json"]
STORED_ANSWERS += ["target list --json", "dask list --json"]
NOT_STORED = ["dask/*/*", "*.lock", "spare-*", "window.json"]


class Tap:
    """Takes the engine's socket, and notes each request and its reply as they pass."""

    def __init__(self, home):
        self._exchanges = []
        self._engine = home.address("tapped.sock")
        (home.state / "engine.sock").rename(home.state / "tapped.sock")
        self._listener = socket.create_server(home.address(), family=socket.AF_UNIX)
        threading.Thread(target=self._accept, daemon=True).start()

    def take(self):
        taken, self._exchanges = self._exchanges, []
        return taken

    def _accept(self):
        while True:
            threading.Thread(target=self._relay, args=[Connection(self._listener.accept()[0])], daemon=True).start()

    def _relay(self, client):
        engine = Connection.to(self._engine, client.receive())
        while request := client.receive():
            engine.send(request)
            while kind_of(reply := engine.receive()) not in ("ok", "error"):
                client.send(reply)
            self._exchanges.append((request, reply))
            client.send(reply)


def write(name, text):
    (GOLDEN / name).parent.mkdir(parents=True, exist_ok=True)
    (GOLDEN / name).write_text(text)


def write_json(name, value):
    write(name, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def settle():
    """Until every target has been polled, and every job has been metered."""
    time.sleep(6)


def small_history_request():
    """The command's own are answered with megabytes. It reaches ahead, as a replay may be slower."""
    start, end = (timestamp(datetime.now(UTC) + timedelta(minutes=minutes)) for minutes in (-1, 4))
    series = [{"subject": "host", "metric": "cpu_percent"}]
    return "history " + json.dumps({"from": start, "to": end, "steps": 300, "series": series, "with_spans": True})


def record_tour(home):
    keys, lines, noted = {}, [f"> {tour.HELLO}"], set()

    def note(exchanges):
        for request, reply in exchanges:
            if (gist := (request, *keys_of(body_of(reply)))) not in noted:
                noted.add(gist)
                lines.extend([f"> {request}", f"< {reply}"])

    def take_steps(steps):
        for step in steps:
            if (printed := tour.take(home, step)) is not None:
                keys[step] = keys_of(printed)
            exchanges = tap.take()
            if isinstance(step, tuple):
                lines.append(f"= {step[0]} {step[1]}")
            elif step.startswith("bench"):
                # Its jobs need the client that made them.
                note(exchange for exchange in exchanges if kind_of(exchange[0]) == "score")
            elif not step.startswith("history"):
                note(each for each in exchanges if steps is tour.QUERIES or kind_of(each[0]) not in QUESTIONS)

    tour.prepare(home)
    home.pitwall("jobs")
    tap = Tap(home)
    take_steps(tour.SETUP)
    tour.raise_alert(home)
    note(exchange for exchange in tap.take() if kind_of(exchange[0]) == "corruption")
    settle()
    take_steps(tour.QUERIES)

    watcher = Connection.to(home.address("tapped.sock"), tour.HELLO, "watch {}")
    window = Connection.to(home.address(), tour.HELLO)
    while kind_of(reply := watcher.receive()) != "ok":
        pass
    note([("watch {}", reply)])
    for request in [*tour.WINDOW_REQUESTS, small_history_request()]:
        window.send(request)
        window.receive()
    note(tap.take())
    notices = {}
    while len(notices) < 3:
        notice = watcher.receive()
        notices[kind_of(notice)] = notice
    lines += [f"! {notice}" for notice in notices.values()]

    take_steps([*tour.ENDING, "engine stop --kill"])
    while kind_of(notice := watcher.receive()) != "stopped":
        assert notice
    lines.append(f"! {notice}")
    write_json("keys.json", keys)
    write("engine.frames", home.general("\n".join(lines) + "\n"))


def record_bridge(home):
    home.pitwall("jobs")
    write("bridge.frames", home.general(f"! {tour.bridge_greeting(home)}\n"))


def record_supervisor(programs):
    with Home(programs) as home:
        orders = {kind: home.general(frame) for kind, frame in tour.orders_to_supervisor(home).items()}
    with Home(programs) as home:
        records, file = tour.supervise(home, {kind: home.particular(frame) for kind, frame in orders.items()})
    lines = [f"> {frame}\n" for frame in orders.values()] + [f"< {frame}\n" for frame in records.values()]
    write("supervisor.frames", "".join(lines))
    write("attempt.record", file)


def record_window(home):
    settings = home.path / "state/window.json"
    settings.write_text('{"theme": "dark", "page": 1}')
    window = subprocess.Popen(home.programs / "pitwall-window", env=home.environment | {"QT_QPA_PLATFORM": "offscreen"})
    settle()
    window.terminate()
    assert window.wait() == 0
    write("window.json", settings.read_text())


def record_state(home):
    tour.prepare(home)
    for step in tour.SETUP:
        tour.take(home, step)
    tour.raise_alert(home)
    record_window(home)
    answers = {command: json.loads(home.general(home.pitwall(command))) for command in STORED_ANSWERS}
    write_json("state_answers.json", answers)
    home.pitwall("engine stop")

    for file in (home.path / "state").rglob("*"):
        name = home.general(f"/{file.relative_to(home.path)}")[1:]
        if file.suffix == ".db":
            with contextlib.closing(sqlite3.connect(file)) as database:
                version = database.execute("PRAGMA user_version").fetchone()[0]
                dump = [*database.iterdump(), f"PRAGMA user_version = {version};\n"]
            write(name + ".sql", home.general("\n".join(dump)))
        elif file.is_file() and not any(map(file.match, NOT_STORED)):
            write(name, home.general(file.read_text()))


def main(programs):
    socket.sethostname("box")
    shutil.rmtree(GOLDEN, ignore_errors=True)
    with Home(programs) as home:
        write_json("flags.json", flags_of(home))
        record_bridge(home)
    record_supervisor(programs)
    for record in [record_tour, record_state]:
        with Home(programs) as home:
            record(home)


main(sys.argv[1])

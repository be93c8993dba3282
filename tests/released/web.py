"""A loopback server that stands in for Ray's dashboard and for the Cloud TPU API."""

import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

ZONE = "projects/test-project/locations/us-central1-c"
TPU_NODE = {
    "name": f"{ZONE}/nodes/a",
    "state": "READY",
    "health": "HEALTHY",
    "acceleratorType": "v4-8",
    "runtimeVersion": "tpu-ubuntu2204-base",
    "apiVersion": "V2",
    "schedulingConfig": {"preemptible": True},
    "networkEndpoints": [{"ipAddress": "127.0.0.1", "port": 1}],
    "symptoms": [
        {"symptomType": "LOW_MEMORY", "createTime": "2020-01-01T00:00:00Z", "details": "low", "workerId": "0"}
    ],
}
QUEUED_RESOURCE = {"name": f"{ZONE}/queuedResources/big", "state": {"state": "WAITING_FOR_RESOURCES"}}
RAY_NODE = {"node_id": "n1", "node_ip": "127.0.0.1", "state": "ALIVE", "resources_total": {"GPU": 2}}


class Web(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.ray_jobs = {}
        self.start_ray_job("theirs")
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def start_ray_job(self, name):
        job = {"submission_id": name, "entrypoint": "train", "driver_node_id": "n1", "start_time": time.time() * 1000}
        self.ray_jobs.setdefault(name, job | {"status": "RUNNING"})

    def end_ray_job(self, name, status):
        self.ray_jobs[name] |= {"status": status, "end_time": time.time() * 1000, "driver_exit_code": 0}

    def answer(self, path, body):
        """None for what does not exist."""
        match path.strip("/").split("/"):
            case ["api", "jobs"] if body:
                self.start_ray_job(json.loads(body)["submission_id"])
                return {}
            case ["api", "jobs"]:
                return list(self.ray_jobs.values())
            case ["api", "jobs", name]:
                return self.ray_jobs.get(name)
            case ["api", "jobs", name, "logs"]:
                return {"logs": "on Ray\n"}
            case ["api", "jobs", name, "stop"]:
                self.end_ray_job(name, "STOPPED")
                return {"stopped": True}
            case ["api", "v0", "nodes"]:
                return {"data": {"result": {"result": [RAY_NODE]}}}
            case ["api", "v0", "actors"] | ["api", "cluster_status"] | ["nodes"]:
                return {}
            case ["v2", *_, "nodes"]:
                return {"nodes": [TPU_NODE]}
            case ["v2", *_, "nodes", "a"]:
                return TPU_NODE
            case ["v2", *_, "nodes", "a:start" | "a:stop"] | ["v2", *_, "operations", "done"]:
                return {"name": f"{ZONE}/operations/done", "done": True}
            case ["v2", *_, "queuedResources"]:
                return {"queuedResources": [QUEUED_RESOURCE]}
        return None


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.server.answer(unquote(urlsplit(self.path).path), body)
        text = json.dumps(answer).encode()
        self.send_response(404 if answer is None else 200)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    do_POST = do_GET

    def handle(self):
        # An engine that stops hangs up in the middle of a request.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *arguments):
        pass

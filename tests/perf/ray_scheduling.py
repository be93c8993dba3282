"""The three phases of the scheduling benchmark on a Ray of its own. Start it through tests/perf/beside_ray.

Usage: ray_scheduling.py ACTORS TASKS CPUS OUTPUT
"""

import json
import sys
import time

import ray

actor_count, task_count, cpus = map(int, sys.argv[1:4])


@ray.remote(num_cpus=1)
def task():
    time.sleep(0)


@ray.remote(num_cpus=0)
class Submitter:
    def ready(self):
        pass

    def work(self):
        ray.get([task.remote() for _ in range(task_count)])


ray.init(num_cpus=cpus, include_dashboard=False, object_store_memory=200_000_000, _node_ip_address="127.0.0.1")
began = time.monotonic()
actors = [Submitter.remote() for _ in range(actor_count)]
created = time.monotonic()
ray.get([actor.ready.remote() for actor in actors])
ready = time.monotonic()
ray.get([actor.work.remote() for actor in actors])
ended = time.monotonic()

result = {
    "total_num_task": task_count,
    "num_cpu_per_task": 1,
    "task_duration_s": 0,
    "total_num_actors": actor_count,
    "num_actors_per_nodes": actor_count,
    "num_nodes": 1,
    "total_cpus": cpus,
    "submission_cost": created - began,
    "ready_cost": ready - created,
    "actor_job_cost": ended - ready,
    "_runtime": ended - began,
}
with open(sys.argv[4], "w") as output:
    json.dump(result, output)

"""A program that holds TPU chips and, like libtpu, serves their metrics over real gRPC.

Usage: fake_libtpu.py ok|broken|silent DEVICE_COUNT FILE...
It listens on the first of TPU_RUNTIME_METRICS_PORTS. Device N has used N + 1 GiB and has a duty cycle of 10 (N + 1) %.
"""

import os
import signal
import struct
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc

mode, count, files = sys.argv[1], int(sys.argv[2]), sys.argv[3:]
held = [os.open(path, os.O_RDONLY) for path in files]


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(tag, body):
    return varint(tag << 3 | 2) + varint(len(body)) + body


def integer(tag, number):
    return varint(tag << 3) + varint(number)


def gauge(request, device):
    if request.endswith(b"dutycycle.percent"):
        return b"\x09" + struct.pack("<d", 10.0 * (device + 1))
    return integer(2, (device + 1 if request.endswith(b"usage.bytes") else 15) << 30)


def answer(request, context):
    if mode == "broken":
        context.abort(grpc.StatusCode.INTERNAL, "broken")
    entries = [
        message(3, message(1, message(2, integer(3, device))) + message(3, gauge(request, device)))
        for device in reversed(range(count))
    ]
    return message(1, b"".join(entries))


server = grpc.server(ThreadPoolExecutor(2))
if mode != "silent":
    methods = {"GetRuntimeMetric": grpc.unary_unary_rpc_method_handler(answer)}
    service = grpc.method_handlers_generic_handler("tpu.monitoring.runtime.RuntimeMetricService", methods)
    server.add_generic_rpc_handlers([service])
    server.add_insecure_port("127.0.0.1:" + os.environ["TPU_RUNTIME_METRICS_PORTS"].split(",")[0])
    server.start()
signal.pause()

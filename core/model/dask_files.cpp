#include "core/model/dask_files.h"

#include "core/base/text.h"

#include <algorithm>

namespace pitwall {
namespace {

// Python 3.12 leaves a broken pipe in OpenSSL's queue of errors, where it then fails every other connection of the
// process. A refused cipher list is a way to have that queue emptied.
constexpr std::string_view preload = R"py(import contextlib
import os
import ssl

from tornado.ioloop import IOLoop
from tornado.web import RequestHandler


def clearing(method):
    def call(self, *args, **kwargs):
        try:
            return method(self, *args, **kwargs)
        except ConnectionError:
            with contextlib.suppress(ssl.SSLError):
                ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).set_ciphers("none")
            raise

    return call


for name in ("do_handshake", "read", "send"):
    setattr(ssl.SSLSocket, name, clearing(getattr(ssl.SSLSocket, name)))


def dask_setup(server):
    if hasattr(server, "startup_information"):
        server.startup_information["pitwall_job"] = lambda _: os.environ.get("PITWALL_JOB_ID")
        return

    class Retire(RequestHandler):
        def get(self, jobs):
            leaving = [w for w in server.workers.values() if w.extra.get("pitwall_job") in jobs.split(",")]
            if leaving:
                IOLoop.current().spawn_callback(server.retire_workers, [w.address for w in leaving], close_workers=True)
            self.write(" ".join(w.extra["pitwall_job"] for w in leaving))

    server.http_application.add_handlers(".*", [("/retire/" + os.environ["PITWALL_DASK_KEY"] + "/(.*)", Retire)])
)py";

} // namespace

std::string_view daskPreload() {
    return preload;
}

std::string daskRetirePath(const DaskRole& role, const std::vector<JobId>& workers) {
    std::vector<std::string> ids;
    std::ranges::transform(workers, std::back_inserter(ids), [](JobId id) { return toString(id); });
    return fmt::format("/retire/{}/{}", role.id, join(ids, ","));
}

std::vector<std::string> daskCertificateCommand(const std::string& folder) {
    return {"openssl",
            "req",
            "-x509",
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:prime256v1",
            "-nodes",
            "-days",
            "365",
            "-subj",
            "/CN=dask",
            "-addext",
            "keyUsage=digitalSignature,keyCertSign",
            "-keyout",
            folder + "/key.pem",
            "-out",
            folder + "/cert.pem"};
}

std::vector<std::string> daskFolderOptions(const std::string& folder) {
    return {"--scheduler-file", folder + "/scheduler.json", "--protocol", "tls",
            "--tls-ca-file",    folder + "/cert.pem",       "--tls-cert", folder + "/cert.pem",
            "--tls-key",        folder + "/key.pem",        "--preload",  folder + '/' + daskPreloadName,
            "--no-dashboard"};
}

std::vector<std::string> daskFolderVariables() {
    return {R"(DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES=["distributed.http.scheduler.json"])",
            "DASK_DISTRIBUTED__WORKER__HTTP__ROUTES=[]", "DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION=True"};
}

} // namespace pitwall

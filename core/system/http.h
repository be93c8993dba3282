#pragma once

#include "core/base/clock.h"

#include <map>
#include <memory>
#include <stop_token>
#include <vector>

// libcurl is loaded at first use, so that a machine without TPUs needs no more than libc. These calls block.

namespace pitwall {

struct HttpRequest {
    std::string url;
    std::vector<std::string> headers;
    /// With a body it is a POST.
    std::optional<std::string> body;
    Duration deadline = std::chrono::seconds(30);
    /// For a peer on the local network, which a proxy from the environment could not reach.
    bool bypassProxy = false;
    /// HTTP/2 from the first byte, as gRPC without TLS is spoken.
    bool http2 = false;
    /// A file of certificates to trust in place of the system's.
    std::optional<std::string> trustedCertificates;
    /// In place of GET or POST.
    std::optional<std::string> method;
};

struct HttpReply {
    /// Zero when there was no answer. `problem` then says why.
    int status = 0;
    std::string body;
    /// With the trailers, by lower-case name.
    std::map<std::string, std::string> headers;
    std::string problem;
    /// Nothing listens there.
    bool refused = false;
    /// Asking again would not help.
    bool hopeless = false;
};

/// An exchange whose reply is read piece by piece, however long it is. Redirects are never followed.
class HttpStream {
public:
    HttpStream(HttpRequest request, std::stop_token stop);
    ~HttpStream();

    /// The reply with the next `size` bytes of its body, or fewer at its end. The deadline is for each call.
    HttpReply next(std::size_t size);

private:
    struct Transfer;
    std::unique_ptr<Transfer> m_transfer;
};

/// For a reply of up to 32 MiB.
HttpReply httpExchange(HttpRequest request, const std::stop_token& stop = {});

/// Empty without libcurl, when no request can be made either.
std::string percentEncoded(std::string_view text);

} // namespace pitwall

#include "core/system/http.h"

#include "core/base/text.h"

#include <curl/curl.h>
#include <dlfcn.h>

namespace pitwall {
namespace {

constexpr std::size_t maxReplyBytes = std::size_t{32} << 20;
constexpr int stopCheckMs = 100;

// clang-format off
#define PITWALL_CURL_FUNCTIONS(X) \
    X(curl_global_init) X(curl_easy_init) X(curl_easy_setopt) X(curl_easy_getinfo) \
    X(curl_easy_strerror) X(curl_easy_cleanup) X(curl_slist_append) X(curl_slist_free_all) \
    X(curl_multi_init) X(curl_multi_add_handle) X(curl_multi_remove_handle) X(curl_multi_perform) \
    X(curl_multi_wait) X(curl_multi_info_read) X(curl_multi_cleanup) X(curl_easy_escape) X(curl_free)
// clang-format on

// curl.h wraps these two in macros that check their arguments.
#undef curl_easy_setopt
#undef curl_easy_getinfo

struct Curl {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name.
#define PITWALL_DECLARE(name) decltype(&::name) name = nullptr;
    PITWALL_CURL_FUNCTIONS(PITWALL_DECLARE)
#undef PITWALL_DECLARE
};

std::optional<Curl> loadCurl() {
    void* library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
    Curl curl;
    bool complete = library != nullptr;
#define PITWALL_RESOLVE(name)                                                                                          \
    complete = complete && (curl.name = reinterpret_cast<decltype(curl.name)>(dlsym(library, #name)));
    PITWALL_CURL_FUNCTIONS(PITWALL_RESOLVE)
#undef PITWALL_RESOLVE
    // OpenSSL would free its state at exit, under a request that has been abandoned and still runs.
    constexpr std::uint64_t noCleanupAtExit = 0x00080000;
    if (void* initialise = complete ? dlsym(library, "OPENSSL_init_crypto") : nullptr)
        reinterpret_cast<int (*)(std::uint64_t, const void*)>(initialise)(noCleanupAtExit, nullptr);
    return complete && curl.curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ? std::optional(curl) : std::nullopt;
}

const std::optional<Curl>& libcurl() {
    static const std::optional<Curl> curl = loadCurl();
    return curl;
}

std::size_t takeBody(char* bytes, std::size_t, std::size_t count, void* reply) {
    static_cast<HttpReply*>(reply)->body.append(bytes, count);
    return count;
}

std::size_t takeHeader(char* bytes, std::size_t, std::size_t count, void* reply) {
    constexpr std::size_t mostHeaders = 200;
    const std::string_view line(bytes, count);
    auto& headers = static_cast<HttpReply*>(reply)->headers;
    if (const auto colon = line.find(':'); colon != std::string_view::npos && headers.size() < mostHeaders)
        headers[lowercased(line.substr(0, colon))] = trimmed(line.substr(colon + 1));
    return count;
}

void describeRequest(const Curl& curl, CURL* handle, const HttpRequest& request, HttpReply& reply) {
    const auto set = [&](CURLoption option, auto value) { curl.curl_easy_setopt(handle, option, value); };
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_USERAGENT, "pitwall/" PITWALL_VERSION);
    set(CURLOPT_WRITEFUNCTION, takeBody);
    set(CURLOPT_WRITEDATA, &reply);
    set(CURLOPT_HEADERFUNCTION, takeHeader);
    set(CURLOPT_HEADERDATA, &reply);
    if (request.body) {
        set(CURLOPT_POSTFIELDSIZE, static_cast<long>(request.body->size()));
        set(CURLOPT_POSTFIELDS, request.body->data());
    }
    if (request.method)
        set(CURLOPT_CUSTOMREQUEST, request.method->c_str());
    if (request.bypassProxy)
        set(CURLOPT_NOPROXY, "*");
    if (request.http2)
        set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE});
    if (request.trustedCertificates)
        set(CURLOPT_CAINFO, request.trustedCertificates->c_str());
}

} // namespace

/// Through the multi interface, which unlike the easy one can be left at any moment.
struct HttpStream::Transfer {
    const Curl& curl;
    HttpRequest request;
    std::stop_token stop;
    /// With the part of the body that has come and has not been read.
    HttpReply reply;
    curl_slist* headers = nullptr;
    CURL* handle = curl.curl_easy_init();
    CURLM* transfers = curl.curl_multi_init();
    std::optional<CURLcode> outcome;

    void receive(std::size_t size) {
        const Duration deadline = steadyClock() + request.deadline;
        while (!outcome && reply.body.size() < size) {
            int count = 0;
            if (stop.stop_requested() || curl.curl_multi_perform(transfers, &count) != CURLM_OK)
                outcome = CURLE_ABORTED_BY_CALLBACK;
            else if (const CURLMsg* message = curl.curl_multi_info_read(transfers, &count))
                outcome = message->data.result;
            else if (steadyClock() > deadline)
                outcome = CURLE_OPERATION_TIMEDOUT;
            else if (reply.body.size() < size)
                curl.curl_multi_wait(transfers, nullptr, 0, stopCheckMs, nullptr);
        }
    }
};

HttpStream::HttpStream(HttpRequest request, std::stop_token stop) {
    if (!libcurl())
        return;
    m_transfer.reset(new Transfer{*libcurl(), std::move(request), std::move(stop)});
    Transfer& transfer = *m_transfer;
    const Curl& curl = transfer.curl;
    for (const std::string& header : transfer.request.headers)
        transfer.headers = curl.curl_slist_append(transfer.headers, header.c_str());
    describeRequest(curl, transfer.handle, transfer.request, transfer.reply);
    curl.curl_easy_setopt(transfer.handle, CURLOPT_HTTPHEADER, transfer.headers);
    curl.curl_multi_add_handle(transfer.transfers, transfer.handle);
}

HttpStream::~HttpStream() {
    if (!m_transfer)
        return;
    const Curl& curl = m_transfer->curl;
    curl.curl_multi_remove_handle(m_transfer->transfers, m_transfer->handle);
    curl.curl_multi_cleanup(m_transfer->transfers);
    curl.curl_easy_cleanup(m_transfer->handle);
    curl.curl_slist_free_all(m_transfer->headers);
}

HttpReply HttpStream::next(std::size_t size) {
    if (!m_transfer)
        return {.problem = "libcurl is not installed; on Debian it is in libcurl4", .hopeless = true};
    Transfer& transfer = *m_transfer;
    transfer.receive(size);
    if (const CURLcode code = transfer.outcome.value_or(CURLE_OK); code != CURLE_OK)
        return {.problem = code == CURLE_OPERATION_TIMEDOUT
                               ? "there was no answer in " + formatDuration(transfer.request.deadline)
                               : transfer.curl.curl_easy_strerror(code),
                .refused = code == CURLE_COULDNT_CONNECT,
                .hopeless = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_URL_MALFORMAT ||
                            code == CURLE_ABORTED_BY_CALLBACK};

    long status = 0;
    transfer.curl.curl_easy_getinfo(transfer.handle, CURLINFO_RESPONSE_CODE, &status);
    std::string& unread = transfer.reply.body;
    std::string body = std::exchange(unread, unread.substr(std::min(size, unread.size())));
    body.resize(std::min(size, body.size()));
    return {static_cast<int>(status), std::move(body), transfer.reply.headers};
}

HttpReply httpExchange(HttpRequest request, const std::stop_token& stop) {
    HttpReply reply = HttpStream(std::move(request), stop).next(maxReplyBytes + 1);
    if (reply.body.size() > maxReplyBytes)
        return {.problem = "the answer is larger than the limit of 32 MiB", .hopeless = true};
    return reply;
}

std::string percentEncoded(std::string_view text) {
    if (!libcurl() || text.empty())
        return {};
    const std::unique_ptr<char, decltype(Curl::curl_free)> encoded(
        libcurl()->curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), libcurl()->curl_free);
    return encoded ? encoded.get() : "";
}

} // namespace pitwall

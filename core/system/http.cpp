#include "core/system/http.h"

#include "core/base/text.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <fmt/format.h>
#include <memory>

namespace pitwall {
namespace {

constexpr std::size_t maxReplyBytes = std::size_t{32} << 20;
constexpr int stopCheckMs = 100;

// clang-format off
#define PITWALL_CURL_FUNCTIONS(X) \
    X(curl_global_init) X(curl_easy_init) X(curl_easy_setopt) X(curl_easy_getinfo) \
    X(curl_easy_strerror) X(curl_easy_cleanup) X(curl_slist_append) X(curl_slist_free_all) \
    X(curl_multi_init) X(curl_multi_add_handle) X(curl_multi_remove_handle) X(curl_multi_perform) \
    X(curl_multi_wait) X(curl_multi_info_read) X(curl_multi_cleanup)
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
    return complete && curl.curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ? std::optional(curl) : std::nullopt;
}

std::size_t takeBody(char* bytes, std::size_t, std::size_t count, void* reply) {
    std::string& body = static_cast<HttpReply*>(reply)->body;
    return body.append(bytes, count).size() > maxReplyBytes ? 0 : count;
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
    set(CURLOPT_TIMEOUT_MS, static_cast<long>(request.deadline.count()));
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

/// Through the multi interface, which unlike the easy one can be left at any moment.
CURLcode perform(const Curl& curl, CURL* handle, const std::stop_token& stop) {
    const std::unique_ptr<CURLM, decltype(curl.curl_multi_cleanup)> transfers(curl.curl_multi_init(),
                                                                              curl.curl_multi_cleanup);
    curl.curl_multi_add_handle(transfers.get(), handle);
    int running = 1;
    while (!stop.stop_requested() && curl.curl_multi_perform(transfers.get(), &running) == CURLM_OK && running > 0)
        curl.curl_multi_wait(transfers.get(), nullptr, 0, stopCheckMs, nullptr);
    const CURLMsg* outcome = curl.curl_multi_info_read(transfers.get(), &running);
    const CURLcode code = outcome ? outcome->data.result : CURLE_ABORTED_BY_CALLBACK;
    curl.curl_multi_remove_handle(transfers.get(), handle);
    return code;
}

} // namespace

HttpReply httpExchange(const HttpRequest& request, const std::stop_token& stop) {
    static const std::optional<Curl> curl = loadCurl();
    if (!curl)
        return {.problem = "libcurl is not installed; on Debian it is in libcurl4", .hopeless = true};

    HttpReply reply;
    curl_slist* headers = nullptr;
    for (const std::string& header : request.headers)
        headers = curl->curl_slist_append(headers, header.c_str());
    CURL* handle = curl->curl_easy_init();
    describeRequest(*curl, handle, request, reply);
    curl->curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    const CURLcode code = perform(*curl, handle, stop);
    long status = 0;
    curl->curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    curl->curl_easy_cleanup(handle);
    curl->curl_slist_free_all(headers);

    if (code == CURLE_OK) {
        reply.status = static_cast<int>(status);
        return reply;
    }
    return {.problem = code == CURLE_OPERATION_TIMEDOUT ? "there was no answer in " + formatDuration(request.deadline)
                       : code == CURLE_WRITE_ERROR      ? "the answer is larger than the limit of 32 MiB"
                                                        : curl->curl_easy_strerror(code),
            .refused = code == CURLE_COULDNT_CONNECT,
            .hopeless = code == CURLE_WRITE_ERROR || code == CURLE_PEER_FAILED_VERIFICATION ||
                        code == CURLE_URL_MALFORMAT || code == CURLE_ABORTED_BY_CALLBACK};
}

std::string percentEncoded(std::string_view text) {
    std::string encoded;
    for (const char character : text)
        encoded += isIdentifier(std::string{'_', character})
                       ? std::string(1, character)
                       : fmt::format("%{:02X}", static_cast<unsigned char>(character));
    return encoded;
}

} // namespace pitwall

#include "core/devices/tpu/libtpu_metrics.h"

#include "core/system/http.h"

#include <fmt/format.h>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

namespace pitwall {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

constexpr Duration deadline = std::chrono::seconds(1);
// gRPC puts a flag and a four-byte length before each message.
constexpr std::size_t framingBytes = 5;
constexpr std::string_view grpcOk = "0";
constexpr std::string_view grpcNotFound = "5";
constexpr std::string_view grpcUnavailable = "14";

pbf_reader messageAt(pbf_reader message, protozero::pbf_tag_type tag) {
    return message.next(tag, pbf_wire_type::length_delimited) ? message.get_message() : pbf_reader();
}

/// The reply is metric(1).metrics(3)[], each with attribute(1).value(2).int_attr(3) and a gauge(3).
std::vector<double> valuesIn(std::string_view reply) {
    std::multimap<std::int64_t, double> byDevice;
    for (pbf_reader metric = messageAt({reply.data(), reply.size()}, 1);
         metric.next(3, pbf_wire_type::length_delimited);) {
        const pbf_reader entry = metric.get_message();
        pbf_reader attribute = messageAt(messageAt(entry, 1), 2);
        const std::int64_t device = attribute.next(3, pbf_wire_type::varint) ? attribute.get_int64() : 0;
        pbf_reader asDouble = messageAt(entry, 3);
        pbf_reader asInteger = asDouble;
        if (asDouble.next(1, pbf_wire_type::fixed64))
            byDevice.emplace(device, asDouble.get_double());
        else if (asInteger.next(2, pbf_wire_type::varint))
            byDevice.emplace(device, asInteger.get_int64());
    }
    std::vector<double> values;
    for (const auto& [device, value] : byDevice) {
        if (!(value >= 0 && value < 1e15))
            return {};
        values.push_back(value);
    }
    return values;
}

ChipActivity ask(int port, const std::string& metric, std::vector<double>& values, const std::stop_token& stop) {
    std::string body(framingBytes, '\0');
    protozero::pbf_writer(body).add_string(1, metric);
    body[framingBytes - 1] = static_cast<char>(body.size() - framingBytes);
    HttpReply reply = httpExchange(
        {.url = fmt::format("http://localhost:{}/tpu.monitoring.runtime.RuntimeMetricService/GetRuntimeMetric", port),
         .headers = {"Content-Type: application/grpc", "TE: trailers"},
         .body = body,
         .deadline = deadline,
         .bypassProxy = true,
         .http2 = true},
        stop);
    const std::string status = reply.headers["grpc-status"];
    if (reply.refused || status == grpcUnavailable || status == grpcNotFound)
        return ChipActivity::NoMetrics;
    if (status != grpcOk || reply.body.size() < framingBytes || reply.body.front() != 0)
        return ChipActivity::Unreachable;
    try {
        values = valuesIn(std::string_view(reply.body).substr(framingBytes));
    } catch (const protozero::exception&) {
        return ChipActivity::Unreachable;
    }
    return ChipActivity::Reporting;
}

} // namespace

LibtpuMetrics readLibtpuMetrics(int port, const std::stop_token& stop) {
    LibtpuMetrics metrics;
    metrics.outcome = ask(port, "tpu.runtime.hbm.memory.usage.bytes", metrics.usedBytes, stop);
    if (metrics.outcome == ChipActivity::Reporting) {
        ask(port, "tpu.runtime.hbm.memory.total.bytes", metrics.totalBytes, stop);
        ask(port, "tpu.runtime.tensorcore.dutycycle.percent", metrics.dutyCyclePercent, stop);
    }
    return metrics;
}

} // namespace pitwall

#include "core/devices/tpu/libtpu_metrics.h"

#include "core/base/protobuf.h"
#include "core/system/http.h"

#include <fmt/format.h>

namespace pitwall {
namespace {

constexpr Duration deadline = std::chrono::seconds(1);
// gRPC puts a flag and a four-byte length before each message.
constexpr std::size_t framingBytes = 5;
constexpr std::string_view grpcOk = "0";
constexpr std::string_view grpcNotFound = "5";
constexpr std::string_view grpcUnavailable = "14";

/// The reply is metric(1).metrics(3)[], each with attribute(1).value(2).int_attr(3) and a gauge(3).
std::vector<double> valuesIn(std::string_view reply) {
    std::multimap<std::int64_t, double> byDevice;
    for (ProtobufReader metric(protobufAt(reply, 1)); metric.next(3, Wire::Sized);) {
        ProtobufReader attribute(protobufAt(protobufAt(metric.bytes(), 1), 2));
        const std::int64_t device = attribute.next(3, Wire::Varint) ? attribute.integer() : 0;
        ProtobufReader asDouble(protobufAt(metric.bytes(), 3));
        ProtobufReader asInteger = asDouble;
        if (asDouble.next(1, Wire::Fixed64))
            byDevice.emplace(device, numberAt<double>(asDouble.bytes()));
        else if (asInteger.next(2, Wire::Varint))
            byDevice.emplace(device, asInteger.integer());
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
    std::string body = std::string(framingBytes, '\0') + protobufField(1, metric);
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
    } catch (const MalformedProtobuf&) {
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

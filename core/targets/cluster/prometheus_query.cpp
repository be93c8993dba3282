#include "core/targets/cluster/prometheus_query.h"

#include "core/system/http.h"
#include "core/targets/cluster/api_json.h"
#include "core/targets/cluster/slots.h"

#include <fmt/ranges.h>

namespace pitwall {
namespace {

/// The first that names a node of the cluster counts. Hostname is at times the exporter's own pod.
constexpr std::array nodeLabels{"Hostname", "hostname", "node", "kubernetes_node", "nodename", "host", "instance"};
/// In {"data": {"result": [SERIES…]}}.
constexpr int seriesDepth = 3;
constexpr std::string_view cardLabels = "gpu,minor_number,GPU_I_ID";
constexpr std::string_view podLabels = "pod,namespace,exported_pod,exported_namespace";

/// In PromQL, with each metric's name between < and >, to be replaced by its value or its mean.
constexpr std::array<std::string_view, sampleFigures.size()> figureQueries{
    "<DCGM_FI_DEV_GPU_UTIL> or <nvidia_gpu_duty_cycle>",
    "<DCGM_FI_DEV_FB_USED> * 1048576 or <nvidia_gpu_memory_used_bytes>",
    "(<DCGM_FI_DEV_FB_USED> + <DCGM_FI_DEV_FB_FREE>) * 1048576 or <nvidia_gpu_memory_total_bytes>",
    "<DCGM_FI_DEV_GPU_TEMP> or <nvidia_gpu_temperature_celsius>",
    "<DCGM_FI_DEV_POWER_USAGE> or <nvidia_gpu_power_usage_milliwatts> / 1000",
    "<DCGM_FI_DEV_POWER_MGMT_LIMIT>"};
constexpr std::string_view scrapeTimes = "<DCGM_FI_DEV_FB_USED> or <DCGM_FI_DEV_GPU_UTIL> or <nvidia_gpu_duty_cycle>";

/// Prometheus drops the other labels, which are most of an answer's bytes.
std::string queryText(std::string_view pattern, std::string_view before, std::string_view after,
                      bool withPods = false) {
    std::string expression;
    for (const char& each : pattern)
        expression += each == '<' ? before : each == '>' ? after : std::string_view(&each, 1);
    const std::string encoded = percentEncoded(fmt::format("max by ({},{},{}) ({})", fmt::join(nodeLabels, ","),
                                                           cardLabels, withPods ? podLabels : "", expression));
    return encoded.empty() ? throw ErrorException(failure("libcurl is not installed; on Debian it is in libcurl4"))
                           : encoded;
}

std::string shortName(const std::string& host) {
    const std::string name = lowercased(host.substr(0, host.find(':')));
    return parseInteger(name.substr(0, name.find('.'))) ? name : name.substr(0, name.find('.'));
}

std::optional<double> valueOf(const Json& point) {
    return point.is_array() && point.size() == 2 ? parseFinite(textAt(point[1])) : std::nullopt;
}

} // namespace

/// Puts the answers to several queries together, by card and time.
class PrometheusQuery::Gathering {
public:
    explicit Gathering(const PrometheusQuery& query) : m_query(query) {}

    /// `take` gets the id of a device and a series of it.
    void ask(const std::string& path, const std::function<void(const std::string&, const Json&)>& take) {
        const std::string text = m_query.m_fetch(path);
        if (std::ssize(text) > largestAnswer)
            failWith(fmt::format("its answer is larger than the limit of {}", formatBytes(largestAnswer)));
        // Each series is taken as it is parsed and then let go, since the tree of all would be ten times the text.
        const auto takeSeries = [&](int depth, Json::parse_event_t event, const Json& parsed) {
            if (depth != seriesDepth || event != Json::parse_event_t::object_end)
                return true;
            if (const auto device = deviceOf(at(parsed, {"metric"})))
                take(*device, parsed);
            return false;
        };
        const Json answer = Json::parse(text, takeSeries, false);
        if (textAt(answer, {"status"}) != "success")
            failWith(answer.contains("error") ? "it refuses the query: " + abbreviated(textAt(answer, {"error"}), 200)
                                              : "its answer is not Prometheus's: " + abbreviated(trimmed(text), 100));
        for (const Json& warning : listAt(answer, {"warnings"}))
            m_shortfall = "its answer is partial: " + abbreviated(textAt(warning), 200);
    }

    /// The sample of that device and step.
    CardSample& sampleOf(const std::string& device, std::size_t step = 0) {
        auto& samples = m_samples[device];
        samples.resize(std::max(samples.size(), step + 1));
        return samples[step];
    }

    PrometheusAnswer finish(CardHolders holders = {}) {
        PrometheusAnswer answer{{}, std::move(holders), m_shortfall};
        for (auto& [device, samples] : m_samples) {
            const bool isDivided = m_dividedNodes.contains(device.substr(0, device.rfind('/')));
            for (CardSample& sample : samples) {
                sample.device = device;
                if (sample.time > TimePoint() && !isDivided)
                    answer.samples.push_back(std::move(sample));
            }
        }
        if (!answer.shortfall && answer.samples.empty())
            answer.shortfall = m_stranger.empty()
                                   ? "it has no metrics of dcgm-exporter or jobstats for any whole GPU"
                                   : fmt::format("its GPUs are on nodes that the cluster does not list, such as '{}'",
                                                 abbreviated(m_stranger, 60));
        return answer;
    }

private:
    std::optional<std::string> deviceOf(const Json& labels) {
        const auto number = parseInteger(textAt(labels, {labels.contains("gpu") ? "gpu" : "minor_number"}));
        for (const char* label : nodeLabels) {
            const std::string name = textAt(labels, {label});
            auto node = m_query.m_nodes.find(name);
            if (node == m_query.m_nodes.end() &&
                (node = m_query.m_nodes.find(shortName(name))) == m_query.m_nodes.end()) {
                m_stranger = m_stranger.empty() ? name : m_stranger;
                continue;
            }
            if (node->second.empty() || number < 0 || number >= mostDevicesOnANode)
                return std::nullopt;
            std::string device =
                deviceId(m_query.m_target, node->second, DeviceKind::Gpu, static_cast<int>(number.value_or(0)));
            // A scheduler numbers a card's slices along with whole cards, and nothing says which is which.
            if (labels.contains("GPU_I_ID"))
                m_dividedNodes.insert(device.substr(0, device.rfind('/')));
            return device;
        }
        return std::nullopt;
    }

    const PrometheusQuery& m_query;
    std::map<std::string, std::vector<CardSample>> m_samples;
    std::set<std::string> m_dividedNodes;
    std::optional<std::string> m_shortfall;
    std::string m_stranger;
};

PrometheusQuery::PrometheusQuery(const Target& target, const std::set<std::string>& nodes, Fetch fetch)
    : m_target(target), m_fetch(std::move(fetch)) {
    for (const std::string& node : nodes) {
        // One that two nodes share names neither.
        if (const auto [known, isNew] = m_nodes.try_emplace(shortName(node), node); !isNew)
            known->second.clear();
    }
    for (const std::string& node : nodes)
        m_nodes[node] = node;
}

PrometheusAnswer PrometheusQuery::present() const {
    const std::string path = "/api/v1/query?query=";
    Gathering all(*this);
    CardHolders holders;
    bool hasCards = false;
    all.ask(path + queryText(scrapeTimes, "timestamp(", ")", true), [&](const std::string& device, const Json& series) {
        const double seconds = std::clamp<double>(valueOf(at(series, {"value"})).value_or(0), 0,
                                                  toSeconds(wallClock().time_since_epoch()));
        TimePoint& time = all.sampleOf(device).time;
        time = std::max(time, TimePoint(Duration(static_cast<std::int64_t>(seconds * 1000))));
        // Prometheus renames the exporter's labels where it adds those of the exporter's own pod.
        const Json& labels = at(series, {"metric"});
        const std::string prefix = labels.contains("exported_pod") ? "exported_" : "";
        if (labels.contains(prefix + "pod"))
            holders[device] = textAt(labels, {prefix + "namespace"}) + '/' + textAt(labels, {prefix + "pod"});
        hasCards = true;
    });
    if (!hasCards)
        return all.finish();
    for (std::size_t index = 0; index < sampleFigures.size(); ++index) {
        all.ask(path + queryText(figureQueries[index], "", ""), [&](const std::string& device, const Json& series) {
            all.sampleOf(device).*sampleFigures[index] =
                plausible(sampleFigures[index], valueOf(at(series, {"value"})));
        });
    }
    all.ask(path + queryText("<DCGM_FI_DEV_XID_ERRORS>", "", ""), [&](const std::string& device, const Json& series) {
        if (const auto code = valueOf(at(series, {"value"})); code >= 0 && code < 1000)
            all.sampleOf(device).xid = static_cast<int>(code.value_or(0));
    });
    return all.finish(std::move(holders));
}

PrometheusAnswer PrometheusQuery::past(TimePoint from, std::chrono::seconds step, std::int64_t steps) const {
    const std::int64_t first = (from + step).time_since_epoch() / std::chrono::seconds(1);
    const std::string path = fmt::format("/api/v1/query_range?start={}&end={}&step={}&query=", first,
                                         first + (steps - 1) * step.count(), step.count());
    Gathering all(*this);
    for (std::size_t index = 0; index < sampleFigures.size(); ++index) {
        const auto figure = sampleFigures[index];
        if (figure == &CardSample::memoryTotalBytes || figure == &CardSample::powerLimitWatts)
            continue;
        all.ask(path + queryText(figureQueries[index], "avg_over_time(", fmt::format("[{}s])", step.count())),
                [&](const std::string& device, const Json& series) {
                    for (const Json& point : listAt(series, {"values"})) {
                        const auto value = plausible(figure, valueOf(point));
                        const std::int64_t place =
                            value ? (static_cast<std::int64_t>(numberAt(point[0]).value_or(0)) - first) / step.count()
                                  : -1;
                        if (place < 0 || place >= steps)
                            continue;
                        CardSample& sample = all.sampleOf(device, static_cast<std::size_t>(place));
                        sample.time = TimePoint(std::chrono::seconds(first) + place * step);
                        sample.covers = step;
                        sample.*figure = value;
                    }
                });
    }
    return all.finish();
}

} // namespace pitwall

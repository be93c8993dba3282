#pragma once

#include "core/model/card_sample.h"
#include "core/model/target.h"

#include <functional>
#include <set>

namespace pitwall {

/// By a device's id: the pod, as "NAMESPACE/NAME", that an exporter says has it.
using CardHolders = std::map<std::string, std::string>;

struct PrometheusAnswer {
    /// Each card's in the order of time.
    std::vector<CardSample> samples;
    CardHolders holders;
    /// Why they are fewer than they should be.
    std::optional<std::string> shortfall;
};

/// Asks a site's Prometheus for what dcgm-exporter and jobstats' exporter say of a cluster's cards. Its calls block,
/// and throw ErrorException.
class PrometheusQuery {
public:
    /// Gives the body of the answer to a path of the API, with its query.
    using Fetch = std::function<std::string(const std::string& path)>;

    static constexpr Bytes largestAnswer = 16 * mebibyte;
    static constexpr std::chrono::seconds patience{20};

    PrometheusQuery(const Target& target, const std::set<std::string>& nodes, Fetch fetch);

    /// Each has the time of its scrape, and covers nothing yet.
    PrometheusAnswer present() const;
    /// The means of the steps that follow `from`.
    PrometheusAnswer past(TimePoint from, std::chrono::seconds step, std::int64_t steps) const;

private:
    class Gathering;

    const Target& m_target;
    /// By their whole and their short names.
    std::map<std::string, std::string> m_nodes;
    Fetch m_fetch;
};

} // namespace pitwall

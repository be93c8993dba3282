#pragma once

#include "core/model/machine.h"

namespace pitwall {

using PrometheusLabels = std::vector<std::pair<std::string_view, std::string>>;

/// `name{label="value",...}`.
std::string prometheusSeries(std::string_view name, const PrometheusLabels& labels);

/// A document in Prometheus's text format. Names are given without the prefix `pitwall_`.
class PrometheusText {
public:
    /// The samples that follow belong to it. A family with none is left out.
    void beginFamily(std::string_view name, std::string_view type, std::string_view help);
    void add(const PrometheusLabels& labels, std::optional<double> value);
    /// `series` is the family's name, or for a histogram that and a suffix, with its labels.
    void addSeries(std::string_view series, double value);

    std::string take() { return std::move(m_text); }

private:
    std::string m_text;
    std::string m_family;
    std::string m_unwrittenHeader;
};

/// What a Machine does not say of its devices.
struct DeviceExtras {
    /// Of each job that holds one.
    std::map<JobId, std::string> owners;
    /// By the device's id.
    std::map<std::string, double> joules;
};

void addDeviceFamilies(PrometheusText& text, const Machine& machine, const DeviceExtras& extras);
void addTargetFamilies(PrometheusText& text, const Machine& machine);

} // namespace pitwall

#pragma once

#include "core/targets/cluster/api_json.h"

namespace pitwall {

/// The user's own kubectl, in the target's context.
class Kubectl {
public:
    using Words = std::vector<std::string>;

    explicit Kubectl(const ClusterDriver::Context& context) : m_context(context) {}

    ToolOutput run(Words words, std::string_view input = {}, const OutputSink& sink = {}) const;
    /// The whole command line, with `command` for a pod if there is one.
    Words commandLine(Words words, const Words& command = {}) const;
    /// For a `command` in a pod, whose output comes for as long as it runs.
    ToolOutput stream(Words words, const Words& command, Duration deadline, const OutputSink& sink) const;
    /// The rest throw unless it succeeded, with `BadInput` if the API server said no.
    static void expectSuccess(const ToolOutput& output);
    std::string output(Words words) const;
    /// The objects that `kubectl get` finds.
    Json::array_t list(Words words) const;
    /// Nothing if the user has no right to them.
    std::optional<Json::array_t> listIfAllowed(Words words) const;

private:
    const ClusterDriver::Context& m_context;
};

/// Whether the API server's answer had this reason, such as "NotFound".
bool hasReason(std::string_view errors, std::string_view reason);

} // namespace pitwall

#include "core/model/tpu.h"

#include "core/base/text.h"

#include <algorithm>
#include <fmt/format.h>

namespace pitwall {

std::string endpointsText(const std::vector<TpuEndpoint>& endpoints) {
    std::vector<std::string> parts;
    parts.reserve(endpoints.size());
    for (const auto& [address, port] : endpoints)
        parts.push_back(address.find(':') == std::string::npos ? fmt::format("grpc://{}:{}", address, port)
                                                               : fmt::format("grpc://[{}]:{}", address, port));
    return join(parts, ",");
}

bool TpuSymptom::isRecent(TimePoint now) const {
    return time && now - std::chrono::floor<std::chrono::seconds>(*time) < std::chrono::seconds(90);
}

std::string TpuSymptom::text() const {
    return printable(fmt::format("{}{}{}{}", inWords(type), worker ? " on worker " + *worker : "",
                                 time ? " at " + formatLocalTime(*time) : "", details ? ": " + *details : ""));
}

std::optional<TpuName> TpuName::parse(std::string_view fullName) {
    const auto parts = split(fullName, '/');
    if (parts.size() != 6 || parts[0] != "projects" || parts[2] != "locations" || parts[4] != "nodes" ||
        !std::ranges::all_of(parts, isCloudName))
        return std::nullopt;
    return TpuName{parts[1], parts[3], parts[5]};
}

std::string TpuName::full() const {
    return fmt::format("projects/{}/locations/{}/nodes/{}", project, zone, node);
}

bool isCloudName(std::string_view text) {
    constexpr std::size_t longest = 128;
    const auto isLetterOrDigit = [](char each) { return each != '_' && isIdentifier(std::string{'_', each}); };
    return !text.empty() && text.size() <= longest && isLetterOrDigit(text.front()) &&
           std::ranges::all_of(text, [&](char each) {
               return isLetterOrDigit(each) || std::string_view("-_.:").find(each) != std::string_view::npos;
           });
}

std::string inWords(std::string_view constant) {
    std::string words = lowercased(abbreviated(constant, 60));
    std::ranges::replace(words, '_', ' ');
    return words.starts_with("hbm ") ? "HBM" + words.substr(3) : words;
}

bool TpuNode::canBeStopped() const {
    // A type's number counts cores or chips, and in either case a host has up to eight.
    constexpr int mostOnOneHost = 8;
    const bool isPod = (endpoints && endpoints->size() > 1) ||
                       parseInteger(split(acceleratorType.value_or(""), '-').back()) > mostOnOneHost;
    return !isPod && !multislice && !queuedResource;
}

bool TpuNode::isRecoverable(TimePoint now, OomSwitches switches) const {
    const auto isFatal = [&](const TpuSymptom& symptom) {
        return symptom.isOutOfMemory() && symptom.isRecent(now) &&
               (symptom.type == "OUT_OF_MEMORY" ? switches.runtime : switches.hbm);
    };
    return !isDead() && !(symptoms && std::ranges::any_of(*symptoms, isFatal));
}

std::string TpuNode::stateText() const {
    if (state && !isReady())
        return inWords(*state);
    if (isInMaintenance())
        return "maintenance";
    if (!recoverable)
        return "out of memory";
    return health == "HEALTHY" ? "ready"
           : health            ? inWords(*health)
           : state             ? "ready, health not given"
                               : "health not given";
}

std::vector<std::pair<std::string, std::string>> nodeFacts(const TpuNode& node) {
    const auto known = [](const std::optional<std::string>& text) { return printable(text.value_or("n/a")); };
    std::vector<std::pair<std::string, std::string>> facts{
        {"Node", printable(node.name)},
        {"State", known(node.state)},
        {"Reported health", known(node.health) + (node.healthDescription ? ": " + known(node.healthDescription) : "")},
        {"Type", known(node.acceleratorType) + (node.preemptible ? ", preemptible" : "")},
        {"Runtime", known(node.runtimeVersion)},
        {"Recoverable", node.recoverable ? "yes" : "no"},
        {"Endpoints", node.endpoints ? abbreviated(endpointsText(*node.endpoints), 200) : "n/a"}};
    if (node.maintenanceAt)
        facts.emplace_back("Maintenance", formatLocalTime(*node.maintenanceAt));
    if (node.queuedResource)
        facts.emplace_back("Queued resource",
                           known(split(*node.queuedResource, '/').back()) + (node.multislice ? ", multislice" : ""));
    constexpr std::size_t mostShown = 5;
    for (std::size_t index = 0; node.symptoms && index < std::min(node.symptoms->size(), mostShown); ++index)
        facts.emplace_back("Symptom", abbreviated((*node.symptoms)[index].text(), 200));
    return facts;
}

std::string QueuedResource::text() const {
    return printable(fmt::format("{}: {}{}", name.substr(name.rfind('/') + 1), inWords(state.value_or("unknown")),
                                 failure ? " (" + abbreviated(*failure, 200) + ')' : ""));
}

} // namespace pitwall

// A libnvidia-ml.so.1 that answers as the driver did in the hardware report that FAKE_DRIVER names. Calls with the same
// inputs get their answers in turn, and the last one from then on.

#include "core/devices/nvml/nvml_api.h"
#include "tests/support/fake_driver_state.h"

#include <nlohmann/json.hpp>

#include <cstring>
#include <map>

namespace {

using Json = nlohmann::json;
/// No call has more arguments, and each is a pointer or an integer, which are passed alike.
using Arguments = std::array<std::uintptr_t, 6>;

std::string bytesOf(const std::string& argument) {
    std::string bytes;
    for (std::size_t at = 1; at + 1 < argument.size(); at += 2)
        bytes += static_cast<char>(std::stoi(argument.substr(at, 2), nullptr, 16));
    return bytes;
}

char* pointerIn(std::uintptr_t argument) {
    return std::bit_cast<char*>(argument);
}

bool hasSameInputs(const Json& call, const Arguments& given) {
    // These two are told what is wanted in the first word of their structure.
    const bool asksInStructure =
        call["function"] == "nvmlDeviceGetFieldValues" || call["function"] == "nvmlDeviceGetGpuFabricInfoV";
    for (std::size_t index = 0; const std::string argument : call["arguments"]) {
        const std::uintptr_t value = given.at(index++);
        if (!argument.starts_with('=')
                ? static_cast<unsigned>(std::stoull(argument)) != static_cast<unsigned>(value)
                : asksInStructure && (bytesOf(argument) + std::string(4, '\0')).compare(0, 4, pointerIn(value), 4) != 0)
            return false;
    }
    return true;
}

int replay(const char* function, const Arguments& given) {
    static const Json calls = Json::parse(std::ifstream(fake::statePath()))["providers"][0]["calls"];
    static std::map<const Json*, std::size_t> turns;
    std::vector<const Json*> alike;
    for (const Json& call : calls) {
        if (call["function"] == function && hasSameInputs(call, given))
            alike.push_back(&call);
    }
    if (alike.empty())
        return pitwall::nvml::functionNotFound;
    const Json& call = *alike[std::min(turns[alike.front()]++, alike.size() - 1)];
    for (std::size_t index = 0; const std::string argument : call["arguments"]) {
        // A count is passed in as well as out, and its zeros are not recorded.
        if (index == 1 && std::string_view(function).find("RunningProcesses") != std::string_view::npos)
            std::memset(pointerIn(given[index]), 0, sizeof(unsigned));
        if (argument.starts_with('='))
            std::ranges::copy(bytesOf(argument), pointerIn(given[index]));
        ++index;
    }
    return call["result"];
}

} // namespace

#define PITWALL_REPLAY(member, symbol, ...)                                                                            \
    extern "C" int symbol(std::uintptr_t a, std::uintptr_t b, std::uintptr_t c, std::uintptr_t d, std::uintptr_t e,    \
                          std::uintptr_t f) {                                                                          \
        return replay(#symbol, {a, b, c, d, e, f});                                                                    \
    }
PITWALL_NVML_FUNCTIONS(PITWALL_REPLAY)

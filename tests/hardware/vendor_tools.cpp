#include "tests/hardware/vendor_tools.h"

#include "core/base/loose_json.h"
#include "core/system/identity.h"
#include "core/system/spawn.h"

#include <fcntl.h>

namespace pitwall::test {
namespace {

template <class T>
auto inUnit(std::optional<T> Readings::*reading, double unit = 1) {
    return [=](const Device& card) {
        const auto value = card.readings.*reading;
        return value ? std::optional(static_cast<double>(*value) / unit) : std::nullopt;
    };
}

std::string outputOf(std::vector<std::string> command) {
    const std::string tool = findProgram(command.front(), ownEnvironment(), "/").orThrow();
    const Fd nowhere = openFile("/dev/null", O_WRONLY);
    const auto output = runToEnd({.program = tool,
                                  .arguments = std::move(command),
                                  .environment = ownEnvironment(),
                                  .errors = nowhere.get()},
                                 std::chrono::seconds(60))
                            .orThrow();
    if (output.exitCode != 0)
        throw ErrorException(failure(tool + " failed: " + abbreviated(output.text, 200)));
    return output.text;
}

/// What both tools give, in this order.
std::vector<ToolReading> commonReadings(const std::array<std::optional<double>, 5>& values) {
    return {{"total MiB", values[0], inUnit(&Readings::memoryTotalBytes, mebibyte), 1},
            {"used MiB", values[1], inUnit(&Readings::memoryUsedBytes, mebibyte), 64},
            {"utilisation", values[2], inUnit(&Readings::utilizationPercent), 30},
            {"temperature", values[3], inUnit(&Readings::temperatureCelsius), 3},
            {"power", values[4], inUnit(&Readings::powerWatts), 40}};
}

std::vector<ToolCard> askNvidiaSmi() {
    std::vector<ToolCard> cards;
    const std::string text = outputOf({"nvidia-smi",
                                       "--query-gpu=index,uuid,name,memory.total,memory.used,utilization.gpu,"
                                       "temperature.gpu,power.draw,clocks.mem,ecc.errors.uncorrected.volatile.total",
                                       "--format=csv,noheader,nounits"});
    for (const std::string& line : split(trimmed(text), '\n')) {
        auto fields = split(line, ',');
        fields.resize(10);
        for (std::string& field : fields)
            field = std::string(trimmed(field));
        const auto number = [&](std::size_t index) {
            char* end = nullptr;
            const double value = std::strtod(fields[index].c_str(), &end);
            return end == fields[index].c_str() ? std::nullopt : std::optional(value);
        };
        auto readings = commonReadings({number(3), number(4), number(5), number(6), number(7)});
        readings.push_back({"memory clock", number(8), inUnit(&Readings::memoryClockMhz), 10});
        readings.push_back({"uncorrected errors", number(9), [](const Device& card) {
                                return std::optional<double>(card.readings.errors.uncorrected);
                            }});
        cards.push_back({line,
                         [fields](const Device& card) {
                             return card.number() == fields[0] && card.id == fields[1] && card.name == fields[2];
                         },
                         readings});
    }
    return cards;
}

/// From ROCm 6.4 on the list is inside an object.
Json cardsIn(const std::string& text) {
    const Json json = Json::parse(text.substr(std::min(text.find_first_of("[{"), text.size())), nullptr, false);
    return json.is_array() ? json : listAt(json, {"gpu_data"});
}

std::vector<ToolCard> askAmdSmi() {
    std::map<std::string, std::string> addresses;
    for (const Json& card : cardsIn(outputOf({"amd-smi", "list", "--json"})))
        addresses[textAt(card, {"gpu"})] = lowercased(textAt(card, {"bdf"}));
    std::vector<ToolCard> cards;
    for (const Json& card : cardsIn(outputOf({"amd-smi", "metric", "--json"}))) {
        const auto number = [&](const char* group, const char* name) { return numberAt(card, {group, name, "value"}); };
        const auto edge = number("temperature", "edge");
        const std::string address = addresses[textAt(card, {"gpu"})];
        // It gives a partition as the address's function.
        const auto isSame = [address](const Device& ours) {
            const std::string own = ours.pciBusId.value_or(" ");
            return address == own.substr(0, own.size() - 1) + std::to_string(ours.partition.value_or(0));
        };
        cards.push_back(
            {address, isSame,
             commonReadings({number("mem_usage", "total_vram"), number("mem_usage", "used_vram"),
                             number("usage", "gfx_activity"), edge ? edge : number("temperature", "hotspot"),
                             number("power", "socket_power")})});
    }
    return cards;
}

} // namespace

std::vector<ToolCard> askVendorTool(Vendor vendor) {
    return vendor == Vendor::Amd ? askAmdSmi() : askNvidiaSmi();
}

} // namespace pitwall::test

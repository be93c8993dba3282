// One libFuzzer target for every parser of our own. The first byte picks which.

#include "core/base/shell_words.h"
#include "core/logs/terminal_screen.h"
#include "core/protocol/submission_messages.h"
#include "core/system/frame.h"
#include "core/targets/slurm/slurm_text.h"

#include <cstdlib>

#include <fmt/format.h>

using namespace pitwall;

namespace {

void require(bool holds) {
    if (!holds)
        std::abort();
}

void frames(std::string_view text) {
    FrameReader reader;
    reader.append(text);
    while (const auto frame = reader.next()) {
        if (const auto request = frame->as<SubmitRequest>())
            require(static_cast<bool>(decode<SubmitRequest>(encode(*request))));
    }
}

void quantities(std::string_view text) {
    if (const auto bytes = parseBytes(text))
        require(*parseBytes(bytesText(*bytes)) == *bytes);
    // Above that, a double no longer holds every thousandth.
    if (const auto cpus = parseCpus(text); cpus && *cpus < 1e12)
        require(*parseCpus(fmt::format("{:.3f}", *cpus)) == *cpus);
}

void durations(std::string_view text) {
    if (const auto duration = parseDuration(text))
        require(*parseDuration(durationText(*duration)) == *duration);
}

void logs(std::string_view text) {
    TerminalScreen screen;
    screen.write(text, 0);
    for (const LogRow& row : screen.rows())
        require(isValidUtf8(row.text()));
}

void slurm(std::string_view text) {
    const std::string fields = join(split(text, '|'), slurmSeparator());
    parseQueue({}, fields);
    parseNodes({}, fields);
    parseAllocations({}, text);
    parseGpus(text);
    expandHostList(text);
}

void commands(std::string_view text) {
    (void)parseCommandLine(text);
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    constexpr std::array parsers{frames, quantities, durations, logs, slurm, commands};
    if (size > 0)
        parsers.at(static_cast<unsigned char>(data[0]) % parsers.size())({data + 1, size - 1});
    return 0;
}

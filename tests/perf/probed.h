#pragma once

#include "core/system/identity.h"
#include "core/system/spawn.h"
#include "tests/perf/measure.h"

#include <fcntl.h>
#include <map>
#include <sstream>

namespace pitwall::test {

using Figures = std::map<std::string, double>;

/// Runs the program with tests/perf/probe.cpp in it. "painted" is counted from its start.
inline Figures probe(const std::string& program, const Environment& environment, const std::string& tour = "0") {
    const Environment plugIn{"QT_PLUGIN_PATH=" + siblingProgram("../tests/plugins"),
                             "QT_QPA_GENERIC_PLUGINS=probe:" + tour};
    const Fd quiet = openFile("/dev/null", O_WRONLY);
    const double start = millisecondsOn(CLOCK_MONOTONIC);
    const ProgramOutput output =
        runToEnd(
            {.program = siblingProgram(program), .environment = overlaid(environment, plugIn), .errors = quiet.get()},
            std::chrono::minutes(5), {})
            .orThrow();
    if (output.exitCode != 0)
        throw ErrorException(failure(program + " failed"));
    Figures figures;
    std::istringstream lines(output.text);
    for (std::string name; lines >> name;)
        lines >> figures[name];
    figures.at("painted") -= start;
    return figures;
}

} // namespace pitwall::test

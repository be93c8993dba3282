#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/client/report.h"

namespace pitwall::cli {
namespace {

class ExportCommand : public Command {
    std::vector<Option> options() override {
        return {requiredArgument("FILE", &m_path, "Where to write it, or - for standard output")};
    }

    int run() override {
        const auto write = [this](const TextSink& sink) { writeExport(client(), {}, sink); };
        if (m_path == "-")
            write(printPart);
        else
            writeAtomically(m_path.value_or(""), write).orThrow();
        return exitSuccess;
    }

    FieldText m_path;
};

const Listed<ExportCommand> exportCommand{480, "export", "Write jobs, devices and events as one JSON document"};

} // namespace
} // namespace pitwall::cli

#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/protocol/machine_messages.h"

namespace pitwall::cli {
namespace {

class PrometheusCommand : public Command {
    std::vector<Option> options() override {
        return {{"--output", &m_path, "FILE", "Replace this file, which anyone may then read"}};
    }

    int run() override {
        const std::string text = client().call(PrometheusRequest{}).orThrow().text;
        if (m_path && m_path != "-")
            writeAtomically(*m_path, text, readableByAll).orThrow();
        else
            print(trimmed(text));
        return exitSuccess;
    }

    FieldText m_path;
};

const Listed<PrometheusCommand> prometheusCommand{485, "prometheus",
                                                  "Print devices, jobs and targets in Prometheus's text format"};

} // namespace
} // namespace pitwall::cli

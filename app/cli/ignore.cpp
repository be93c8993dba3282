#include "app/cli/command.h"
#include "core/base/field_reader.h"
#include "core/protocol/machine_messages.h"

#include <climits>

namespace pitwall::cli {
namespace {

class IgnoreCommand : public Command {
    std::vector<Option> options() override {
        return {{"PID", &m_processes, "", "Processes that are using a GPU; or programs by name, for good"},
                {"--name", &m_names, "PROGRAM", "A program, even if its name is a number"},
                {"--memory", &m_cards, "GPU", "On this card, memory that no visible process explains"},
                {"--undo", &m_undo, "", "Let them block their cards again"}};
    }

    int run() override {
        if (m_processes.empty() && m_names.empty() && m_cards.empty())
            throw ErrorException(badInput("give a PID, a program's name or --memory GPU"));
        ConfigureRequest request;
        for (const std::string& process : m_processes) {
            if (process.find_first_of("0123456789") == 0)
                readCount((m_undo ? request.heed : request.ignore).emplace_back(), process, "", 1, INT_MAX);
            else
                m_names.push_back(process);
        }
        (m_undo ? request.heedPrograms : request.ignorePrograms) = m_names;
        (m_undo ? request.heedMemory : request.ignoreMemory) = m_cards;
        if (!m_names.empty() || !m_cards.empty())
            requireCurrentEngine(client());
        client().call(request).orThrow();
        return exitSuccess;
    }

    std::vector<std::string> m_processes;
    std::vector<std::string> m_names;
    std::vector<std::string> m_cards;
    bool m_undo = false;
};

const Listed<IgnoreCommand> ignoreCommand{140, "ignore",
                                          "Hand out a GPU although a process is on it, or its memory is in use"};

} // namespace
} // namespace pitwall::cli

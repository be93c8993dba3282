#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/protocol/health_messages.h"

namespace pitwall::cli {
namespace {

std::string stateOf(const Event& event) {
    if (event.ongoing)
        return event.acknowledged ? "ongoing, seen" : "ongoing";
    return event.needsAttention() ? "new" : "over";
}

class EventsCommand : public Command {
    std::vector<Option> options() override {
        return {{"--open", &m_openOnly, "", "Only those that are ongoing or have not been acknowledged"},
                jsonFlag(m_json)};
    }

    int run() override {
        auto events = client().call(EventsRequest{}).orThrow().events;
        std::erase_if(events,
                      [this](const Event& event) { return m_openOnly && !event.ongoing && !event.needsAttention(); });
        if (m_json) {
            print(displayJson(events));
            return exitSuccess;
        }
        std::vector<Row> rows{{"ID", "TIME", "SEVERITY", "STATE", "JOB", "EVENT"}};
        for (const Event& event : events) {
            rows.push_back({toString(event.id.value()), formatLocalTime(event.time),
                            std::string(nameOf(event.severity)), stateOf(event), event.job ? toString(*event.job) : "",
                            event.message + (event.count > 1 ? fmt::format(" {} times.", event.count) : "")});
            if (event.nextStep && (event.ongoing || event.needsAttention()))
                rows.push_back({"", "", "", "", "", *event.nextStep});
        }
        if (events.empty())
            note("there are no events");
        else
            printTable(rows);
        return exitSuccess;
    }

    bool m_openOnly = false;
    bool m_json = false;
};

const Listed<EventsCommand> eventsCommand{160, "events", "List faults, warnings and recoveries"};

} // namespace
} // namespace pitwall::cli

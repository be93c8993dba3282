#pragma once

#include "core/model/job_spec.h"
#include "core/system/file.h"

#include <functional>

namespace pitwall {

/// It is answered, as the engine answers a request, once the tasks have finished.
struct ActorCall {
    static constexpr std::string_view kind = "call";
    std::optional<JobSpec> tasks;

    static void describe(auto& self, auto&& key) { key("tasks", self.tasks); }
};

/// The long-lived submitters of the scheduling benchmark: processes, each with its own connection to the engine.
class Actors {
public:
    explicit Actors(Environment environment) : m_environment(std::move(environment)) {}
    ~Actors();

    /// It does not wait for them to be ready.
    void create(std::int64_t count);
    /// Returns when all have answered. `meanwhile` runs a few times a second, and may throw.
    void callAll(const ActorCall& call, const std::function<void()>& meanwhile);

private:
    Environment m_environment;
    /// By process id.
    std::map<int, Fd> m_channels;
};

/// The life of one actor. Returns its exit status.
int serveAsActor(int channel);

} // namespace pitwall

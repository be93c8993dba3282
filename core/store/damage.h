#pragma once

#include "core/model/event.h"

namespace pitwall {

/// A row that cannot be read. The store goes on without it, and keeps its text in the table `damaged_rows`.
struct Damage {
    enum class Source { Job, Batch, Submitter, Template, Event, Settings, Target };

    Source source = Source::Job;
    /// Its id or name.
    std::string key;
    std::string text;
    /// The job that it costs, or the first of them.
    std::optional<JobId> job;
};

constexpr auto enumNames(Damage::Source) {
    return std::to_array<std::string_view>({"job", "batch", "submitter", "template", "event", "settings", "target"});
}

/// It never quotes the text, which may hold secrets.
Event eventFor(const Damage& damage);

} // namespace pitwall

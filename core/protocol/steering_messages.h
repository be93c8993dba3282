#pragma once

#include "core/model/job_spec.h"
#include "core/protocol/job_messages.h"

// The part of the protocol that changes queued jobs, and that leads into running ones.

namespace pitwall {

/// New values for some of a job's fields, as a user gave them, by their keys in a job file.
struct JobChange {
    std::map<std::string, std::string> texts;
    std::map<std::string, bool> switches;
    std::map<std::string, std::vector<std::string>> lists;
    std::vector<Parameter> parameters;
    /// These go back to their defaults first, so that a list is replaced and not added to.
    std::vector<std::string> cleared;

    bool operator==(const JobChange&) const = default;

    static void describe(auto& self, auto&& key) {
        key("texts", self.texts);
        key("switches", self.switches);
        key("lists", self.lists);
        key("parameters", self.parameters);
        key("cleared", self.cleared);
    }
};

struct Edited {
    /// The jobs that are now as it asked.
    std::int64_t changed = 0;
    /// The runs of a sweep that had started, and so keep some or all of what they had.
    std::int64_t started = 0;
    std::vector<std::string> warnings;

    static void describe(auto& self, auto&& key) {
        key("changed", self.changed);
        key("started", self.started);
        key("warnings", self.warnings);
    }
};

/// Answered once it is on disk. A job that is named by its own id and cannot take the change refuses it.
struct EditRequest {
    static constexpr std::string_view kind = "edit";
    using Reply = Edited;
    Selection ids;
    JobChange change;
    bool toFront = false;
    /// Blank text removes a name or a note.
    Annotations annotations;

    static void describe(auto& self, auto&& key) {
        key("ids", self.ids);
        key("change", self.change);
        key("to_front", self.toFront);
        Annotations::describe(self.annotations, key);
    }
};

/// Stops running jobs, and queues them again. Answered with those, once that is on disk.
struct RequeueRequest {
    static constexpr std::string_view kind = "requeue";
    using Reply = Affected;
    Selection ids;
    /// In place of each job's own.
    std::optional<Duration> grace;
    bool holds = false;

    static void describe(auto& self, auto&& key) {
        key("ids", self.ids);
        key("grace_s", self.grace);
        key("hold", self.holds);
    }
};

/// How a client gets to a terminal. The engine carries none of it.
struct TerminalAccess {
    /// Of a terminal that is held on this machine.
    std::optional<std::string> address;
    /// Or else what to run, with these variables set.
    std::vector<std::string> command;
    Environment variables;
    /// The job is there for this terminal, and cannot be attached again.
    bool endsJob = false;
    /// It is the job's own terminal, which goes on when it is left.
    bool isKept = false;

    static void describe(auto& self, auto&& key) {
        key("address", self.address);
        key("command", self.command);
        key("variables", self.variables);
        key("ends_job", self.endsJob);
        key("kept", self.isKept);
    }
};

/// For a running job: its own terminal if it has one and there is no command, and otherwise a new one inside it.
struct TerminalRequest {
    static constexpr std::string_view kind = "terminal";
    using Reply = TerminalAccess;
    JobId job{};
    std::vector<std::string> command;
    /// The client's TERM, if its input is a terminal.
    std::optional<std::string> terminalType;

    static void describe(auto& self, auto&& key) {
        key("job", self.job);
        key("command", self.command);
        key("term", self.terminalType);
    }
};

struct Forwarded {
    std::string host;
    int port = 0;

    std::string address() const { return host + ':' + std::to_string(port); }

    static void describe(auto& self, auto&& key) {
        key("host", self.host);
        key("port", self.port);
    }
};

/// Answered with where a running job's port can be reached from this machine, for as long as the job runs.
struct ForwardRequest {
    static constexpr std::string_view kind = "forward";
    using Reply = Forwarded;
    JobId job{};
    int port = 0;

    static void describe(auto& self, auto&& key) {
        key("job", self.job);
        key("port", self.port);
    }
};

} // namespace pitwall

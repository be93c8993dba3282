#pragma once

#include "core/model/dask.h"
#include "core/model/submitter.h"
#include "core/model/usage.h"
#include "core/protocol/job_messages.h"

// The part of the protocol that is about clusters, and that one engine speaks to another over SSH.

namespace pitwall {

/// The jobs on clusters that were started elsewhere.
struct ForeignJobsRequest {
    static constexpr std::string_view kind = "foreign_jobs";
    using Reply = JobList;

    static void describe(auto&, auto&&) {}
};

/// Brings the local copy of a cluster job's log up to date, and keeps it so for some seconds.
struct FollowLogRequest {
    static constexpr std::string_view kind = "follow_log";
    using Reply = Done;

    JobId job{};
    /// The answer comes after the next copy, and is an error if that failed.
    bool waits = false;

    static void describe(auto& self, auto&& key) {
        key("job", self.job);
        key("waits", self.waits);
    }
};

struct LogBytes {
    std::string bytes;

    static void describe(auto& self, auto&& key) { key("bytes", self.bytes); }
};

/// For a client that cannot open the log's file.
struct ReadLogRequest {
    static constexpr std::string_view kind = "read_log";
    using Reply = LogBytes;
    static constexpr Bytes mostBytes = 4 * mebibyte;

    JobId job{};
    Bytes offset = 0;

    static void describe(auto& self, auto&& key) {
        key("job", self.job);
        key("offset", self.offset);
    }
};

/// Gives a running job of the user's that was started elsewhere a sampler.
struct SampleRequest {
    static constexpr std::string_view kind = "sample";
    using Reply = Done;

    std::string id;

    static void describe(auto& self, auto&& key) { key("id", self.id); }
};

struct UsageReport {
    std::vector<UsageRow> rows;
    /// What the rows may lack.
    std::vector<std::string> notes;
    /// The key under which the user's own jobs on this machine go.
    std::string user;

    static void describe(auto& self, auto&& key) {
        key("rows", self.rows);
        key("notes", self.notes);
        key("user", self.user);
    }
};

struct UsageRequest {
    static constexpr std::string_view kind = "usage";
    using Reply = UsageReport;

    UsageQuery query;
    /// A cluster's accounting is asked again only if that was last done longer ago.
    Duration maxAge{};

    static void describe(auto& self, auto&& key) {
        UsageQuery::describe(self.query, key);
        key("max_age_s", self.maxAge);
    }
};

struct ScaleDaskRequest {
    static constexpr std::string_view kind = "scale_dask";
    using Reply = Done;

    std::string name;
    DaskSize size;

    static void describe(auto& self, auto&& key) {
        key("name", self.name);
        DaskSize::describe(self.size, key);
    }
};

/// The first frame from `pitwall-engine --bridge`. Whatever comes before it is a login's own output.
struct BridgeGreeting {
    static constexpr std::string_view kind = "pitwall_bridge";

    /// What jobs inherit on that host.
    Submitter submitter;

    static void describe(auto& self, auto&& key) { key("submitter", self.submitter); }
};

} // namespace pitwall

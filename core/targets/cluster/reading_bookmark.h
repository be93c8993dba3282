#pragma once

#include "core/model/event.h"
#include "core/model/job.h"

namespace pitwall {

/// How far each of a sampler's files has been read, by the node that writes it.
using SamplerOffsets = std::map<std::string, Bytes>;

/// What has been read of one job's cards.
struct JobTally {
    SamplerOffsets offsets;
    /// Those files have readings, so no other source counts for it.
    bool isSampled = false;
    /// It was started elsewhere, and has been given a sampler since.
    bool isWatched = false;
    /// The rest is of the attempt that began then.
    std::optional<TimePoint> startedAt;
    JobUsage usage;
    /// By card, the time that its readings cover.
    std::map<std::string, double> seconds;
    std::vector<Event> incidents;

    static void describe(auto& self, auto&& key) {
        key("offsets", self.offsets);
        key("sampled", self.isSampled);
        key("watched", self.isWatched);
        key("started_at", self.startedAt);
        key("usage", self.usage);
        key("seconds", self.seconds);
        key("incidents", self.incidents);
    }
};

struct IdleStretch {
    TimePoint from;
    TimePoint to;

    static void describe(auto& self, auto&& key) {
        key("from", self.from);
        key("to", self.to);
    }
};

/// What a later engine needs to carry on reading a cluster. It is saved along with the samples that it stands after.
struct ReadingBookmark {
    /// By the cluster's id.
    std::map<std::string, JobTally> jobs;
    /// By device.
    std::map<std::string, IdleStretch> idle;
    std::optional<TimePoint> prometheusUntil;

    static void describe(auto& self, auto&& key) {
        key("jobs", self.jobs);
        key("idle", self.idle);
        key("prometheus_until", self.prometheusUntil);
    }
};

} // namespace pitwall

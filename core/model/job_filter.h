#pragma once

#include "core/model/sweep_progress.h"

namespace pitwall {

struct JobSpec;

/// Which jobs to list. A job must meet every condition that is set.
struct JobFilter {
    /// Empty means any.
    std::vector<JobState> states;
    /// It was submitted or has finished at this time or later.
    std::optional<TimePoint> since;
    /// Each is somewhere in its `keywordsOf`, in either case of ASCII letters.
    std::vector<std::string> words;
    bool starredOnly = false;

    bool isEmpty() const { return states.empty() && !since && words.empty() && !starredOnly; }
    bool admits(JobState state) const;
    bool admits(TimePoint submittedAt, std::optional<TimePoint> finishedAt) const;
    bool admitsKeywords(std::string_view keywords) const;
    bool admits(const Job& job) const;

    static void describe(auto& self, auto&& key) {
        key("states", self.states);
        key("since", self.since);
        key("words", self.words);
        key("starred", self.starredOnly);
    }
};

/// A job's name, target, template, command, parameters (as NAME=VALUE) and note, a line each.
std::string keywordsOf(const Job& job);
/// The same for a run of a spec.
std::string keywordsOf(const JobSpec& spec, std::int64_t position);

/// A sweep as one row of a list.
struct FoldedSweep {
    /// Its oldest run, which speaks for what they have in common.
    Job first;
    /// By the name of the state.
    std::map<std::string, std::int64_t> counts;
    std::optional<TimePoint> startedAt;
    std::optional<TimePoint> finishedAt;
    std::vector<std::string> devices;
    /// The unfinished run that is expected to end last.
    std::optional<Job> last;
    std::int64_t stoppedEarly = 0;

    static FoldedSweep of(Job first, const SweepProgress& progress, std::optional<Job> last);
    SweepProgress progress() const;

    static void describe(auto& self, auto&& key) {
        key("first", self.first);
        key("counts", self.counts);
        key("started_at", self.startedAt);
        key("finished_at", self.finishedAt);
        key("devices", self.devices);
        key("last", self.last);
        key("stopped_early", self.stoppedEarly);
    }
};

} // namespace pitwall

#pragma once

#include "core/display/job_cells.h"

#include <unordered_map>

namespace pitwall {

/// What it takes to filter, sort and list a job. Reading one is about a hundred times quicker than putting the job
/// together. Its text points into the bytes that it was read from.
struct JobSummary : JobOutline {
    std::optional<BatchId> sweep;
    TimePoint submittedAt;
    /// Of its batch.
    std::int64_t revision = 0;
    bool own = true;
    bool replaced = false;
    /// Without it all that follows is unset.
    bool hasDetails = false;

    bool starred = false;
    bool trains = false;
    int gpus = 0;
    std::optional<Duration> timeLimit;
    std::string_view target;
    /// The Devices cell, unless that comes from `deviceIds`, which has a line for each.
    std::string_view placement;
    std::string_view deviceIds;
    std::string_view name;
    std::string_view sweepName;
    std::string_view note;
    std::string_view owner;
    std::string_view partition;
    std::string_view idOnTarget;
    /// These two are in lower case. Each parameter is a NAME=VALUE between two newlines.
    std::string_view keywords;
    std::string_view parameters;

    static std::string bytesOf(const Job& job, std::int64_t revision = 0);
    /// Nothing if they are damaged, or from another version of Pitwall, whose cells may differ.
    static std::optional<JobSummary> from(std::string_view bytes);

    bool matches(const FilterWord& word) const;
};

/// Gives a summary's cells as `cellText` would the job's, but printable.
class SummaryCells {
public:
    SummaryCells(std::vector<Device> devices, TimePoint now) : m_devices(std::move(devices)), m_now(now) {}

    TimePoint now() const { return m_now; }
    const std::vector<Device>& devices() const { return m_devices; }
    /// Not for the column of submission. It is valid until the next call, and while the summary is.
    std::string_view text(const JobSummary& job, int column);

private:
    std::vector<Device> m_devices;
    TimePoint m_now;
    std::unordered_map<std::string, std::string> m_deviceCells;
    std::string m_text;
};

} // namespace pitwall

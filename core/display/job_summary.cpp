#include "core/display/job_summary.h"

#include "core/base/json.h"
#include "core/base/protobuf.h"
#include "core/display/job_notes.h"

#include <deque>

namespace pitwall {
namespace {

/// Change the number along with the fields, or with the text of a cell.
const std::uint64_t summaryStamp = stableHash(PITWALL_VERSION " 1") % (1 << 21);

void forEachField(auto& job, auto&& visit) {
    visit(job.id, job.state, job.startedAt, job.finishedAt, job.stoppedEarly, job.sweep, job.submittedAt, job.revision,
          job.own, job.replaced, job.starred, job.trains, job.gpus, job.timeLimit, job.target, job.placement,
          job.deviceIds, job.name, job.sweepName, job.note, job.owner, job.partition, job.idOnTarget, job.keywords,
          job.parameters);
}

template <class T>
void packField(std::string& bytes, const T& value) {
    if constexpr (isA<T, std::optional>) {
        packField(bytes, value.has_value());
        if (value)
            packField(bytes, *value);
    } else if constexpr (std::is_same_v<T, std::string_view>) {
        packField(bytes, value.size());
        bytes += value;
    } else if constexpr (sizeof(T) == sizeof(std::uint64_t)) {
        appendVarint(bytes, std::bit_cast<std::uint64_t>(value));
    } else {
        appendVarint(bytes, static_cast<std::uint32_t>(value));
    }
}

/// Most take one byte, and this much is inlined.
inline std::uint64_t takeNumber(std::string_view& bytes) {
    if (bytes.empty() || static_cast<std::uint8_t>(bytes.front()) >= 0x80)
        return takeVarint(bytes);
    const auto number = static_cast<std::uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    return number;
}

template <class T>
void unpackField(std::string_view& bytes, T& value) {
    if constexpr (isA<T, std::optional>) {
        if (takeNumber(bytes) != 0)
            unpackField(bytes, value.emplace());
    } else if constexpr (std::is_same_v<T, std::string_view>) {
        const std::size_t size = takeNumber(bytes);
        if (size > bytes.size())
            throw MalformedProtobuf();
        value = bytes.substr(0, size);
        bytes.remove_prefix(size);
    } else if constexpr (sizeof(T) == sizeof(std::uint64_t)) {
        value = std::bit_cast<T>(takeVarint(bytes));
    } else {
        value = static_cast<T>(takeNumber(bytes));
    }
}

std::string searchedText(const Job& job) {
    return lowercased(
        join({toString(job.id), job.sweep ? toString(*job.sweep) : "", job.name, std::string(nameOf(job.state)),
              job.directory, job.progress.cause.value_or(""), job.target, job.billing.owner.value_or(""),
              job.idOnTarget.value_or(""), job.note.value_or(""), join(job.command, " ")},
             " "));
}

} // namespace

std::string JobSummary::bytesOf(const Job& job, std::int64_t revision) {
    static const std::vector<Device> noDevices;
    static const SweepProgress anySweep;
    const CellContext context{noDevices, job.submittedAt};
    std::deque<std::string> texts;
    const auto kept = [&](std::string text) -> std::string_view { return texts.emplace_back(std::move(text)); };
    const auto cell = [&](int column) { return kept(printable(cellText(job, nullptr, column, context))); };
    const bool namesDevices = job.usesDevices() && !job.progress.devices.empty() && !isWaiting(job.state);
    std::string parameters = "\n";
    for (const auto& [name, value] : job.parameters)
        parameters.append(name).append("=").append(value).append("\n");

    JobSummary summary{job.outline(), job.sweep, job.submittedAt, revision, job.own, job.replaced};
    summary.starred = job.starred;
    summary.trains = job.trains();
    summary.gpus = job.gpuCount();
    summary.timeLimit = job.timeLimit;
    summary.target = job.target;
    summary.placement = namesDevices ? "" : cell(JobColumns::Devices);
    summary.deviceIds = namesDevices ? kept(join(job.progress.devices, "\n")) : "";
    summary.name = cell(JobColumns::Name);
    summary.sweepName = job.sweep ? kept(cellText(job, &anySweep, JobColumns::Name, context)) : "";
    summary.note = cell(JobColumns::Note);
    summary.owner = cell(JobColumns::Owner);
    summary.partition = cell(JobColumns::Partition);
    summary.idOnTarget = cell(JobColumns::IdOnTarget);
    summary.keywords = kept(searchedText(job));
    summary.parameters = kept(lowercased(parameters));

    std::string bytes;
    appendVarint(bytes, summaryStamp);
    forEachField(summary, [&](const auto&... fields) { (packField(bytes, fields), ...); });
    return bytes;
}

std::optional<JobSummary> JobSummary::from(std::string_view bytes) {
    std::optional<JobSummary> summary;
    try {
        if (takeVarint(bytes) != summaryStamp)
            return summary;
        forEachField(summary.emplace(), [&](auto&... fields) { (unpackField(bytes, fields), ...); });
        summary->hasDetails = true;
        if (!bytes.empty() || summary->state < JobState::Queued || summary->state > JobState::Lost)
            summary.reset();
    } catch (const MalformedProtobuf&) {
        summary.reset();
    }
    return summary;
}

bool JobSummary::matches(const FilterWord& word) const {
    // lr=2 must not find lr=2e-3.
    if (const std::size_t equals = word.text.find('=');
        equals != std::string::npos && mentions(parameters, '\n' + word.text.substr(0, equals + 1)))
        return equals + 1 == word.text.size() || mentions(parameters, '\n' + word.text + '\n');
    const auto isThen = [&](std::optional<TimePoint> time) { return time && time >= word.from && time < word.until; };
    return isThen(submittedAt) || isThen(finishedAt) || mentions(keywords, word.text);
}

std::string_view SummaryCells::text(const JobSummary& job, int column) {
    switch (column) {
    case JobColumns::Id:
        return m_text = toString(job.id);
    case JobColumns::Name:
        return job.name;
    case JobColumns::State:
        return nameOf(job.state);
    case JobColumns::Devices: {
        if (job.deviceIds.empty())
            return job.placement;
        const auto [cell, isNew] = m_deviceCells.try_emplace(m_text = job.deviceIds);
        if (isNew)
            cell->second = printable(deviceNumbers(split(job.deviceIds, '\n'), m_devices));
        return cell->second;
    }
    case JobColumns::Time:
        return m_text = job.startedAt ? elapsedText(job.elapsed(m_now).value_or(Duration())) : "";
    case JobColumns::Owner:
        return job.owner;
    case JobColumns::Gpus:
        return m_text = job.gpus > 0 ? std::to_string(job.gpus) : "";
    case JobColumns::Partition:
        return job.partition;
    case JobColumns::TimeLimit:
        return m_text = job.timeLimit ? formatDuration(*job.timeLimit) : "";
    case JobColumns::IdOnTarget:
        return job.idOnTarget;
    default:
        return job.note;
    }
}

} // namespace pitwall

#include "ui/session/job_entry.h"

#include "core/base/json.h"

#include "core/base/protobuf.h"

#include <bit>
#include <mutex>
#include <set>

namespace pitwall {
namespace {

// The packed form never leaves this process: it is the members in the order of their keys, with no names.

template <class T>
void pack(std::string& bytes, const T& value) {
    if constexpr (isA<T, std::optional>) {
        pack(bytes, value.has_value());
        if (value)
            pack(bytes, *value);
    } else if constexpr (std::is_same_v<T, std::string>) {
        pack(bytes, value.size());
        bytes += value;
    } else if constexpr (isA<T, std::vector> || isA<T, std::map>) {
        pack(bytes, value.size());
        for (const auto& item : value)
            pack(bytes, item);
    } else if constexpr (isA<T, std::pair>) {
        pack(bytes, value.first);
        pack(bytes, value.second);
    } else if constexpr (std::is_aggregate_v<T> && !std::is_same_v<T, MetricValue>) {
        T::describe(value, [&](const char*, const auto& member) { pack(bytes, member); });
    } else if constexpr (sizeof(T) == sizeof(std::uint64_t)) {
        appendVarint(bytes, std::bit_cast<std::uint64_t>(value));
    } else {
        appendVarint(bytes, static_cast<std::uint32_t>(value));
    }
}

template <class T>
void unpack(std::string_view& bytes, T& value) {
    if constexpr (isA<T, std::optional>) {
        if (takeVarint(bytes) != 0)
            unpack(bytes, value.emplace());
    } else if constexpr (std::is_same_v<T, std::string>) {
        const std::size_t size = takeVarint(bytes);
        value = bytes.substr(0, size);
        bytes.remove_prefix(size);
    } else if constexpr (isA<T, std::vector>) {
        value.resize(takeVarint(bytes));
        for (auto& item : value)
            unpack(bytes, item);
    } else if constexpr (isA<T, std::map>) {
        for (auto left = takeVarint(bytes); left > 0; --left) {
            typename T::key_type key;
            unpack(bytes, key);
            unpack(bytes, value[key]);
        }
    } else if constexpr (std::is_aggregate_v<T> && !std::is_same_v<T, MetricValue>) {
        T::describe(value, [&](const char*, auto& member) { unpack(bytes, member); });
    } else if constexpr (sizeof(T) == sizeof(std::uint64_t)) {
        value = std::bit_cast<T>(takeVarint(bytes));
    } else {
        value = static_cast<T>(takeVarint(bytes));
    }
}

const std::pair<std::string, std::string>* originOf(const Job& job) {
    static std::mutex mutex;
    static std::set<std::pair<std::string, std::string>> origins;
    const std::lock_guard lock(mutex);
    return &*origins.insert({job.target, job.own ? "you" : job.billing.owner.value_or("")}).first;
}

} // namespace

JobEntry::JobEntry(const Job& job)
    : JobOutline(job.outline()), submittedAt(job.submittedAt), sweep(job.sweep),
      suggestedGpuMemoryBytes(job.suggestedGpuMemoryBytes), own(job.own), replaced(job.replaced),
      isFrozen(job.code.frozen), trains(job.training.progress || !job.training.metrics.empty()), starred(job.starred),
      m_origin(originOf(job)) {
    pack(m_packed, job);
    m_packed.shrink_to_fit();
}

Job JobEntry::whole() const {
    Job job;
    std::string_view bytes = m_packed;
    unpack(bytes, job);
    return job;
}

} // namespace pitwall

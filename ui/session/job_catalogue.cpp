#include "ui/session/job_catalogue.h"

#include <algorithm>

namespace pitwall {

const JobEntry* JobCatalogue::find(JobId id) const {
    const auto found = std::ranges::lower_bound(m_entries, id, {}, &JobEntry::id);
    return found != m_entries.end() && (*found)->id == id ? found->get() : nullptr;
}

std::vector<JobId> JobCatalogue::idsIn(JobId first, JobId end) const {
    std::vector<JobId> ids;
    for (auto next = std::ranges::lower_bound(m_entries, first, {}, &JobEntry::id);
         next != m_entries.end() && (*next)->id < end; ++next)
        ids.push_back((*next)->id);
    return ids;
}

void JobCatalogue::put(JobEntries entries) {
    JobEntries added;
    for (auto& entry : entries) {
        const auto place = std::ranges::lower_bound(m_entries, entry->id, {}, &JobEntry::id);
        (place != m_entries.end() && (*place)->id == entry->id ? *place : added.emplace_back()) = std::move(entry);
    }
    std::ranges::sort(added, {}, &JobEntry::id);
    const auto firstAdded = m_entries.insert(m_entries.end(), added.begin(), added.end());
    std::ranges::inplace_merge(m_entries, firstAdded, {}, &JobEntry::id);
}

void JobCatalogue::remove(std::vector<JobId> ids) {
    std::ranges::sort(ids);
    std::erase_if(m_entries, [&](const auto& entry) { return std::ranges::binary_search(ids, entry->id); });
}

} // namespace pitwall

#include "core/base/record_sorter.h"

#include "core/base/protobuf.h"

#include <algorithm>
#include <array>
#include <utility>

namespace pitwall {
namespace {

constexpr std::size_t recordsPerRun = 4096;

} // namespace

std::string RecordSorter::keyOf(std::int64_t number) {
    auto bytes = std::bit_cast<std::array<char, sizeof number>>(number ^ INT64_MIN);
    return {bytes.rbegin(), bytes.rend()};
}

bool RecordSorter::precedes(const Record& first, const Record& second) const {
    const int order = first.key.compare(second.key);
    if (order == 0)
        return m_descends ? first.place < second.place : first.place > second.place;
    return m_descends == (order > 0);
}

void RecordSorter::add(std::string key, std::int64_t value) {
    m_unsorted.push_back({std::move(key), value, m_unsorted.size()});
    if (m_unsorted.size() == recordsPerRun)
        sealRun();
}

void RecordSorter::sealRun() {
    std::vector<const Record*> sorted;
    std::ranges::transform(m_unsorted, std::back_inserter(sorted), [](const Record& record) { return &record; });
    std::ranges::stable_sort(sorted,
                             [this](const Record* first, const Record* second) { return precedes(*first, *second); });
    Run run{.head = {.place = m_runs.size()}};
    std::string_view previous;
    std::int64_t previousValue = 0;
    for (const Record* record : sorted) {
        const std::string_view key = record->key;
        const auto shared = static_cast<std::size_t>(std::ranges::mismatch(key, previous).in1 - key.begin());
        const std::int64_t step = record->value - std::exchange(previousValue, record->value);
        for (const std::uint64_t number : {zigzag(step), shared, key.size() - shared})
            appendVarint(run.bytes, number);
        run.bytes += key.substr(shared);
        previous = key;
    }
    run.bytes.shrink_to_fit();
    m_runs.push_back(std::move(run));
    m_unsorted.clear();
}

bool RecordSorter::Run::advance() {
    std::string_view rest = std::string_view(bytes).substr(read);
    if (rest.empty())
        return false;
    head.value += unzigzag(takeVarint(rest));
    head.key.resize(takeVarint(rest));
    const std::size_t added = takeVarint(rest);
    head.key += rest.substr(0, added);
    read = bytes.size() - rest.size() + added;
    return true;
}

std::optional<std::int64_t> RecordSorter::next() {
    const auto follows = [this](const Run* first, const Run* second) { return precedes(second->head, first->head); };
    if (!m_heap) {
        sealRun();
        m_heap.emplace();
        for (Run& run : m_runs) {
            if (run.advance())
                m_heap->push_back(&run);
        }
        std::ranges::make_heap(*m_heap, follows);
    }
    std::vector<Run*>& heap = *m_heap;
    if (heap.empty())
        return std::nullopt;
    std::ranges::pop_heap(heap, follows);
    const std::int64_t value = heap.back()->head.value;
    if (heap.back()->advance())
        std::ranges::push_heap(heap, follows);
    else
        heap.pop_back();
    return value;
}

} // namespace pitwall

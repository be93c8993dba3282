#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace pitwall {

/// A merge sort of numbers by keys of bytes, which no call holds up for long. Its runs are front-coded, so a million
/// names take about 9 MB where `std::sort` would need 40.
class RecordSorter {
public:
    /// Ties come out in the order in which they were added if it descends, and otherwise in the reverse.
    explicit RecordSorter(bool descends) : m_descends(descends) {}

    void add(std::string key, std::int64_t value);
    /// Nothing may be added after the first call.
    std::optional<std::int64_t> next();

    /// A key that sorts as the number does.
    static std::string keyOf(std::int64_t number);

private:
    struct Record {
        std::string key;
        std::int64_t value = 0;
        std::size_t place = 0;
    };
    struct Run {
        std::string bytes;
        std::size_t read = 0;
        Record head;

        bool advance();
    };

    bool precedes(const Record& first, const Record& second) const;
    void sealRun();

    bool m_descends;
    std::vector<Record> m_unsorted;
    std::vector<Run> m_runs;
    /// The runs that have records left, once the merge has begun.
    std::optional<std::vector<Run*>> m_heap;
};

} // namespace pitwall

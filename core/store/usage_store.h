#pragma once

#include "core/model/usage.h"
#include "core/store/database.h"

namespace pitwall {

/// By a job's key and the hour since 1970.
using UsageReadings = std::map<std::pair<std::int64_t, std::int64_t>, UsageReading>;

/// The ledger of who held GPUs when, and what those did meanwhile. Nothing is ever dropped from it. Failures throw
/// ErrorException.
class UsageStore {
public:
    using Range = std::pair<TimePoint, TimePoint>;

    explicit UsageStore(const std::string& path);

    /// An entry replaces one with its key, start and part. Readings are added to those that it has.
    void add(const std::vector<UsageEntry>& entries, const UsageReadings& readings = {});
    /// The stretch of a cluster's accounting that has been added.
    std::optional<Range> importedRange(const std::string& target);
    void setImportedRange(const std::string& target, Range range);

    /// Most GPU-hours first. `running` count as if they had been added.
    std::vector<UsageRow> report(const UsageQuery& query, const std::vector<UsageEntry>& running = {});

private:
    void insert(const UsageEntry& entry);

    Database m_database;
};

} // namespace pitwall

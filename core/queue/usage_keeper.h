#pragma once

#include "core/monitor/usage_ledger.h"
#include "core/protocol/cluster_messages.h"
#include "core/targets/backends.h"

namespace pitwall {

/// Keeps the ledger up with this queue's jobs and this machine's cards, and answers for it.
class UsageKeeper {
public:
    UsageKeeper(const StatePaths& paths, Store& store, Journal& journal, Backends& backends, UsageLedger& ledger)
        : m_isSimulated(paths.isSimulated()), m_store(store), m_journal(journal), m_backends(backends),
          m_ledger(ledger) {}

    /// Call it each second, with the devices that the scheduler hands out.
    void tick(const std::vector<Device>& devices);
    void report(const UsageRequest& request, Receiver<UsageReport> done);

private:
    /// Moves ended attempts from the store to the ledger, and then runs `done`.
    void bookAttempts(Receiver<Done> done);
    std::optional<UsageEntry> entryFromRecords(JobId job, int attempt) const;
    std::vector<UsageEntry> runningAttempts() const;

    bool m_isSimulated;
    Store& m_store;
    Journal& m_journal;
    Backends& m_backends;
    UsageLedger& m_ledger;
    Duration m_lastTick{};
    Duration m_nextSave{};
};

} // namespace pitwall

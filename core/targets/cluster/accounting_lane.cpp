#include "core/targets/cluster/accounting_lane.h"

#include "core/monitor/usage_ledger.h"

namespace pitwall {
namespace {

constexpr Duration accountingSlice = std::chrono::days(7);
constexpr Duration accountingReach = std::chrono::days(400);
// The controller tells the accounting of a job's end a little later, or much later after an outage.
constexpr Duration accountingOverlap = std::chrono::hours(1);
constexpr Duration accountingPatience = std::chrono::seconds(30);

} // namespace

void AccountingLane::import(TimePoint from, TimePoint fresh, Receiver<Done> done) {
    from = std::max(from, wallClock() - accountingReach);
    m_wanted = m_isBusy ? Range(std::min(from, m_wanted.first), std::max(fresh, m_wanted.second)) : Range(from, fresh);
    m_waiting.push_back(std::move(done));
    if (!m_patience.isPending())
        m_patience.start(accountingPatience,
                         [this] { answer(failure("it is still being read; ask again in a while")); });
    if (std::exchange(m_isBusy, true))
        return;
    m_usage.ask([target = m_target](UsageStore& store) { return store.importedRange(target); },
                [this, gone = m_lane.stopToken()](const Result<std::optional<Range>>& imported) {
                    if (!gone.stop_requested())
                        goOn(imported.valueOr({}));
                });
}

void AccountingLane::goOn(std::optional<Range> imported) {
    const TimePoint now = wallClock();
    Range slice(std::max(m_wanted.first, now - accountingSlice), now);
    if (imported && imported->second < m_wanted.second)
        slice = {imported->second - accountingOverlap, std::min(now, imported->second + accountingSlice)};
    else if (imported && imported->first > m_wanted.first)
        slice = {std::max(m_wanted.first, imported->first - accountingSlice), imported->first};
    else if (imported)
        return m_isBusy = false, answer(Done{});

    const Range grown =
        imported ? Range(std::min(imported->first, slice.first), std::max(imported->second, slice.second)) : slice;
    const auto proceed = [this, grown, gone = m_lane.stopToken()](const Status& saved) {
        if (!gone.stop_requested())
            saved ? goOn(grown) : (m_isBusy = false, answer(saved));
    };
    m_lane.run([slice](ClusterDriver& driver) { return driver.readAccounting(slice.first, slice.second); },
               [this, grown, proceed](Result<std::vector<UsageEntry>> entries) {
                   if (!entries)
                       return proceed(entries.error());
                   m_usage.ask(
                       [entries = std::move(*entries), target = m_target, grown](UsageStore& store) {
                           store.add(entries);
                           store.setImportedRange(target, grown);
                       },
                       proceed);
               });
}

void AccountingLane::answer(const Status& outcome) {
    m_patience.cancel();
    for (const Receiver<Done>& done : std::exchange(m_waiting, {}))
        m_loop.post([done, outcome] { done(outcome); });
}

} // namespace pitwall

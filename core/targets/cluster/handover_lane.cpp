#include "core/targets/cluster/handover_lane.h"

namespace pitwall {
namespace {

Receipt submitOrFind(ClusterDriver& driver, const RemoteBatch& batch, Result<std::string> staged) {
    auto receipt = tryCall([&] { return driver.submit(batch, std::move(staged).orThrow()); });
    // What is refused now may have been taken on an earlier try.
    const bool wasRefused = receipt ? std::ranges::count(receipt->ids, "") == std::ssize(batch.runs)
                                    : receipt.error().kind == ErrorKind::BadInput;
    const auto earlier = wasRefused ? driver.find(batch) : std::nullopt;
    return earlier ? Receipt{*earlier} : std::move(receipt).orThrow();
}

/// Where the cluster allows it. The jobs are there either way, and that answer must not be lost.
Receipt takeToFront(ClusterDriver& driver, const RemoteBatch& batch, Receipt receipt) {
    std::vector<Ticket> tickets;
    for (std::size_t run = 0; batch.toFront && run < std::min(receipt.ids.size(), batch.runs.size()); ++run) {
        if (!receipt.ids[run].empty())
            tickets.push_back({batch.token, batch.runs[run].index, receipt.ids[run]});
    }
    if (!tickets.empty())
        (void)tryCall([&] { return driver.amend(tickets, {.toFront = true}), Done{}; });
    return receipt;
}

} // namespace

void HandoverLane::proceed() {
    if (m_isBusy)
        return;
    std::ranges::move(m_jobs.offers(), std::back_inserter(m_due));
    stageNext();
}

void HandoverLane::stageNext() {
    m_isBusy = false;
    while (!m_isBusy && !m_due.empty()) {
        Offer offer = std::move(m_due.front());
        m_due.pop_front();
        if (!m_jobs.narrow(offer))
            continue;
        m_isBusy = true;
        m_lane.run([batch = m_jobs.storedBatchOf(offer)](ClusterDriver& driver) { return driver.stage(batch->spec); },
                   [this, offer](const Result<std::string>& staged) { takeStaged(offer, staged); });
    }
}

void HandoverLane::takeStaged(Offer offer, const Result<std::string>& staged) {
    if (!m_jobs.narrow(offer))
        return stageNext();
    if (offer.token.empty() && !staged) {
        m_jobs.takeAnswer(offer, staged.error());
        return stageNext();
    }
    if (offer.token.empty())
        m_jobs.seal(offer);
    m_journal.afterSync([this, gone = m_lane.stopToken(), offer, staged]() mutable {
        if (!gone.stop_requested())
            m_jobs.narrow(offer) ? submit(offer, staged) : stageNext();
    });
}

void HandoverLane::submit(const Offer& offer, const Result<std::string>& staged) {
    m_tokenInFlight = offer.token;
    m_lane.run(
        [batch = tryCall([&] { return m_jobs.submissionOf(offer); }), staged](ClusterDriver& driver) {
            const RemoteBatch ready = Result(batch).orThrow();
            return takeToFront(driver, ready, submitOrFind(driver, ready, staged));
        },
        [this, offer](const Result<Receipt>& receipt) {
            m_tokenInFlight.clear();
            m_jobs.takeAnswer(offer, receipt);
            if (receipt && receipt->isFull)
                pause();
            if (receipt)
                m_onLanded();
            stageNext();
        });
}

} // namespace pitwall

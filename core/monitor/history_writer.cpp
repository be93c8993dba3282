#include "core/monitor/history_writer.h"

namespace pitwall {
namespace {

/// Seconds that may wait for a disk that has stalled.
constexpr std::size_t longestHistoryBacklog = 600;

} // namespace

HistoryWriter::HistoryWriter(EventLoop& loop, const std::string& path) : m_lane(loop, path) {
    catchUp();
}

void HistoryWriter::record(Second second) {
    if (m_lane.backlog() > longestHistoryBacklog) {
        m_problem = "Its disk does not answer";
        return;
    }
    m_lane.push([second = std::move(second)](HistoryStore& store) mutable {
        store.setSizeLimit(second.sizeLimit);
        store.record(second.time, second.measurements, std::move(second.spans));
        if (second.saves)
            store.save();
    });
    catchUp();
}

void HistoryWriter::catchUp() {
    m_lane.ask([](const HistoryStore& store) { return store.problem(); },
               [this](const Result<std::optional<std::string>>& problem) {
                   m_problem = problem ? *problem : problem.error().message;
               });
}

void HistoryWriter::addSpan(Span span) {
    if (m_lane.backlog() <= longestHistoryBacklog)
        m_lane.push([span = std::move(span)](HistoryStore& store) { store.addSpan(span); });
}

void HistoryWriter::read(const HistoryRequest& request, Receiver<Timeline> done) {
    const auto readRange = [request](HistoryStore& store) {
        Timeline timeline = store.readSeries(request.series, request.from, request.to, request.steps);
        if (request.withSpans)
            timeline.spans = store.readSpans(timeline);
        return timeline;
    };
    m_lane.ask(readRange, [this, done = std::move(done)](Result<Timeline> timeline) {
        done(timeline ? std::move(timeline) : failure(problem().value_or(timeline.error().message)));
    });
}

void HistoryWriter::finish() {
    m_lane.push(&HistoryStore::save);
    m_lane.finish();
}

std::optional<std::string> HistoryWriter::problem() const {
    if (!m_problem)
        return std::nullopt;
    return fmt::format("History is not being recorded. {}{} Jobs are not affected.", *m_problem,
                       m_problem->ends_with('.') ? "" : ".");
}

} // namespace pitwall

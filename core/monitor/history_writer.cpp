#include "core/monitor/history_writer.h"

#include <mutex>

namespace pitwall {
namespace {

/// Seconds that may wait for a disk that has stalled.
constexpr std::size_t longestHistoryBacklog = 600;

} // namespace

/// The steps wait here and not in the lane, so that `finish` can still take them.
class HistoryWriter::Shared {
public:
    using Step = std::function<void(HistoryStore&)>;

    explicit Shared(const std::string& path) : m_store(path) {}

    void push(Step step) {
        const std::lock_guard lock(m_stepsMutex);
        m_steps.push_back(std::move(step));
    }

    template <class Last>
    auto catchUp(Last last) {
        const std::lock_guard lock(m_storeMutex);
        while (const Step step = pop())
            step(m_store);
        return last(m_store);
    }

private:
    Step pop() {
        const std::lock_guard lock(m_stepsMutex);
        if (m_steps.empty())
            return nullptr;
        Step step = std::move(m_steps.front());
        m_steps.pop_front();
        return step;
    }

    std::mutex m_storeMutex;
    HistoryStore m_store;
    std::mutex m_stepsMutex;
    std::deque<Step> m_steps;
};

HistoryWriter::HistoryWriter(EventLoop& loop, const std::string& path) : m_lane(loop) {
    const auto opened = tryCall([&] { return m_shared = std::make_shared<Shared>(path); });
    if (!opened)
        m_problem = opened.error().message;
}

void HistoryWriter::record(Second second) {
    if (!m_shared)
        return;
    if (m_lane.backlog() > longestHistoryBacklog) {
        m_problem = "Its disk does not answer";
        return;
    }
    m_shared->push([second = std::move(second)](HistoryStore& store) mutable {
        store.setSizeLimit(second.sizeLimit);
        store.record(second.time, second.measurements, std::move(second.spans));
        if (second.saves)
            store.save();
    });
    m_lane.run(
        [shared = m_shared](const std::stop_token&) {
            return shared->catchUp([](const HistoryStore& store) { return store.problem(); });
        },
        [this](const Result<std::optional<std::string>>& problem) {
            m_problem = problem ? *problem : problem.error().message;
        });
}

void HistoryWriter::addSpan(Span span) {
    if (m_shared && m_lane.backlog() <= longestHistoryBacklog)
        m_shared->push([span = std::move(span)](HistoryStore& store) { store.addSpan(span); });
}

void HistoryWriter::read(const HistoryRequest& request, Receiver<Timeline> done) {
    if (!m_shared)
        return done(failure(problem().value()));
    const auto readRange = [request](HistoryStore& store) {
        Timeline timeline = store.readSeries(request.series, request.from, request.to, request.steps);
        if (request.withSpans)
            timeline.spans = store.readSpans(timeline);
        return timeline;
    };
    m_lane.run([shared = m_shared, readRange](const std::stop_token&) { return shared->catchUp(readRange); },
               std::move(done));
}

void HistoryWriter::finish() {
    if (m_shared)
        (void)guarded("saving the history", [this] { m_shared->catchUp([](HistoryStore& store) { store.save(); }); });
}

std::optional<std::string> HistoryWriter::problem() const {
    if (!m_problem)
        return std::nullopt;
    return fmt::format("History is not being recorded. {}{} Jobs are not affected.", *m_problem,
                       m_problem->ends_with('.') ? "" : ".");
}

} // namespace pitwall

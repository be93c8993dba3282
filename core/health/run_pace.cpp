#include "core/health/run_pace.h"

#include <algorithm>
#include <vector>

namespace pitwall {
namespace {

using namespace std::chrono_literals;

constexpr Duration shortestStretch = 1500ms;
constexpr std::size_t mostMarks = 300;
constexpr std::size_t marksOfEvidence = 6;
constexpr Duration shortestDrop = 15s;
/// By then it is how the run goes, as after a change of batch size.
constexpr Duration longestDrop = 2h;
constexpr double slowShare = 0.85;

double medianOf(std::vector<double> values) {
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::ranges::nth_element(values, middle);
    return *middle;
}

} // namespace

void RunPace::take(TimePoint time, std::int64_t step) {
    if (!m_marks.empty() && (step < m_marks.back().step || time < m_marks.back().time))
        *this = {};
    // The first step includes loading and compiling.
    if (step == 0 ||
        (!m_marks.empty() && (step == m_marks.back().step || time - m_marks.back().time < shortestStretch)))
        return;
    if (m_marks.empty())
        return m_marks.push_back({time, step});
    const Mark last = m_marks.back();
    m_marks.push_back({time, step, static_cast<double>(step - last.step) / toSeconds(time - last.time)});
    if (m_marks.size() > mostMarks)
        m_marks.pop_front();
    judge();
}

void RunPace::judge() {
    const Mark& latest = m_marks.back();
    const double usual = m_usual.size() < marksOfEvidence ? 0 : medianOf({m_usual.begin(), m_usual.end()});
    const bool isSlow = latest.speed < slowShare * usual;
    m_soundMarks = isSlow ? 0 : m_soundMarks + 1;
    if (m_soundMarks >= marksOfEvidence / 2)
        m_drop.reset();
    m_slowMarks = isSlow || m_drop ? std::min(m_slowMarks + 1, m_marks.size() - 1) : 0;
    if (!isSlow && !m_drop)
        m_usual.push_back(latest.speed);
    if (m_usual.size() > mostMarks)
        m_usual.pop_front();
    if (m_slowMarks < marksOfEvidence)
        return;

    const auto first = m_marks.end() - static_cast<std::ptrdiff_t>(m_slowMarks);
    if (latest.time - first[-1].time < shortestDrop)
        return;
    std::vector<double> speeds;
    std::transform(first, m_marks.end(), std::back_inserter(speeds), [](const Mark& mark) { return mark.speed; });
    m_drop = m_drop.value_or(Drop{.since = first[-1].time, .vagueness = first->time - first[-1].time});
    m_drop->share = 1 - medianOf(std::move(speeds)) / usual;
    if (latest.time - m_drop->since > longestDrop) {
        m_usual.clear();
        m_drop.reset();
    }
}

std::optional<double> RunPace::stepsPerSecond() const {
    if (m_marks.size() < 2)
        return std::nullopt;
    const Mark& first = m_drop ? m_marks[m_marks.size() - 1 - m_slowMarks] : m_marks.front();
    return static_cast<double>(m_marks.back().step - first.step) / toSeconds(m_marks.back().time - first.time);
}

} // namespace pitwall

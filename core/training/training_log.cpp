#include "core/training/training_log.h"

#include "core/base/text.h"
#include "core/logs/log_notes.h"

#include <cstring>

namespace pitwall {
namespace {

constexpr std::size_t longestLine = 16 * 1024;

/// Returns whether the line ends by moving up, as a nested bar does.
bool stripEscapes(std::string_view raw, std::string& plain) {
    plain.clear();
    bool movesUp = false;
    while (!raw.empty()) {
        const std::size_t escape = std::min(raw.find('\x1B'), raw.size());
        plain += raw.substr(0, escape);
        std::size_t end = escape + 2;
        while (end < raw.size() && raw[escape + 1] == '[' && raw[end] < '@')
            ++end;
        movesUp |= end < raw.size() && raw[end] == 'A' && !plain.empty();
        raw.remove_prefix(std::min(end + 1, raw.size()));
    }
    return movesUp;
}

} // namespace

void TrainingLog::feed(std::string_view bytes) {
    for (std::size_t newline = bytes.find('\n'); !bytes.empty();) {
        const std::size_t end = std::min(bytes.substr(0, newline).find('\r'), newline);
        const std::string_view piece = bytes.substr(0, end);
        m_isTooLong |= m_unfinished.size() + piece.size() > longestLine;
        if (!m_isTooLong && (!m_unfinished.empty() || end == std::string_view::npos))
            m_unfinished += piece;
        if (end == std::string_view::npos)
            break;
        if (!std::exchange(m_isTooLong, false))
            takeSegment(m_unfinished.empty() ? piece : m_unfinished);
        m_unfinished.clear();
        bytes.remove_prefix(end + 1);
        if (newline != std::string_view::npos)
            newline = newline == end ? bytes.find('\n') : newline - end - 1;
    }
    // tqdm ends a frame only by beginning the next. Reading one twice changes nothing.
    if (!m_isTooLong && trimmed(m_unfinished).ends_with(']')) {
        if (const auto bar = parseProgressBar(m_unfinished);
            bar && (m_now.source == Source::None || bar->total == m_now.bar.total)) {
            takeBar(*bar, false);
            takeHeldLine();
        }
    }
}

void TrainingLog::finish() {
    feed("\n");
    takeHeldLine();
}

void TrainingLog::takeSegment(std::string_view raw) {
    if (const auto rank = m_hasRankLabels ? takeRankLabel(raw) : std::nullopt)
        m_labelledRank = rank;
    m_barWasWiped |= raw.starts_with(' ') && trimmed(raw).empty();
    // Keras rubs its frame out with backspaces.
    raw = raw.substr(0, raw.find_last_not_of(" \b") + 1);
    if (raw.find('\x1B') == std::string_view::npos)
        return takeLine(raw, false);
    const bool isNested = stripEscapes(raw, m_plain);
    takeLine(m_plain, isNested);
}

void TrainingLog::takeLine(std::string_view line, bool isNested) {
    if (line.empty())
        return;
    const bool followsWipe = std::exchange(m_barWasWiped, false);
    const bool continuesBar = std::exchange(m_now.barContinues, false) && line.starts_with("      ");
    const auto bar = parseProgressBar(line);
    if (!bar || bar->total != m_now.bar.total)
        takeHeldLine();
    if (isAttemptHeading(line)) {
        if ((m_earlier = progress()))
            m_earlier->isOfEarlierAttempt = true;
        ++m_attemptsBegun;
        m_now = {};
    } else if (matchesPattern(line)) {
        takeMetricLine(line, true);
    } else if (bar) {
        takeBar(*bar, isNested);
        takeHeldLine();
        takeText(trimmed(bar->rest));
    } else if (continuesBar) {
        continueBar(line);
    } else if (followsWipe && line.starts_with('{') && m_now.counter.printed() < m_now.bar.total) {
        m_heldLine = line;
    } else {
        takeText(line);
    }
}

void TrainingLog::takeHeldLine() {
    if (!m_heldLine.empty())
        takeText(std::exchange(m_heldLine, {}));
}

void TrainingLog::takeText(std::string_view line) {
    if (line.empty() || takeTableRow(line))
        return;
    m_fields.scan(line);
    for (const LineField& field : m_fields.all()) {
        // Lightning's tqdm bar never says how many there are.
        if (field.name == "max_epochs" && m_now.source == Source::Bar && field.count() > m_now.counter.epoch())
            return m_now.counter.takeEpochCount(field.count().value_or(0));
    }
    if (!isAmongSettings(line))
        takeMetricLine(line, false);
}

std::optional<TrainingProgress> TrainingLog::progress() const {
    const StepCounter& counter = m_now.counter;
    if (m_now.source == Source::None)
        return m_earlier;
    if (const Count epochs = counter.epochs(); m_now.source == Source::Epochs)
        return TrainingProgress{counter.epochsBegun(), epochs ? Count(counter.epochsBefore() + *epochs) : epochs};
    return TrainingProgress{counter.step(), counter.total(), m_now.perSecond};
}

} // namespace pitwall

#include "core/training/progress_bar.h"

#include "core/base/text.h"
#include "core/training/line_fields.h"

namespace pitwall {
namespace {

constexpr auto nowhere = std::string_view::npos;

/// "2.40it/s", "1.20s/it" or "?it/s".
bool takeRate(std::string_view& text, ProgressBar& bar) {
    takeLead(text, "");
    const auto rate = takeLead(text, "?") ? std::nullopt : takeNumber(text);
    const std::size_t end = std::min(text.find_first_of(",] ", 1), text.size());
    const std::string_view unit = trimmed(text.substr(0, end));
    const bool isInverse = unit.starts_with("s/");
    if (!isInverse && !unit.ends_with("/s"))
        return false;
    bar.unit = isInverse ? unit.substr(2) : unit.substr(0, unit.size() - 2);
    if (rate && rate->value > 0)
        bar.perSecond = isInverse ? 1 / rate->value : rate->value;
    text.remove_prefix(end);
    return true;
}

/// Without the percentage and the colon before it.
std::string_view labelIn(std::string_view head) {
    head = trimmed(head);
    if (head.ends_with('%'))
        head = trimmed(head.substr(0, head.find_last_not_of("0123456789.%") + 1));
    return head.ends_with(':') ? head.substr(0, head.size() - 1) : head;
}

/// "Epoch 3:  24%|██▍   | 120/500 [00:50<02:38,  2.40it/s, loss=0.412]", or "37it [00:44,  1.20s/it]".
std::optional<ProgressBar> parseTqdm(std::string_view line, std::size_t bracket) {
    std::string_view times = line.substr(bracket + 1);
    const std::size_t comma = times.substr(0, 24).find(',');
    if (comma == nowhere || !takeCount(times) || !times.starts_with(':'))
        return std::nullopt;
    ProgressBar bar;
    std::string_view tail = line.substr(bracket + 1 + comma + 1);
    if (!takeRate(tail, bar))
        return std::nullopt;
    std::size_t close = 0;
    for (int depth = 1; close < tail.size(); ++close) {
        depth += static_cast<int>(tail[close] == '[') - static_cast<int>(tail[close] == ']');
        if (depth == 0)
            break;
    }
    // A narrow terminal cuts a frame short, perhaps within a number.
    bar.postfix = tail.substr(0, close < tail.size() ? close : tail.rfind(',') + 1);
    bar.rest = tail.substr(std::min(close + 1, tail.size()));

    std::string_view head = line.substr(0, bracket - 1);
    const std::size_t start = head.find_last_of(" |") + 1;
    std::string_view counts = head.substr(start);
    const auto count = takeCount(counts);
    // "1.20G/4.90G" is no count of steps, but still a bar.
    if (!count || counts.starts_with('.'))
        bar.unit = "B";
    bar.count = count.value_or(0);
    if (takeLead(counts, "/"))
        bar.total = takeCount(counts);
    head = trimmed(head.substr(0, start));
    if (head.size() > 1 && head.ends_with('|'))
        head = head.substr(0, head.rfind('|', head.size() - 2));
    bar.label = labelIn(head);
    return bar;
}

/// "120/500 ━━━━ 15s 40ms/step - loss: 0.5210", "120/500 [==>...] - ETA: 15s - loss: 0.5" or "500/500 - 20s - loss:
/// 0.4".
std::optional<ProgressBar> parseKeras(std::string_view line) {
    ProgressBar bar{.style = ProgressBar::Style::Keras};
    const auto count = takeCount(line);
    if (!count || !line.starts_with('/'))
        return std::nullopt;
    line.remove_prefix(1);
    if (!takeLead(line, "Unknown") && !(bar.total = takeCount(line)))
        return std::nullopt;
    const std::size_t perStep = line.find("s/step");
    if (std::string_view seconds = line;
        perStep == nowhere && !mentions(line, " - ETA: ") &&
        !(takeLead(seconds, "- ") && takeCount(seconds) && seconds.starts_with("s - ")))
        return std::nullopt;
    if (perStep != nowhere) {
        std::string_view pace = line.substr(line.rfind(' ', perStep) + 1);
        if (const auto length = takeCount(pace); length > 0)
            bar.perSecond = (pace.starts_with("ms")   ? 1e3
                             : pace.starts_with("us") ? 1e6
                                                      : 1) /
                            static_cast<double>(*length);
    }
    bar.count = *count;
    bar.postfix = line.substr(std::min(line.find(" - "), line.size()));
    return bar;
}

/// "Epoch 2/2 ━━━━╺━━ 18/20 0:00:01 • 0:00:01 9.50it/s loss: 0.3", or "640: 62% ━━━─── 210/340 6.5it/s 32.3s<20.0s".
std::optional<ProgressBar> parseRich(std::string_view line, std::size_t start) {
    ProgressBar bar{.style = ProgressBar::Style::Rich, .label = labelIn(line.substr(0, start))};
    std::string_view tail = line.substr(start);
    while (tail.starts_with("\xE2\x94") || tail.starts_with("\xE2\x95"))
        tail.remove_prefix(std::min<std::size_t>(3, tail.size()));
    const auto count = takeCount(tail);
    if (!count || !takeLead(tail, "/"))
        return std::nullopt;
    bar.count = *count;
    bar.total = takeCount(tail);
    bar.postfix = tail;
    if (const std::size_t unit = std::min(tail.find("it/s"), tail.find("s/it")); unit != nowhere) {
        bar.postfix = tail.substr(tail.rfind(' ', unit) + 1);
        takeRate(bar.postfix, bar);
    }
    return bar;
}

} // namespace

std::optional<ProgressBar> parseProgressBar(std::string_view line) {
    for (std::size_t bracket = line.find('[', 1); bracket != nowhere; bracket = line.find('[', bracket + 1)) {
        if (auto bar = line[bracket - 1] == ' ' ? parseTqdm(line, bracket) : std::nullopt)
            return bar;
    }
    if (auto bar = parseKeras(line))
        return bar;
    // Every character of such a bar is one of Unicode's for drawing boxes.
    const std::size_t start = std::min(line.find("\xE2\x94"), line.find("\xE2\x95"));
    return start == nowhere ? std::nullopt : parseRich(line, start);
}

} // namespace pitwall

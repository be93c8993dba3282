#include "core/health/log_ending.h"

#include "core/base/text.h"
#include "core/health/symptoms.h"

#include <algorithm>
#include <csignal>
#include <deque>

namespace pitwall {
namespace {

constexpr std::size_t mostOpenTracebacks = 64;
constexpr std::size_t mostErrorsKept = 256;
constexpr std::size_t longestPrefix = 200;

// An error is left behind once this much has followed it. A bar is drawn once more as a program exits, a message can go
// on for lines, and other ranks take some steps before they notice.
constexpr int survival = 120;
constexpr int stepWeight = 60;
constexpr int barWeight = 40;
constexpr int lineWeight = 4;
constexpr int otherRanksWeight = 2;

bool mentionsAny(std::string_view text, std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts, [&](std::string_view part) { return mentions(text, part); });
}

bool isDigit(char c) {
    return c >= '0' && c <= '9';
}

bool isProgress(std::string_view lower) {
    return mentionsAny(lower, {"step", "epoch", "iter", "loss", "it/s", "s/it", "%|"}) &&
           std::ranges::any_of(lower, isDigit) && !mentionsAny(lower, {"error", "fail", "0x"});
}

bool announcesRecovery(std::string_view lower) {
    return lower.starts_with("usage:") || (mentionsAny(lower, {"retrying", "falling back", "fall back to", "continuing",
                                                               "halving", "skipping", "resuming"}) &&
                                           !mentions(lower, "not "));
}

bool isOwnComplaint(std::string_view lower) {
    return (lower.starts_with("error:") || lower.starts_with("fatal:")) && !mentionsAny(lower, {"fail", "exit"});
}

int weightOf(std::string_view lower) {
    if (mentions(lower, "%|"))
        return barWeight;
    // Long messages list things this way, as XLA's does the buffers of a training step.
    if (lower.starts_with("  ") || lower.starts_with('\t'))
        return 0;
    return isProgress(lower) || (mentions(lower, "loss") && mentionsAny(lower, {" nan", "=nan"})) ? stepWeight
                                                                                                  : lineWeight;
}

std::string sourceIn(std::string_view prefix) {
    for (const std::string_view lead : {"[rank", "[default", "pid="}) {
        if (const auto at = prefix.find(lead); at != std::string_view::npos)
            return std::string(prefix.substr(at, prefix.find_first_of("]),", at) - at + 1));
    }
    // "node2: " from pdsh, "3: " from srun, "[1,3]<stderr>:" from mpirun.
    const std::string_view first = trimmed(prefix).substr(0, trimmed(prefix).find(' '));
    return first.ends_with(':') && std::ranges::any_of(first, isDigit) ? std::string(first) : "";
}

/// "KeyError" of "KeyError: 3", or nothing if no name stands there.
std::string_view exceptionNameIn(std::string_view text) {
    const std::string_view path = text.substr(0, text.find_first_of(":("));
    const std::string_view name = path.substr(path.rfind('.') + 1);
    return isIdentifier(name) && !mentions(path, " ") ? name : "";
}

bool soundsLikeException(std::string_view name) {
    return std::ranges::any_of(std::array{"Error", "Exception", "Interrupt"},
                               [&](std::string_view ending) { return name.ends_with(ending); });
}

class EndingReader {
public:
    void take(std::string_view row) {
        const std::string lower = lowercased(row);
        followSummary(lower);
        noteSignal(row, lower);
        if (!takeHeading(row) && !takeFrame(row) && !takeRestOfTraceback(row))
            takeOtherLine(row, lower);
    }

    LogEnding finish() {
        for (Pending& pending : m_errors)
            m_ending.errors.push_back(std::move(pending.error));
        return std::move(m_ending);
    }

private:
    struct Heading {
        std::string source;
        bool isChained = false;
        bool isIgnored = false;
    };
    struct Traceback {
        std::string prefix;
        std::optional<Heading> heading;
        bool isUncaught = false;
        bool startsInLibrary = false;
        /// Another process has written into the middle of it.
        bool isInterrupted = false;
    };
    struct Pending {
        LoggedError error;
        int followedBy = 0;
    };
    enum class Summary { Outside, Others, RootCause };

    /// torchrun ends with a table of the ranks that failed.
    void followSummary(std::string_view lower) {
        if (mentions(lower, "childfailederror"))
            m_summary = Summary::Others;
        else if (mentions(lower, "root cause (first observed failure)"))
            m_summary = Summary::RootCause;
        else if (m_summary == Summary::RootCause && mentions(lower, "=========="))
            m_summary = Summary::Outside;
        if (const auto at = lower.find("rank      : "); at != std::string_view::npos && m_summary == Summary::RootCause)
            m_ending.rootRank = split(trimmed(lower.substr(lower.find(':', at) + 1)), ' ').front();
    }

    void noteSignal(std::string_view row, std::string_view lower) {
        const auto signal = m_summary == Summary::Others ? std::nullopt : reportedSignalIn(lower);
        // srun ends the other tasks when one has failed.
        if (!signal || (lower.starts_with("srun") && !m_errors.empty()))
            return;
        auto& reported = m_ending.childSignal;
        if (!reported || (reported->signal == SIGTERM && *signal != SIGTERM))
            reported = {*signal};
        if (reported->signal == *signal && (reported->lines.size() < 2 || m_summary == Summary::RootCause)) {
            reported->lines.resize(std::min<std::size_t>(reported->lines.size(), 1));
            reported->lines.emplace(reported->lines.begin(), trimmed(row));
        }
    }

    Heading& headingFor(std::string_view prefix) {
        const std::string source = sourceIn(prefix);
        const auto found = std::ranges::find(m_headings, source, &Heading::source);
        if (found != m_headings.end())
            return *found;
        if (m_headings.size() == mostOpenTracebacks)
            m_headings.pop_front();
        return m_headings.emplace_back(Heading{source});
    }

    bool takeHeading(std::string_view row) {
        for (const std::string_view words :
             {"During handling of the above exception", "The above exception was the direct cause",
              "Original Traceback", "Exception ignored ", "Error in atexit", "--- Logging error ---",
              "Traceback (most recent call last)"}) {
            const auto at = row.find(words);
            if (at == std::string_view::npos)
                continue;
            const std::string_view prefix = row.substr(0, at);
            Heading& heading = headingFor(prefix);
            heading.isChained |= mentions(words, "above") || words.starts_with("Original");
            heading.isIgnored |= mentionsAny(words, {"ignored", "atexit", "Logging"}) || mentions(prefix, "WARN");
            return true;
        }
        return false;
    }

    bool takeFrame(std::string_view row) {
        // rich draws the frames in a box, and puts the exception below it.
        const auto at = std::min(row.find("  File \""), row.find("╰─"));
        if (at > longestPrefix)
            return mentionsAny(row, {"│", "╭─"});
        const std::string_view prefix = row.substr(0, at);
        if (Traceback* open = tracebackOf(row);
            open && open->prefix.size() == prefix.size() && sourceIn(open->prefix) == sourceIn(prefix)) {
            open->isInterrupted = false;
            return true;
        }

        Traceback traceback{std::string(prefix)};
        if (const auto heading = std::ranges::find(m_headings, sourceIn(prefix), &Heading::source);
            heading != m_headings.end()) {
            traceback.heading = std::move(*heading);
            m_headings.erase(heading);
        }
        traceback.startsInLibrary = mentions(row, "-packages/") && !mentions(row, "__main__");
        traceback.isUncaught =
            mentionsAny(row, {"<module>", "_run_module_as_main", "╰─"}) && !traceback.startsInLibrary;
        if (m_open.size() == mostOpenTracebacks)
            m_open.pop_front();
        m_open.push_back(std::move(traceback));
        return true;
    }

    /// The open one with the longest prefix that the row has. A logger's prefix changes with the time.
    Traceback* tracebackOf(std::string_view row) {
        const auto isAlike = [](char one, char other) { return one == other || (isDigit(one) && isDigit(other)); };
        Traceback* best = nullptr;
        for (Traceback& open : m_open) {
            const std::string_view start = row.substr(0, open.prefix.size());
            if ((!best || open.prefix.size() > best->prefix.size()) &&
                std::ranges::equal(start, open.prefix, isAlike) && sourceIn(start) == sourceIn(open.prefix))
                best = &open;
        }
        return best;
    }

    bool takeRestOfTraceback(std::string_view row) {
        Traceback* open = tracebackOf(row);
        if (!open)
            return false;
        const std::string_view text = row.substr(open->prefix.size());
        if (text.empty() || (text.starts_with(' ') && !open->isInterrupted))
            return true;
        // Right after the frames stands the exception, whatever its name.
        const std::string_view name = exceptionNameIn(text);
        const bool isWord = std::ranges::any_of(name, [](char c) { return c >= 'a' && c <= 'z'; });
        const bool isExpected =
            open->heading && !open->isInterrupted && isWord && lowercased(name) != text.substr(0, name.size());
        if (!soundsLikeException(name) && !isExpected) {
            open->isInterrupted = true;
            return false;
        }

        const Traceback traceback = std::move(*open);
        m_open.erase(std::ranges::find(m_open, open, [](const Traceback& each) { return &each; }));
        if (traceback.heading && traceback.heading->isIgnored)
            return true;
        const std::string lower = lowercased(text);
        const Symptom* symptom = symptomIn(lower);
        // A library that misses an optional part says so and goes on, so any further line leaves it behind.
        const bool isOptional = traceback.startsInLibrary && isAmong(name, {"ImportError", "ModuleNotFoundError"});
        add({.text = std::string(trimmed(text)),
             .source = sourceIn(traceback.prefix),
             .symptom = symptom,
             .isException = true,
             .isFollowOn = !symptom && isFollowOn(lower),
             .isChained = traceback.heading && traceback.heading->isChained,
             .isUncaught = traceback.isUncaught},
            isOptional ? survival - 1 : 0);
        return true;
    }

    void takeOtherLine(std::string_view row, std::string_view lower) {
        const bool isStep = isProgress(lower) && !mentions(lower, "slurmstepd");
        const bool recovers = announcesRecovery(lower);
        const Symptom* symptom = isStep || recovers ? nullptr : symptomIn(lower);
        // C++ prints an uncaught exception this way.
        const auto what = row.find("what():");
        if (what != std::string_view::npos || (symptom && symptom->standsAlone && !mentions(lower, "warning"))) {
            const bool isException = what != std::string_view::npos;
            return add({.text = std::string(trimmed(row.substr(isException ? what + 7 : 0))),
                        .source = sourceIn(row.substr(0, std::min(row.find(' '), longestPrefix))),
                        .symptom = symptom,
                        .isException = isException,
                        .isFollowOn = !symptom && isFollowOn(lower),
                        .isUncaught = isException});
        }
        if (m_summary != Summary::Outside || isBoilerplate(lower) || reportedSignalIn(lower))
            return;
        m_ending.lastWords = trimmed(row);
        // A complaint of the program's own, after other output, is about something else.
        if (isOwnComplaint(lower))
            std::erase_if(m_errors, [](const Pending& it) { return it.followedBy > 0 && it.error.source.empty(); });
        age(row, recovers ? survival : weightOf(lower));
    }

    void add(LoggedError error, int followedBy = 0) {
        // A kernel's assertion comes once for each of its threads.
        if (!error.isException && !m_errors.empty() && m_errors.back().error.symptom == error.symptom)
            return;
        if (m_errors.size() == mostErrorsKept)
            m_errors.erase(m_errors.begin() + mostErrorsKept / 2);
        m_errors.push_back({std::move(error), followedBy});
        m_sinceSignal = 0;
    }

    void age(std::string_view row, int weight) {
        for (Pending& pending : m_errors)
            pending.followedBy += mentions(row.substr(0, longestPrefix), pending.error.source)
                                      ? weight
                                      : std::min(weight, otherRanksWeight);
        std::erase_if(m_errors, [](const Pending& pending) { return pending.followedBy >= survival; });
        // A script may go on after a launcher has failed, and so may a launcher that restarts its ranks.
        m_sinceSignal = m_ending.childSignal || m_ending.rootRank ? m_sinceSignal + weight : 0;
        if (m_sinceSignal >= survival) {
            m_ending.childSignal.reset();
            m_ending.rootRank.reset();
            m_errors.clear();
        }
    }

    LogEnding m_ending;
    std::deque<Heading> m_headings;
    std::deque<Traceback> m_open;
    std::vector<Pending> m_errors;
    Summary m_summary = Summary::Outside;
    int m_sinceSignal = 0;
};

} // namespace

LogEnding readLogEnding(const std::vector<std::string>& rows) {
    EndingReader reader;
    for (const std::string& row : rows)
        reader.take(row);
    return reader.finish();
}

} // namespace pitwall

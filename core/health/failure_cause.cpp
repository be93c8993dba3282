#include "core/health/failure_cause.h"

#include "core/base/signal_names.h"
#include "core/health/log_ending.h"
#include "core/health/symptoms.h"
#include "core/health/xids.h"

#include <algorithm>
#include <csignal>
#include <fmt/format.h>

namespace pitwall {
namespace {

constexpr std::size_t longestQuote = 300;

/// A long line keeps both of its ends, and the words by which it is known.
std::string excerptOf(std::string_view line, std::string_view words = {}) {
    constexpr std::size_t tail = 100;
    if (line.size() <= longestQuote)
        return printable(line);
    const std::size_t known = lowercased(line).find(words);
    std::size_t from = known != std::string::npos && known > longestQuote - tail - words.size() ? known : line.size();
    from = std::min(from, line.size() - tail);
    while (from < line.size() && (line[from] & 0xC0) == 0x80)
        ++from;
    const std::string start = abbreviated(line.substr(0, from), longestQuote - tail);
    return start + abbreviated(line.substr(from), 2 * tail);
}

Cause causeOf(std::string_view line, const Symptom* symptom) {
    const std::string quote = excerptOf(line, symptom ? symptom->words.front() : "");
    if (!symptom)
        return {CauseKind::Exception, quote, {quote}};
    Cause cause{symptom->kind, symptom->meaning.empty() ? quote : std::string(symptom->meaning), {quote}};
    if (!symptom->nextStep.empty())
        cause.nextStep = symptom->nextStep;
    if (const std::string_view words = symptom->words.front(); symptom->kind == CauseKind::MissingModule)
        cause.sentence += ": " + abbreviated(trimmed(line.substr(lowercased(line).find(words) + words.size())), 60);
    return cause;
}

/// Exceptions of one process that led to each other, oldest first.
using Chain = std::vector<const LoggedError*>;

/// A process ends at its first uncaught exception, so its last chain is the one that it did not survive. Of several
/// processes, the one that the launcher blames counts, or else the first to fail.
Chain fatalChain(const LogEnding& ending) {
    std::map<std::string_view, Chain> open;
    std::map<std::string_view, Chain> fatal;
    for (const LoggedError& error : ending.errors) {
        if (!error.isException)
            continue;
        Chain& chain = open[error.source];
        if (!error.isChained)
            chain.clear();
        if (!error.isFollowOn)
            chain.push_back(&error);
        if (!chain.empty())
            fatal[error.source] = chain;
    }
    for (const char* lead : {"rank", "default"}) {
        if (const auto blamed = fatal.find(fmt::format("[{}{}]", lead, ending.rootRank.value_or("")));
            blamed != fatal.end())
            return blamed->second;
    }
    // What has no prefix among ranks that have one is a launcher's, or was logged on the way.
    if (fatal.size() > 1 && fatal.contains("") && !fatal.at("").front()->isUncaught)
        fatal.erase("");
    const auto first = std::ranges::min_element(fatal, {}, [](const auto& entry) { return entry.second.front(); });
    return first == fatal.end() ? Chain() : first->second;
}

const LoggedError& mostTelling(const Chain& chain) {
    // Code often tries one import and then another.
    const auto known = std::ranges::find_if(chain, [&](const LoggedError* error) {
        return error->symptom && (error->symptom->kind != CauseKind::MissingModule || error == chain.back() ||
                                  (!chain.back()->symptom && chain.back()->text.starts_with("ImportError")));
    });
    return known == chain.end() ? *chain.back() : **known;
}

/// The first real error that the program did not get past.
std::optional<Cause> causeInErrors(const LogEnding& ending) {
    const Chain chain = fatalChain(ending);
    const LoggedError* chosen = chain.empty() ? nullptr : &mostTelling(chain);
    const auto sign = std::ranges::find(ending.errors, false, &LoggedError::isException);
    if (sign != ending.errors.end()) {
        const bool explains = chosen && !chosen->symptom && sign->symptom->kind != CauseKind::CollectiveTimeout;
        if (!chosen || &*sign < chosen || explains)
            chosen = &*sign;
    }
    if (!chosen)
        return std::nullopt;
    Cause cause = causeOf(chosen->text, chosen->symptom);
    if (const std::string_view source = chosen->source; chosen->isException && source.starts_with("[rank"))
        cause.sentence.insert(0, fmt::format("Rank {}: ", source.substr(5, source.size() - 6)));
    for (const LoggedError* error : chain.empty() ? Chain() : Chain{chain.front(), chain.back()}) {
        if (const std::string quote = causeOf(error->text, error->symptom).evidence.front();
            std::ranges::count(cause.evidence, quote) == 0)
            cause.evidence.push_back(quote);
    }
    return cause;
}

/// No program ends itself in these ways, so what it logged before is something that it survived.
bool cutsShort(std::optional<int> signal) {
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGKILL;
}

Cause causeOf(const ReportedSignal& reported) {
    Cause cause{CauseKind::Signal, fmt::format("One of its processes was ended by {}", signalName(reported.signal))};
    for (const std::string& line : reported.lines)
        cause.evidence.push_back(excerptOf(line));
    return cause;
}

std::optional<Cause> causeInLog(const LogEnding& ending, std::optional<int> ownSignal) {
    auto logged = causeInErrors(ending);
    const auto& child = ending.childSignal;
    if (cutsShort(ownSignal) || (child && cutsShort(child->signal))) {
        const auto sign = std::ranges::find_if(ending.errors, [](const LoggedError& error) {
            return error.symptom && (error.symptom->standsAlone || error.symptom->kind == CauseKind::SharedMemory) &&
                   error.symptom->kind != CauseKind::CollectiveTimeout;
        });
        if (sign != ending.errors.end())
            return causeOf(sign->text, sign->symptom);
        return cutsShort(ownSignal) ? std::nullopt : std::optional(causeOf(*child));
    }
    if (logged)
        return logged;
    if (const Symptom* symptom = symptomIn(lowercased(ending.lastWords.value_or(""))))
        return causeOf(ending.lastWords.value_or(""), symptom);
    if (child && !ownSignal)
        return causeOf(*child);
    return std::nullopt;
}

/// With nothing else to go by, a follow-on error is still better than an earlier line.
std::optional<std::string> lastWordsOf(const LogEnding& ending) {
    const auto lost = std::ranges::find_if(ending.errors, [](const LoggedError& error) {
        return !mentions(error.text, "ChildFailedError") && !mentions(error.text, "CalledProcessError");
    });
    const bool blamesOther = lost != ending.errors.end() && !lost->source.empty() && ending.rootRank;
    if (lost != ending.errors.end() && !blamesOther)
        return lost->text;
    return ending.lastWords || ending.errors.empty() ? ending.lastWords : ending.errors.front().text;
}

std::optional<Cause> causeInEvents(const std::vector<Event>& incidents, CauseKind kind) {
    std::optional<Cause> cause;
    for (const Event& event : incidents) {
        const bool hardware = event.severity == Severity::Fault || event.kind == containedErrorKind;
        if (kind == CauseKind::HardwareFault ? !hardware : event.kind != applicationXidKind)
            continue;
        if (!cause)
            cause = {event.kind.starts_with("tpu_") ? CauseKind::TpuUnrecoverable : kind,
                     event.message.substr(0, event.message.size() - 1)};
        cause->evidence.push_back(formatLocalTime(event.time) + ' ' + event.message);
    }
    return cause;
}

} // namespace

Cause explainFailure(const FailureSigns& signs) {
    const std::string status = signs.signal ? fmt::format("signal {} ({})", *signs.signal, strsignal(*signs.signal))
                                            : fmt::format("status {}", signs.exitCode.value_or(0));
    const LogEnding ending = readLogEnding(signs.lastRows);
    const auto logged = causeInLog(ending, signs.signal);
    const bool wasKilled = signs.signal == SIGKILL || signs.exitCode == 128 + SIGKILL ||
                           (ending.childSignal && ending.childSignal->signal == SIGKILL);
    auto cause = causeInEvents(signs.incidents, CauseKind::HardwareFault);
    if (!cause && signs.kernelKilled && wasKilled)
        cause = {CauseKind::HostOutOfMemory,
                 "The host ran out of memory",
                 {"The kernel's count of out-of-memory kills rose as the job was killed."}};
    // An Xid tells more than the exception that it led to, but less than a symptom with a remedy of its own.
    if (!cause && (!logged || logged->kind == CauseKind::Exception || logged->kind == CauseKind::Signal))
        cause = causeInEvents(signs.incidents, CauseKind::GpuProgramFault);
    if (cause && logged)
        cause->evidence.push_back(logged->evidence.front());
    if (!cause)
        cause = logged;
    if (!cause) {
        cause = signs.signal ? Cause{CauseKind::Signal, fmt::format("Ended by {}.", status)}
                             : Cause{CauseKind::ExitStatus, fmt::format("Exited with {}.", status)};
        if (const auto words = signs.signal ? ending.lastWords : lastWordsOf(ending))
            cause->sentence += " Its last line: " + cause->evidence.emplace_back(excerptOf(*words));
        return *cause;
    }

    if (cause->sentence.ends_with('.'))
        cause->sentence.pop_back();
    cause->sentence += fmt::format(". It ended with {}.", status);
    return *cause;
}

std::optional<std::string> uncaughtErrorIn(const std::vector<std::string>& lastRows) {
    const LogEnding ending = readLogEnding(lastRows);
    const Chain chain = fatalChain(ending);
    return !chain.empty() && chain.back()->isUncaught ? std::optional(excerptOf(chain.back()->text)) : std::nullopt;
}

} // namespace pitwall

// Lines that report metrics, and the many that only look as if they did.

#include "core/training/training_log.h"

#include "core/base/text.h"
#include "core/model/metric_names.h"

#include <algorithm>

namespace pitwall {
namespace {

/// The higher, the more surely it is the run's step. Zero for anything else.
int weightAsStep(const LineField& field) {
    const std::string_view name = field.name;
    if (!field.count())
        return 0;
    if (name.empty())
        return 1;
    if (isAnyWord(name, {"global_step", "global step", "globalstep", "num_updates", "trainer/global_step", "_step"}))
        return 4;
    if (isAnyWord(name, {"step", "iter", "iteration", "it", "train step", "training step", "train_step", "train/step",
                         "iter(train)", "iter_num", "train iter", "val step", "eval step"}))
        return 3;
    if (isAnyWord(name, {"batch", "steps", "batch_idx", "iters", "episode"}))
        return field.total || field.separator != '=' || name.size() > 6 ? 2 : 0;
    return isWord(name, "update") ? 2 : 0;
}

bool isEpochField(const LineField& field) {
    return field.count() && isAnyWord(field.name, {"epoch", "train epoch", "training epoch", "epoch(train)", "ep"});
}

bool isFractionalEpoch(const LineField& field) {
    return field.name == "epoch" && !field.count();
}

bool isSetting(std::string_view name) {
    return isAnyWord(name, {"seed", "epochs", "num_epochs", "n_epochs", "max_steps", "max_iters", "num_workers",
                            "weight_decay", "warmup_steps", "batch_size", "dropout", "log_interval", "hidden_size"});
}

/// "Test: [ 48/48]" or "Epoch(val) [3][79/79]": what comes before the counter says that it is not the run's.
std::string_view validationWordIn(std::string_view head) {
    for (std::size_t end = head.size(); end > 0;) {
        std::size_t start = end;
        while (start > 0 && isAlphabetic(head[start - 1]))
            --start;
        // Not a logger's name, such as test_train.py.
        if (const std::string_view word = head.substr(start, end - start);
            word.size() > 2 && isOfValidation(word) && (start == 0 || mentions(" ([*|", head.substr(start - 1, 1))) &&
            (end == head.size() || mentions(" :)]", head.substr(end, 1))))
            return word;
        end = start == end ? end - 1 : start;
    }
    return {};
}

/// A line of a traceback, an exception's message or pytest's list of variables. `head` is what precedes the name.
bool isCodeOrError(std::string_view line, std::string_view head) {
    const std::size_t call = head.find('(');
    return (line.starts_with("    ") && mentions(line, " = ")) || mentions(line, "  = ") || line.starts_with("E  ") ||
           (line.starts_with("  ") && call != std::string_view::npos && head[call - 1] != ' ') ||
           mentions(head, "Error: ") || mentions(head, "Exception: ") || mentions(head, "Warning: ");
}

/// "val" of "val loss".
std::string_view qualifierOf(std::string_view name) {
    const std::size_t space = name.find(' ');
    return space == std::string_view::npos ? std::string_view() : name.substr(0, space);
}

} // namespace

/// What one line has besides its metrics.
struct TrainingLog::Counters {
    const LineField* step = nullptr;
    const LineField* epoch = nullptr;
    const LineField* firstResult = nullptr;
    bool hasFractionalResult = false;
    bool hasTrainingResult = false;
    /// As in "Test: [ 1/5]".
    bool countsBatches = false;
    bool countsFromZero = false;
    int settings = 0;

    explicit Counters(const LineFields& fields) {
        int weight = 0;
        for (const LineField& field : fields.all()) {
            if (const int own = weightAsStep(field); own > 0) {
                step = own > weight ? &field : step;
                weight = std::max(weight, own);
            } else if (isEpochField(field) || (field.name == "Train" && field.isWhole)) {
                epoch = &field;
                countsFromZero = field.name == "Train";
            } else if (kindOfMetric(field.name) != MetricKind::Other) {
                firstResult = firstResult ? firstResult : &field;
                hasFractionalResult |= !field.isWhole;
                hasTrainingResult = hasTrainingResult || !isOfValidation(field.name);
            } else {
                settings += isSetting(field.name) ? 1 : 0;
                countsBatches |= field.isBracketed && field.total;
            }
        }
    }
};

bool TrainingLog::matchesPattern(std::string_view line) {
    return std::ranges::any_of(m_patterns, [&](const MetricPattern& pattern) {
        m_fields.clear();
        std::string_view rest = line;
        std::vector<LineField> found;
        for (const MetricPattern::Part& part : pattern.parts) {
            const std::size_t start = !part.floats        ? 0
                                      : part.text.empty() ? rest.find_first_of(part.name.empty() ? rest : "0123456789")
                                                          : rest.find(part.text);
            rest.remove_prefix(std::min(start, rest.size()));
            if (!takeLead(rest, part.text))
                return false;
            if (part.name.empty())
                continue;
            takeLead(rest, "");
            auto number = takeNumber(rest);
            if (!number)
                return false;
            number->name = part.name;
            number->separator = '=';
            found.push_back(*number);
        }
        const auto countOf = [&](std::string_view name) {
            const auto field = std::ranges::find(found, name, &LineField::name);
            return field == found.end() ? Count() : field->count();
        };
        for (LineField field : found) {
            field.total = field.name == "step" ? countOf("total") : field.name == "epoch" ? countOf("epochs") : Count();
            if (field.name != "total" && field.name != "epochs")
                m_fields.add(field);
        }
        return true;
    });
}

void TrainingLog::takeMetricLine(std::string_view line, bool isCertain) {
    if (m_fields.all().empty())
        return;
    const Counters counters(m_fields);
    if (!isCertain && !counters.firstResult) {
        if (counters.epoch && m_fields.all().size() == 1)
            return takeEpochHeading(line, *counters.epoch);
        // With no name that is known, only a record that is made for machines will do.
        if (!counters.step || weightAsStep(*counters.step) < 3 || counters.step->separator != '=' ||
            std::ranges::none_of(m_fields.all(), [](const LineField& field) {
                return field.separator == '=' && !field.isWhole && !isLabelField(field) && field.name != "epoch";
            }))
            return;
    }
    const LineField* first = counters.firstResult;
    const bool isInLine = first && !isCertain && !m_fields.isDictionary();
    const std::string_view head =
        isInLine ? line.substr(0, static_cast<std::size_t>(first->name.data() - line.data())) : "";
    if (!isCertain && !counters.step) {
        constexpr std::size_t longestRemark = 80;
        const bool isRemark =
            first->separator != ' ' || counters.epoch || counters.countsBatches || line.size() < longestRemark;
        if (!isRemark || isCodeOrError(line, head) || !(counters.hasFractionalResult || m_fields.isDictionary()))
            return;
    }
    if (!isCertain &&
        (counters.settings >= (counters.step ? 3 : 2) || mentions(line, "Namespace(") || isOfAnotherRank(line)))
        return;

    if (!counters.step && !m_now.firstSummary.empty() && counters.epoch &&
        counters.epoch->count() > m_now.firstSummaryEpoch) {
        // A second epoch has ended without the bar, which was therefore not the run's.
        const std::string summary = std::exchange(m_now.firstSummary, {});
        m_now.source = Source::None;
        m_now.counter = {};
        takeText(summary);
        return takeText(line);
    }
    // With leave=False a bar's last frame is never drawn.
    const bool barHasEnded =
        m_now.counter.printed() == m_now.bar.total || (m_now.longerBar && !m_fields.isDictionary());
    if (!counters.step && m_now.source == Source::BareBar && barHasEnded)
        judgeBareBar(counters, line);

    // A validation's result may follow its last batch, with nothing to say whose it is.
    const std::string underWay = std::exchange(m_now.validationUnderWay, {});
    std::string_view validation = validationWordIn(head);
    if (counters.countsBatches)
        m_now.validationUnderWay = validation;
    else if (validation.empty() && !counters.step && !counters.epoch)
        validation = underWay;
    const bool countsValidation =
        !validation.empty() && counters.step &&
        (counters.step->total ? m_now.source != Source::None : counters.step->count() < m_now.counter.printed());
    reportFields(counters, countsValidation ? stepWithoutCounter() : stepFor(counters), validation, isCertain);
}

/// "Epoch 2/10", but not "Finished epoch 2", "Epoch 2 done" or a summary's "epoch = 2.0".
void TrainingLog::takeEpochHeading(std::string_view line, const LineField& epoch) {
    if (m_fields.isDictionary() || !epoch.isWhole)
        return;
    const auto start = static_cast<std::size_t>(epoch.name.data() - line.data());
    const std::string_view before = line.substr(0, start);
    if (std::ranges::any_of(line.substr(start + epoch.name.size()), isAlphabetic) ||
        (std::ranges::any_of(before, isAlphabetic) && !mentions(before, "tart")) || m_now.epochIsInLabel)
        return;
    m_now.counter.takeEpoch(epoch.count().value_or(0), epoch.total);
    m_now.epochWasAnnounced = true;
}

/// A YAML file that is printed before the training begins may well have "box_loss: 7.5". A reading would come again.
bool TrainingLog::isAmongSettings(std::string_view line) {
    if (m_now.source != Source::None || m_now.reports > 0)
        return false;
    const std::string_view text = trimmed(line);
    const std::string_view key = text.substr(0, text.find(' '));
    if (key != "-" &&
        (!key.ends_with(':') || key.front() < 'a' || m_fields.all().size() > 1 || key == "step:" || key == "epoch:"))
        return m_now.settingLines = 0, false;
    const bool isWithin = m_now.settingLines >= (line.starts_with(' ') ? 1 : 2);
    m_now.settingLines = std::min(m_now.settingLines + 1, 2);
    return isWithin && kindOfMetric(key) != MetricKind::Other && m_now.settingNames.size() < maxMetricNames &&
           m_now.settingNames.emplace(key).second;
}

/// An unlabelled bar has run to its end, and the line that follows is all that tells what it counted.
void TrainingLog::judgeBareBar(const Counters& counters, std::string_view line) {
    const auto& fields = m_fields.all();
    if (m_fields.isDictionary()) {
        // Trainer's `evaluate`, before any training.
        if (!counters.hasTrainingResult && std::ranges::none_of(fields, [](const LineField& field) {
                return field.name == "epoch" && field.value > 0;
            })) {
            m_now.counter.forgetSteps();
            m_now.bar = {};
        }
        return;
    }
    // Under a heading such as "Epoch 2/10", the longer bar is the epoch's. Otherwise it may have been a preparation.
    if (m_now.longerBar && (counters.epoch || m_now.longerBar->second.epoch()))
        std::tie(m_now.bar, m_now.counter) = *std::exchange(m_now.longerBar, {});
    if (counters.epoch) {
        m_now.firstSummary = line;
        m_now.firstSummaryEpoch = counters.epoch->count();
    }
}

/// Ranks report the same steps, each with its own loss. The first that speaks is followed.
bool TrainingLog::isOfAnotherRank(std::string_view line) {
    for (const std::string_view lead : {"rank", "Rank", "RANK", "[default", "[GPU"}) {
        const std::size_t found = line.substr(0, 64).find(lead);
        std::string_view rest = line.substr(std::min(found, line.size()));
        if (!takeLead(rest, lead))
            continue;
        rest.remove_prefix(std::min(rest.find_first_not_of("\"'=: "), rest.size()));
        if (const Count rank = takeCount(rest))
            return (m_now.rank = m_now.rank ? m_now.rank : rank) != rank;
    }
    return m_labelledRank && (m_now.rank = m_now.rank ? m_now.rank : m_labelledRank) != m_labelledRank;
}

std::int64_t TrainingLog::stepFor(const Counters& counters) {
    StepCounter& counter = m_now.counter;
    const LineField* epoch = counters.epoch;
    if (!counters.step) {
        if (epoch && epoch->total && m_now.source > Source::Epochs && !counter.epochs())
            counter.takeEpochCount(*epoch->total);
        const bool isUncounted = m_now.source == Source::None || m_now.source == Source::Epochs;
        if (isUncounted && !m_now.epochIsFraction && std::ranges::any_of(m_fields.all(), isFractionalEpoch)) {
            m_now.epochIsFraction = true;
            m_now.reports = std::max(m_now.reports, counter.epoch().value_or(0));
            m_now.source = Source::None;
            counter = {};
        }
        // An epoch that has passed is only being recalled, as the best one is, unless the count begins again.
        if (isUncounted && epoch && !m_now.epochIsFraction &&
            (epoch->count() >= counter.epoch() ||
             (epoch->count() <= 1 && (epoch->total || counters.hasTrainingResult))))
            counter.takeEpoch(epoch->count().value_or(0), epoch->total);
        if (m_now.source == Source::None && counter.epoch())
            m_now.source = Source::Epochs;
        return stepWithoutCounter();
    }

    const std::int64_t printed = counters.step->count().value_or(0);
    if (m_now.source == Source::BareBar && counter.printed() < m_now.bar.total && printed <= m_now.bar.total)
        m_now.source = Source::Bar;
    if (m_now.source == Source::Bar) {
        const bool isWithinEpoch = printed <= m_now.bar.total && printed < counter.step() - counter.printed();
        return isWithinEpoch ? counter.step() - counter.printed() + printed : printed;
    }
    if (std::exchange(m_now.source, Source::Lines) != Source::Lines) {
        counter.forgetSteps();
        m_now.perSecond.reset();
    }
    const int weight = weightAsStep(*counters.step);
    if (epoch && weight < 4)
        counter.takeEpoch(epoch->count().value_or(0), epoch->total);
    if (counters.countsFromZero)
        counter.countEpochsFromZero();
    // A line about validation may name the step and leave out the total.
    const Count total =
        counters.step->total || printed < counter.printed() ? counters.step->total : counter.printedTotal();
    counter.takeStep(printed, total, counters.step->isBracketed || weight < 3);
    return counter.step();
}

std::int64_t TrainingLog::stepWithoutCounter() {
    const StepCounter& counter = m_now.counter;
    if (m_now.source == Source::BareBar && counter.step() > 0)
        m_now.source = Source::Bar;
    if (m_now.source != Source::None)
        return m_now.source == Source::Epochs ? counter.epochsBefore() + counter.epoch().value_or(0) : counter.step();
    auto& names = m_now.inLastReport;
    if (names.empty() || names.size() >= maxMetricNames ||
        std::ranges::any_of(m_fields.all(), [&](const LineField& field) {
            return kindOfMetric(field.name) != MetricKind::Other && names.contains(field.name);
        })) {
        ++m_now.reports;
        names.clear();
    }
    for (const LineField& field : m_fields.all())
        names.emplace(field.name);
    return m_now.reports;
}

void TrainingLog::reportFields(const Counters& counters, std::int64_t step, std::string_view validation,
                               bool isCertain) {
    const bool takesAll = isCertain || counters.step || counters.epoch || m_fields.isDictionary();
    auto& trainingNames = m_now.trainingNames;
    // In "val loss 0.6 acc 0.7", both are the validation's.
    std::string_view carried;
    for (const LineField& field : m_fields.all()) {
        // Trainer's epoch is a fraction, and is all that places its lines.
        const bool isCounter = &field == counters.step || weightAsStep(field) > 0 ||
                               (&field == counters.epoch && (counters.step || !m_fields.isDictionary()));
        if (isCounter || (!isCertain && (isLabelField(field) || field.isBracketed)))
            continue;
        if ((!takesAll || (field.separator == ' ' && field.isWhole)) && kindOfMetric(field.name) == MetricKind::Other)
            continue;
        const std::string_view qualifier = qualifierOf(field.name);
        if (!qualifier.empty())
            carried = isOfValidation(qualifier) ? qualifier : std::string_view();
        const bool carries = !carried.empty() && qualifier.empty() && kindOfMetric(field.name) == MetricKind::Score;
        const std::string_view split = carries ? carried : validation;
        const bool isTrainings = trainingNames.contains(field.name);
        if (split.empty() && !isTrainings && trainingNames.size() < maxMetricNames)
            trainingNames.emplace(field.name);
        if (split.empty())
            m_sink(field.name, step, field.value);
        else
            m_sink(isTrainings || (carries && !isOfValidation(field.name))
                       ? std::string(split).append(" ").append(field.name)
                       : field.name,
                   step, field.mean.value_or(field.value));
    }
}

} // namespace pitwall

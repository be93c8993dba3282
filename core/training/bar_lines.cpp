// Which of a log's bars is the run's. Downloads, data loading and validation draw them too.

#include "core/training/training_log.h"

#include "core/base/text.h"
#include "core/model/metric_names.h"

#include <algorithm>
#include <cmath>

namespace pitwall {
namespace {

/// Its first words, after which a label may hold anything.
void assignLetters(std::string& letters, std::string_view label) {
    letters.clear();
    for (const char c : label) {
        if (isAlphabetic(c))
            letters += static_cast<char>(c | 0x20);
        else if (!letters.empty() && c != ' ' && c != '_' && c != '-')
            break;
    }
}

bool namesTraining(std::string_view letters) {
    const auto has = [&](std::string_view part) { return mentions(letters, part); };
    const auto starts = [&](std::string_view part) { return letters.starts_with(part); };
    return (has("train") || has("epoch") || has("finetun") || starts("step") || starts("iter") || starts("fit")) &&
           !std::ranges::any_of(
               std::array{"load", "split", "token", "map", "scan", "process", "prepar", "data", "cach"}, has);
}

/// The "name:" that it ends with, if it does.
std::string_view nameWithoutValue(std::string_view postfix) {
    postfix = trimmed(postfix);
    return postfix.ends_with(':') ? postfix.substr(postfix.rfind(' ') + 1) : std::string_view();
}

bool hasResult(const LineFields& fields) {
    return std::ranges::any_of(fields.all(),
                               [](const LineField& field) { return kindOfMetric(field.name) != MetricKind::Other; });
}

} // namespace

void TrainingLog::takeBar(const ProgressBar& bar, bool isNested) {
    if (bar.unit.ends_with('B') || bar.unit == "examples" || takeTableBar(bar))
        return;
    m_fields.scan(bar.postfix);
    m_labelFields.scan(bar.label);
    std::string_view title = bar.label;
    const LineField* epoch = nullptr;
    for (const LineField& field : m_labelFields.all()) {
        if (isAnyWord(field.name, {"epoch", "train epoch", "training epoch", "ep"}) && field.count()) {
            epoch = &field;
        } else if (kindOfMetric(field.name) != MetricKind::Other || field.name == "lr") {
            m_fields.add(field);
            title = title.substr(0, static_cast<std::size_t>(field.name.data() - title.data()));
        }
    }
    if (isOfValidation(title))
        return;

    // Lightning shows this until it knows how long an epoch is.
    const bool isLightnings = (m_now.bar.label == "training" && !m_now.bar.total) || mentions(bar.postfix, "v_num") ||
                              bar.style == ProgressBar::Style::Rich;
    if (!(bar.style == ProgressBar::Style::Keras ? followsKeras(bar)
                                                 : follows(bar, isNested, epoch ? epoch->count() : Count())))
        return;
    StepCounter& counter = m_now.counter;
    if (epoch) {
        m_now.epochIsInLabel = true;
        counter.takeEpoch(epoch->count().value_or(0), epoch->total);
        if (isLightnings)
            counter.countEpochsFromZero();
        if (bar.style == ProgressBar::Style::Rich && epoch->total)
            counter.takeEpochCount(*epoch->total + 1);
    }
    counter.takeStep(bar.count, bar.total, true);
    m_now.perSecond = bar.perSecond ? bar.perSecond : m_now.perSecond;
    m_now.barContinues = bar.style == ProgressBar::Style::Rich;
    m_now.wrappedName = m_now.barContinues ? nameWithoutValue(bar.postfix) : "";
    m_now.firstSummary.clear();
    reportPostfix();
}

void TrainingLog::continueBar(std::string_view line) {
    const std::string joined = m_now.wrappedName + std::string(line);
    m_now.barContinues = true;
    m_now.wrappedName = nameWithoutValue(line);
    m_fields.scan(joined);
    reportPostfix();
}

/// The same bar serves `evaluate`, `predict` and downloads, but only `fit` announces an epoch before it.
bool TrainingLog::followsKeras(const ProgressBar& bar) {
    const bool goesOn = m_now.bar.label == "keras" && bar.count >= m_now.counter.printed() &&
                        (!m_now.bar.total || m_now.counter.printed() < m_now.bar.total ||
                         (bar.total == m_now.bar.total && mentions(bar.postfix, "val_")));
    if (!std::exchange(m_now.epochWasAnnounced, false) && !goesOn)
        return false;
    m_now.source = Source::Bar;
    m_now.bar = {"keras", bar.total};
    return true;
}

bool TrainingLog::follows(const ProgressBar& bar, bool isNested, Count epoch) {
    assignLetters(m_identity.label, bar.label);
    m_identity.total = bar.total;
    const bool hasBar = m_now.source == Source::Bar || m_now.source == Source::BareBar;
    if (m_now.source == Source::Bar && m_identity == m_now.bar)
        return true;
    if (m_identity == m_now.outerBar)
        return takeOuterBar(bar.count), false;

    StepCounter& counter = m_now.counter;
    const bool isLabelled = namesTraining(m_identity.label);
    if (!isLabelled && !hasResult(m_fields)) {
        // Trainer's has neither label nor metrics. It counts until something better comes.
        if (isNested || !bar.label.empty() || m_now.source > Source::BareBar)
            return false;
        if (m_identity != m_now.bar) {
            m_now.longerBar.reset();
            if (hasBar && bar.total < m_now.bar.total)
                m_now.longerBar = {m_now.bar, counter};
            counter.forgetSteps();
        }
        m_now.source = Source::BareBar;
        m_now.bar = m_identity;
        return true;
    }

    const bool isUnderWay = hasBar && counter.printed() < m_now.bar.total;
    const bool countsEpochs = m_now.bar.label.starts_with("epoch") && !m_now.epochIsInLabel;
    if (isUnderWay && !m_now.outerBar && (countsEpochs || (isNested && counter.printed() == 0))) {
        m_now.outerBar = m_now.bar;
        takeOuterBar(counter.printed());
        counter.forgetSteps();
    } else if (hasBar && bar.total == m_now.bar.total && (isUnderWay || m_now.source == Source::BareBar)) {
        // It has only been given a label.
    } else if (m_now.source != Source::Bar || counter.step() == 0) {
        counter.forgetSteps();
    } else if (m_identity.label == m_now.bar.label) {
        if (epoch == counter.epoch() || (epoch < counter.epoch() && isUnderWay))
            return false;
    } else if (isLabelled && !isUnderWay) {
        counter.beginPhase();
    } else {
        return false;
    }
    m_now.source = Source::Bar;
    m_now.bar = m_identity;
    return true;
}

void TrainingLog::takeOuterBar(std::int64_t count) {
    const Count epochs = m_now.outerBar.value_or(BarIdentity()).total;
    if (epochs)
        m_now.counter.takeEpochCount(*epochs);
    if (!m_now.epochIsInLabel)
        m_now.counter.takeEpoch(std::min(count + 1, epochs.value_or(count + 1)), epochs);
}

void TrainingLog::reportPostfix() {
    const std::int64_t step = m_now.counter.step();
    for (const LineField& field : m_fields.all()) {
        if (isLabelField(field) || (field.separator == ' ' && kindOfMetric(field.name) == MetricKind::Other))
            continue;
        // A bar goes on showing the last validation's result, and at first that of a sanity check.
        if (auto& shown = m_now.shownValidation; isOfValidation(field.name) && shown.size() < maxMetricNames) {
            const auto [last, isNew] = shown.try_emplace(std::string(field.name), field.value);
            const double before = std::exchange(last->second, field.value);
            if (!isNew && (before == field.value || (std::isnan(before) && std::isnan(field.value))))
                continue;
        }
        if (step > 0)
            m_sink(field.name, step, field.value);
    }
}

} // namespace pitwall

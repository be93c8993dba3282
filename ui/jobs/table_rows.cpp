#include "ui/jobs/table_rows.h"

#include <QDateTime>

#include <algorithm>

namespace pitwall {

std::vector<FilterWord> filterWords(std::string_view text) {
    std::vector<FilterWord> words;
    for (const std::string& typed : split(lowercased(text), ' ')) {
        if (typed.empty())
            continue;
        const QDate day = typed == "today"       ? QDate::currentDate()
                          : typed == "yesterday" ? QDate::currentDate().addDays(-1)
                                                 : QDate::fromString(QString::fromStdString(typed), "yyyy-MM-dd");
        const QDate month = QDate::fromString(QString::fromStdString(typed), "yyyy-MM");
        const auto startOf = [](QDate date) { return TimePoint(Duration(date.startOfDay().toMSecsSinceEpoch())); };
        words.push_back(day.isValid()
                            ? FilterWord{day.toString(Qt::ISODate).toStdString(), startOf(day), startOf(day.addDays(1))}
                        : month.isValid() ? FilterWord{typed, startOf(month), startOf(month.addMonths(1))}
                                          : FilterWord{typed});
    }
    return words;
}

TableRows::TableRows(JobRows listed) : m_listed(std::move(listed)) {
    bool followsFold = false;
    visitListed(0, [&](const JobRow& row, std::size_t index, bool isHidden) {
        if (isHidden)
            return true;
        if (std::exchange(followsFold, row.kind == JobRow::Kind::FoldedSweep))
            m_afterFolds.emplace_back(m_count, index);
        ++m_count;
        return true;
    });
}

std::size_t TableRows::indexOf(int row) const {
    if (row >= m_count)
        return m_listed.size();
    const auto above = std::ranges::upper_bound(m_afterFolds, row, {}, &std::pair<int, std::size_t>::first);
    const auto [start, index] = above == m_afterFolds.begin() ? std::pair<int, std::size_t>() : *std::prev(above);
    return index + static_cast<std::size_t>(row - start);
}

int TableRows::rowOf(JobId job) const {
    int number = -1;
    bool isFound = false;
    visitListed(0, [&](const JobRow& row, std::size_t, bool isHidden) {
        number += isHidden ? 0 : 1;
        isFound = !row.isSweep() && row.job() == job;
        return !isFound;
    });
    return isFound ? number : -1;
}

void TableRows::visitJobs(const std::vector<std::pair<int, int>>& ranges,
                          const std::function<void(const JobRow&, std::optional<BatchId>)>& visit) const {
    std::size_t reached = 0;
    for (const auto& [first, last] : ranges) {
        const std::size_t end = indexOf(last) + 1;
        std::optional<BatchId> sweep;
        m_listed.visitFrom(std::max(reached, indexOf(first)), [&](const JobRow& row, std::size_t index) {
            if (row.kind != JobRow::Kind::Run)
                sweep.reset();
            if (index >= end && !sweep)
                return false;
            row.isSweep() ? void(sweep = row.sweep()) : visit(row, sweep);
            reached = index + 1;
            return true;
        });
    }
}

void RowSet::insert(const JobRow& row) {
    m_size += contains(row) ? 0 : 1;
    if (row.isSweep() || isForeign(row.job())) {
        m_others.emplace(row.isSweep(), row.number);
        return;
    }
    const auto bit = static_cast<std::size_t>(row.number);
    m_ownJobs.resize(std::max(m_ownJobs.size(), bit + 1));
    m_ownJobs[bit] = true;
}

bool RowSet::contains(const JobRow& row) const {
    if (row.isSweep() || isForeign(row.job()))
        return m_others.contains({row.isSweep(), row.number});
    return row.number < std::ssize(m_ownJobs) && m_ownJobs[static_cast<std::size_t>(row.number)];
}

} // namespace pitwall

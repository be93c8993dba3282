#include "ui/target_page/target_page.h"

#include "core/display/summaries.h"
#include "core/display/usage_text.h"
#include "core/input/target_fields.h"
#include "ui/jobs/job_table.h"
#include "ui/kit/controls.h"
#include "ui/kit/panels.h"
#include "ui/kit/theme.h"
#include "ui/session/session.h"
#include "ui/target_page/idle_list.h"
#include "ui/target_page/node_map.h"
#include "ui/usage/usage_bars.h"

#include <QComboBox>
#include <QDateTime>
#include <QScrollArea>

namespace pitwall {
namespace {

constexpr Duration targetUsageInterval = std::chrono::minutes(5);
/// Up to this many devices are gone through each second, and more only when they change.
constexpr std::int64_t fewDevicesOnPage = 256;
/// A trainer pauses for a checkpoint or an evaluation, and that is no waste.
constexpr Duration usualIdlePatience = std::chrono::minutes(10);

} // namespace

TargetPage::TargetPage(Session& session)
    : m_session(session), m_allocated(new StatTile(tr("Allocated"), "allocated")),
      m_working(new StatTile(tr("Working"), "working")), m_idle(new StatTile(tr("Held but idle"), "heldIdle")),
      m_next(new StatTile(tr("Your next job starts"), "nextStart")), m_problems(wrappedLabel({}, "warning")),
      m_colouring(
          plainChoice("colouring", tr("What the colours show"),
                      {tr("Colour by load"), tr("Colour by memory"), tr("Colour by user"), tr("Colour by health")})),
      m_partition(plainChoice("nodePartition", tr("Partition"), {})), m_nodes(new NodeMap(session)),
      m_legend(new ElidedLabel("muted")), m_idleList(new IdleList(session)),
      m_grouping(plainChoice("targetUsageBy", tr("Rows"), groupingTitles())), m_usage(new UsageBars),
      m_whose(plainChoice("whoseJobs", tr("Whose jobs"), {tr("Mine"), tr("Everyone's")})),
      m_jobs(new JobTable(session, JobScope::Current)) {
    m_problems->setObjectName("readingProblems");
    m_legend->setFont(textFont(0.82));
    m_jobs->setEmptyText(tr("No jobs here. Launch job starts one."));
    m_jobs->setToolTip(tr("Double-click a job, or press Enter, for its log and details"));
    QScrollArea* scroller = scrolling(m_nodes);
    QWidget* middle = widgetWith(
        row({{panel(tr("Nodes"), {m_colouring, m_partition}, widgetWith(column({{scroller, 1}, m_legend}, 4))), 3},
             {column({{panel(tr("Held but idle"), {}, scrolling(m_idleList)), 1},
                      {panel(tr("GPU-hours, last 7 days"), {m_grouping}, m_usage), 1}},
                     11),
              2}},
            11));
    QWidget* jobs = panel(tr("Jobs"), {m_whose}, m_jobs, 1);
    for (QWidget* part : {middle, jobs})
        part->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    setLayout(column(
        {m_problems, row({{m_allocated, 1}, {m_working, 1}, {m_idle, 1}, {m_next, 1}}, 11), {middle, 13}, {jobs, 7}},
        11));
    setFocusProxy(m_jobs);
    m_usageRefresh.setSingleShot(true);
    connect(m_nodes, &NodeMap::focusMoved, scroller,
            [scroller](QPoint place) { scroller->ensureVisible(place.x(), place.y(), 0, 20); });
    connectParts();
}

void TargetPage::connectParts() {
    connect(&m_session, &Session::machineChanged, this, [this] { refresh(false); });
    connect(m_partition, &QComboBox::currentIndexChanged, this, [this] { refresh(true); });
    connect(m_colouring, &QComboBox::currentIndexChanged, this, [this](int index) {
        m_nodes->setColouring(static_cast<NodeMap::Colouring>(index));
        refresh(true);
    });
    connect(m_whose, &QComboBox::currentIndexChanged, this,
            [this](int index) { m_jobs->setTarget(m_target, index > 0); });
    connect(m_grouping, &QComboBox::currentIndexChanged, this, &TargetPage::fetchUsage);
    connect(&m_usageRefresh, &QTimer::timeout, this, &TargetPage::fetchUsage);
    connect(m_nodes, &NodeMap::deviceChosen, this, &TargetPage::deviceRequested);
    connect(m_idleList, &IdleList::deviceChosen, this, &TargetPage::deviceRequested);
    connect(m_idleList, &IdleList::jobChosen, this, &TargetPage::jobRequested);
    connect(m_jobs, &JobTable::activated, this, [this](const QModelIndex& index) {
        if (const Job* job = m_jobs->jobModel().jobAt(index.row()))
            emit jobRequested(numberOf(job->id));
    });
}

void TargetPage::showTarget(const std::string& name) {
    if (std::exchange(m_target, name) == name)
        return;
    const bool isCluster = m_session.target(name) && m_session.target(name)->target.isCluster();
    m_idleHoursToday.reset();
    m_usage->setMessage(tr("Adding up…"));
    m_whose->setVisible(isCluster);
    m_jobs->setTarget(name, m_whose->currentIndex() > 0);
    for (int column = JobColumns::Owner; column < JobColumns::ColumnCount; ++column)
        m_jobs->setColumnHidden(column, !isCluster || (column == JobColumns::Partition &&
                                                       m_session.target(name)->offers.partitions.empty()));
    refresh(true);
    fetchUsage();
}

void TargetPage::showEvent(QShowEvent*) {
    refresh(true);
    fetchUsage();
}

QString TargetPage::summary() const {
    std::vector<std::string> parts;
    if (const TargetStatus* status = m_session.target(m_target)) {
        const auto version = status->facts.find("Version");
        const std::string kind(titleOf(status->target.kind));
        parts = {version == status->facts.end() ? kind : kind + ' ' + split(version->second, ' ').back(),
                 summaryOf(*status, wallClock())};
        if (status->polledAt && !status->problem)
            parts.push_back("asked " + formatDuration(wallClock() - *status->polledAt) + " ago");
    } else if (const Machine* machine = m_session.machine()) {
        parts = {machine->hostName, summaryOf(machine->host)};
    }
    std::vector<std::string> sources;
    for (const ReadingSource source : m_sources)
        sources.emplace_back(titleOf(source));
    if (!sources.empty())
        parts.push_back("readings from " + join(sources, " and "));
    return toQt(join(parts, " · "));
}

void TargetPage::offerPartitions() {
    const TargetStatus* status = m_session.target(m_target);
    const auto names = status ? status->offers.partitions : std::vector<std::string>();
    m_partition->setVisible(names.size() > 1);
    if (m_partition->count() == std::ssize(names) + 1 && m_partition->itemData(0) == toQt(m_target))
        return;
    const QSignalBlocker quiet(m_partition);
    m_partition->clear();
    m_partition->addItem(tr("All partitions"), toQt(m_target));
    for (const std::string& name : names)
        m_partition->addItem(toQt(name));
}

void TargetPage::refresh(bool isForced) {
    // The map points into the session's devices, so it must not outlast a change to them.
    if (!isVisible())
        return m_nodes->setDevices({}, {});
    const TargetStatus* status = m_session.target(m_target);
    auto problems = status ? status->readingProblems : std::vector<std::string>();
    if (status && (status->problem || status->noJobsReason))
        problems.insert(problems.begin(), status->problem.value_or(status->noJobsReason.value_or("")));
    m_problems->setText(toQt(join(problems, "\n")));
    m_problems->setVisible(!problems.empty());
    displayNextStart();
    if (std::exchange(m_shownVersion, m_session.devicesVersion()) == m_session.devicesVersion() && !isForced &&
        status && m_deviceCount > fewDevicesOnPage && !m_session.outage())
        return;

    offerPartitions();
    const std::string partition = m_partition->currentIndex() > 0 ? m_partition->currentText().toStdString() : "";
    std::vector<const Device*> devices;
    for (const Device& device : m_session.devices()) {
        if (device.target == m_target &&
            (partition.empty() || std::ranges::count(device.nodePartitions, partition) > 0))
            devices.push_back(&device);
    }
    const Duration chosen = m_session.machine() ? m_session.machine()->settings.stallAfter : Duration();
    const Duration patience = chosen > Duration() ? chosen : usualIdlePatience;
    const auto findJob = [this](JobId id) -> std::optional<TargetLoad::Tenant> {
        const Job* job = m_session.job(id);
        return job ? std::optional(TargetLoad::Tenant{job->shownOwner(), job->progress.startedAt}) : std::nullopt;
    };
    TargetLoad load =
        TargetLoad::of(m_session.outage() ? std::vector<const Device*>() : devices, findJob, wallClock(), patience);
    std::set<std::string> idle;
    for (const IdleHolder& holder : load.idleHolders) {
        for (const Device* card : holder.cards)
            idle.insert(card->id);
    }
    const bool isRead = std::ranges::any_of(
        devices, [](const Device* device) { return device->readings.utilizationPercent.has_value(); });
    const bool canAskPrometheus = status && hasSetting(status->target.kind, "prometheus") && !status->target.prometheus;
    m_idleList->setHolders(
        load.idleHolders,
        (isRead
             ? tr("No card that has a reading has been held with no load for %1.").arg(toQt(formatDuration(patience)))
             : tr("No card has a reading.")) +
            (canAskPrometheus
                 ? tr(" Other people's cards are read only through the site's Prometheus, which Details… sets.")
                 : QString()));
    m_nodes->setDevices(std::move(devices), std::move(idle));
    m_legend->setFullText(m_nodes->legend());
    m_sources = load.sources;
    m_deviceCount = load.total;
    displayLoad(load);
}

void TargetPage::displayLoad(const TargetLoad& load) {
    const TargetStatus* status = m_session.target(m_target);
    if (load.total == 0 || (status && status->problem)) {
        for (StatTile* tile : {m_allocated, m_working, m_idle})
            tile->display("–", {});
        return;
    }
    const auto unavailable = load.total - load.allocated - load.free;
    m_allocated->display(tr("%1 of %2").arg(load.allocated).arg(load.total),
                         (unavailable > 0 ? tr("%1 not offered, ").arg(unavailable) : QString()) +
                             tr("%1 free").arg(load.free));
    const bool isUnknown = load.allocated > 0 && load.unread == load.allocated;
    QStringList about;
    if (load.meanLoadPercent)
        about.append(tr("mean load %1 %").arg(*load.meanLoadPercent, 0, 'f', 0));
    if (load.unread > 0)
        about.append(tr("%1 with no reading").arg(load.unread));
    m_working->display(isUnknown ? "–" : QString::number(load.working), about.join(", "));
    m_idle->display(isUnknown ? "–" : QString::number(load.idle),
                    m_idleHoursToday ? tr("%1 idle GPU-hours today").arg(toQt(amountText(*m_idleHoursToday)))
                                     : QString(),
                    load.idle > 0 ? "warning" : "");
}

void TargetPage::displayNextStart() {
    // The table keeps its rows in sight fresh, and lists what waits in the order of the queue.
    constexpr int mostRowsSearched = 200;
    const TableRows& rows = m_jobs->jobModel().rows();
    const Job* next = nullptr;
    for (int row = 0; row < std::min(rows.count(), mostRowsSearched); ++row) {
        std::optional<JobId> waiting;
        rows.visitJobs({{row, row}}, [&](const JobRow& job, std::optional<BatchId>) {
            if (job.own && job.state == JobState::Queued)
                waiting = std::min(waiting.value_or(job.job()), job.job());
        });
        const Job* job = waiting ? m_session.job(*waiting) : nullptr;
        if (job && (!next || job->timeToStart.value_or(Duration::max()) < next->timeToStart.value_or(Duration::max())))
            next = job;
    }
    if (!next)
        return m_next->display("–", tr("None of yours is waiting"));
    m_session.refresh({next->id});
    const QDateTime start = QDateTime::currentDateTime().addMSecs(next->timeToStart.value_or(Duration()).count());
    m_next->display(
        next->timeToStart
            ? tr("about %1").arg(start.toString(start.date() == QDate::currentDate() ? "HH:mm" : "ddd HH:mm"))
            : tr("not known"),
        (next->fairShare ? tr("Fair share %1. ").arg(*next->fairShare, 0, 'f', 2) : QString()) +
            toQt(next->waitingReason.value_or("")));
}

void TargetPage::fetchUsage() {
    if (!isVisible())
        return;
    m_usageRefresh.start(targetUsageInterval);
    const TimePoint now = wallClock();
    const UsageQuery week{now - std::chrono::days(7), now, static_cast<UsageBy>(m_grouping->currentIndex()), m_target};
    m_session.peek(
        this, UsageRequest{week, targetUsageInterval},
        [this, week](const Result<UsageReport>& report) {
            if (week.target == m_target)
                report ? m_usage->setReport(*report, week.by)
                       : m_usage->setMessage(asSentence(toQt(report.error().message)));
        },
        Lane::Reports);
    const UsageQuery today{TimePoint(Duration(QDate::currentDate().startOfDay().toMSecsSinceEpoch())), now,
                           UsageBy::Target, m_target};
    m_session.peek(
        this, UsageRequest{today, targetUsageInterval},
        [this, today](const Result<UsageReport>& report) {
            if (today.target == m_target && report)
                m_idleHoursToday = totalOf(report->rows).idleGpuHours;
        },
        Lane::Reports);
}

} // namespace pitwall

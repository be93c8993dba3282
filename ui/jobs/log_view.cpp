#include "ui/jobs/log_view.h"

#include "core/base/text.h"
#include "ui/jobs/log_text.h"
#include "ui/kit/controls.h"

#include <QComboBox>
#include <QLineEdit>
#include <QScopedValueRollback>
#include <QScrollBar>
#include <QShortcut>

namespace pitwall {
namespace {

constexpr std::size_t rowsEachSide = 500;
/// How close to the end of the page the view may come before the page is moved.
constexpr int edgeRows = 60;
constexpr int fileBarSteps = 100'000;
constexpr int pollIntervalMs = 250;

QPushButton* smallButton(const QString& text, const char* name, const QString& tip) {
    QPushButton* made = compact(button(text, name));
    made->setToolTip(tip);
    made->setAccessibleName(tip);
    return made;
}

} // namespace

LogView::LogView()
    : m_text(new LogText), m_fileBar(new QScrollBar),
      m_follow(smallButton(tr("Follow"), "follow", tr("Keep the end of the log in view"))), m_rank(new QComboBox),
      m_query(lineEdit("logSearch", tr("Find in the log"))), m_searchStatus(label({}, "muted")) {
    QPushButton* find = smallButton(tr("Find"), "find", tr("Search the log (Ctrl+F)"));
    QPushButton* earlier = smallButton("↑", "findEarlier", tr("Earlier match (Enter)"));
    QPushButton* later = smallButton("↓", "findLater", tr("Later match (Shift+Enter)"));
    QPushButton* wrap = smallButton(tr("Wrap"), "wrap", tr("Wrap long lines"));
    m_controls = widgetWith(row({m_rank, wrap, m_follow, find}, 4));
    m_searchBar = widgetWith(row({{m_query, 1}, m_searchStatus, earlier, later}, 6));
    setLayout(column({m_searchBar, {row({{m_text, 1}, m_fileBar}, 0), 1}}, 6));
    m_text->setLinkOpener([this](const std::string& address) { emit linkClicked(address); });
    m_rank->setObjectName("rank");
    m_rank->setAccessibleName(tr("Whose output to show"));
    m_rank->hide();
    connect(m_rank, &QComboBox::currentIndexChanged, this, [this] {
        m_follow->setChecked(true);
        load({});
    });
    m_searchBar->hide();
    m_searchStatus->setObjectName("searchStatus");
    m_query->setAccessibleName(m_query->placeholderText());
    m_follow->setCheckable(true);
    wrap->setCheckable(true);
    connect(wrap, &QPushButton::toggled, this, [this](bool on) {
        const std::int64_t place = m_text->topOffset();
        const QScopedValueRollback notByTheUser(m_presenting, true);
        m_text->setLineWrapMode(on ? QPlainTextEdit::WidgetWidth : QPlainTextEdit::NoWrap);
        m_follow->isChecked() ? m_text->verticalScrollBar()->setValue(m_text->verticalScrollBar()->maximum())
                              : m_text->scrollToOffset(place);
    });
    m_fileBar->setRange(0, fileBarSteps);
    m_fileBar->setPageStep(fileBarSteps / 50);
    m_fileBar->setAccessibleName(tr("Position in the log"));
    m_fileBar->hide();

    const auto onKey = [this](const QKeySequence& key, auto act) {
        new QShortcut(key, m_query, this, act, Qt::WidgetShortcut);
    };
    const auto backward = [this] { search(LogReader::Direction::Backward); };
    const auto forward = [this] { search(LogReader::Direction::Forward); };
    onKey(QKeySequence("Shift+Return"), forward);
    onKey(Qt::Key_Escape, [this] { endSearch(); });
    connect(m_query, &QLineEdit::returnPressed, this, backward);
    connect(earlier, &QPushButton::clicked, this, backward);
    connect(later, &QPushButton::clicked, this, forward);
    connect(find, &QPushButton::clicked, this, [this] { m_searchBar->isHidden() ? beginSearch() : endSearch(); });
    connect(m_query, &QLineEdit::textChanged, this, [this, backward] {
        m_match.reset();
        m_matchCount.reset();
        backward();
    });
    connect(m_follow, &QPushButton::clicked, this, [this](bool on) {
        if (on)
            load({});
    });
    connect(m_text->verticalScrollBar(), &QScrollBar::valueChanged, this, &LogView::userScrolled);
    connect(m_text->verticalScrollBar(), &QScrollBar::rangeChanged, this, [this](int, int end) {
        if (m_follow->isChecked())
            m_text->verticalScrollBar()->setValue(end);
    });
    connect(m_fileBar, &QScrollBar::valueChanged, this, [this](int step) {
        m_follow->setChecked(step == fileBarSteps);
        load({step == fileBarSteps ? Aim::Kind::Tail : Aim::Kind::Jump, m_page.fileSize * step / fileBarSteps});
    });
    connect(&m_poll, &QTimer::timeout, this, &LogView::poll);
    m_poll.setInterval(pollIntervalMs);
}

LogView::~LogView() {
    ++m_searchNumber;
    m_text->verticalScrollBar()->disconnect(this);
}

void LogView::setLog(const std::string& path, bool live, const QString& emptyText) {
    m_text->setPlaceholderText(emptyText);
    const bool wasLive = std::exchange(m_live, live);
    if (std::exchange(m_path, path) != path) {
        ++m_searchNumber;
        m_rank->clear();
        m_match.reset();
        m_matchCount.reset();
        m_searchStatus->clear();
        m_follow->setChecked(true);
        present({}, {});
        load({});
    } else if (wasLive && !live) {
        load({m_follow->isChecked() ? Aim::Kind::Tail : Aim::Kind::KeepPlace, m_text->topOffset()});
    }
    if (live != m_poll.isActive())
        live ? m_poll.start() : m_poll.stop();
}

void LogView::offerRanks(int ranks) {
    constexpr int mostOffered = 1024;
    m_rank->setVisible(ranks > 0);
    if (ranks == 0 || m_rank->count() > 0)
        return;
    m_rank->addItem(tr("All ranks"));
    for (int rank = 0; rank < std::min(ranks, mostOffered); ++rank)
        m_rank->addItem(tr("Rank %1").arg(rank));
}

void LogView::poll() {
    if (m_loading || !isVisible() || window()->isMinimized())
        return;
    m_reader.run(
        this, [path = m_path] { return LogReader(path).size(); },
        [this](const Result<std::int64_t>& size) {
            if (size && *size != m_page.fileSize && !m_loading)
                load({m_follow->isChecked() ? Aim::Kind::Tail : Aim::Kind::KeepPlace, m_text->topOffset()});
        });
}

void LogView::load(Aim aim) {
    // One read at a time, and only the latest wish after it, so that dragging never builds up a backlog.
    if (std::exchange(m_loading, true)) {
        m_nextAim = aim;
        return;
    }
    const auto read = [path = m_path, aim, rank = m_rank->currentIndex() - 1] {
        const LogReader log(path, rank < 0 ? std::nullopt : std::optional(rank));
        return aim.kind == Aim::Kind::Tail ? log.tail(rowsEachSide) : log.around(aim.offset, rowsEachSide);
    };
    m_reader.run(this, read, [this, aim, path = m_path](const Result<LogPage>& page) {
        m_loading = false;
        if (page && path == m_path)
            present(*page, aim);
        if (const auto next = std::exchange(m_nextAim, std::nullopt))
            load(*next);
    });
}

void LogView::present(const LogPage& page, Aim aim) {
    const std::int64_t place = aim.kind == Aim::Kind::Jump ? aim.offset : m_text->topOffset();
    m_presenting = true;
    m_page = {.begin = page.begin, .end = page.end, .fileSize = page.fileSize};
    m_text->setRows(page.rows);
    if (aim.kind == Aim::Kind::Tail && m_follow->isChecked())
        m_text->verticalScrollBar()->setValue(m_text->verticalScrollBar()->maximum());
    else
        m_text->scrollToOffset(place);
    m_text->highlight(m_searchBar->isHidden() ? QString() : m_query->text(),
                      aim.kind == Aim::Kind::Match ? m_match : std::nullopt);
    m_presenting = false;
    updateScrollBars();
}

void LogView::updateScrollBars() {
    // While the page is the whole file, the text's own scroll bar is the true one.
    const bool partial = m_page.begin > 0 || m_page.end < m_page.fileSize;
    m_text->setVerticalScrollBarPolicy(partial ? Qt::ScrollBarAlwaysOff : Qt::ScrollBarAsNeeded);
    m_fileBar->setVisible(partial);
    if (partial && !m_fileBar->isSliderDown()) {
        const QSignalBlocker notByTheUser(m_fileBar);
        m_fileBar->setValue(m_follow->isChecked()
                                ? fileBarSteps
                                : static_cast<int>(m_text->topOffset() * fileBarSteps / m_page.fileSize));
    }
}

void LogView::userScrolled() {
    if (m_presenting)
        return;
    const QScrollBar& bar = *m_text->verticalScrollBar();
    const bool pageEndsFile = m_page.end >= m_page.fileSize;
    m_follow->setChecked(bar.value() == bar.maximum() && pageEndsFile);
    updateScrollBars();
    if (!m_follow->isChecked() &&
        ((bar.value() < edgeRows && m_page.begin > 0) || (bar.value() > bar.maximum() - edgeRows && !pageEndsFile)))
        load({Aim::Kind::KeepPlace, m_text->topOffset()});
}

void LogView::beginSearch() {
    m_searchBar->show();
    m_query->setFocus();
    m_query->selectAll();
}

void LogView::searchFor(const QString& text) {
    m_searchBar->setHidden(text.isEmpty());
    m_query->setText(text);
}

void LogView::countMatches() {
    const auto show = [this] { m_searchStatus->setText(toQt(counted(m_matchCount.value_or(0), "line"))); };
    if (m_matchCount && !m_live)
        return show();
    const auto count = [this, number = m_searchNumber.load(), path = m_path, text = m_query->text().toStdString()] {
        return LogReader(path).countLines(text, [&](std::int64_t) { return number == m_searchNumber; });
    };
    m_searcher.run(this, count, [this, show, number = m_searchNumber.load()](const Result<std::int64_t>& lines) {
        if (number == m_searchNumber && lines) {
            m_matchCount = *lines;
            show();
        }
    });
}

void LogView::endSearch() {
    ++m_searchNumber;
    m_searchBar->hide();
    m_text->highlight({}, std::nullopt);
    m_text->setFocus();
}

void LogView::search(LogReader::Direction direction) {
    const int number = ++m_searchNumber;
    m_searchStatus->clear();
    m_text->highlight(m_query->text(), std::nullopt);
    if (m_query->text().isEmpty())
        return;

    const auto scan = [this, number, direction, path = m_path, text = m_query->text().toStdString(),
                       from = m_match.value_or(-1)] {
        const LogReader log(path);
        int reported = -1;
        const auto proceed = [&](std::int64_t position) {
            const auto percent = static_cast<int>(position * 100 / log.size());
            if (std::exchange(reported, percent) != percent) {
                QMetaObject::invokeMethod(&m_searcher, [this, number, percent] {
                    if (number == m_searchNumber)
                        m_searchStatus->setText(tr("Searching at %1 %").arg(percent));
                });
            }
            return number == m_searchNumber;
        };
        const auto found = log.find(text, from, direction, proceed);
        return found || from < 0 ? found : log.find(text, -1, direction, proceed);
    };
    m_searcher.run(this, scan, [this, number](const Result<std::optional<std::int64_t>>& found) {
        if (number != m_searchNumber)
            return;
        m_match = found.valueOr(std::nullopt);
        m_searchStatus->setText(m_match ? QString() : found ? tr("Not found") : toQt(found.error().message));
        if (m_match) {
            m_follow->setChecked(false);
            load({Aim::Kind::Match, *m_match});
            countMatches();
        }
    });
}

} // namespace pitwall

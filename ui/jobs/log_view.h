#pragma once

#include "core/logs/log_reader.h"
#include "ui/session/worker.h"

#include <QTimer>
#include <QWidget>

#include <atomic>

class QComboBox;
class QLabel;
class QLineEdit;
class QPushButton;
class QScrollBar;

namespace pitwall {

class LogText;

/// A job's log. It holds one page of the file at a time, and moves that page as the user scrolls, drags or searches.
class LogView : public QWidget {
    Q_OBJECT
public:
    LogView();
    ~LogView() override;

    /// `live` is whether the file may still grow. `emptyText` is shown while it has nothing in it.
    void setLog(const std::string& path, bool live, const QString& emptyText);
    /// Offers a choice among so many, if there are any. Call it after `setLog`.
    void offerRanks(int ranks);
    void beginSearch();
    /// As if it had been typed, but the focus stays where it is.
    void searchFor(const QString& text);
    /// The rank, Wrap, Follow and Find, for the owner to place.
    QWidget* controls() const { return m_controls; }

signals:
    void linkClicked(const std::string& address);

private:
    /// Where a page should be, and what to show of it.
    struct Aim {
        enum class Kind { Tail, KeepPlace, Jump, Match };
        Kind kind = Kind::Tail;
        std::int64_t offset = 0;
    };

    void load(Aim aim);
    void present(const LogPage& page, Aim aim);
    void poll();
    void userScrolled();
    void updateScrollBars();
    void search(LogReader::Direction direction);
    void countMatches();
    void endSearch();

    LogText* m_text;
    QScrollBar* m_fileBar;
    QPushButton* m_follow;
    QComboBox* m_rank;
    QWidget* m_controls;
    QWidget* m_searchBar;
    QLineEdit* m_query;
    QLabel* m_searchStatus;

    std::string m_path;
    bool m_live = false;
    LogPage m_page;
    bool m_loading = false;
    bool m_presenting = false;
    std::optional<Aim> m_nextAim;
    std::optional<std::int64_t> m_match;
    /// The lines that hold the query, once they are counted.
    std::optional<std::int64_t> m_matchCount;
    QTimer m_poll;
    /// Raised to cancel the search that is under way.
    std::atomic<int> m_searchNumber = 0;
    Worker m_reader;
    Worker m_searcher;
};

} // namespace pitwall

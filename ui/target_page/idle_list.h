#pragma once

#include "core/display/target_load.h"
#include "core/model/timeline.h"

#include <QWidget>

class QLabel;

namespace pitwall {

class Session;
class TimelineFeed;

/// Who holds cards that show no load, each with the last hours of one of them.
class IdleList : public QWidget {
    Q_OBJECT

public:
    explicit IdleList(Session& session);

    /// `emptyText` is for when there are none.
    void setHolders(const std::vector<IdleHolder>& holders, const QString& emptyText);

signals:
    void jobChosen(qint64 job);
    void deviceChosen(const std::string& id);

private:
    class Entry;

    const Session& m_session;
    TimelineFeed* m_load;
    QLabel* m_footer;
    std::vector<Entry*> m_entries;
    std::vector<SeriesKey> m_charted;
    Duration m_chartedAt{};
};

} // namespace pitwall

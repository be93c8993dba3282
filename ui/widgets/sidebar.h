#pragma once

#include <QFrame>

class QButtonGroup;
class QLabel;
class QPushButton;

namespace pitwall {

class Session;

/// The pages, the state of this machine, and the things that belong to no page.
class Sidebar : public QFrame {
    Q_OBJECT
public:
    Sidebar(const Session& session, const QStringList& pages);

    void setPage(int page);
    /// The page on whose entry the number of events that need attention is shown.
    void showBadgeOn(int page);
    /// Adds a button at the bottom.
    QPushButton* addCommand(const QString& text, const char* name);

signals:
    void pageChosen(int page);

private:
    void refresh();
    void refreshBadge();

    const Session& m_session;
    QButtonGroup* m_pages;
    QLabel* m_badge;
    QLabel* m_light;
    QLabel* m_availability;
};

} // namespace pitwall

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
    /// Adds a button at the bottom.
    QPushButton* addCommand(const QString& text, const char* name);

signals:
    void pageChosen(int page);

private:
    void refresh();

    const Session& m_session;
    QButtonGroup* m_pages;
    QLabel* m_light;
    QLabel* m_availability;
};

} // namespace pitwall

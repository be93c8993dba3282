#pragma once

#include <QFrame>
#include <string>
#include <vector>

class QBoxLayout;
class QButtonGroup;
class QLabel;
class QPushButton;

namespace pitwall {

class Session;

/// The pages, the state of each target, and the things that belong to no page.
class Sidebar : public QFrame {
    Q_OBJECT
public:
    /// `order` has the pages' numbers from the top down.
    Sidebar(const Session& session, const QStringList& pages, const QList<int>& order);

    void setPage(int page);
    /// Marks a target in place of any page.
    void setTarget(const std::string& name);
    /// The page on whose entry the number of events that need attention is shown.
    void showBadgeOn(int page);
    /// Adds a button at the bottom.
    QPushButton* addCommand(const QString& text, const char* name);

signals:
    void pageChosen(int page);
    /// "local" for this machine.
    void targetChosen(const std::string& name);
    void addTargetRequested();
    void daskChosen(const std::string& name);

private:
    class TargetEntry;
    struct DeviceTally;

    void refresh();
    void describeMachine(TargetEntry& entry, const DeviceTally& tally) const;
    void refreshBadge();
    void refreshDask();

    const Session& m_session;
    std::string m_shownTarget;
    QButtonGroup* m_pages;
    QLabel* m_badge;
    QBoxLayout* m_targetList;
    /// This machine comes first.
    std::vector<TargetEntry*> m_targets;
    QBoxLayout* m_daskList;
    std::vector<TargetEntry*> m_daskClusters;
};

} // namespace pitwall

#pragma once

#include <QDialog>
#include <QWidget>
#include <string>

class QLabel;

namespace pitwall {

class FactList;
class Session;

/// One target's settings and state, kept up to date. It deletes itself when it closes.
class TargetDialog : public QDialog {
    Q_OBJECT

public:
    TargetDialog(Session& session, std::string name, QWidget* parent);

private:
    void refresh();
    void confirmRemoval();

    Session& m_session;
    std::string m_name;
    FactList* m_facts;
    QLabel* m_problem;
};

} // namespace pitwall

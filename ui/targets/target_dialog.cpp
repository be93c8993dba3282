#include "ui/targets/target_dialog.h"

#include "ui/dialogs/question.h"
#include "ui/session/session.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/fact_list.h"

#include <QScrollArea>

namespace pitwall {

TargetDialog::TargetDialog(Session& session, std::string name, QWidget* parent)
    : QDialog(parent), m_session(session), m_name(std::move(name)), m_facts(new FactList),
      m_problem(wrappedLabel({}, "bad")) {
    QPushButton* remove = button(tr("Remove…"), "removeTarget", "bad");
    QPushButton* close = button(tr("Close"), "close");
    m_problem->setObjectName("problem");
    setLayout(column({heading(toQt(m_name), 1.3), {scrolling(m_facts), 1}, m_problem, row({remove, Stretch{}, close})},
                     10, {20, 18, 20, 16}));
    setWindowTitle(toQt(m_name));
    setAttribute(Qt::WA_DeleteOnClose);
    resize(620, 400);
    close->setFocus();

    connect(close, &QPushButton::clicked, this, &QDialog::accept);
    connect(remove, &QPushButton::clicked, this, &TargetDialog::confirmRemoval);
    connect(&session, &Session::machineChanged, this, &TargetDialog::refresh);
    refresh();
}

void TargetDialog::refresh() {
    const TargetStatus* status = m_session.target(m_name);
    status ? m_facts->setFacts(targetFacts(*status, wallClock())) : accept();
}

void TargetDialog::confirmRemoval() {
    confirm(this,
            {tr("Remove %1?").arg(toQt(m_name)), tr("Pitwall stops watching it. Nothing there is stopped or deleted."),
             tr("Remove")},
            [this] {
                m_session.call(this, TargetRequest{m_name}, [this](const Status& removed) {
                    if (!removed)
                        m_problem->setText(asSentence(toQt(removed.error().message)));
                });
            });
}

} // namespace pitwall

#include "ui/session/task_status.h"

#include "ui/kit/controls.h"
#include "ui/session/long_task.h"
#include <QProgressBar>

namespace pitwall {

TaskStatus::TaskStatus(LongTask& task) : m_task(task), m_text(wrappedLabel()) {
    constexpr int barSteps = 1000;
    auto* bar = new QProgressBar;
    QPushButton* cancel = compact(button(tr("Cancel"), "cancelTask"));
    m_text->setObjectName("taskStatus");
    bar->setTextVisible(false);
    bar->setFixedSize(140, 6);
    bar->setAccessibleName(tr("Progress"));
    setLayout(row({bar, {m_text, 1}, cancel}, 12));
    bar->hide();
    cancel->hide();
    hide();

    connect(cancel, &QPushButton::clicked, this, [this] {
        m_task.cancel();
        display(tr("Cancelling…"));
    });
    connect(&task, &LongTask::runningChanged, this, [=, this](bool running) {
        bar->setVisible(running);
        bar->setRange(0, 0);
        cancel->setVisible(running);
        display(running ? tr("Starting…") : QString());
    });
    connect(&task, &LongTask::progressed, this, [this, bar](const QString& text, double share) {
        bar->setRange(0, share < 0 ? 0 : barSteps);
        bar->setValue(static_cast<int>(share * barSteps));
        if (!m_task.wasCancelled())
            display(text);
    });
}

void TaskStatus::display(const QString& text, const char* tone) {
    m_text->setText(text);
    setStyleProperty(m_text, "tone", tone);
    setHidden(text.isEmpty());
}

void TaskStatus::displayFailure(const Error& error) {
    m_task.wasCancelled() ? display(tr("Cancelled.")) : display(asSentence(toQt(error.message)), "bad");
}

} // namespace pitwall

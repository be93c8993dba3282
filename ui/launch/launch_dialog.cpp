#include "ui/launch/launch_dialog.h"

#include "core/model/interactive.h"
#include "core/system/identity.h"
#include "ui/kit/controls.h"
#include "ui/kit/theme.h"
#include "ui/launch/job_form.h"
#include "ui/session/session.h"

#include <QFileDialog>
#include <QKeySequence>
#include <QMenu>
#include <QPlainTextEdit>
#include <QScreen>
#include <QScrollArea>
#include <QShortcut>

namespace pitwall {
namespace {

constexpr int checkDelayMs = 150;

QPushButton* menuButton(const QString& text, const char* name, QMenu* menu) {
    QPushButton* made = button(text, name);
    made->setMenu(menu);
    return made;
}

} // namespace

LaunchDialog::LaunchDialog(Session& session, QWidget* parent)
    : QDialog(parent), m_session(session), m_title(heading(tr("Launch a job"), 1.3)), m_form(new JobForm),
      m_recent(new QMenu(this)), m_templates(new QMenu(this)), m_runs(codeEdit("runs", {}, 3)),
      m_room(wrappedLabel({}, "muted")), m_message(wrappedLabel({}, "warning")),
      m_correct(button(tr("Correct the command"), "correctCommand")),
      m_launch(button(tr("Launch"), "launch", "primary")),
      m_replace(button(tr("Change the waiting one instead"), "changeInstead")) {
    QPushButton* openButton = button(tr("Open file…"), "openFile");
    QPushButton* cancel = button(tr("Cancel"), "cancel");
    m_sources = widgetWith(row({menuButton(tr("Recent…"), "recent", m_recent),
                                menuButton(tr("Templates…"), "templates", m_templates), openButton}));
    setLayout(column({row({m_title, Stretch{}, m_sources}),
                      {scrolling(widgetWith(column({m_form}))), 1},
                      m_runs,
                      m_room,
                      m_message,
                      row({m_correct, Stretch{}, cancel, m_replace, m_launch})},
                     12, {20, 16, 20, 16}));
    setWindowTitle(tr("Launch a job"));
    setAttribute(Qt::WA_DeleteOnClose);
    openButton->setToolTip(tr("A script, a JSON job file, or a text file of one command a line"));
    m_launch->setToolTip("Ctrl+Enter");
    m_message->setObjectName("launchMessage");
    m_message->setFont(textFont(0.9));
    m_room->setObjectName("launchRoom");
    m_room->setFont(textFont(0.9));
    m_runs->setReadOnly(true);
    m_runs->setLineWrapMode(QPlainTextEdit::NoWrap);
    m_runs->setAccessibleName(tr("The runs of the sweep"));
    m_runs->hide();
    m_correct->hide();
    m_replace->hide();
    resize(QSize(fontMetrics().height() * 49, fontMetrics().height() * 48)
               .boundedTo(screen()->availableSize() - QSize(20, 50)));

    // A cluster may first answer after the form has opened.
    const auto offerPlaces = [this] {
        if (m_session.machine())
            m_form->offerPlaces(*m_session.machine());
        showRoom();
    };
    offerPlaces();
    connect(&session, &Session::machineChanged, this, offerPlaces);
    const bool hasGpus = std::ranges::any_of(
        session.devices(), [](const Device& device) { return device.isGpu() && device.target == localTarget; });
    m_form->setEdit({{{"cwd", currentDirectory()},
                      {"gpus", hasGpus ? "1" : "0"},
                      {"halt_in_a_row", std::to_string(defaultHaltAfter)}}});
    m_form->setFocus();

    m_checkDelay.setSingleShot(true);
    connect(&m_checkDelay, &QTimer::timeout, this, &LaunchDialog::check);
    connect(m_form, &JobForm::edited, this, [this] {
        m_touched = true;
        m_checkDelay.start(checkDelayMs);
    });
    connect(m_correct, &QPushButton::clicked, this, [this] {
        if (auto edit = m_form->edit()) {
            edit->values["command"] = m_corrected.value_or("");
            m_form->setEdit(*edit);
        }
    });
    connect(cancel, &QPushButton::clicked, this, &QDialog::reject);
    connect(m_replace, &QPushButton::clicked, this, &LaunchDialog::saveChanges);
    connect(m_launch, &QPushButton::clicked, this, &LaunchDialog::launch);
    connect(openButton, &QPushButton::clicked, this, [this] {
        if (const QString path =
                QFileDialog::getOpenFileName(this, tr("Open a script, a job file or a list of commands"));
            !path.isEmpty())
            openFile(path);
    });
    for (const char* keys : {"Ctrl+Return", "Ctrl+Enter"})
        new QShortcut(QKeySequence(keys), this, this, [this] { launch(); });
    loadLibrary(true);
    check();
}

void LaunchDialog::setTitle(const QString& title) {
    setWindowTitle(title);
    m_title->setText(title);
}

void LaunchDialog::repurpose(const QString& title, const QString& action, QWidget* fields, Taker taker) {
    setTitle(title);
    m_launch->setText(action);
    static_cast<QBoxLayout*>(layout())->insertWidget(layout()->indexOf(m_runs), fields);
    m_taker = std::move(taker);
    m_form->setRowVisible("max_parallel", false);
}

void LaunchDialog::setKind(Kind kind) {
    m_kind = kind;
    if (kind != Kind::Job && !m_edits)
        setTitle(kind == Kind::Shell ? tr("Open a shell") : tr("Start a notebook"));
}

void LaunchDialog::startAs(Kind kind) {
    setKind(kind);
    m_sources->hide();
    m_form->keepToOneRun();
    JobEdit edit = m_form->edit().valueOr({});
    edit.values["command"] = kind == Kind::Shell ? std::string(usersShell) : "jupyter lab";
    edit.values["requeue"] = false;
    m_form->setEdit(edit);
}

std::optional<JobEdit> LaunchDialog::draft() const {
    const JobEdit edit = m_form->typed();
    return trimmed(edit.text("command").value_or("")).empty() ? std::nullopt : std::optional(edit);
}

void LaunchDialog::restoreDraft(JobEdit draft) {
    if (const FieldText place = m_form->typed().text("on"); place > "")
        draft.values["on"] = *place;
    m_form->setTyped(draft);
}

void LaunchDialog::aimAt(const std::string& place) {
    m_form->setPlace(toQt(place));
}

void LaunchDialog::launch() {
    m_checkDelay.stop();
    ++m_checkNumber;
    if (auto wanted = spec(); !wanted)
        showError(wanted.error(), true);
    else if (m_launch->isEnabled())
        m_edits ? saveChanges() : submit({std::move(*wanted)});
}

void LaunchDialog::submit(std::vector<JobSpec> specs) {
    if (m_taker) {
        const auto taken = specs.size() == 1 ? tryCall([&] { return m_taker(specs.front(), m_inheritFrom); })
                                             : badInput("choose a file with one job");
        if (!taken)
            showError(taken.error(), true);
        else if (*taken)
            accept();
        return;
    }
    m_launch->setEnabled(false);
    const auto send = [specs = std::move(specs), inheritFrom = m_inheritFrom](Client& client,
                                                                              const Submitter& submitter) {
        return client.call(SubmitRequest{randomToken(), specs, submitter, inheritFrom}).orThrow();
    };
    m_session.perform(Lane::Actions, this, send, [this](const Result<Submitted>& submitted) {
        m_launch->setEnabled(true);
        if (!submitted)
            return showError(submitted.error(), true);
        emit launched(*submitted, m_kind);
        accept();
    });
}

} // namespace pitwall

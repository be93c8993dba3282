#include "ui/jobs/steering_dialogs.h"

#include "core/base/field_reader.h"
#include "core/model/web_address.h"
#include "core/protocol/steering_messages.h"
#include "ui/kit/controls.h"
#include "ui/kit/form.h"
#include "ui/session/session.h"

#include <QCheckBox>
#include <QDialog>
#include <QLineEdit>

namespace pitwall {
namespace {

/// A few rows and one action. It stays open, with the error, until that has worked.
class FormDialog : public QDialog {
public:
    FormDialog(QWidget* parent, const QString& title, const QString& explanation, const QString& action)
        : QDialog(parent), m_form(new Form(this)), m_problem(wrappedLabel({}, "bad")),
          m_act(button(action, "confirm", "primary")) {
        QPushButton* cancel = button(tr("Cancel"), "cancel");
        setLayout(column({heading(title, 1.15), wrappedLabel(explanation, "muted"), m_form->beginSection(), m_problem,
                          row({Stretch{}, cancel, m_act})},
                         12, {20, 18, 20, 16}));
        m_problem->setObjectName("problem");
        m_problem->hide();
        m_act->setDefault(true);
        setWindowTitle(title);
        setAttribute(Qt::WA_DeleteOnClose);
        setMinimumWidth(500);
        connect(cancel, &QPushButton::clicked, this, &QDialog::reject);
    }

    QLineEdit* addLine(const QString& title, const char* field, const QString& hint, const std::string& text) {
        QLineEdit* input = lineEdit(field, hint);
        input->setText(toQt(text));
        m_form->addRow(title, input);
        return input;
    }

    QCheckBox* addSwitch(const QString& text, const char* field, bool isOn) {
        auto* input = new QCheckBox(text);
        input->setObjectName(field);
        input->setChecked(isOn);
        m_form->addRow({}, input);
        return input;
    }

    /// `act` may throw ErrorException.
    void openFor(std::function<void()> act) {
        connect(m_act, &QPushButton::clicked, this, [this, act = std::move(act)] {
            if (const Status done = tryCall([&] { return act(), Done{}; }); !done)
                showError(done.error());
        });
        open();
    }

    template <class Request>
    void send(Session& session, Request request) {
        m_act->setEnabled(false);
        session.call(this, std::move(request),
                     [this](const auto& reply) { reply ? accept() : showError(reply.error()); });
    }

private:
    void showError(const Error& error) {
        m_act->setEnabled(true);
        m_form->clearErrors();
        m_problem->setText(asSentence(toQt(error.message)));
        m_problem->setVisible(!m_form->showError(error));
    }

    Form* m_form;
    QLabel* m_problem;
    QPushButton* m_act;
};

/// What was left as it was is not sent, so that the other selected jobs keep theirs.
FieldText ifChanged(const QLineEdit* input, const std::string& before) {
    const std::string typed = input->text().trimmed().toStdString();
    return typed == before ? std::nullopt : FieldText(typed);
}

QString subjectOf(const Selection& ids) {
    return ids.size() > 1              ? QDialog::tr("%1 jobs").arg(ids.size())
           : parseBatchId(ids.front()) ? QDialog::tr("sweep %1").arg(toQt(ids.front()))
                                       : QDialog::tr("job %1").arg(toQt(ids.front()));
}

} // namespace

void askForAnnotations(Session& session, const Selection& ids, const Job& job, QWidget* parent) {
    auto* dialog = new FormDialog(parent, QDialog::tr("Name and note of %1").arg(subjectOf(ids)),
                                  QDialog::tr("The filter finds both."), QDialog::tr("Save"));
    const std::string name = parseBatchId(ids.front()) ? job.sweepName.value_or(job.name) : job.shownName();
    const std::string note = job.note.value_or("");
    const QLineEdit* nameInput = dialog->addLine(QDialog::tr("Name"), "name", QDialog::tr("As it was queued"), name);
    const QLineEdit* noteInput = dialog->addLine(QDialog::tr("Note"), "note", QDialog::tr("None"), note);
    dialog->openFor([=, &session] {
        dialog->send(session, EditRequest{.ids = ids,
                                          .annotations = {ifChanged(nameInput, name), {}, ifChanged(noteInput, note)}});
    });
}

void askForLimits(Session& session, const Selection& ids, const Job& job, QWidget* parent) {
    auto* dialog = new FormDialog(
        parent, QDialog::tr("Edit %1").arg(subjectOf(ids)),
        QDialog::tr("It has started, so the rest is settled. The limit counts from its start."), QDialog::tr("Save"));
    const std::string limit = job.timeLimit ? durationText(*job.timeLimit) : "";
    const QLineEdit* input =
        dialog->addLine(QDialog::tr("Time limit"), "time", QDialog::tr("None; or like 2h30m"), limit);
    dialog->openFor([=, &session] {
        if (const FieldText typed = ifChanged(input, limit))
            dialog->send(session, EditRequest{ids, {.texts = {{"time", *typed}}}});
        else
            dialog->accept();
    });
}

void askToRequeue(Session& session, const Selection& ids, QWidget* parent) {
    auto* dialog = new FormDialog(parent, QDialog::tr("Stop and requeue %1?").arg(subjectOf(ids)),
                                  QDialog::tr("It gets its stop signal and time to save, and goes back to its place in "
                                              "the queue with its id, log and curves. That uses up no retry."),
                                  QDialog::tr("Stop and requeue"));
    const QLineEdit* grace = dialog->addLine(QDialog::tr("Time to save"), "grace", QDialog::tr("Its own, or 10s"), "");
    const QCheckBox* holds = dialog->addSwitch(QDialog::tr("Hold it there, so that others go first"), "hold", false);
    dialog->openFor([=, &session] {
        RequeueRequest request{.ids = ids, .holds = holds->isChecked()};
        if (const FieldText typed = ifChanged(grace, "")) {
            const auto parsed = parseDuration(*typed);
            request.grace = parsed ? *parsed : throw ErrorException(badInput(parsed.error().message, "grace"));
        }
        dialog->send(session, request);
    });
}

void askForPort(const Job& job, QWidget* parent, std::function<void(const std::string&)> open) {
    auto* dialog = new FormDialog(parent, QDialog::tr("Open a port of job %1").arg(toQt(toString(job.id))),
                                  QDialog::tr("It is reached on this machine's loopback until the job ends, and opened "
                                              "in your browser."),
                                  QDialog::tr("Open"));
    const QLineEdit* input = dialog->addLine(QDialog::tr("Port"), "port", QDialog::tr("Like 6006"), "");
    dialog->openFor([=, open = std::move(open)] {
        int port = 0;
        readCount(port, input->text().toStdString(), "port", 1, highestPort);
        open(fmt::format("http://localhost:{}/", port));
        dialog->accept();
    });
}

} // namespace pitwall

#include "ui/jobs/steering_dialogs.h"

#include "core/base/field_reader.h"
#include "core/model/web_address.h"
#include "core/protocol/steering_messages.h"
#include "ui/kit/controls.h"
#include "ui/kit/form_dialog.h"
#include "ui/session/session.h"

#include <QCheckBox>
#include <QLineEdit>

namespace pitwall {
namespace {

template <class Request>
void send(Session& session, FormDialog* dialog, Request request) {
    dialog->setBusy();
    session.call(dialog, std::move(request),
                 [dialog](const auto& reply) { reply ? dialog->accept() : dialog->showOutcome(reply.error()); });
}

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
        send(session, dialog,
             EditRequest{.ids = ids, .annotations = {ifChanged(nameInput, name), {}, ifChanged(noteInput, note)}});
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
            send(session, dialog, EditRequest{ids, {.texts = {{"time", *typed}}}});
        else
            dialog->accept();
    });
}

void askToRequeue(Session& session, const Selection& ids, QWidget* parent) {
    auto* dialog = new FormDialog(parent, QDialog::tr("Stop and requeue %1?").arg(subjectOf(ids)),
                                  QDialog::tr("It gets its stop signal and time to save, and goes back to its place in "
                                              "the queue with its id, log and curves. That uses up no retry."),
                                  QDialog::tr("Stop and requeue"));
    const QLineEdit* grace = dialog->addLine(QDialog::tr("Time to save"), "grace", QDialog::tr("Its own, or 10s"));
    const QCheckBox* holds = dialog->addSwitch(QDialog::tr("Hold it there, so that others go first"), "hold", false);
    dialog->openFor([=, &session] {
        RequeueRequest request{.ids = ids, .holds = holds->isChecked()};
        if (const FieldText typed = ifChanged(grace, "")) {
            const auto parsed = parseDuration(*typed);
            request.grace = parsed ? *parsed : throw ErrorException(badInput(parsed.error().message, "grace"));
        }
        send(session, dialog, request);
    });
}

void askForPort(const Job& job, QWidget* parent, std::function<void(const std::string&)> open) {
    auto* dialog = new FormDialog(parent, QDialog::tr("Open a port of job %1").arg(toQt(toString(job.id))),
                                  QDialog::tr("It is reached on this machine's loopback until the job ends, and opened "
                                              "in your browser."),
                                  QDialog::tr("Open"));
    const QLineEdit* input = dialog->addLine(QDialog::tr("Port"), "port", QDialog::tr("Like 6006"));
    dialog->openFor([=, open = std::move(open)] {
        int port = 0;
        readCount(port, input->text().toStdString(), "port", 1, highestPort);
        open(fmt::format("http://localhost:{}/", port));
        dialog->accept();
    });
}

} // namespace pitwall

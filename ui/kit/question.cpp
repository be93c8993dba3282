#include "ui/kit/question.h"

#include "ui/kit/controls.h"

#include <QDialog>

namespace pitwall {

void confirm(QWidget* parent, const Question& question, std::function<void()> act) {
    auto* dialog = new QDialog(parent);
    QPushButton* no = button(QDialog::tr("Cancel"), "cancel");
    QPushButton* yes = button(question.action, "confirm", question.tone);
    QBoxLayout* layout =
        column({heading(question.title, 1.15), wrappedLabel(question.consequence, "muted"), row({Stretch{}, no, yes})},
               12, {20, 18, 20, 16});
    if (question.content)
        layout->insertWidget(1, question.content);
    dialog->setLayout(layout);
    dialog->setWindowTitle(question.action);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setMinimumWidth(440);
    QObject::connect(no, &QPushButton::clicked, dialog, &QDialog::reject);
    QObject::connect(yes, &QPushButton::clicked, dialog, &QDialog::accept);
    QObject::connect(dialog, &QDialog::accepted, parent, std::move(act));
    dialog->open();
}

} // namespace pitwall

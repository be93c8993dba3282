#include "ui/kit/form_dialog.h"

#include "ui/kit/controls.h"
#include "ui/kit/form.h"

#include <QCheckBox>
#include <QLineEdit>

namespace pitwall {

FormDialog::FormDialog(QWidget* parent, const QString& title, const QString& explanation, const QString& action)
    : QDialog(parent), m_form(new Form(this)), m_problem(wrappedLabel({}, "bad")),
      m_act(button(action, "confirm", "primary")) {
    QPushButton* cancel = button(tr("Cancel"), "cancel");
    setLayout(column({heading(title, 1.15), wrappedLabel(explanation, "muted"), m_form->beginSection(), m_problem,
                      Stretch{}, row({Stretch{}, cancel, m_act})},
                     12, {20, 18, 20, 16}));
    m_problem->setObjectName("problem");
    m_problem->hide();
    m_act->setDefault(true);
    setWindowTitle(title);
    setAttribute(Qt::WA_DeleteOnClose);
    setMinimumWidth(540);
    connect(cancel, &QPushButton::clicked, this, &QDialog::reject);
}

QLineEdit* FormDialog::addLine(const QString& title, const char* field, const QString& hint, const std::string& text) {
    QLineEdit* input = lineEdit(field, hint);
    input->setText(toQt(text));
    m_form->addRow(title, input);
    // The buttons were made first, and would get it.
    if (!focusWidget())
        input->setFocus(Qt::TabFocusReason);
    return input;
}

QCheckBox* FormDialog::addSwitch(const QString& text, const char* field, bool isOn) {
    auto* input = new QCheckBox(text);
    input->setObjectName(field);
    input->setChecked(isOn);
    m_form->addRow({}, input);
    return input;
}

void FormDialog::checkAsTyped(std::function<void()> check) {
    const auto show = [this, check = std::move(check)] {
        const Status checked = tryCall([&] { return check(), Done{}; });
        showOutcome(checked);
        m_act->setEnabled(static_cast<bool>(checked));
    };
    connect(m_form, &Form::edited, this, show);
    show();
}

void FormDialog::openFor(std::function<void()> act) {
    connect(m_act, &QPushButton::clicked, this, [this, act = std::move(act)] {
        if (const Status done = tryCall([&] { return act(), Done{}; }); !done)
            showOutcome(done);
    });
    open();
}

void FormDialog::setBusy() {
    m_act->setEnabled(false);
}

void FormDialog::showOutcome(const Status& outcome) {
    m_act->setEnabled(true);
    m_form->clearErrors();
    const bool isOfNoRow = !outcome && !m_form->showError(outcome.error());
    m_problem->setText(isOfNoRow ? asSentence(toQt(outcome.error().message)) : QString());
    m_problem->setVisible(isOfNoRow);
    resize(width(), std::max(height(), heightForWidth(width())));
}

} // namespace pitwall

#include "ui/kit/form.h"

#include "ui/kit/controls.h"
#include "ui/kit/theme.h"

#include <QCheckBox>
#include <QComboBox>
#include <QLineEdit>
#include <QPlainTextEdit>

namespace pitwall {

// Not a QFormLayout, which in Qt 6.4 writes out of bounds when it has hidden rows and one that wraps.
QLayout* Form::beginSection() {
    m_section = column({});
    m_section->setAlignment(Qt::AlignTop);
    return m_section;
}

void Form::addRow(const QString& title, QWidget* input, QLayout* content) {
    QLabel* error = wrappedLabel({}, "bad");
    error->setObjectName(input->objectName() + ".error");
    error->setFont(textFont(0.9));
    error->hide();
    QLabel* name = label(title, "muted");
    name->setBuddy(input);
    // As tall as a line edit, so that the two texts share a baseline.
    name->setFixedSize(name->fontMetrics().horizontalAdvance("Memory to reserve") + 6,
                       qobject_cast<QCheckBox*>(input) ? 0 : name->fontMetrics().height() + 14);
    if (!title.isEmpty())
        input->setAccessibleName(title);
    QBoxLayout* sides = row({name, {column({content ? LayoutItem(content) : LayoutItem(input), error}, 3), 1}}, 12);
    sides->setAlignment(name, Qt::AlignTop);
    QWidget* whole = widgetWith(sides);
    m_section->addWidget(whole);
    m_rows[input->objectName().toStdString()] = {input, error, whole};

    if (auto* line = qobject_cast<QLineEdit*>(input))
        connect(line, &QLineEdit::textChanged, this, &Form::edited);
    else if (auto* text = qobject_cast<QPlainTextEdit*>(input))
        connect(text, &QPlainTextEdit::textChanged, this, &Form::edited);
    else if (auto* choice = qobject_cast<QComboBox*>(input))
        connect(choice, &QComboBox::currentTextChanged, this, &Form::edited);
    else if (auto* check = qobject_cast<QCheckBox*>(input))
        connect(check, &QCheckBox::toggled, this, &Form::edited);
}

QWidget* Form::showError(const Error& error) {
    const auto found = m_rows.find(error.field);
    if (found == m_rows.end())
        return nullptr;
    const Row& row = found->second;
    row.error->setText(asSentence(toQt(error.message)));
    row.error->show();
    setStyleProperty(row.input, "invalid", true);
    return row.input;
}

void Form::setRowVisible(const std::string& field, bool visible) {
    m_rows.at(field).whole->setHidden(!visible);
}

void Form::clearErrors() {
    for (const auto& [field, row] : m_rows) {
        row.error->hide();
        setStyleProperty(row.input, "invalid", false);
    }
}

} // namespace pitwall

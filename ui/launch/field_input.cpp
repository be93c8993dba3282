#include "ui/launch/field_input.h"

#include "core/base/text.h"
#include "ui/kit/controls.h"
#include "ui/kit/form.h"

#include <QCheckBox>
#include <QComboBox>
#include <QLineEdit>
#include <QPlainTextEdit>

namespace pitwall {
namespace {

QWidget* widgetFor(const JobField& field) {
    using enum JobField::Shape;
    switch (field.shape) {
    case Line:
    case Words:
        return lineEdit(field.key, field.row.hint);
    case Choice:
        return editableChoice(field.key, field.row.hint);
    case Switch: {
        auto* option = new QCheckBox(field.row.hint);
        option->setObjectName(field.key);
        return option;
    }
    default:
        return codeEdit(field.key, field.row.hint, field.shape == Variables ? 7 : field.shape == Command ? 3 : 2);
    }
}

const char* textProperty(const QWidget* input) {
    return qobject_cast<const QPlainTextEdit*>(input) ? "plainText"
           : qobject_cast<const QComboBox*>(input)    ? "currentText"
                                                      : "text";
}

std::vector<std::string> trimmedLines(const QString& text) {
    auto lines = piecesOf(text, '\n');
    for (std::string& line : lines)
        line = std::string(trimmed(line));
    return lines;
}

} // namespace

FieldInput::FieldInput(const JobField& field, Form& form, const std::function<QLayout*(QWidget*)>& surround)
    : m_field(field), m_widget(widgetFor(field)) {
    form.addRow(field.row.title, m_widget, surround(m_widget));
}

QString FieldInput::text() const {
    return m_widget->property(textProperty(m_widget)).toString();
}

void FieldInput::setText(const QString& text) {
    m_widget->setProperty(textProperty(m_widget), text);
}

void FieldInput::setHint(const QString& hint) {
    const auto* choice = qobject_cast<QComboBox*>(m_widget);
    (choice ? choice->lineEdit() : m_widget)->setProperty("placeholderText", hint);
}

void FieldInput::offer(const std::vector<std::string>& choices) {
    offerChoices(static_cast<QComboBox*>(m_widget), choices);
}

void FieldInput::load(const JobEdit& edit) {
    if (auto* option = qobject_cast<QCheckBox*>(m_widget))
        return option->setChecked(edit.isOn(m_field.key));
    const char* separator = m_field.shape == JobField::Shape::Words ? ", " : "\n";
    setText(toQt(edit.text(m_field.key).value_or(join(edit.items(m_field), separator))));
    const auto given = edit.values.find(m_field.key);
    m_loaded = given == edit.values.end() ? std::nullopt : std::optional(given->second);
    m_loadedText = text();
}

void FieldInput::readInto(JobEdit& edit) const {
    using enum JobField::Shape;
    QString typed = text();
    if (const auto* option = qobject_cast<QCheckBox*>(m_widget))
        edit.values[m_field.key] = option->isChecked();
    else if (m_loaded && typed == m_loadedText)
        edit.values[m_field.key] = *m_loaded;
    else if (m_field.shape == Command || m_field.shape == Document)
        edit.values[m_field.key] = typed.toStdString();
    else if (m_field.shape == Words)
        edit.addItems(m_field, piecesOf(typed.replace(',', ' '), ' '));
    else if (m_field.shape == List)
        edit.addItems(m_field, trimmedLines(typed));
    else if (!m_field.isLine())
        edit.addItems(m_field, piecesOf(typed, '\n'));
    else if (!typed.trimmed().isEmpty())
        edit.values[m_field.key] = typed.trimmed().toStdString();
}

} // namespace pitwall

#pragma once

#include "core/base/result.h"

#include <QDialog>

#include <functional>

class QCheckBox;
class QLabel;
class QLineEdit;

namespace pitwall {

class Form;

/// A few rows and one action. It stays open, with the error, until that has worked, and deletes itself when it closes.
class FormDialog : public QDialog {
public:
    FormDialog(QWidget* parent, const QString& title, const QString& explanation, const QString& action);

    QLineEdit* addLine(const QString& title, const char* field, const QString& hint, const std::string& text = {});
    QCheckBox* addSwitch(const QString& text, const char* field, bool isOn);

    // Both may throw ErrorException.
    /// The action is disabled while `check` does.
    void checkAsTyped(std::function<void()> check);
    void openFor(std::function<void()> act);

    /// Until the next outcome.
    void setBusy();
    void showOutcome(const Status& outcome);

private:
    Form* m_form;
    QLabel* m_problem;
    QPushButton* m_act;
};

} // namespace pitwall

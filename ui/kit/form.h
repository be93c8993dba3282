#pragma once

#include "core/base/result.h"

#include <QObject>

#include <map>

class QBoxLayout;
class QLabel;
class QLayout;

namespace pitwall {

/// Builds labelled rows of inputs, and shows an error under the one whose field it names.
class Form : public QObject {
    Q_OBJECT
public:
    using QObject::QObject;

    /// Later rows go into the returned layout.
    QLayout* beginSection();
    /// The input's object name is its field. `content` is the row's layout, if there is more to it than the input.
    void addRow(const QString& title, QWidget* input, QLayout* content = nullptr);

    /// Returns the input that it was put under, or null if no row has that field.
    QWidget* showError(const Error& error);
    void clearErrors();
    void setRowVisible(const std::string& field, bool visible);

signals:
    void edited();

private:
    struct Row {
        QWidget* input;
        QLabel* error;
        QWidget* whole;
    };

    QBoxLayout* m_section = nullptr;
    std::map<std::string, Row> m_rows;
};

} // namespace pitwall

#pragma once

#include "core/input/job_edit.h"

#include <QString>
#include <functional>

class QLayout;
class QWidget;

namespace pitwall {

class Form;

/// The row of a form for one of a job's fields, whatever its shape. Its input is named after the field.
class FieldInput {
public:
    /// `surround` may give a layout that holds the input and more.
    FieldInput(const JobField& field, Form& form, const std::function<QLayout*(QWidget*)>& surround);

    const JobField& field() const { return m_field; }
    QString text() const;
    void setText(const QString& text);
    void setHint(const QString& hint);
    /// What has been typed stays.
    void offer(const std::vector<std::string>& choices);

    void load(const JobEdit& edit);
    /// A value that is left as it was loaded keeps its bytes, even those that are not text. Throws ErrorException.
    void readInto(JobEdit& edit) const;

private:
    const JobField& m_field;
    QWidget* m_widget;
    std::optional<FieldValue> m_loaded;
    QString m_loadedText;
};

} // namespace pitwall

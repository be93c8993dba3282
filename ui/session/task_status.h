#pragma once

#include "core/base/result.h"

#include <QWidget>

class QLabel;

namespace pitwall {

class LongTask;

/// A long task's progress with a button to cancel it, and then how it ended.
class TaskStatus : public QWidget {
public:
    explicit TaskStatus(LongTask& task);

    /// An empty text hides it.
    void display(const QString& text, const char* tone = "muted");
    void displayFailure(const Error& error);

private:
    LongTask& m_task;
    QLabel* m_text;
};

} // namespace pitwall

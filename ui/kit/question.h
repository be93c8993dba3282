#pragma once

#include <QString>
#include <functional>

class QWidget;

namespace pitwall {

struct Question {
    QString title;
    /// What follows from saying yes.
    QString consequence;
    /// The text of the button that says yes, which is named "confirm".
    QString action;
    /// Shown between the two, if there is more to see or to fill in.
    QWidget* content = nullptr;
    /// Of that button.
    const char* tone = "bad";
};

/// Asks before something that interrupts work, costs money or cannot be undone.
void confirm(QWidget* parent, const Question& question, std::function<void()> act);

} // namespace pitwall

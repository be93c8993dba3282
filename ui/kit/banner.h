#pragma once

#include <QFrame>

class QLabel;
class QPushButton;

namespace pitwall {

/// A message across the top of the window, with at most one thing to do about it.
class Banner : public QFrame {
    Q_OBJECT
public:
    Banner();
    /// An empty message hides it, and an empty action hides its button.
    void display(const QString& message, const QString& action);

signals:
    void activated();

private:
    QLabel* m_message;
    QPushButton* m_action;
};

} // namespace pitwall

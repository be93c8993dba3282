#pragma once

#include <QFrame>

class QComboBox;
class QLabel;

namespace pitwall {

class ElidedLabel;

/// A framed part of a page, under a title and its controls.
QFrame* panel(const QString& title, const QList<QWidget*>& controls, QWidget* content, int padding = 14);

QComboBox* choiceOf(const char* name, const QString& accessibleName, const QStringList& items);
/// A choice that reads as text, for a panel's heading.
QComboBox* plainChoice(const char* name, const QString& accessibleName, const QStringList& items);

/// One figure, between what it is and a word about it.
class StatTile : public QFrame {
public:
    StatTile(const QString& title, const char* name);
    /// `tone` is as for a label.
    void display(const QString& figure, const QString& caption, const char* tone = "");

private:
    QLabel* m_figure;
    ElidedLabel* m_caption;
};

} // namespace pitwall

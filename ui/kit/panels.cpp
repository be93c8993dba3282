#include "ui/kit/panels.h"

#include "ui/kit/controls.h"
#include "ui/kit/theme.h"

#include <QComboBox>

namespace pitwall {

QFrame* panel(const QString& title, const QList<QWidget*>& controls, QWidget* content, int padding) {
    QBoxLayout* top = row({heading(title, 1.05), Stretch{}}, 6, {14, 0, 10, 0});
    for (QWidget* control : controls)
        top->addWidget(control);
    auto* frame = new QFrame;
    frame->setProperty("panel", true);
    frame->setLayout(column({top, {column({content}, 0, {padding, 0, padding, 0}), 1}}, 6, {0, 10, 0, 8}));
    return frame;
}

QComboBox* choiceOf(const char* name, const QString& accessibleName, const QStringList& items) {
    auto* choice = new QComboBox;
    choice->setObjectName(name);
    choice->setAccessibleName(accessibleName);
    choice->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    choice->addItems(items);
    return choice;
}

QComboBox* plainChoice(const char* name, const QString& accessibleName, const QStringList& items) {
    QComboBox* choice = choiceOf(name, accessibleName, items);
    choice->setProperty("plain", true);
    choice->setFont(textFont(0.9));
    return choice;
}

StatTile::StatTile(const QString& title, const char* name)
    : m_figure(heading({}, 1.7)), m_caption(new ElidedLabel("muted")) {
    QLabel* top = label(title, "muted");
    for (QLabel* small : std::initializer_list<QLabel*>{top, m_caption})
        small->setFont(textFont(0.88));
    m_figure->setObjectName(name);
    m_figure->setAccessibleName(title);
    setProperty("panel", true);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    setLayout(column({top, m_figure, m_caption}, 1, {14, 9, 14, 9}));
}

void StatTile::display(const QString& figure, const QString& caption, const char* tone) {
    m_figure->setText(figure);
    setStyleProperty(m_figure, "tone", tone);
    m_caption->setFullText(caption);
}

} // namespace pitwall

#include "ui/kit/banner.h"

#include "ui/kit/controls.h"

namespace pitwall {

Banner::Banner() : m_message(wrappedLabel()), m_action(button({}, "bannerAction")) {
    setObjectName("banner");
    setLayout(row({{m_message, 1}, m_action}, 12, {14, 8, 8, 8}));
    connect(m_action, &QPushButton::clicked, this, &Banner::activated);
    hide();
}

void Banner::display(const QString& message, const QString& action) {
    m_message->setText(message);
    m_action->setText(action);
    m_action->setHidden(action.isEmpty());
    setHidden(message.isEmpty());
}

} // namespace pitwall

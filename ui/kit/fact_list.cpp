#include "ui/kit/fact_list.h"

#include "ui/kit/controls.h"

#include <QFormLayout>

namespace pitwall {

FactList::FactList() : m_rows(new QFormLayout(this)) {
    m_rows->setContentsMargins(0, 4, 8, 4);
    m_rows->setHorizontalSpacing(14);
}

void FactList::setFacts(const std::vector<std::pair<std::string, std::string>>& facts) {
    const int count = static_cast<int>(facts.size());
    while (m_rows->rowCount() > count)
        m_rows->removeRow(count);
    while (m_rows->rowCount() < count)
        m_rows->addRow(label({}, "muted"), wrappedLabel());
    for (int index = 0; const auto& [name, value] : facts) {
        static_cast<QLabel*>(m_rows->itemAt(index, QFormLayout::LabelRole)->widget())->setText(toQt(name));
        static_cast<QLabel*>(m_rows->itemAt(index++, QFormLayout::FieldRole)->widget())->setText(toQt(value));
    }
}

} // namespace pitwall

#pragma once

#include <QWidget>
#include <string>
#include <vector>

class QFormLayout;

namespace pitwall {

/// Labels and values. The widgets are kept between updates, so that a selection in one survives.
class FactList : public QWidget {
public:
    FactList();

    void setFacts(const std::vector<std::pair<std::string, std::string>>& facts);

private:
    QFormLayout* m_rows;
};

} // namespace pitwall

#pragma once

#include "core/model/device.h"

#include <QWidget>

class QComboBox;
class QLineEdit;

namespace pitwall {

/// Narrows the devices by target, model, state and name. It hides itself while there are only a few.
class DeviceFilter : public QWidget {
    Q_OBJECT

public:
    DeviceFilter();

    /// Brings the choices up to date, and returns the devices that pass.
    std::vector<const Device*> apply(const std::vector<Device>& devices);

signals:
    void changed();

private:
    bool passes(const Device& device) const;

    QLineEdit* m_name;
    QComboBox* m_target;
    QComboBox* m_model;
    QComboBox* m_state;
};

} // namespace pitwall

#include "ui/devices/device_filter.h"

#include "ui/kit/controls.h"
#include "ui/kit/theme.h"
#include <QComboBox>
#include <QLineEdit>
#include <QSignalBlocker>
#include <algorithm>
#include <set>

namespace pitwall {

namespace {

constexpr std::size_t fewDevices = 16;

// The other states are an amount of free memory, in GiB.
constexpr int anyState = 0;
constexpr int freeState = -1;
constexpr int troubledState = -2;

/// The first item stays, and so does the choice while it is still on offer.
void offer(QComboBox* choice, const std::set<std::string_view>& values) {
    QStringList wanted{choice->itemText(0)};
    QStringList present;
    for (const std::string_view value : values)
        wanted.append(toQt(value));
    for (int index = 0; index < choice->count(); ++index)
        present.append(choice->itemText(index));
    if (wanted == present)
        return;
    const QSignalBlocker notByTheUser(choice);
    const QString chosen = choice->currentText();
    choice->clear();
    choice->addItems(wanted);
    choice->setCurrentText(chosen);
}

bool isInState(const Device& device, int state) {
    const Readings& readings = device.readings;
    if (state == troubledState)
        return device.health != Health::Healthy && !device.unread;
    if (state == freeState)
        return device.isFree();
    return state == anyState || (readings.memoryTotalBytes && readings.memoryUsedBytes &&
                                 *readings.memoryTotalBytes - *readings.memoryUsedBytes >= state * gibibyte);
}

} // namespace

DeviceFilter::DeviceFilter()
    : m_name(lineEdit("deviceName", tr("Name"))), m_target(new QComboBox), m_model(new QComboBox),
      m_state(new QComboBox) {
    for (const auto& [choice, name, all] :
         {std::tuple(m_target, "deviceTarget", tr("All targets")), std::tuple(m_model, "deviceModel", tr("All models")),
          std::tuple(m_state, "deviceUse", tr("Any state"))}) {
        choice->setObjectName(name);
        choice->setAccessibleName(all);
        choice->setProperty("plain", true);
        choice->setSizeAdjustPolicy(QComboBox::AdjustToContents);
        choice->addItem(all, anyState);
        connect(choice, &QComboBox::currentIndexChanged, this, &DeviceFilter::changed);
    }
    m_state->addItem(tr("Free"), freeState);
    m_state->addItem(tr("In trouble"), troubledState);
    for (const int gibibytes : {8, 16, 24, 40, 70})
        m_state->addItem(tr("%1 GiB free").arg(gibibytes), gibibytes);
    m_name->setAccessibleName(tr("Filter the devices by name"));
    m_name->setProperty("compact", true);
    m_name->setFixedWidth(110);
    setFont(textFont(0.9));
    setLayout(row({m_target, m_model, m_state, m_name}, 6));
    connect(m_name, &QLineEdit::textChanged, this, &DeviceFilter::changed);
}

bool DeviceFilter::passes(const Device& device) const {
    const auto allows = [](const QComboBox* choice, const std::string& value) {
        return choice->currentIndex() == 0 || choice->currentText() == toQt(value);
    };
    return allows(m_target, device.target) && allows(m_model, device.name) &&
           isInState(device, m_state->currentData().toInt()) &&
           (m_name->text().isEmpty() || toQt(device.label()).contains(m_name->text().trimmed(), Qt::CaseInsensitive));
}

std::vector<const Device*> DeviceFilter::apply(const std::vector<Device>& devices) {
    std::set<std::string_view> targets;
    std::set<std::string_view> models;
    for (const Device& device : devices) {
        targets.insert(device.target);
        models.insert(device.name);
    }
    offer(m_target, targets);
    offer(m_model, models);
    m_target->setVisible(targets.size() > 1);
    m_model->setVisible(models.size() > 1);
    setVisible(devices.size() > fewDevices || targets.size() > 1);

    std::vector<const Device*> passing;
    for (const Device& device : devices) {
        if (isHidden() || passes(device))
            passing.push_back(&device);
    }
    return passing;
}

} // namespace pitwall

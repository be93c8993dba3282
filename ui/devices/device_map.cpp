#include "ui/devices/device_map.h"

#include "ui/devices/device_captions.h"
#include "ui/kit/controls.h"
#include "ui/kit/theme.h"
#include "ui/session/session.h"
#include "ui/session/status_colors.h"

#include <QHelpEvent>
#include <QToolTip>

namespace pitwall {

namespace {

constexpr int side = 13;
constexpr int pitch = side + 2;
constexpr int groupGap = 12;
constexpr int narrowestGroup = 8 * pitch;

std::string groupOf(const Device& device) {
    if (device.host && device.host != device.target)
        return device.target + ' ' + *device.host;
    return device.target == localTarget ? "This machine" : device.target;
}

} // namespace

DeviceMap::DeviceMap(const Session& session) : m_session(session) {
    setFocusPolicy(Qt::TabFocus);
    setFont(textFont(0.8));
    setAccessibleName(tr("Map of the devices"));
}

void DeviceMap::setDevices(std::vector<const Device*> devices) {
    m_devices = std::move(devices);
    m_focus = m_focus < m_devices.size() ? m_focus : 0;
    arrange();
}

void DeviceMap::resizeEvent(QResizeEvent*) {
    arrange();
}

void DeviceMap::arrange() {
    m_squares.clear();
    m_titles.clear();
    const bool allHere =
        std::ranges::all_of(m_devices, [](const Device* device) { return device->target == localTarget; });
    const int titleHeight = allHere ? 0 : fontMetrics().height() + 1;
    const int perRow = std::max(1, width() / pitch);
    QPoint corner;
    int bottom = 0;
    for (auto first = m_devices.begin(); first != m_devices.end();) {
        const std::string group = groupOf(**first);
        const auto end = std::find_if(first, m_devices.end(), [lead = *first](const Device* device) {
            return device->host != lead->host || device->target != lead->target;
        });
        const int count = static_cast<int>(end - std::exchange(first, end));
        const int groupWidth = std::max(narrowestGroup, std::min(count, perRow) * pitch);
        if (corner.x() > 0 && corner.x() + groupWidth > width())
            corner = {0, bottom + groupGap / 2};

        m_titles.emplace_back(QRect(corner, QSize(groupWidth, titleHeight)), toQt(group));
        for (int index = 0; index < count; ++index)
            m_squares.emplace_back(corner + QPoint(index % perRow * pitch, titleHeight + index / perRow * pitch),
                                   QSize(side, side));
        bottom = std::max(bottom, m_squares.back().bottom());
        corner.rx() += groupWidth + groupGap;
    }
    setFixedHeight(bottom + 3);
    update();
}

void DeviceMap::paintEvent(QPaintEvent* event) {
    QPainter painter(this);
    painter.setPen(colors().muted);
    for (const auto& [area, title] : m_titles) {
        if (area.intersects(event->rect()))
            painter.drawText(area, Qt::AlignTop, fontMetrics().elidedText(title, Qt::ElideMiddle, area.width()));
    }
    for (std::size_t index = 0; index < m_devices.size(); ++index) {
        if (m_squares[index].intersects(event->rect()))
            paintSquare(painter, *m_devices[index], m_squares[index]);
    }
    if (hasFocus() && !m_squares.empty()) {
        painter.setPen(colors().text);
        painter.drawRect(m_squares[m_focus].adjusted(-1, -1, 0, 0));
    }
}

// The shape tells the state too, for those who cannot tell the colours apart.
void DeviceMap::paintSquare(QPainter& painter, const Device& device, const QRect& square) const {
    const Health health = m_session.outage() ? Health::Unknown : device.health;
    const Job* holder = device.jobs.empty() ? nullptr : m_session.job(device.jobs.front());
    const QColor color = holder && !holder->own ? colors().muted : userCaption(device, m_session).color;
    if (health != Health::Healthy && (!device.unread || m_session.outage())) {
        painter.fillRect(square, health == Health::Unknown ? colors().border : colorOf(health));
        painter.setPen(health == Health::Unknown ? colors().muted : colors().window);
        painter.drawText(square, Qt::AlignCenter,
                         health == Health::Unknown  ? "?"
                         : health == Health::Faulty ? "×"
                                                    : "!");
    } else if (device.isFree()) {
        painter.setPen(color);
        painter.drawRect(square.adjusted(0, 0, -1, -1));
    } else if (device.jobs.empty() &&
               std::ranges::none_of(device.readings.knownProcesses(), &DeviceProcess::isForeign)) {
        painter.setPen(colors().muted);
        painter.drawText(square, Qt::AlignCenter, "–");
    } else {
        painter.fillRect(square, color);
    }
}

const Device* DeviceMap::deviceAt(QPoint position) const {
    const auto found = std::ranges::find_if(
        m_squares, [&](const QRect& square) { return square.adjusted(-1, -1, 1, 1).contains(position); });
    return found == m_squares.end() ? nullptr : m_devices[static_cast<std::size_t>(found - m_squares.begin())];
}

bool DeviceMap::event(QEvent* event) {
    if (event->type() != QEvent::ToolTip)
        return QWidget::event(event);
    const auto& help = static_cast<QHelpEvent&>(*event);
    QToolTip::showText(help.globalPos(), deviceTooltip(deviceAt(help.pos()), m_session), this);
    return true;
}

void DeviceMap::mouseReleaseEvent(QMouseEvent* event) {
    if (const Device* device = deviceAt(event->pos()))
        emit deviceChosen(device->id);
}

void DeviceMap::keyPressEvent(QKeyEvent* event) {
    const int key = event->key();
    if (key == Qt::Key_Left || key == Qt::Key_Right) {
        m_focus = (m_focus + (key == Qt::Key_Right ? 1 : m_devices.size() - 1)) % m_devices.size();
        setAccessibleDescription(deviceDescription(*m_devices[m_focus], m_session));
        update();
    } else if (key == Qt::Key_Return || key == Qt::Key_Enter || key == Qt::Key_Space) {
        emit deviceChosen(m_devices[m_focus]->id);
    } else {
        QWidget::keyPressEvent(event);
    }
}

} // namespace pitwall

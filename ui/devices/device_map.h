#pragma once

#include "core/model/device.h"

#include <QEvent>
#include <QKeyEvent>
#include <QMouseEvent>
#include <QPaintEvent>
#include <QPainter>
#include <QResizeEvent>
#include <QWidget>

namespace pitwall {

class Session;

/// Too many devices for cards: a small square for each, grouped by where they are.
class DeviceMap : public QWidget {
    Q_OBJECT

public:
    explicit DeviceMap(const Session& session);

    /// They are the session's own, so call it again whenever those change.
    void setDevices(std::vector<const Device*> devices);
    std::size_t deviceCount() const { return m_devices.size(); }

signals:
    void deviceChosen(const std::string& id);

private:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void paintSquare(QPainter& painter, const Device& device, const QRect& square) const;
    void arrange();
    const Device* deviceAt(QPoint position) const;

    const Session& m_session;
    std::vector<const Device*> m_devices;
    /// One for each device.
    std::vector<QRect> m_squares;
    std::vector<std::pair<QRect, QString>> m_titles;
    std::size_t m_focus = 0;
};

} // namespace pitwall

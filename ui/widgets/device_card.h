#pragma once

#include "core/model/device.h"

#include <QAbstractButton>

namespace pitwall {

class Session;

/// One device at a glance. Clicking it leads to its job, and its menu drains it or ignores what blocks it.
class DeviceCard : public QAbstractButton {
    Q_OBJECT
public:
    explicit DeviceCard(Session& session);

    void setDevice(const Device& device);
    const Device& device() const { return m_device; }
    QSize sizeHint() const override;

private:
    struct Caption {
        QString text;
        QColor color;
    };

    void paintEvent(QPaintEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;
    void paintSparkline(QPainter& painter, const QRectF& area, const QColor& color) const;
    Caption status() const;
    Caption user() const;
    QString description() const;

    Session& m_session;
    Device m_device;
};

} // namespace pitwall

#pragma once

#include "core/model/timeline.h"

#include <QAbstractButton>
#include <QColor>
#include <QContextMenuEvent>
#include <QPaintEvent>

class QPainter;

namespace pitwall {

class Session;

/// One device at a glance. Clicking it leads to its job or its details; its menu drains it or ignores a process.
class DeviceCard : public QAbstractButton {
    Q_OBJECT
public:
    /// `recentLoad` holds the utilisation of the last two minutes.
    DeviceCard(Session& session, const Timeline& recentLoad);

    void setDevice(const Device& device);
    const Device& device() const { return m_device; }
    /// A small one has only its name, its load and its holder.
    void setSmall(bool isSmall);
    QSize sizeWhen(bool isSmall) const;
    QSize sizeHint() const override { return sizeWhen(m_isSmall); }

signals:
    void detailsRequested();

private:
    void paintEvent(QPaintEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;
    void paintSmall(QPainter& painter, const QColor& tint) const;
    void paintSparkline(QPainter& painter, const QRectF& area, const QColor& color) const;

    Session& m_session;
    const Timeline& m_recentLoad;
    Device m_device;
    bool m_isSmall = false;
};

} // namespace pitwall

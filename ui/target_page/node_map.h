#pragma once

#include "core/model/device.h"

#include <QBrush>
#include <QWidget>

#include <set>

namespace pitwall {

class Session;

/// A row for each node of a target, with a cell for each of its devices.
class NodeMap : public QWidget {
    Q_OBJECT

public:
    enum class Colouring { Load, Memory, User, Health };

    explicit NodeMap(const Session& session);

    /// They are the session's own, so call it again whenever those change. `idle` are the ids to be marked so.
    void setDevices(std::vector<const Device*> devices, std::set<std::string> idle);
    void setColouring(Colouring colouring);
    QString legend() const;

signals:
    void deviceChosen(const std::string& id);
    /// The keyboard has moved to that place.
    void focusMoved(QPoint place);

private:
    /// Of one node. One with many devices has several.
    struct Row {
        std::size_t first = 0;
        std::size_t count = 0;
        bool continues = false;
    };

    struct Cell {
        QString text;
        QColor ink;
        QBrush fill;
        QColor edge = Qt::transparent;
    };

    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

    int pitch() const;
    QRect cellRect(std::size_t row, std::size_t place) const;
    const Device* deviceAt(QPoint position) const;
    std::string ownerOf(const Device& device) const;
    Cell cellOf(const Device& device) const;
    void paintRemark(QPainter& painter, const Row& row, const QRect& room) const;

    const Session& m_session;
    std::vector<const Device*> m_devices;
    std::set<std::string> m_idle;
    std::vector<Row> m_rows;
    std::size_t m_widestRow = 1;
    int m_nameWidth = 0;
    int m_modelWidth = 0;
    Colouring m_colouring = Colouring::Load;
    std::size_t m_focus = 0;
};

} // namespace pitwall

#include "ui/target_page/node_map.h"

#include "core/display/target_load.h"
#include "ui/devices/device_captions.h"
#include "ui/kit/controls.h"
#include "ui/kit/theme.h"
#include "ui/session/session.h"
#include "ui/session/status_colors.h"

#include <QHelpEvent>
#include <QKeyEvent>
#include <QPainter>
#include <QToolTip>

#include <span>

namespace pitwall {
namespace {

constexpr std::size_t mostCellsInRow = 16;
constexpr int cellGap = 4;

std::string nodeNameOf(const Device& device) {
    return device.node ? device.node->shortName() : device.host.value_or("here");
}

/// Without the words that every model of a vendor has.
QString briefModel(const Device& device) {
    return toQt(device.name).remove("NVIDIA ").remove("NVIDIA-").remove("AMD Instinct ").remove("GeForce ");
}

/// "ada.lovelace" is "al", and "ada" stays whole.
QString initials(const QString& user) {
    QString letters;
    for (const QString& part : QString(user).replace('_', '.').replace('-', '.').split('.', Qt::SkipEmptyParts))
        letters += part.front();
    return (letters.size() > 1 ? letters : user).left(3);
}

QColor blended(const QColor& from, const QColor& to, double share) {
    const auto mix = [share](float first, float second) {
        return first + (second - first) * static_cast<float>(share);
    };
    return QColor::fromRgbF(mix(from.redF(), to.redF()), mix(from.greenF(), to.greenF()),
                            mix(from.blueF(), to.blueF()));
}

} // namespace

NodeMap::NodeMap(const Session& session) : m_session(session) {
    setFocusPolicy(Qt::TabFocus);
    setAccessibleName(tr("Nodes and their devices"));
}

void NodeMap::setDevices(std::vector<const Device*> devices, std::set<std::string> idle) {
    m_devices = std::move(devices);
    m_idle = std::move(idle);
    m_focus = m_focus < m_devices.size() ? m_focus : 0;
    m_rows.clear();
    m_widestRow = 1;
    const Device* longestName = nullptr;
    const Device* longestModel = nullptr;
    for (std::size_t index = 0; index < m_devices.size(); ++index) {
        const Device& device = *m_devices[index];
        const bool isSameNode = index > 0 && !device.node && device.host == m_devices[index - 1]->host;
        if (!isSameNode || m_rows.back().count == mostCellsInRow || device.name != m_devices[index - 1]->name) {
            m_rows.push_back({index, 0, isSameNode});
            longestName =
                longestName && nodeNameOf(*longestName).size() >= nodeNameOf(device).size() ? longestName : &device;
            longestModel = longestModel && longestModel->name.size() >= device.name.size() ? longestModel : &device;
        }
        m_widestRow = std::max(m_widestRow, ++m_rows.back().count);
    }
    m_nameWidth = longestName ? fontMetrics().horizontalAdvance(toQt(nodeNameOf(*longestName))) + 16 : 0;
    m_modelWidth = longestModel ? QFontMetrics(textFont(0.84)).horizontalAdvance(briefModel(*longestModel)) + 18 : 0;
    setMinimumHeight(std::max(pitch() * static_cast<int>(m_rows.size()), pitch()));
    update();
}

void NodeMap::setColouring(Colouring colouring) {
    m_colouring = colouring;
    update();
}

QString NodeMap::legend() const {
    const QString hatched = tr("A held card with no reading is hatched, and is neither working nor idle.");
    return std::array{tr("Load in %. ") + hatched, tr("Memory in use, in %. ") + hatched,
                      tr("Each user has a colour, and yours are blue."),
                      tr("✓ healthy    ! degraded    × faulty    ? unknown. A card with no reading is hatched.")}
        .at(static_cast<std::size_t>(m_colouring));
}

int NodeMap::pitch() const {
    return fontMetrics().height() + 12;
}

QRect NodeMap::cellRect(std::size_t row, std::size_t place) const {
    const int left = std::min(m_nameWidth, width() / 4) + std::min(m_modelWidth, width() / 5);
    const int text = fontMetrics().height();
    const int step = std::clamp((width() - left - text * 9) / static_cast<int>(m_widestRow), text * 3 / 2 + cellGap,
                                text * 5 / 2 + cellGap);
    return {left + step * static_cast<int>(place), pitch() * static_cast<int>(row) + 2, step - cellGap,
            pitch() - cellGap - 1};
}

const Device* NodeMap::deviceAt(QPoint position) const {
    const auto row = static_cast<std::size_t>(position.y() / pitch());
    for (std::size_t place = 0; row < m_rows.size() && place < m_rows[row].count; ++place) {
        if (cellRect(row, place).contains(position))
            return m_devices[m_rows[row].first + place];
    }
    return nullptr;
}

/// Empty if that is not known.
std::string NodeMap::ownerOf(const Device& device) const {
    for (const JobId id : device.jobs) {
        if (const Job* job = m_session.job(id))
            return job->shownOwner();
    }
    for (const DeviceProcess& process : device.readings.knownProcesses()) {
        if (process.isForeign())
            return process.own ? "you" : process.owner.value_or("");
    }
    return {};
}

NodeMap::Cell NodeMap::cellOf(const Device& device) const {
    const Colors& theme = colors();
    const Cell hatched{{}, theme.muted, QBrush(theme.disabled(), Qt::BDiagPattern), theme.border};
    const auto solid = [&](const QString& text, const QColor& color) { return Cell{text, theme.onAccent, color}; };
    if (m_session.outage())
        return hatched;
    if (m_colouring == Colouring::Health) {
        if (device.health == Health::Unknown)
            return device.unread ? hatched : Cell{"?", theme.muted, theme.border};
        return solid(device.health == Health::Healthy  ? "✓"
                     : device.health == Health::Faulty ? "×"
                                                       : "!",
                     colorOf(device.health));
    }
    if (!isHeld(device))
        return device.isFree() ? Cell{tr("free"), theme.muted, Qt::NoBrush, theme.border}
                               : Cell{"–", theme.muted, blended(theme.panel, theme.border, 0.5)};
    if (m_colouring == Colouring::User) {
        const std::string owner = ownerOf(device);
        const auto other =
            static_cast<qsizetype>(1 + stableHash(owner) % static_cast<std::size_t>(theme.jobs.size() - 1));
        return owner.empty() ? Cell{"?", theme.muted, theme.border}
                             : solid(initials(toQt(owner)), theme.jobs[owner == "you" ? 0 : other]);
    }
    const Readings& readings = device.readings;
    auto percent = readings.utilizationPercent;
    if (m_colouring == Colouring::Memory)
        percent = readings.memoryUsedBytes && readings.memoryTotalBytes > 0
                      ? std::optional(100.0 * static_cast<double>(*readings.memoryUsedBytes) /
                                      static_cast<double>(readings.memoryTotalBytes.value_or(1)))
                      : std::nullopt;
    if (!percent)
        return hatched;
    const QString text = QString::number(*percent, 'f', 0);
    if (m_idle.contains(device.id))
        return {text, theme.warning, blended(theme.panel, theme.idle, 0.25), theme.warning};
    const double share = 0.12 + 0.88 * std::min(*percent, 100.0) / 100;
    const QColor fill = blended(theme.panel, theme.accent, share);
    const auto contrast = [&](const QColor& ink) { return std::abs(qGray(ink.rgb()) - qGray(fill.rgb())); };
    return {text, contrast(theme.onAccent) > contrast(theme.text) ? theme.onAccent : theme.text, fill};
}

/// What is wrong with the node, or else who is on it.
void NodeMap::paintRemark(QPainter& painter, const Row& row, const QRect& room) const {
    QStringList owners;
    const Device* troubled = nullptr;
    const auto devices = std::span(m_devices).subspan(row.first, row.count);
    for (const Device* device : devices) {
        if (const std::string owner = ownerOf(*device); !owner.empty())
            owners.append(toQt(owner));
        if (!troubled && device->health != Health::Healthy && !device->unread && device->healthReason)
            troubled = device;
    }
    owners.removeDuplicates();
    const bool isOurs = owners.contains("you") && !troubled;
    painter.setFont(textFont(0.86, isOurs ? QFont::DemiBold : QFont::Normal));
    painter.setPen(troubled ? colorOf(troubled->health) : isOurs ? colors().text : colors().muted);
    QString text = owners.join(", ");
    if (troubled) {
        const bool areAllAlike = row.count > 1 && std::ranges::all_of(devices, [&](const Device* device) {
                                     return device->healthReason == troubled->healthReason;
                                 });
        const std::string subject =
            areAllAlike ? "Each" : fmt::format("{} {}", troubled->isGpu() ? "GPU" : "TPU", troubled->index);
        text = toQt(fmt::format("{} {}", subject, troubled->healthReason.value_or("")));
    }
    painter.drawText(room, Qt::AlignVCenter, painter.fontMetrics().elidedText(text, Qt::ElideRight, room.width()));
}

void NodeMap::paintEvent(QPaintEvent* event) {
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    const auto end = std::min(m_rows.size(), static_cast<std::size_t>(event->rect().bottom() / pitch() + 1));
    for (auto index = static_cast<std::size_t>(event->rect().top() / pitch()); index < end; ++index) {
        const Row& row = m_rows[index];
        const Device& lead = *m_devices[row.first];
        const QRect first = cellRect(index, 0);
        const int nameEnd = std::min(m_nameWidth, width() / 4);
        const auto write = [&](const QString& text, int left, int right, double scale, const QColor& ink) {
            painter.setFont(textFont(scale));
            painter.setPen(ink);
            painter.drawText(QRect(left, first.top(), right - left, first.height()), Qt::AlignVCenter,
                             painter.fontMetrics().elidedText(text, Qt::ElideMiddle, right - left - 6));
        };
        write(row.continues ? QString() : toQt(nodeNameOf(lead)), 0, nameEnd, 1, colors().text);
        write(briefModel(lead), nameEnd, first.left(), 0.84, colors().muted);

        painter.setFont(textFont(0.8, QFont::Medium));
        for (std::size_t place = 0; place < row.count; ++place) {
            const Cell cell = cellOf(*m_devices[row.first + place]);
            const QRectF area = QRectF(cellRect(index, place)).adjusted(0.5, 0.5, -0.5, -0.5);
            painter.setPen(hasFocus() && m_focus == row.first + place ? QPen(colors().text, 2) : QPen(cell.edge));
            painter.setBrush(cell.fill);
            painter.drawRoundedRect(area, 4, 4);
            painter.setPen(cell.ink);
            painter.drawText(area, Qt::AlignCenter, cell.text);
        }
        const int left = cellRect(index, m_widestRow).left() + 8;
        paintRemark(painter, row, QRect(left, first.top(), width() - left, first.height()));
    }
    if (m_rows.empty()) {
        painter.setPen(colors().muted);
        painter.drawText(rect(), Qt::AlignCenter, tr("No GPU or TPU is known here."));
    }
}

bool NodeMap::event(QEvent* event) {
    if (event->type() != QEvent::ToolTip)
        return QWidget::event(event);
    const auto& help = static_cast<QHelpEvent&>(*event);
    QToolTip::showText(help.globalPos(), deviceTooltip(deviceAt(help.pos()), m_session), this);
    return true;
}

void NodeMap::mouseReleaseEvent(QMouseEvent* event) {
    if (const Device* device = deviceAt(event->pos()))
        emit deviceChosen(device->id);
}

void NodeMap::keyPressEvent(QKeyEvent* event) {
    const int key = event->key();
    if (m_rows.empty() ||
        !QList<int>{Qt::Key_Left, Qt::Key_Right, Qt::Key_Up, Qt::Key_Down, Qt::Key_Return, Qt::Key_Enter, Qt::Key_Space}
             .contains(key))
        return QWidget::keyPressEvent(event);
    if (key == Qt::Key_Return || key == Qt::Key_Enter || key == Qt::Key_Space)
        return emit deviceChosen(m_devices[m_focus]->id);

    auto row = std::ranges::upper_bound(m_rows, m_focus, {}, &Row::first) - 1;
    std::size_t place = m_focus - row->first;
    row += key == Qt::Key_Down && row + 1 != m_rows.end() ? 1 : key == Qt::Key_Up && row != m_rows.begin() ? -1 : 0;
    place = std::min(key == Qt::Key_Right               ? place + 1
                     : key == Qt::Key_Left && place > 0 ? place - 1
                                                        : place,
                     row->count - 1);
    m_focus = row->first + place;
    setAccessibleDescription(deviceDescription(*m_devices[m_focus], m_session));
    emit focusMoved(cellRect(static_cast<std::size_t>(row - m_rows.begin()), place).center());
    update();
}

} // namespace pitwall

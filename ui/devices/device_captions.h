#pragma once

#include "core/model/device.h"

#include <QColor>

namespace pitwall {

// A device in a few words, the same on its card and on the map.

class Session;

struct Caption {
    QString text;
    QColor color;
};

Caption healthCaption(const Device& device);
/// Who holds it, why it takes no job, or "Free".
Caption userCaption(const Device& device, const Session& session);
/// "72 % · 14 min left · loss 0.214" for the first of its jobs that trains, or nothing.
QString trainingCaption(const Device& device, const Session& session);
/// All of it, for a tooltip or a screen reader.
QString deviceDescription(const Device& device, const Session& session);

/// Empty for null.
QString deviceTooltip(const Device* device, const Session& session);

} // namespace pitwall

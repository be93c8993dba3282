#pragma once

#include "core/system/file.h"

namespace pitwall {

/// Advisory locks on devices, seen by every user's engine on this host and held until this object or its process ends.
///
/// They are byte-range locks on the /dev folder itself: anyone can open it, and there is no file that could be
/// deleted or created with the wrong rights. A device is a range, in which each engine read-locks a byte of its own,
/// so that one engine's jobs can share a card.
class DeviceLocks {
public:
    /// `owner` tells engines apart.
    explicit DeviceLocks(std::string_view owner);

    /// False if another engine has it too. The caller must then give up and destroy this object.
    bool acquire(std::string_view device);
    bool heldByAnother(std::string_view device) const;

private:
    Fd m_file;
    std::int64_t m_ownByte;
};

} // namespace pitwall

#include "core/process/device_locks.h"

#include "core/base/text.h"

#include <fcntl.h>

namespace pitwall {
namespace {

constexpr std::int64_t rangeSize = std::int64_t{1} << 31;

/// Never the first or last of a range, so that there is always something on both sides of it.
std::int64_t slotFor(std::string_view name) {
    return 1 + static_cast<std::int64_t>(stableHash(name) % (rangeSize - 2));
}

} // namespace

DeviceLocks::DeviceLocks(std::string_view owner)
    : m_file(openFile("/dev", O_RDONLY | O_DIRECTORY)), m_ownByte(slotFor(owner)) {}

bool DeviceLocks::acquire(std::string_view device) {
    // Lock first and look second: two engines that race may both back off, but cannot both go on.
    flock own{.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = slotFor(device) * rangeSize + m_ownByte, .l_len = 1};
    fcntl(m_file.get(), F_OFD_SETLK, &own);
    return !heldByAnother(device);
}

bool DeviceLocks::heldByAnother(std::string_view device) const {
    const auto isLocked = [&](std::int64_t from, std::int64_t to) {
        flock probe{
            .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = slotFor(device) * rangeSize + from, .l_len = to - from};
        return fcntl(m_file.get(), F_OFD_GETLK, &probe) == 0 && probe.l_type != F_UNLCK;
    };
    return isLocked(0, m_ownByte) || isLocked(m_ownByte + 1, rangeSize);
}

} // namespace pitwall

#include "core/system/frame.h"

#include "core/base/text.h"
#include "core/system/log.h"

#include <fmt/format.h>

#include <unistd.h>

#include <algorithm>

namespace pitwall {

void Frame::logAsDropped(const Error& why) const {
    logLine(fmt::format("dropped a '{}' frame of {} bytes: {}", abbreviated(kind, 40), body.size(), why.message));
}

FrameReader::Fill FrameReader::fillFrom(int descriptor) {
    std::array<char, 65536> bytes;
    const ssize_t size = ::read(descriptor, bytes.data(), bytes.size());
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return Fill::Nothing;
    if (size <= 0)
        return Fill::Ended;
    if (m_buffer.size() - m_consumed > maxFrameBytes) {
        logLine(fmt::format("ended a connection whose frame was longer than {} bytes", maxFrameBytes));
        return Fill::Ended;
    }
    append({bytes.data(), static_cast<std::size_t>(size)});
    return Fill::More;
}

std::optional<Frame> FrameReader::next() {
    const auto end = m_buffer.find('\n', m_searched);
    if (end == std::string::npos) {
        m_buffer.erase(0, std::exchange(m_consumed, 0));
        m_searched = m_buffer.size();
        return std::nullopt;
    }
    const std::string_view line = std::string_view(m_buffer).substr(m_consumed, end - m_consumed);
    const auto space = std::min(line.find(' '), line.size());
    m_searched = m_consumed = end + 1;
    return Frame{std::string(line.substr(0, space)), std::string(line.substr(space))};
}

std::optional<Frame> FrameReader::read(int descriptor) {
    for (;;) {
        if (auto frame = next())
            return frame;
        if (fillFrom(descriptor) == Fill::Ended)
            return std::nullopt;
    }
}

} // namespace pitwall

#pragma once

#include "core/base/json.h"

#include <optional>

namespace pitwall {

inline constexpr std::size_t maxFrameBytes = std::size_t{128} << 20;

/// The unit of every conversation between Pitwall's processes: a word, a space, a JSON value and a newline.
struct Frame {
    std::string kind;
    std::string body;

    /// The body, if this frame is of that message's kind and reads as one. One that does not is logged.
    template <class Message>
    std::optional<Message> as() const {
        if (kind != Message::kind)
            return std::nullopt;
        auto message = decode<Message>(body);
        if (message)
            return std::move(*message);
        logAsDropped(message.error());
        return std::nullopt;
    }
    void logAsDropped(const Error& why) const;
};

template <class Body>
std::string frameText(std::string_view kind, const Body& body, Vocabulary vocabulary = Vocabulary::Current) {
    return std::string(kind) + ' ' + encode(body, vocabulary) + '\n';
}

template <class Message>
std::string frameText(const Message& message) {
    return frameText(Message::kind, message);
}

/// Cuts a byte stream into frames.
class FrameReader {
public:
    enum class Fill { More, Nothing, Ended };

    /// One read from the descriptor. A frame past the size limit ends the stream.
    Fill fillFrom(int descriptor);
    void append(std::string_view bytes) { m_buffer += bytes; }
    bool isEmpty() const { return m_consumed == m_buffer.size(); }
    std::optional<Frame> next();
    /// The next frame from a blocking descriptor, or nothing when the stream ends.
    std::optional<Frame> read(int descriptor);

private:
    std::string m_buffer;
    std::size_t m_consumed = 0;
    std::size_t m_searched = 0;
};

} // namespace pitwall

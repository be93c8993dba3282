#pragma once

#include "core/system/frame.h"

#include <functional>

namespace pitwall {

/// For an answer that is too long for one frame. Its parts go ahead of it.
struct Outlet {
    std::function<void(std::string_view frame)> sendFrame;
    /// The next part should then wait, or it would only pile up here.
    std::function<bool()> isBehind;

    template <class Part>
    void send(const Part& part) const {
        sendFrame(frameText(part));
    }
};

} // namespace pitwall

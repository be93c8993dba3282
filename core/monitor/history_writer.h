#pragma once

#include "core/monitor/store_lane.h"
#include "core/protocol/health_messages.h"
#include "core/store/history_store.h"

namespace pitwall {

/// Keeps history.db off the event loop. Writes and reads happen in the order of the calls.
class HistoryWriter {
public:
    HistoryWriter(EventLoop& loop, const std::string& path);

    struct Second {
        TimePoint time;
        Measurements measurements;
        std::vector<Span> spans;
        Bytes sizeLimit = HistoryStore::usualSizeLimit;
        /// Without this the history is saved once a minute.
        bool saves = false;
    };
    void record(Second second);
    /// It is written along with the next second or read.
    void addSpan(Span span);
    void read(const HistoryRequest& request, Receiver<Timeline> done);
    /// It blocks, and is for when the event loop has stopped.
    void finish();

    /// Why history is being lost, if it is.
    std::optional<std::string> problem() const;

private:
    void catchUp();

    std::optional<std::string> m_problem;
    StoreLane<HistoryStore> m_lane;
};

} // namespace pitwall

#pragma once

#include "core/system/log.h"

#include <QPointer>
#include <QThreadPool>

namespace pitwall {

/// Does blocking work, one piece at a time, so that the window's thread never waits on a disk or the engine.
class Worker : public QObject {
public:
    Worker() { m_thread.setMaxThreadCount(1); }
    ~Worker() override { finish(); }

    /// `work` may throw anything. `done` gets a Result on the window's thread, unless `context` has gone by then.
    template <class Work, class Receiver>
    void run(QObject* context, Work work, Receiver done) {
        m_thread.start([this, guard = QPointer(context), work = std::move(work), done = std::move(done)]() mutable {
            auto outcome = guarded("working for the window", work);
            QMetaObject::invokeMethod(this, [guard, done, result = std::move(outcome)]() mutable {
                if (guard)
                    done(std::move(result));
            });
        });
    }

    /// Returns whether all that was asked for has been done.
    bool finish(int timeoutMs = -1) { return m_thread.waitForDone(timeoutMs); }

private:
    QThreadPool m_thread;
};

} // namespace pitwall

#pragma once

#include "ui/session/session.h"
#include <stop_token>

namespace pitwall {

/// Work that may take minutes, on a thread of its own. Destroying it cancels the work and waits for that.
class LongTask : public QObject {
    Q_OBJECT

public:
    class Context {
    public:
        Context(LongTask& task, std::stop_token cancellation, Submitter inherited)
            : stop(std::move(cancellation)), submitter(std::move(inherited)), m_task(task) {}

        /// Takes a sentence, and the share that is done if that is known.
        void progress(const std::string& text, std::optional<double> share) const {
            emit m_task.progressed(QString::fromStdString(text), share.value_or(-1));
        }

        std::stop_token stop;
        /// What jobs inherit from this window.
        Submitter submitter;

    private:
        LongTask& m_task;
    };

    explicit LongTask(Session& session) : m_session(session) {}
    ~LongTask() override { cancel(); }

    /// `work` gets a Context, and may throw. `done` gets a Result on the window's thread.
    template <class Work, class Receiver>
    void start(Work work, Receiver done) {
        m_stop = {};
        setRunning(true);
        const auto task = [this, work, stop = m_stop.get_token(), submitter = m_session.submitter()] {
            return work(Context(*this, stop, submitter.get()));
        };
        m_worker.run(this, task, [this, done](auto result) {
            setRunning(false);
            done(std::move(result));
        });
    }

    void cancel() { m_stop.request_stop(); }
    bool wasCancelled() const { return m_stop.stop_requested(); }
    bool isRunning() const { return m_running; }

signals:
    void runningChanged(bool running);
    /// It comes from the work's thread. `share` is negative when it is not known.
    void progressed(const QString& text, double share);

private:
    void setRunning(bool running) { emit runningChanged(m_running = running); }

    Session& m_session;
    std::stop_source m_stop;
    bool m_running = false;
    Worker m_worker;
};

} // namespace pitwall

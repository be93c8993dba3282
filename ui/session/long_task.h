#pragma once

#include "ui/session/session.h"
#include <stop_token>

namespace pitwall {

/// Work that may take minutes, on a thread of its own. Destroying it cancels the work and waits for that.
class LongTask : public QObject {
    Q_OBJECT

public:
    struct Context {
        std::stop_token stop;
        /// What jobs inherit from this window.
        Submitter submitter;
        /// Takes a sentence, and the share that is done if that is known.
        std::function<void(const std::string&, std::optional<double>)> progress;
    };

    explicit LongTask(Session& session) : m_session(session) {}
    ~LongTask() override { cancel(); }

    /// `work` gets a Context, and may throw ErrorException. `done` gets a Result on the window's thread.
    template <class Work, class Receiver>
    void start(Work work, Receiver done) {
        m_stop = {};
        setRunning(true);
        const auto progress = [this](const std::string& text, std::optional<double> share) {
            emit progressed(QString::fromStdString(text), share.value_or(-1));
        };
        m_session.perform(
            this, [](Client&, const Submitter& submitter) { return submitter; },
            [=, this](const Result<Submitter>& submitter) {
                m_worker.run(
                    this,
                    [work, context = Context{m_stop.get_token(), *submitter, progress}] {
                        return tryCall([&] { return work(context); });
                    },
                    [this, done](auto result) {
                        setRunning(false);
                        done(std::move(result));
                    });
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

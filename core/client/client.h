#pragma once

#include "core/protocol/job_messages.h"
#include "core/system/file.h"
#include "core/system/frame.h"
#include "core/system/state_paths.h"

#include <functional>
#include <mutex>

namespace pitwall {

/// Starts an engine in the background and returns once it listens, or once it finds that another one is there.
Status startHeadlessEngine(const StatePaths& paths);

/// The one way to talk to an engine, for the window and the command line alike. It blocks.
class Client {
public:
    using EngineStarter = std::function<Status(const StatePaths&)>;

    explicit Client(StatePaths paths, EngineStarter startEngine = startHeadlessEngine);

    /// Starts an engine if there is none, and asks again if the engine goes away before it answers.
    template <class Request>
    Result<typename Request::Reply> call(const Request& request) {
        const auto body = exchange(frameText(request));
        if (!body)
            return body.error();
        return decode<typename Request::Reply>(*body);
    }

    using NoticeReceiver = std::function<void(const Frame&)>;

    /// Asks once, over the present connection. Nothing if that ends first; a refusal throws ErrorException.
    template <class Request>
    std::optional<typename Request::Reply> callConnected(const Request& request, const NoticeReceiver& onNotice = {}) {
        auto body = exchangeOnce(frameText(request), onNotice);
        return body ? std::optional(decode<typename Request::Reply>(std::move(*body).orThrow()).orThrow())
                    : std::nullopt;
    }

    /// It is called every few seconds while a request has no answer, with the reason if that is the engine's fault. A
    /// failure gives the request up.
    using SilenceWatcher = std::function<Status(const std::optional<std::string>& problem)>;
    void watchSilence(SilenceWatcher watcher) { m_onSilence = std::move(watcher); }

    const StatePaths& paths() const { return m_paths; }
    /// Connects if an engine is running. Starts nothing.
    bool attach();
    /// The next notice after a `WatchRequest`, or nothing when the engine has gone.
    std::optional<Frame> nextNotice();
    /// Whether the last connection ended because the user stopped the engine.
    bool engineWasStopped() const { return m_engineWasStopped; }
    /// Between requests: lets the next one start an engine, even if the last was stopped on purpose.
    void forgetEndedConnection();
    /// Makes the current call and all later ones fail. It may be called from any thread.
    void interrupt();

private:
    Result<std::string> exchange(const std::string& request);
    std::optional<Result<std::string>> exchangeOnce(const std::string& request, const NoticeReceiver& onNotice);
    Status awaitAnswer();
    std::optional<std::string> whyUnanswered() const;
    Status connect();
    bool isInterrupted();
    void setSocket(Fd socket);

    StatePaths m_paths;
    EngineStarter m_startEngine;
    SilenceWatcher m_onSilence;
    FrameReader m_reader;
    bool m_engineWasStopped = false;

    std::mutex m_mutex;
    Fd m_socket;
    bool m_interrupted = false;
};

/// Throws ErrorException, also if the id is a sweep's.
Job fetchJob(Client& client, const std::string& id);
Selection selectionOf(const std::vector<JobId>& jobs);

} // namespace pitwall

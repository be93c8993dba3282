#pragma once

#include "core/protocol/cluster_messages.h"
#include "core/system/file.h"
#include "core/system/frame.h"
#include "core/targets/cluster/shell.h"

#include <functional>

namespace pitwall {

/// A conversation with the engine of an SSH host, through a bridge that ssh runs there.
class RemoteEngine {
public:
    using NoticeSink = std::function<void(const Frame&)>;

    /// Copies the programs there if they are missing, and starts the engine. `BadInput` means that they cannot run
    /// there, and `Failed` that the host cannot be reached.
    RemoteEngine(const ClusterDriver::Context& context, Shell& shell, NoticeSink onNotice);
    ~RemoteEngine();

    /// A refusal is `BadInput` if the engine said so. After any other failure the conversation may be over.
    template <class Request>
    typename Request::Reply call(const Request& request) {
        return decode<typename Request::Reply>(exchange(frameText(request))).orThrow();
    }

    /// False too once the other end has hung up, which may be long after the last call.
    bool isOpen() const;
    const Submitter& submitter() const { return m_greeting.submitter; }

private:
    std::string install();
    void start(const std::string& folder);
    std::string exchange(const std::string& request);
    Frame nextFrame(std::string_view& unsent, Duration deadline);
    /// Ends ssh, and returns what it said.
    ToolOutput hangUp();

    const ClusterDriver::Context& m_context;
    Shell& m_shell;
    NoticeSink m_onNotice;
    int m_pid = 0;
    Fd m_socket;
    Fd m_errors;
    FrameReader m_reader;
    BridgeGreeting m_greeting;
};

/// The other end: joins standard input and output to this host's engine, and returns when either closes.
Status runBridge(const StatePaths& paths);

} // namespace pitwall

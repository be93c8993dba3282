#include "core/queue/port_forwards.h"

#include "core/model/web_address.h"
#include "core/system/spawn.h"
#include "core/system/tcp_port.h"
#include "core/system/unix_socket.h"

#include <sys/mman.h>

namespace pitwall {
namespace {

using namespace std::chrono_literals;

constexpr Duration timeToOpen = 15s;
constexpr Duration pauseBetweenTries = 5s;
constexpr std::size_t mostTunnels = 64;

} // namespace

int PortForwards::freePort() const {
    std::set<int> taken;
    for (const auto& [key, tunnel] : m_tunnels)
        taken.insert(tunnel.portHere);
    return chooseFreePort(taken);
}

void PortForwards::open(JobId job, int port, Receiver<Forwarded> done) {
    if (port < 1 || port > highestPort)
        return done(badInput(fmt::format("a port is a number from 1 to {}", highestPort)));
    if (m_tunnels.size() >= mostTunnels && !m_tunnels.contains({job, port}))
        return done(failure(fmt::format("The limit is {} forwarded ports", mostTunnels)));
    Tunnel& tunnel = m_tunnels.try_emplace({job, port}, Tunnel{freePort()}).first->second;
    tunnel.waiters.push_back(std::move(done));
    m_nextLook.start({}, [this] { look(); });
}

void PortForwards::adopt(const JobRecord& job) {
    for (const auto& [port, portHere] : job.detail().forwards) {
        m_tunnels.try_emplace({job.id, static_cast<int>(parseInteger(port).value_or(0))}, Tunnel{portHere});
        m_nextLook.start({}, [this] { look(); });
    }
}

bool PortForwards::isStored(Key key) const {
    const JobRecord* job = m_journal.live(key.first);
    return job && job->detail().forwards.contains(std::to_string(key.second));
}

void PortForwards::fail(Key key, const Error& error) {
    const auto waiters = std::exchange(m_tunnels.at(key).waiters, {});
    if (!isStored(key) && !waiters.empty())
        m_tunnels.erase(key);
    for (const auto& waiter : waiters)
        waiter(error);
}

void PortForwards::look() {
    std::vector<Key> keys;
    for (const auto& [key, tunnel] : m_tunnels)
        keys.push_back(key);
    for (const Key& key : keys) {
        Tunnel& tunnel = m_tunnels.at(key);
        const Duration age = steadyClock() - tunnel.triedAt.value_or(Duration());
        if (!isActive(m_queue.stateOf(key.first).value_or(JobState::Lost))) {
            fail(key, failure(fmt::format("Job {} is no longer running", toString(key.first))));
            m_tunnels.erase(key);
        } else if (!tunnel.waiters.empty() && !tunnel.isAsking && isAnothersPort(tunnel.portHere)) {
            // It was taken while the tunnel was down, and a notebook's token must not be sent there.
            tunnel.lifeline = {};
            tunnel.portHere = freePort();
        } else if (tunnel.lifeline && isPortTaken(tunnel.portHere)) {
            if (m_journal.live(key.first) && (!isStored(key) || !tunnel.waiters.empty()))
                m_journal.edit(key.first).forwards[std::to_string(key.second)] = tunnel.portHere;
            for (const auto& waiter : std::exchange(tunnel.waiters, {}))
                waiter(Forwarded{"127.0.0.1", tunnel.portHere});
        } else if (tunnel.lifeline) {
            if (const std::string said = readAt(tunnel.errors.get(), 0, kibibyte);
                age > (said.empty() ? timeToOpen : 1s)) {
                tunnel.lifeline = {};
                if (age < 2 * timeToOpen)
                    fail(key, failure("The port could not be forwarded. " + printable(trimmed(said))));
            }
        } else if (!tunnel.isAsking && (!tunnel.triedAt || age > pauseBetweenTries || !tunnel.waiters.empty())) {
            tunnel.isAsking = true;
            m_backends.of(key.first)->route(key.first, key.second, tunnel.portHere,
                                            [this, key, gone = m_lifetime.stopToken()](const Result<Route>& route) {
                                                if (!gone.stop_requested() && m_tunnels.contains(key))
                                                    takeRoute(key, route);
                                            });
        }
    }
    const bool isAwaited =
        std::ranges::any_of(m_tunnels, [](const auto& entry) { return !entry.second.waiters.empty(); });
    if (!m_tunnels.empty())
        m_nextLook.start(isAwaited ? 20ms : 500ms, [this] { look(); });
}

void PortForwards::takeRoute(Key key, const Result<Route>& route) {
    Tunnel& tunnel = m_tunnels.at(key);
    tunnel.isAsking = false;
    tunnel.triedAt = steadyClock();
    if (route && route->host) {
        const auto direct = m_tunnels.extract(key);
        for (const auto& waiter : direct.mapped().waiters)
            waiter(Forwarded{*route->host, key.second});
    } else if (const Status started = route ? start(tunnel, *route) : route.error(); !started) {
        fail(key, started.error());
    }
}

Status PortForwards::start(Tunnel& tunnel, const Route& route) {
    return tryCall([&] {
        auto [ours, theirs] = socketPair().orThrow();
        tunnel.errors = Fd(memfd_create("errors", MFD_CLOEXEC));
        spawnDetached({.program = "/bin/sh",
                       .arguments = {"sh", "-c", fmt::format("{{\n{}\n}} <&{} &", route.tunnel, channelDescriptor)},
                       .environment = route.environment,
                       .channel = theirs.get(),
                       .errors = tunnel.errors.get()})
            .orThrow();
        tunnel.lifeline = std::move(ours);
        return Done{};
    });
}

} // namespace pitwall

#include "core/targets/local/supervisor_pool.h"

#include "core/system/identity.h"
#include "core/system/spawn.h"
#include "core/system/unix_socket.h"

#include <algorithm>
#include <fcntl.h>
#include <unistd.h>

namespace pitwall {
namespace {

constexpr std::ptrdiff_t maxIdle = 8;

} // namespace

SupervisorPool::SupervisorPool(EventLoop& loop, Environment environment, RecordReceiver onRecord,
                               std::function<void(JobId)> onGone)
    : m_loop(loop), m_environment(std::move(environment)), m_onRecord(std::move(onRecord)), m_onGone(std::move(onGone)),
      m_program(siblingProgram("pitwall-supervisor")), m_heldProgram(openFile(m_program, O_RDONLY)) {}

std::list<SupervisorPool::Link>::iterator SupervisorPool::linkOf(std::optional<JobId> job) {
    return std::ranges::find(m_links, job, &Link::job);
}

SupervisorPool::Link& SupervisorPool::connect(Fd socket, const std::string& address) {
    const auto link = m_links.emplace(m_links.end());
    link->address = address;
    const auto onFrame = [this, link](const Frame& frame) {
        if (const auto record = frame.as<AttemptRecord>(); record && link->job)
            m_onRecord(*link->job, *record);
    };
    const auto onClosed = [this, link] {
        const auto job = link->job;
        m_links.erase(link);
        if (job)
            m_onGone(*job);
    };
    link->channel.emplace(m_loop, std::move(socket), onFrame, onClosed);
    return *link;
}

Status SupervisorPool::startOne(const std::string& program) {
    return tryCall([&] {
        auto [ours, theirs] = socketPair().orThrow();
        const std::string address = "@pitwall-" + randomToken();
        spawnDetached({.program = program,
                       .arguments = {m_program, address},
                       .environment = m_environment,
                       .channel = theirs.get()})
            .orThrow();
        connect(std::move(ours), address);
        return Done{};
    });
}

Result<std::string> SupervisorPool::assign(JobId job) {
    return tryCall([&] {
        if (linkOf(std::nullopt) == m_links.end()) {
            Status started = startOne(m_program);
            if (!started && !startOne(fmt::format("/proc/{}/fd/{}", getpid(), m_heldProgram.get())))
                std::move(started).orThrow();
        }
        const auto idle = linkOf(std::nullopt);
        idle->job = job;
        return idle->address;
    });
}

bool SupervisorPool::adopt(JobId job, const std::string& address) {
    Fd socket = connectTo(address);
    if (!socket)
        return false;
    Link& link = connect(std::move(socket), address);
    link.job = job;
    link.reusable = false;
    return true;
}

void SupervisorPool::send(JobId job, const std::string& frame) {
    if (const auto link = linkOf(job); link != m_links.end())
        link->channel->send(frame);
}

void SupervisorPool::release(JobId job) {
    const auto link = linkOf(job);
    if (link == m_links.end())
        return;
    link->job.reset();
    if (link->reusable && std::ranges::count(m_links, std::optional<JobId>(), &Link::job) <= maxIdle)
        return;
    // Its record is still there, so without this it would take the closed socket for a crash.
    link->channel->send(frameText(Farewell{}));
    m_links.erase(link);
}

void SupervisorPool::sayFarewell() {
    for (Link& link : m_links)
        link.channel->send(frameText(Farewell{}));
}

} // namespace pitwall

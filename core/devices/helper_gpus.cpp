#include "core/devices/helper_gpus.h"

#include "core/system/identity.h"
#include "core/system/spawn.h"
#include "core/system/unix_socket.h"

#include <fmt/format.h>

#include <sys/wait.h>

#include <csignal>

namespace pitwall {
namespace {

constexpr Duration sampleDeadline = std::chrono::seconds(5);
// Without persistence mode, opening the driver wakes each card in turn, which takes seconds apiece.
constexpr Duration openingDeadline = std::chrono::seconds(60);
constexpr Duration exitCheckInterval(10);

} // namespace

HelperGpus::HelperGpus(EventLoop& loop, const StatePaths& paths, Vendor vendor)
    : m_loop(loop), m_vendor(vendor), m_helperEnvironment(paths.serviceEnvironment()), m_deadline(loop),
      m_roster(paths.cardRoster(vendor == Vendor::Nvidia ? "" : nameOf(vendor))) {}

HelperGpus::~HelperGpus() {
    if (m_helperPid != 0)
        kill(m_helperPid, SIGKILL);
    reapHelper();
}

/// Returns whether it is gone. One that is stuck in the driver can outlast SIGKILL.
bool HelperGpus::reapHelper() {
    if (m_helperPid != 0 && waitpid(m_helperPid, nullptr, WNOHANG) != 0)
        m_helperPid = 0;
    return m_helperPid == 0;
}

Status HelperGpus::startHelper() {
    return tryCall([&] {
        auto [ours, theirs] = socketPair().orThrow();
        const auto command = helperCommand(m_vendor);
        m_helperPid = spawn({.program = command.front(),
                             .arguments = command,
                             .environment = m_helperEnvironment,
                             .channel = theirs.get()})
                          .orThrow();
        m_helperHasAnswered = false;
        const auto onFrame = [this](const Frame& frame) {
            m_helperHasAnswered = true;
            m_problem.reset();
            if (auto sample = frame.as<DeviceSample>())
                deliver(std::move(*sample));
        };
        m_channel.emplace(m_loop, std::move(ours), onFrame, [this] {
            dropHelper(fmt::format("The program that reads the {} driver ended unexpectedly.", titleOf(m_vendor)));
        });
        return Done{};
    });
}

void HelperGpus::sample(const std::vector<Placement>&, SampleReceiver receiver) {
    m_receiver = std::move(receiver);
    if (const auto status = whyNotRead())
        return closeHelper(*status, steadyClock() + sampleDeadline);
    // Never more than one helper, so that a hung driver does not collect them.
    if (!m_channel && reapHelper()) {
        if (const auto started = startHelper(); !started)
            m_problem = {DriverState::Unreadable, started.error().message};
        else if (m_problem)
            m_channel->send("sample\n");
    }
    if (m_problem) {
        // Whoever waits for this sample is told at once; a new helper's answer ends the problem when it comes.
        m_deadline.start({}, [this, problem = *m_problem] { deliver({.driver = problem}); });
        return;
    }
    m_channel->send("sample\n");
    m_deadline.start(m_helperHasAnswered ? sampleDeadline : openingDeadline, [this] {
        dropHelper(
            fmt::format("The {} driver is not responding. If its own tools hang too, the machine needs a reboot.",
                        titleOf(m_vendor)),
            DriverTrouble::Hung);
    });
}

void HelperGpus::closeHelper(const DriverStatus& status, Duration killAt) {
    m_channel.reset();
    m_problem.reset();
    if (reapHelper())
        return deliver({.driver = status});
    if (steadyClock() < killAt)
        return m_deadline.start(exitCheckInterval, [=, this] { closeHelper(status, killAt); });
    kill(m_helperPid, SIGKILL);
    deliver({.driver = status});
}

void HelperGpus::dropHelper(const std::string& problem, std::optional<DriverTrouble> trouble) {
    m_channel.reset();
    kill(m_helperPid, SIGKILL);
    m_problem = {.state = DriverState::Unreadable, .problem = problem, .trouble = trouble};
    deliver({.driver = *m_problem});
}

void HelperGpus::deliver(DeviceSample sample) {
    sample.driver.vendor = m_vendor;
    m_roster.complete(sample);
    noteSample(sample);
    m_undelivered.insert(m_undelivered.end(), sample.xids.begin(), sample.xids.end());
    m_deadline.cancel();
    if (!m_receiver)
        return;
    sample.xids = std::exchange(m_undelivered, {});
    std::exchange(m_receiver, nullptr)(std::move(sample));
}

std::vector<std::string> helperCommand(Vendor vendor) {
    return {siblingProgram(vendor == Vendor::Nvidia ? "pitwall-nvml" : "pitwall-sysfs"), std::string(nameOf(vendor))};
}

void serveSamples(const std::function<DeviceSample()>& takeSample) {
    FrameReader requests;
    while (requests.read(channelDescriptor) && sendAll(channelDescriptor, frameText(takeSample()))) {
    }
}

} // namespace pitwall

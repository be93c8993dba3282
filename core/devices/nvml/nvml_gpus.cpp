#include "core/devices/nvml/nvml_gpus.h"

#include "core/devices/nvml/cuda_grant.h"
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

} // namespace

NvmlGpus::NvmlGpus(EventLoop& loop, Environment helperEnvironment, std::string rosterPath)
    : m_loop(loop), m_helperEnvironment(std::move(helperEnvironment)), m_deadline(loop),
      m_roster(std::move(rosterPath)), m_holderChecks(loop) {}

NvmlGpus::~NvmlGpus() {
    if (m_helperPid != 0)
        kill(m_helperPid, SIGKILL);
    reapHelper();
}

/// Returns whether it is gone. One that is stuck in the driver can outlast SIGKILL.
bool NvmlGpus::reapHelper() {
    if (m_helperPid != 0 && waitpid(m_helperPid, nullptr, WNOHANG) != 0)
        m_helperPid = 0;
    return m_helperPid == 0;
}

Status NvmlGpus::startHelper() {
    return tryCall([&] {
        auto [ours, theirs] = socketPair().orThrow();
        m_helperPid = spawn({.program = siblingProgram("pitwall-nvml"),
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
        m_channel.emplace(m_loop, std::move(ours), onFrame,
                          [this] { dropHelper("The program that reads the NVIDIA driver ended unexpectedly."); });
        return Done{};
    });
}

void NvmlGpus::sample(const std::vector<Placement>&, SampleReceiver receiver) {
    m_receiver = std::move(receiver);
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
        dropHelper("The NVIDIA driver is not responding. If nvidia-smi hangs too, the machine needs a reboot.",
                   DriverTrouble::Hung);
    });
}

Grant NvmlGpus::grant(const DeviceSample& sample, const GrantRequest& request) const {
    return cudaGrant(sample, request);
}

void NvmlGpus::confirmHolder(int pid, Receiver<Done> done) {
    const auto hasLoadedCuda = [pid](const std::stop_token&) -> Status {
        if (readFile(fmt::format("/proc/{}/maps", pid)).valueOr("").find("/libcuda.so") != std::string::npos)
            return Done{};
        return failure(fmt::format(
            "Process {} has not loaded CUDA, so it may not be the one that the driver means. It was left alone.", pid));
    };
    m_holderChecks.run(hasLoadedCuda, std::move(done));
}

void NvmlGpus::dropHelper(const std::string& problem, std::optional<DriverTrouble> trouble) {
    m_channel.reset();
    kill(m_helperPid, SIGKILL);
    m_problem = {.state = DriverState::Unreadable, .problem = problem, .trouble = trouble};
    deliver({.driver = *m_problem});
}

void NvmlGpus::deliver(DeviceSample sample) {
    m_roster.complete(sample);
    m_undelivered.insert(m_undelivered.end(), sample.xids.begin(), sample.xids.end());
    m_deadline.cancel();
    if (!m_receiver)
        return;
    sample.xids = std::exchange(m_undelivered, {});
    std::exchange(m_receiver, nullptr)(std::move(sample));
}

} // namespace pitwall

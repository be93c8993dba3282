#include "core/devices/nvml/nvml_gpus.h"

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

NvmlGpus::NvmlGpus(EventLoop& loop, Environment helperEnvironment)
    : m_loop(loop), m_helperEnvironment(std::move(helperEnvironment)), m_deadline(loop) {}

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
    return attempt([&] {
        auto [ours, theirs] = socketPair().orThrow();
        m_helperPid = spawn({.program = siblingProgram("pitwall-nvml"),
                             .environment = m_helperEnvironment,
                             .channel = theirs.get()})
                          .orThrow();
        m_helperHasAnswered = false;
        const auto onFrame = [this](const Frame& frame) {
            m_helperHasAnswered = true;
            m_problem.reset();
            if (auto sample = frame.as<GpuSample>())
                deliver(std::move(*sample));
        };
        m_channel.emplace(m_loop, std::move(ours), onFrame,
                          [this] { dropHelper("The program that reads the NVIDIA driver ended unexpectedly."); });
        return Done{};
    });
}

void NvmlGpus::sample(const std::vector<Placement>&, Receiver receiver) {
    m_receiver = std::move(receiver);
    // Never more than one helper, so that a hung driver does not collect them.
    if (!m_channel && reapHelper()) {
        if (const auto started = startHelper(); !started)
            m_problem = started.error().message;
        else if (m_problem)
            m_channel->send("sample\n");
    }
    if (m_problem) {
        // Whoever waits for this sample is told at once; a new helper's answer ends the problem when it comes.
        m_deadline.start({}, [this, problem = *m_problem] { deliverProblem(problem); });
        return;
    }
    m_channel->send("sample\n");
    m_deadline.start(m_helperHasAnswered ? sampleDeadline : openingDeadline, [this] {
        dropHelper("The NVIDIA driver is not responding. If nvidia-smi hangs too, the machine needs a reboot.");
    });
}

void NvmlGpus::dropHelper(const std::string& problem) {
    m_channel.reset();
    kill(m_helperPid, SIGKILL);
    m_problem = problem;
    deliverProblem(problem);
}

void NvmlGpus::deliverProblem(const std::string& problem) {
    deliver({.driver = {.state = DriverState::Unreadable, .problem = problem}});
}

void NvmlGpus::deliver(GpuSample sample) {
    if (sample.driver.state != DriverState::Ready && !m_last.cards.empty()) {
        sample.driver.state = DriverState::Unreadable;
        sample.cards = m_last.cards;
        for (Card& card : sample.cards)
            card.device.readings = {};
    }
    for (Card& card : sample.cards) {
        Device& device = card.device;
        const auto known =
            std::ranges::find_if(m_last.cards, [&](const Card& old) { return old.device.number() == device.number(); });
        if (card.fault && known != m_last.cards.end() && (device.id.empty() || device.id == known->device.id)) {
            device = known->device;
            device.readings = {};
        } else if (device.id.empty()) {
            device.id = fmt::format("unidentified-{}", device.index);
            device.name = "Unknown GPU";
        }
    }
    m_last = sample;
    m_deadline.cancel();
    if (m_receiver)
        std::exchange(m_receiver, nullptr)(std::move(sample));
}

} // namespace pitwall

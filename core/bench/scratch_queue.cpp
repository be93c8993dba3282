#include "core/bench/scratch_queue.h"

#include "core/protocol/engine_messages.h"
#include "core/protocol/machine_messages.h"

#include <fcntl.h>
#include <filesystem>
#include <fmt/format.h>
#include <sys/file.h>

namespace pitwall {

ScratchQueue::ScratchQueue(const StatePaths& beside, double cpus)
    : m_folder(beside.directory + "/benchmark-queue"), m_lock(openFile(m_folder + ".lock", O_RDWR | O_CREAT)),
      m_environment{"PITWALL_HOME=" + m_folder,
                    "PATH=" + lookUp(beside.serviceEnvironment(), "PATH").value_or("/usr/bin:/bin")} {
    if (!m_lock)
        throw ErrorException(systemFailure("Cannot create " + m_folder + ".lock"));
    if (flock(m_lock.get(), LOCK_EX | LOCK_NB) != 0)
        throw ErrorException(failure("Another scheduling benchmark is running, and each would slow the other"));

    // A benchmark that was killed leaves its queue behind.
    clear();
    call(ConfigureRequest{.cpus = fmt::format("{}", cpus), .notify = "none"});
}

void ScratchQueue::clear() {
    const StatePaths paths = StatePaths::from(m_environment).orThrow();
    if (Client old(paths); old.attach())
        (void)old.call(StopRequest{StopMode::KillJobs});
    std::error_code ignored;
    std::filesystem::remove_all(m_folder, ignored);
    m_client.emplace(paths);
}

} // namespace pitwall

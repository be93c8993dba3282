#pragma once

#include "core/client/client.h"
#include "core/protocol/engine_messages.h"
#include "core/protocol/machine_messages.h"
#include "core/system/identity.h"

#include <filesystem>

namespace pitwall::test {

/// An engine on a temporary state folder, for the programs here that do without Qt. It ends with its jobs.
class ScratchEngine {
public:
    explicit ScratchEngine(const std::string& simulate = {})
        : folder((std::filesystem::temp_directory_path() / ("pitwall-" + randomToken().substr(0, 12))).string()),
          environment(overlaid(ownEnvironment(), {"PITWALL_HOME=" + folder, "PITWALL_SIMULATE=" + simulate})),
          client(StatePaths::from(environment).orThrow()) {
        client.call(ConfigureRequest{.notify = "none"}).orThrow();
    }

    ~ScratchEngine() {
        (void)client.call(StopRequest{StopMode::KillJobs});
        std::error_code ignored;
        if (!keepsFolder)
            std::filesystem::remove_all(folder, ignored);
    }

    /// Jobs carry on, and the next request starts another engine.
    void stop() {
        client.call(StopRequest{}).orThrow();
        // The engine answers before it hangs up, and a request in between would be refused.
        while (client.nextNotice()) {
        }
    }

    bool keepsFolder = false;
    std::string folder;
    Environment environment;
    Client client;
};

} // namespace pitwall::test

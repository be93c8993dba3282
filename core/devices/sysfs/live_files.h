#pragma once

#include "core/devices/sysfs/system_files.h"

#include <mutex>
#include <set>

namespace pitwall {

/// This machine's files, with /sys and /dev below PITWALL_SYSTEM_ROOT.
class LiveFiles : public SystemFiles {
public:
    explicit LiveFiles(const Environment& environment)
        : m_root(lookUp(environment, "PITWALL_SYSTEM_ROOT").value_or("")) {}

    std::optional<std::string> read(const std::string& path) override;
    std::vector<std::string> list(const std::string& path) override;
    std::string link(const std::string& path) override;
    Access access(const std::string& path) override;
    bool hangs(const std::string& path) override;

    /// Where it is on this machine.
    std::string locate(const std::string& path) const;
    void recordInto(FileRecord& record) { m_record = &record; }

    /// Runs `takeSample` on a thread. A read that blocks, as one can beyond any signal while a card is being reset,
    /// keeps that thread, and `takeSample` begins again on another without that file. So this object must never be
    /// destroyed, and only a helper program can use this.
    DeviceSample outlastingHangs(const std::function<DeviceSample()>& takeSample);

private:
    bool abandonIfHung();
    bool records(const std::string& path) const { return m_record && !path.starts_with("/proc"); }
    void recordPath(const std::string& path);

    std::string m_root;
    FileRecord* m_record = nullptr;

    std::mutex m_mutex;
    /// What is being read, and since when.
    std::optional<std::pair<std::string, Duration>> m_current;
    int m_abandoned = 0;
    /// Those on which a thread still waits.
    std::set<std::string> m_hanging;
    /// Those too, and any that came back in the course of this sample.
    std::set<std::string> m_skipped;
};

} // namespace pitwall

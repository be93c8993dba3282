#pragma once

#include "core/devices/hardware_report.h"

namespace pitwall {

/// /sys, /dev and /proc, by their usual paths. A file that is missing, unreadable or hanging gives nothing.
class SystemFiles {
public:
    /// A file that a cgroup denies is `Absent`, as it is to the runtimes.
    enum class Access { Granted, Absent, Denied };

    virtual ~SystemFiles() = default;
    virtual std::optional<std::string> read(const std::string& path) = 0;
    virtual std::vector<std::string> list(const std::string& path) = 0;
    /// Empty if it is no link.
    virtual std::string link(const std::string& path) = 0;
    /// Whether it could be opened, without opening it.
    virtual Access access(const std::string& path) = 0;
    /// Whether the last read of it is still waiting for the kernel.
    virtual bool hangs(const std::string&) { return false; }

    bool has(const std::string& path) { return access(path) != Access::Absent; }
    /// Without the space around it, and empty if there is nothing.
    std::string text(const std::string& path);
    std::optional<std::int64_t> integer(const std::string& path);
    /// The integer in the file, in another unit.
    std::optional<double> scaled(const std::string& path, double divisor);
};

/// Files that were read elsewhere.
class RecordedFiles : public SystemFiles {
public:
    explicit RecordedFiles(FileRecord record) : m_record(std::move(record)) {}

    std::optional<std::string> read(const std::string& path) override;
    std::vector<std::string> list(const std::string& path) override;
    std::string link(const std::string& path) override;
    Access access(const std::string& path) override;

private:
    FileRecord m_record;
};

/// Lines of a key, `separator` and a value, as in uevent, fdinfo and KFD's properties.
std::map<std::string, std::string> fieldsIn(std::string_view text, char separator);

} // namespace pitwall

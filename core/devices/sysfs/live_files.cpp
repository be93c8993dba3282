#include "core/devices/sysfs/live_files.h"

#include "core/devices/sysfs/drm_cards.h"
#include "core/system/file.h"

#include <future>
#include <thread>
#include <unistd.h>

namespace pitwall {
namespace {

constexpr Duration readPatience(500);
// The longest is a card's list of bad pages.
constexpr std::size_t largestFile = 1 << 20;

/// Unwinds a thread whose read came back after another had taken its place.
struct Abandoned {};

/// Each hanging file costs its own wait, and a card with two is likely to have a dozen.
bool isOfWedgedCard(const std::string& path, const std::set<std::string>& hanging) {
    for (const std::string_view cards : {pciFolder, drmFolder}) {
        if (!path.starts_with(cards))
            continue;
        const std::string card = path.substr(0, path.find('/', cards.size() + 1)) + '/';
        return std::ranges::count_if(hanging, [&](const std::string& file) { return file.starts_with(card); }) >= 2;
    }
    return false;
}

} // namespace

std::string LiveFiles::locate(const std::string& path) const {
    return path.starts_with("/proc") ? path : m_root + path;
}

std::optional<std::string> LiveFiles::read(const std::string& path) {
    std::unique_lock lock(m_mutex);
    if (m_skipped.contains(path) || isOfWedgedCard(path, m_skipped))
        return std::nullopt;
    const int abandonedBefore = m_abandoned;
    m_current.emplace(path, steadyClock());
    lock.unlock();
    auto content = readFile(locate(path), largestFile);
    lock.lock();
    if (m_abandoned != abandonedBefore) {
        m_hanging.erase(path);
        throw Abandoned{}; // NOLINT(bugprone-std-exception-baseclass): no handler on the way may catch it.
    }
    m_current.reset();
    if (content && records(path))
        m_record->files[path] = *content;
    return content ? std::optional(std::move(*content)) : std::nullopt;
}

void LiveFiles::recordPath(const std::string& path) {
    if (records(path) && std::ranges::count(m_record->paths, path) == 0)
        m_record->paths.push_back(path);
}

std::vector<std::string> LiveFiles::list(const std::string& path) {
    auto names = listDirectory(locate(path));
    for (const std::string& name : m_record ? names : std::vector<std::string>())
        recordPath(path + '/' + name);
    return names;
}

std::string LiveFiles::link(const std::string& path) {
    std::string target = readLink(locate(path));
    if (!target.empty() && records(path))
        m_record->links[path] = target;
    return target;
}

SystemFiles::Access LiveFiles::access(const std::string& path) {
    const bool granted = ::access(locate(path).c_str(), path.starts_with("/dev/") ? R_OK | W_OK : F_OK) == 0;
    if (!granted && errno != EACCES)
        return Access::Absent;
    recordPath(path);
    return granted ? Access::Granted : Access::Denied;
}

bool LiveFiles::hangs(const std::string& path) {
    const std::scoped_lock lock(m_mutex);
    return m_skipped.contains(path);
}

bool LiveFiles::abandonIfHung() {
    const std::scoped_lock lock(m_mutex);
    if (!m_current || steadyClock() - m_current->second < readPatience)
        return false;
    m_hanging.insert(m_current->first);
    m_skipped.insert(m_current->first);
    m_current.reset();
    ++m_abandoned;
    return true;
}

DeviceSample LiveFiles::outlastingHangs(const std::function<DeviceSample()>& takeSample) {
    {
        const std::scoped_lock lock(m_mutex);
        m_skipped = m_hanging;
    }
    for (;;) {
        std::packaged_task task(takeSample);
        auto sample = task.get_future();
        std::thread(std::move(task)).detach();
        do {
            if (sample.wait_for(readPatience / 5) == std::future_status::ready)
                return sample.get();
        } while (!abandonIfHung());
    }
}

} // namespace pitwall

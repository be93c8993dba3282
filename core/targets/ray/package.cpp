#include "core/targets/ray/package.h"

#include "core/base/field_reader.h"
#include "core/system/file.h"
#include "core/targets/cluster/tool.h"

#include <filesystem>

namespace pitwall {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t mostBytes = std::size_t{100} << 20;
// The count of entries has 16 bits.
constexpr std::size_t mostFiles = 65'535;

std::uint32_t crc32(std::string_view bytes) {
    static constexpr auto table = [] {
        std::array<std::uint32_t, 256> entries{};
        for (std::uint32_t index = 0; index < entries.size(); ++index) {
            entries[index] = index;
            for (int bit = 0; bit < 8; ++bit)
                entries[index] = (entries[index] >> 1) ^ ((entries[index] & 1) != 0 ? 0xEDB88320U : 0);
        }
        return entries;
    }();
    std::uint32_t crc = ~0U;
    for (const char byte : bytes)
        crc = table[(crc ^ static_cast<unsigned char>(byte)) & 0xFF] ^ (crc >> 8);
    return ~crc;
}

/// Little-endian numbers, each with its size in bytes.
std::string packed(std::initializer_list<std::pair<std::size_t, int>> fields) {
    std::string bytes;
    for (const auto& [value, size] : fields) {
        for (int index = 0; index < size; ++index)
            bytes += static_cast<char>(value >> (8 * index));
    }
    return bytes;
}

/// Submodules and links to folders are followed.
void addFiles(const ClusterDriver::Context& context, const fs::path& root, const fs::path& below,
              std::vector<std::string>& files) {
    constexpr std::ptrdiff_t deepest = 32;
    const fs::path directory = root / below;
    const auto listed = tryCall([&] {
        return runTool(context,
                       {"git", "-C", directory, "ls-files", "-z", "--cached", "--others", "--exclude-standard"});
    });
    const bool byGit = listed && listed->status == 0;
    if (!byGit && exists(directory / ".gitignore"))
        refuseField("cwd", fmt::format("{} has a .gitignore, but git cannot list it, so ignored files would be sent",
                                       directory.string()));
    if (std::distance(below.begin(), below.end()) > deepest)
        refuseField("cwd", fmt::format("{} is nested more than {} deep", directory.string(), deepest));

    for (const std::string& name : byGit ? split(listed->out, '\0') : listDirectory(directory)) {
        if (name.empty() || name == ".git" || name == "./" || files.size() > mostFiles)
            continue;
        if (isDirectory(directory / name))
            addFiles(context, root, below / name, files);
        else
            files.push_back(below / name);
    }
}

/// With no compression.
class ZipArchive {
public:
    void add(const std::string& name, std::string_view content) {
        constexpr std::size_t version = 20;
        constexpr std::size_t utf8Names = 0x800;
        constexpr std::size_t firstOf1980 = 0x21;
        const std::string header = packed({{version, 2},
                                           {utf8Names, 2},
                                           {0, 4},
                                           {firstOf1980, 2},
                                           {crc32(content), 4},
                                           {content.size(), 4},
                                           {content.size(), 4},
                                           {name.size(), 2},
                                           {0, 2}});
        m_index += "PK\1\2" + packed({{version, 2}}) + header + packed({{0, 6}, {0, 4}, {m_entries.size(), 4}}) + name;
        m_entries.append("PK\3\4" + header + name).append(content);
        ++m_count;
    }

    std::size_t size() const { return m_entries.size(); }

    std::string bytes() const {
        return m_entries + m_index + "PK\5\6" +
               packed({{0, 4}, {m_count, 2}, {m_count, 2}, {m_index.size(), 4}, {m_entries.size(), 4}, {0, 2}});
    }

private:
    std::string m_entries;
    std::string m_index;
    std::size_t m_count = 0;
};

} // namespace

std::string packageOf(const ClusterDriver::Context& context, const std::string& directory) {
    std::vector<std::string> files;
    addFiles(context, directory, {}, files);
    ZipArchive archive;
    std::string programs;
    for (const std::string& name : files) {
        std::error_code problem;
        const fs::path path = fs::path(directory) / name;
        const fs::file_status status = fs::status(path, problem);
        if (!fs::is_regular_file(status))
            continue;
        if (files.size() >= mostFiles || archive.size() + fs::file_size(path, problem) > mostBytes)
            refuseField(
                "cwd",
                fmt::format(
                    "{} holds more than the 100 MiB or 65,535 files that can be sent to Ray; list data in .gitignore",
                    directory));
        const auto content = readFile(path, mostBytes);
        if (!content)
            refuseField("cwd", content.error().message);
        archive.add(name, *content);
        if ((status.permissions() & fs::perms::owner_exec) != fs::perms::none)
            programs += name + '\0';
    }
    archive.add(programList, programs);
    return archive.bytes();
}

} // namespace pitwall

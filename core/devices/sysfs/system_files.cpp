#include "core/devices/sysfs/system_files.h"

#include <set>

namespace pitwall {

std::string SystemFiles::text(const std::string& path) {
    const std::string content = read(path).value_or("");
    return std::string(trimmed(content.substr(0, content.find('\0'))));
}

std::optional<std::int64_t> SystemFiles::integer(const std::string& path) {
    return parseInteger(text(path));
}

std::optional<double> SystemFiles::scaled(const std::string& path, double divisor) {
    const auto value = integer(path);
    return value ? std::optional(static_cast<double>(*value) / divisor) : std::nullopt;
}

std::optional<std::string> RecordedFiles::read(const std::string& path) {
    return m_record.files.contains(path) ? std::optional(m_record.files.at(path)) : std::nullopt;
}

std::vector<std::string> RecordedFiles::list(const std::string& path) {
    const std::string folder = path + '/';
    std::set<std::string> names;
    const auto take = [&](const std::string& known) {
        if (known.starts_with(folder))
            names.insert(known.substr(folder.size(), known.find('/', folder.size()) - folder.size()));
    };
    for (const auto* contents : {&m_record.files, &m_record.links}) {
        for (auto entry = contents->lower_bound(folder); entry != contents->end() && entry->first.starts_with(folder);
             ++entry)
            take(entry->first);
    }
    std::ranges::for_each(m_record.paths, take);
    return {names.begin(), names.end()};
}

std::string RecordedFiles::link(const std::string& path) {
    return m_record.links.contains(path) ? m_record.links.at(path) : "";
}

SystemFiles::Access RecordedFiles::access(const std::string& path) {
    return read(path) || std::ranges::count(m_record.paths, path) > 0 || !list(path).empty() ? Access::Granted
                                                                                             : Access::Absent;
}

std::map<std::string, std::string> fieldsIn(std::string_view text, char separator) {
    std::map<std::string, std::string> fields;
    for (const std::string& line : split(text, '\n')) {
        if (const auto at = line.find(separator); at != std::string::npos)
            fields.emplace(line.substr(0, at), trimmed(std::string_view(line).substr(at + 1)));
    }
    return fields;
}

} // namespace pitwall

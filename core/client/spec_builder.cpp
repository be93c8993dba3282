#include "core/client/spec_builder.h"

#include "core/input/job_file.h"
#include "core/input/text_file.h"

#include <fmt/format.h>

#include <unistd.h>

namespace pitwall {
namespace {

constexpr std::size_t maxFileBytes = std::size_t{64} << 20;

Error inFile(const std::string& path, const Error& error) {
    return {error.kind, fmt::format("{}: {}", path == "-" ? "standard input" : path, error.message)};
}

template <class Parse>
auto parseFile(const std::string& path, Parse parse) -> decltype(parse("")) {
    const auto bytes =
        path == "-" ? readAll(STDIN_FILENO, "standard input", maxFileBytes) : readFile(path, maxFileBytes);
    if (!bytes)
        return badInput(bytes.error().message);
    auto parsed = parse(*bytes);
    if (!parsed)
        return inFile(path, parsed.error());
    return parsed;
}

} // namespace

JobEdit withAbsoluteDirectory(JobEdit edit, const std::string& base) {
    if (const FieldText directory = edit.text("cwd"))
        edit.values["cwd"] = absolutePath(*directory, base);
    return edit;
}

JobSpec SpecBuilder::baseFor(const FieldText& templateName) {
    if (!templateName || templateName->empty())
        return {.directory = m_directory};
    if (!m_library)
        m_library = m_client.call(LibraryRequest{}).orThrow();
    const auto found = m_library->templates.find(*templateName);
    if (found == m_library->templates.end()) {
        throw ErrorException(
            badInput(fmt::format("there is no template named '{}'", abbreviated(*templateName, 60)), "template"));
    }
    JobSpec base = found->second;
    base.directory = absolutePath(base.directory, m_directory);
    return base;
}

Result<JobSpec> SpecBuilder::build(const JobEdit& edit) {
    return tryCall(
        [&] { return applyEdit(baseFor(edit.text("template")), withAbsoluteDirectory(edit, m_directory)).orThrow(); });
}

Result<std::vector<JobSpec>> SpecBuilder::buildFromFile(const std::string& path, const JobEdit& overrides) {
    auto entries = parseFile(path, parseJobFile);
    if (!entries)
        return entries.error();

    const std::string fileDirectory = path == "-" ? m_directory : parentDirectory(absolutePath(path, m_directory));
    std::vector<JobSpec> specs;
    for (JobFileEntry& entry : *entries) {
        if (const FieldText name = overrides.text("template"))
            entry.edit.values.try_emplace("template", *name);
        const auto written = build(withAbsoluteDirectory(entry.edit, fileDirectory));
        if (!written)
            return inFile(path, entry.locate(written.error()));

        JobEdit onTop = withAbsoluteDirectory(overrides, m_directory);
        onTop.values.erase("template");
        auto spec = applyEdit(*written, onTop);
        if (!spec)
            return spec.error();
        spec->held |= written->held;
        spec->after.insert(spec->after.end(), written->after.begin(), written->after.end());
        specs.push_back(std::move(*spec));
    }
    return specs;
}

Result<std::vector<std::string>> readCommandList(const std::string& path) {
    return parseFile(path, parseCommandList);
}

} // namespace pitwall

#include "core/targets/kubernetes/kubectl.h"

#include "core/base/field_reader.h"

namespace pitwall {
namespace {

Json::array_t itemsOf(const std::string& text) {
    Json list = parsedAnswer(text, "kubectl");
    if (!at(list, {"items"}).is_array())
        failWith("kubectl's answer is not a list");
    return std::move(list["items"].get_ref<Json::array_t&>());
}

Kubectl::Words listing(Kubectl::Words words) {
    words.insert(words.begin(), {"get", "--output=json"});
    return words;
}

} // namespace

bool hasReason(std::string_view errors, std::string_view reason) {
    return errors.find(fmt::format("({})", reason)) != std::string_view::npos;
}

ToolOutput Kubectl::run(Words words, std::string_view input, const OutputSink& sink) const {
    // Inside a pod, any such option keeps kubectl from finding the pod's own account.
    if (m_context.target.context)
        words.insert(words.begin(), "--request-timeout=30s");
    words = commandLine(std::move(words));
    const Duration began = steadyClock();
    auto said = tryCall(
        [&] { return runTool(m_context, words, input, input.empty() ? toolDeadline : 10 * toolDeadline, sink); });
    // Requests time out sooner than this, but a plug-in waits for its browser without end.
    if (!said && steadyClock() - began >= toolDeadline &&
        !runTool(m_context,
                 {"kubectl", "config", "view", "--minify", "--context=" + m_context.target.context.value_or(""),
                  "--output=jsonpath={..exec.command}"})
             .out.empty())
        failSignIn(said.error().message + '.');
    return std::move(said).orThrow();
}

Kubectl::Words Kubectl::commandLine(Words words, const Words& command) const {
    words.insert(words.begin(), "kubectl");
    if (m_context.target.context)
        words.push_back("--context=" + *m_context.target.context);
    if (!command.empty())
        words.emplace_back("--");
    words.insert(words.end(), command.begin(), command.end());
    return words;
}

ToolOutput Kubectl::stream(Words words, const Words& command, Duration deadline, const OutputSink& sink) const {
    return runTool(m_context, commandLine(std::move(words), command), {}, deadline, sink);
}

void Kubectl::expectSuccess(const ToolOutput& output) {
    if (output.status == 0)
        return;
    const auto says = [&](std::string_view text) { return output.errors.find(text) != std::string::npos; };
    const auto gives = [&](std::string_view reason) { return hasReason(output.errors, reason); };
    const auto lines = linesOf(output.errors);
    const std::string last = lines.empty() ? output.complaint() : abbreviated(lines.back(), 500);
    if (std::ranges::any_of(std::array{"Forbidden", "Invalid", "BadRequest", "NotFound"}, gives) ||
        says(" is invalid") || says("denied the request"))
        refuseField("", "Kubernetes refuses: " + last);
    // Whatever a plug-in says, kubectl adds words of its own.
    if (says("logged in") || says("credentials") || says("Unauthorized") || says("refresh token") ||
        says("auth provider"))
        failSignIn("kubectl failed: " + last);
    failWith("kubectl failed: " + last);
}

std::string Kubectl::output(Words words) const {
    ToolOutput said = run(std::move(words));
    expectSuccess(said);
    return std::move(said.out);
}

Json::array_t Kubectl::list(Words words) const {
    return itemsOf(output(listing(std::move(words))));
}

std::optional<Json::array_t> Kubectl::listIfAllowed(Words words) const {
    const ToolOutput said = run(listing(std::move(words)));
    if (hasReason(said.errors, "Forbidden"))
        return std::nullopt;
    expectSuccess(said);
    return itemsOf(said.out);
}

} // namespace pitwall

#include "core/targets/slurm/site_survey.h"

#include <algorithm>

namespace pitwall {
namespace {

// Without --all, sinfo leaves out the partitions that are closed to the user. The rest may be private or absent.
constexpr std::string_view surveyScript = R"sh(version=$(sinfo --version) || exit
echo "user $(id -un)"
echo "version $version"
config=$(ask scontrol show config) || exit
echo "$config" | sed -n 's/^MaxArraySize *= */array /p; s/^SchedulerParameters.*max_array_tasks=\([0-9]*\).*/tasks \1/p
    s/^AccountingStorageType.*slurmdbd.*/accounting yes/p'
{
    sinfo --noheader --format=%R | sed 's/^/partition /'
    scontrol --oneliner show reservations | sed -n 's/^ReservationName=\([^ ]*\).*/reservation \1/p'
    sacctmgr --noheader --parsable2 show associations user="$(id -un)" format=account,qos \
        cluster="$(echo "$config" | sed -n 's/^ClusterName *= *//p')" | sed 's/^/association /'
} 2>/dev/null; true)sh";

} // namespace

SlurmSurvey surveySlurm(SlurmShell& shell) {
    std::map<std::string, std::set<std::string>> said;
    for (const std::string& line : linesOf(shell.output(std::string(surveyScript))))
        said[line.substr(0, line.find(' '))].insert(printable(line.substr(line.find(' ') + 1)));
    for (const std::string& association : said["association"]) {
        const auto parts = split(association, '|');
        said["account"].insert(parts.front());
        for (const std::string& qos : split(parts.back(), ','))
            said["qos"].insert(qos);
    }
    const auto all = [&](const char* key) {
        std::vector<std::string> names;
        std::ranges::copy_if(said[key], std::back_inserter(names), isPlainName);
        return names;
    };
    const auto one = [&](const char* key) { return said[key].empty() ? "" : *said[key].begin(); };
    if (one("user").empty())
        failWith("Slurm's answer was not whole");

    // Where arrays are turned off, each run goes alone.
    const std::int64_t arraySize = parseInteger(one("array")).value_or(mostRunsAtOnce);
    const std::int64_t mostTasks = std::min(arraySize, parseInteger(one("tasks")).value_or(arraySize));
    return {one("user"),
            one("version"),
            {.partitions = all("partition"),
             .accounts = all("account"),
             .qos = all("qos"),
             .reservations = all("reservation")},
            {.mostRunsInSubmission = static_cast<int>(std::clamp<std::int64_t>(mostTasks, 1, mostRunsAtOnce)),
             .arraySize = arraySize,
             .hasAccounting = !one("accounting").empty()}};
}

} // namespace pitwall

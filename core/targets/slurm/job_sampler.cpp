#include "core/targets/slurm/job_sampler.h"

#include "core/base/shell_words.h"
#include "core/targets/cluster/sampler.h"
#include "core/targets/slurm/batch_script.h"
#include "core/targets/slurm/slurm_text.h"

namespace pitwall {
namespace {

constexpr std::string_view watchedFolder = "~/.pitwall/runs/watched";
constexpr Bytes bytesInARound = mebibyte;
constexpr Bytes leastBytesOfAFile = 32 * kibibyte;

// It is nobody's child, so that no `wait` waits for it, and has none of the job's descriptors.
constexpr std::string_view launcherInTask =
    R"sh([ "$SLURM_NODEID" = 0 ] || [ "$SLURM_LOCALID" != 0 ] || (sh -c "$PITWALL_SAMPLER" sampler $$ </dev/null >/dev/null 2>&1 &); unset PITWALL_SAMPLER; )sh";

// Before 22.05 a step shares only CPUs, and ours would keep the job's own steps from their GPUs.
constexpr std::string_view stepsCanOverlap = R"sh(srun --version | grep -Eq ' (2[2-9]|[3-9][0-9])\.')sh";

/// A script whose one argument is the process that it lasts as long as, by default itself. $PITWALL_RUN names its
/// files.
std::string samplerOnNode(const Target& target) {
    return fmt::format("[ -n \"$SLURM_STEP_GPUS$SLURM_JOB_GPUS\" ] || exit 0\n"
                       "exec >>\"$PITWALL_RUN.gpu.$SLURMD_NODENAME\"\n"
                       "set -- {} \"${{1:-$$}}\" 99999999\n{}",
                       samplerSeconds(target.readingInterval()), samplerScript());
}

/// It shares all that the job has, and so keeps no other step waiting. Slurm 22.05 refuses it any memory of its own
/// while another step runs.
std::string overlappingStep(std::string_view nodes) {
    return fmt::format(
        "srun --overlap --mem=0 --job-name=pitwall-sampler --nodes={0} --ntasks={0} --ntasks-per-node=1 --mpi=none "
        "--kill-on-bad-exit=0 --wait=0 --export=ALL",
        nodes);
}

std::string stemOf(const Ticket& ticket) {
    return ticket.token.empty() ? fmt::format("{}/{}", watchedFolder, shellQuoted(ticket.id))
                                : fmt::format("{}/{}", folderWord(ticket.token, ticket.logDirectory), ticket.index);
}

/// Takes the whole lines of what a node has added.
void takePiece(const Target& target, const std::string& node, std::string_view piece, Bytes most, JobSamples& news) {
    const bool isFull = std::ssize(piece) >= most;
    const std::size_t whole = piece.rfind('\n') + 1;
    news.offsets[node] += static_cast<Bytes>(whole == 0 && isFull ? piece.size() : whole);
    news.hasMore |= isFull;
    std::optional<std::string> complaint;
    for (const std::string& text : split(piece.substr(0, whole), '\n')) {
        const auto line = parseSamplerLine(text);
        if (!line)
            continue;
        complaint = line->complaint;
        for (std::size_t place = 0; place < line->cards.size(); ++place) {
            if (const auto& card = line->cards[place])
                news.samples.emplace_back(*card).device = deviceId(target, node, DeviceKind::Gpu, line->numbers[place]);
        }
    }
    news.complaint = complaint ? complaint : news.complaint;
    news.isHeard |= whole > 0;
}

} // namespace

std::string samplerLines(const Target& target, const JobSpec& spec, bool startsOwnTasks) {
    if (!target.samples || (spec.resources.gpus == 0 && spec.cluster.sbatch.empty()))
        return {};
    std::string lines = fmt::format("sampler={}\n", shellQuoted(samplerOnNode(target)));
    const std::string alone = "sh -c \"$sampler\" sampler $$";
    if (spec.cluster.nodes > 1 && !startsOwnTasks)
        lines += "export PITWALL_SAMPLER=$sampler PITWALL_RUN=$run\n";
    // The other nodes of a job that starts its own tasks can be reached only by a step.
    return lines + fmt::format("(export PITWALL_RUN=$run; {} &) </dev/null >/dev/null 2>&1\n",
                               spec.cluster.nodes > 1 && startsOwnTasks
                                   ? fmt::format("if {}; then exec {} sh -c \"$sampler\"; else exec {}; fi",
                                                 stepsCanOverlap, overlappingStep("$SLURM_JOB_NUM_NODES"), alone)
                                   : alone);
}

std::string_view samplerInTask() {
    return launcherInTask;
}

std::vector<JobSamples> readSamplerFiles(const Target& target, SlurmShell& shell, const std::vector<SampledJob>& jobs) {
    const std::string mark = '\n' + slurmSeparator();
    const auto mostOf = [&](const SampledJob& job) {
        // Until its files have been seen, a job may have any number of them.
        const Bytes share = job.offsets.empty() ? 0 : bytesInARound / std::ssize(jobs) / std::ssize(job.offsets);
        return std::max(leastBytesOfAFile, share);
    };
    std::vector<JobSamples> all(jobs.size());
    std::string script;
    for (std::size_t index = 0; index < jobs.size(); ++index) {
        std::string cases;
        for (const auto& [node, offset] : all[index].offsets = jobs[index].offsets)
            cases += fmt::format("{}) skip={} ;; ", shellQuoted(node), offset);
        if (jobs[index].hasSampler)
            script += fmt::format(
                "for file in {}.gpu.*; do case ${{file##*.gpu.}} in {}*) skip=0 ;; esac; piece {} {}; done\n",
                stemOf(jobs[index].ticket), cases, index, mostOf(jobs[index]));
    }
    if (script.empty())
        return all;
    const std::string said = shell.plain().output(fmt::format(
        R"sh(piece() {{ [ ! -r "$file" ] || {{ printf '%s\n' {}"$1 ${{file##*.gpu.}}"; tail -c +$((skip + 1)) "$file" | head -c "$2"; }}; }}
{})sh",
        shellQuoted(mark), script));

    for (std::size_t start = said.find(mark); start != std::string::npos;) {
        const std::size_t body = said.find('\n', start + mark.size());
        const auto head = split(std::string_view(said).substr(start + mark.size(), body - start - mark.size()), ' ');
        start = body == std::string::npos ? body : said.find(mark, body + 1);
        if (const auto index = parseInteger(head.front());
            index >= 0 && index < std::ssize(jobs) && head.size() == 2 && body != std::string::npos)
            takePiece(target, head.back(), std::string_view(said).substr(body + 1, start - body - 1),
                      mostOf(jobs[static_cast<std::size_t>(index.value_or(0))]),
                      all[static_cast<std::size_t>(index.value_or(0))]);
    }
    return all;
}

void startSamplerStep(const Target& target, SlurmShell& shell, const std::string& id) {
    const ToolOutput said = shell.run(fmt::format(R"sh((umask 077 && mkdir -p {0}) && cd {0} || exit
export PITWALL_RUN=$PWD/{1}
writes() {{ find . -name {1}'.gpu.*' -mmin -2 | grep -q .; }}
writes && exit
{4} || {{ echo "watching a job needs Slurm 22.05 or later" >&2; exit 2; }}
set -- $(ask squeue --noheader --array --states=RUNNING --user="$(id -u)" -o '%i %A %D' | grep "^"{1}" ")
[ $# = 3 ] || {{ echo "it is not a running job of yours" >&2; exit 2; }}
setsid {2} --jobid="$2" sh -c {3} </dev/null >{1}.log 2>&1 &
for _ in $(seq 100); do writes && exit; kill -0 $! 2>/dev/null || break; sleep 0.2; done
writes && exit
kill $! 2>/dev/null; cat {1}.log >&2; echo "No sampler came up on a node with a GPU of the job's." >&2; exit 1)sh",
                                                  watchedFolder, shellQuoted(id), overlappingStep("\"$3\""),
                                                  shellQuoted(samplerOnNode(target)), stepsCanOverlap));
    if (said.status != 0)
        throw ErrorException(said.status == 2 ? badInput(said.complaint()) : failure(said.complaint()));
}

} // namespace pitwall

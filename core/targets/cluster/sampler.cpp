#include "core/targets/cluster/sampler.h"

#include <span>

namespace pitwall {
namespace {

// AMD's cards come in the runtime's order, and a cgroup hides other jobs' from both. The sensors of a card that is
// divided are those of the whole, and reading a card that sleeps would wake it.
constexpr std::string_view samplingLoop = R"sh(trap "" HUP INT USR1 USR2 ALRM
PATH=$PATH:/usr/local/nvidia/bin root=$PITWALL_SYSTEM_ROOT left=$3 last=0 IFS="
"
figure() { value=; read -r value <"$2" || read -r value <"$3"; printf ,%s "${value:+$((value / $1))}"; }
amd() {
    set +f; nodes=$root/sys/class/kfd/kfd/topology/nodes node=-1 index=-1
    while node=$((node + 1)) minor=0 domain=0; [ -d "$nodes/$node" ]; do
        while IFS=" " read -r key value; do
            case $key in drm_render_minor) minor=$value ;; location_id) place=$value ;; domain) domain=$value ;; esac
        done <"$nodes/$node/properties"
        [ -r "$root/dev/dri/renderD$minor" ] || continue
        printf "\n%s,amd" $((index += 1))
        cd "$root/sys/bus/pci/devices/$(printf %04x:%02x:%02x.0 $domain $((place >> 8)) $((place >> 3 & 31)))" || continue
        grep -qs "^suspend\|^[^S]PX" power/runtime_status current_compute_partition && continue
        figure 1 gpu_busy_percent; figure 1048576 mem_info_vram_used; figure 1048576 mem_info_vram_total
        figure 1000 hwmon/*/temp[12]_input; figure 1000000 hwmon/*/power1_[ai][vn][ep]*[et]; figure 1000000 hwmon/*/power1_cap
    done 2>/dev/null
}
set -f
while [ $((left -= 1)) -ge 0 ] && kill -0 "$2" 2>/dev/null; do
    if [ -e "$root/dev/kfd" ] && [ ! -e "$root/dev/nvidiactl" ]; then said=$(amd); else
        said=$(timeout -s KILL 10 nvidia-smi --format=csv,noheader,nounits 2>&1 \
            --query-gpu=index,uuid,utilization.gpu,memory.used,memory.total,temperature.gpu,power.draw,power.limit)
    fi
    now=$(date +%s) cards=${CUDA_VISIBLE_DEVICES:-${ROCR_VISIBLE_DEVICES:-$NVIDIA_VISIBLE_DEVICES}}
    printf "%s;" "$now $((now - last > 3 * $1 + 10 ? 0 : now - last)) ${SLURM_STEP_GPUS:-$SLURM_JOB_GPUS} $cards" $said
    echo || exit
    last=$now
    sleep "$1"
done)sh";

constexpr std::size_t mostCardsInLine = 1024;

struct SamplerRow {
    std::string index;
    std::string uuid;
    CardSample sample;
};

std::optional<CardFault> faultIn(std::string_view text) {
    if (mentions(text, "requires reset"))
        return CardFault::NeedsReset;
    return mentions(text, "is lost") || mentions(text, "device handle") ? std::optional(CardFault::Lost) : std::nullopt;
}

/// A reading that a card does not give is "[N/A]" or "[Not Supported]".
std::optional<SamplerRow> rowIn(const std::string& text, CardSample sample) {
    auto fields = split(text, ',');
    if (fields.size() < 2 || !parseInteger(trimmed(fields.front())))
        return std::nullopt;
    fields.resize(2 + sampleFigures.size());
    for (std::size_t column = 2; const auto figure : sampleFigures) {
        const bool isMemory = figure == &CardSample::memoryUsedBytes || figure == &CardSample::memoryTotalBytes;
        if (const auto value = parseFinite(trimmed(fields[column++])))
            sample.*figure = plausible(figure, *value * (isMemory ? mebibyte : 1));
    }
    sample.fault = faultIn(text);
    return SamplerRow{std::string(trimmed(fields[0])), std::string(trimmed(fields[1])), std::move(sample)};
}

} // namespace

std::string_view samplerScript() {
    return samplingLoop;
}

std::int64_t samplerSeconds(Duration interval) {
    return std::chrono::ceil<std::chrono::seconds>(interval).count();
}

std::optional<SamplerLine> parseSamplerLine(std::string_view line, std::size_t count) {
    const auto parts = split(line, ';');
    const auto head = split(parts.front(), ' ');
    const auto second = parseInteger(head.front());
    const auto covers = head.size() == 4 ? parseInteger(head[1]) : std::nullopt;
    if (!line.ends_with(';') || parts.size() > mostCardsInLine || !covers || covers < 0 || covers > 3600 ||
        second < 3600 || second > UINT32_MAX)
        return std::nullopt;
    // A node's clock may be ahead of this one.
    const CardSample blank{.time = std::min(TimePoint(std::chrono::seconds(second.value_or(0))), wallClock()),
                           .covers = std::chrono::seconds(*covers)};

    SamplerLine parsed;
    for (const std::string& number : split(head[2], ',')) {
        if (const auto index = parseInteger(number); index >= 0 && index < std::int64_t{mostCardsInLine})
            parsed.numbers.push_back(static_cast<int>(index.value_or(0)));
    }
    std::vector<SamplerRow> rows;
    for (const std::string& part : std::span(parts).subspan(1)) {
        if (auto row = rowIn(part, blank))
            rows.push_back(std::move(*row));
        else if (!part.empty() && !parsed.complaint)
            parsed.complaint = abbreviated(part, 200);
    }
    if (rows.empty() && !parsed.complaint)
        parsed.complaint = "nvidia-smi gave no answer in 10 s";

    // Where a job sees only its own cards they are numbered afresh. Elsewhere it is told which of the node's to use.
    parsed.cards.resize(count > 0 ? count : parsed.numbers.size());
    const auto visible = split(head[3], ',');
    const auto loss = faultIn(parsed.complaint.value_or(""));
    for (std::size_t place = 0; place < parsed.cards.size() && !mentions(head[3], "MIG-"); ++place) {
        const auto isNamed = [&](const SamplerRow& row) {
            return visible.size() == parsed.cards.size() &&
                   (visible[place] == row.index ||
                    (visible[place].starts_with("GPU-") && row.uuid.starts_with(visible[place])));
        };
        if (rows.size() == parsed.cards.size() && !loss)
            parsed.cards[place] = rows[place].sample;
        else if (const auto named = std::ranges::find_if(rows, isNamed); named != rows.end())
            parsed.cards[place] = named->sample;
        else if (loss && !rows.empty() && visible.size() == parsed.cards.size())
            parsed.cards[place].emplace(blank).fault = loss;
    }
    return parsed;
}

} // namespace pitwall

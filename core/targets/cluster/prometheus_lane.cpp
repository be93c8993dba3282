#include "core/targets/cluster/prometheus_lane.h"

namespace pitwall {
namespace {

using namespace std::chrono_literals;

constexpr Duration longestBackfill = std::chrono::days(7);
// For each metric. The first bounds what one fill costs the site, and the second what one piece of it costs the loop.
constexpr std::int64_t mostPointsInBackfill = 500'000;
constexpr std::int64_t mostPointsInRequest = 20'000;
// Prometheus refuses more than 11,000.
constexpr std::int64_t mostStepsInRequest = 10'000;
// A site may scrape this seldom, and a card's load between two scrapes that are further apart is not known.
constexpr Duration longestScrapeInterval = 150s;

} // namespace

PrometheusLane::PrometheusLane(EventLoop& loop, const TargetType& type, const ClusterDriver::Context& cluster,
                               const TargetSnapshot& snapshot, ClusterReadings& readings)
    : m_snapshot(snapshot), m_readings(readings), m_interval(cluster.target.readingInterval()),
      m_lane(loop, type, cluster), m_rounds(loop, m_interval, [this] { return beginRound(); }) {}

void PrometheusLane::want() {
    m_wantedUntil = steadyClock() + std::max<Duration>(3 * m_snapshot.status.target.pollInterval, 1min);
    m_rounds.whenDue();
}

bool PrometheusLane::beginRound() {
    const Target& target = m_snapshot.status.target;
    if (!target.prometheus || !m_readings.isReady() || !m_snapshot.isLive() || steadyClock() > m_wantedUntil)
        return false;
    if (m_nodes && steadyClock() < m_answeredAt + m_interval * 9 / 10 && fillIn())
        return true;

    std::set<std::string> nodes;
    for (const Device& device : m_snapshot.devices)
        nodes.insert(nodes.end(), device.host.value_or(""));
    m_nodes = std::make_shared<const std::set<std::string>>(std::move(nodes));
    m_lane.run(
        [target, nodes = m_nodes](ClusterDriver& driver) {
            return PrometheusQuery(target, *nodes, std::bind_front(&ClusterDriver::askPrometheus, &driver)).present();
        },
        [this](Result<PrometheusAnswer> answer) { takePresent(std::move(answer)); });
    return true;
}

void PrometheusLane::fail(const Error& error) {
    m_readings.setProblem(ReadingSource::Prometheus,
                          fmt::format("Prometheus at {} gives no readings: {}{}",
                                      m_snapshot.status.target.prometheus.value_or(""), error.message,
                                      error.message.ends_with('.') ? "" : "."));
    m_readings.publish();
    m_rounds.end(false);
}

void PrometheusLane::takePresent(Result<PrometheusAnswer> answer) {
    m_answeredAt = steadyClock();
    CardBook& cards = m_readings.cards();
    cards.drop(ReadingSource::Prometheus);
    if (!answer || answer->samples.empty())
        return fail(answer ? failure(answer->shortfall.value_or("")) : answer.error());
    if (answer->holders != m_holders)
        m_newHolders = std::make_shared<const CardHolders>(m_holders = std::move(answer->holders));

    const TimePoint now = wallClock();
    m_cardCount = std::ssize(answer->samples);
    auto& until = m_readings.bookmark().prometheusUntil;
    const bool isBehind = now - until.value_or(TimePoint()) > longestScrapeInterval;
    std::vector<CardSample> fresh;
    for (CardSample& sample : answer->samples) {
        m_readings.noteXid(sample);
        cards.show(sample, {}, now + 3 * std::max<Duration>(m_interval, 5s));
        // The past comes first, so that one time can say how far all has been recorded.
        if (isBehind)
            continue;
        TimePoint& recorded = m_recorded.try_emplace(sample.device, until.value_or(now)).first->second;
        const Duration gap = sample.time - recorded;
        recorded = std::max(recorded, sample.time);
        sample.covers = gap <= 2 * longestScrapeInterval ? gap : Duration();
        if (gap > Duration() && !cards.isReadFromInside(sample.device, now))
            fresh.push_back(std::move(sample));
    }
    m_readings.record(std::move(fresh));
    std::erase_if(m_recorded, [now](const auto& entry) { return entry.second < now - 1h; });
    until = isBehind ? until : now;

    const auto gpus = std::ranges::count_if(
        m_snapshot.devices, [](const Device& device) { return device.isGpu() && !device.jobs.empty(); });
    const auto read = std::ranges::count_if(m_snapshot.devices, [&](const Device& device) {
        return device.isGpu() && !device.jobs.empty() && cards.stands(device.id, now);
    });
    m_readings.setProblem(
        ReadingSource::Prometheus,
        answer->shortfall ? "Prometheus may leave cards out: " + *answer->shortfall
        : read < gpus
            ? std::optional(fmt::format("Prometheus has no reading for {} of the {} GPUs in use.", gpus - read, gpus))
            : std::nullopt);
    m_readings.publish();
    m_rounds.end(isBehind);
}

bool PrometheusLane::fillIn() {
    using std::chrono::seconds;
    const TimePoint now = wallClock();
    const auto until = m_readings.bookmark().prometheusUntil;
    if (m_cardCount == 0 || now - until.value_or(TimePoint()) <= longestScrapeInterval)
        return false;

    const std::int64_t stepsInAll = std::max<std::int64_t>(1, mostPointsInBackfill / m_cardCount);
    const Duration reach = std::min<Duration>(longestBackfill, ReadingStore::pageLength * stepsInAll);
    const TimePoint from = std::chrono::floor<seconds>(std::max(until.value_or(TimePoint()), now - reach));
    // A step shorter than the site's scrapes would leave gaps.
    m_step = std::clamp(std::max(m_step, std::chrono::ceil<seconds>((now - from) / stepsInAll)), seconds(60),
                        ReadingStore::pageLength);
    m_step = std::min(m_step, std::chrono::floor<seconds>(now - from));
    const std::int64_t steps = std::clamp<std::int64_t>(
        std::min(mostPointsInRequest / m_cardCount, (now - from) / m_step), 1, mostStepsInRequest);
    m_lane.run(
        [target = m_snapshot.status.target, nodes = m_nodes, from, step = m_step, steps](ClusterDriver& driver) {
            return PrometheusQuery(target, *nodes, std::bind_front(&ClusterDriver::askPrometheus, &driver))
                .past(from, step, steps);
        },
        [this, end = from + m_step * steps](Result<PrometheusAnswer> answer) {
            // A site may refuse long ranges, which must not keep the present from being recorded.
            m_readings.bookmark().prometheusUntil = answer ? end : wallClock();
            m_recorded.clear();
            if (answer)
                m_readings.record(std::move(answer->samples));
            else
                logLine("The past could not be had from Prometheus: " + answer.error().message);
            const bool isDone = !answer || wallClock() - end <= longestScrapeInterval;
            m_step = isDone ? seconds() : m_step;
            m_answeredAt = isDone ? Duration() : m_answeredAt;
            m_rounds.end(true);
        });
    return true;
}

} // namespace pitwall

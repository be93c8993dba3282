#pragma once

#include "tests/support/scheduler_rig.h"

#include <random>

namespace pitwall::test {

/// A crowded machine with two models of card, driven by a seed. It uses only the generator's raw numbers, which are
/// the same everywhere.
class RandomDay {
public:
    explicit RandomDay(std::uint32_t seed) : m_random(seed) {}

    void step() {
        m_rig.now += std::chrono::seconds(below(20));
        const std::vector someJob{JobId{1 + below(m_rig.lastJob + 1)}};
        const std::int64_t choice = below(20);
        if (choice == 0) {
            note(m_rig.send(KillRequested{someJob}));
        } else if (choice == 1) {
            note(m_rig.send(HoldRequested{someJob}));
        } else if (choice == 2) {
            note(m_rig.send(ReleaseRequested{someJob}));
        } else if (choice == 3) {
            Inventory inventory = mixedMachine();
            inventory.devices[static_cast<std::size_t>(below(4))].device.schedulable = below(3) != 0;
            inventory.drained = below(10) == 0;
            note(m_rig.send(InventoryChanged{inventory}));
        } else if (choice < 8) {
            submit();
        } else if (!m_running.empty()) {
            const std::int64_t job =
                m_running.extract(std::next(m_running.begin(), below(std::ssize(m_running)))).value();
            const Ending ending = below(6) == 0 ? static_cast<Ending>(below(6)) : Ending::Succeeded;
            note(m_rig.end(job, ending, std::chrono::seconds(100 + below(900))));
        }
    }

    const Rig& rig() const { return m_rig; }
    /// Every start so far with its devices, and why some of the other jobs waited.
    const std::string& record() const { return m_record; }

private:
    static Inventory mixedMachine() {
        Inventory inventory = machineWith(4, 8);
        inventory.devices[3].device.name = "Tesla T4";
        inventory.devices[3].device.readings.memoryTotalBytes = 16 * gibibyte;
        return inventory;
    }

    std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(m_random()) % limit; }
    int few(int limit) { return static_cast<int>(below(limit)); }

    void submit() {
        BatchTerms terms{.priority = few(8) == 0 ? few(3) - 1 : 0, .retries = few(2), .maxParallel = few(3)};
        terms.haltAfter = few(3);
        terms.demand = {.devices = few(3) == 0 ? few(5) : 1, .milliCpus = below(4) * 1000};
        terms.demand.memory = few(3) == 0 ? below(200) * gibibyte : 0;
        if (terms.demand.devices > 0 && few(4) == 0)
            terms.demand.gpuMemory = (4 + below(60)) * gibibyte;
        if (terms.demand.devices == 1 && few(6) == 0)
            terms.demand.gpuType = few(2) == 0 ? "T4" : "A100";
        if (few(3) == 0)
            terms.timeLimit = std::chrono::seconds(1 + below(1500));
        terms.family = std::array<std::string, 4>{"", "a", "b", std::to_string(m_rig.lastBatch)}.at(
            static_cast<std::size_t>(few(4)));
        std::vector<double> workloads(static_cast<std::size_t>(few(4) == 0 ? 1 : 2 + few(8)));
        for (double& workload : workloads)
            workload = 10 + few(190);
        std::vector<JobId> parents;
        if (const JobId parent{1 + below(m_rig.lastJob + 1)}; few(8) == 0 && m_rig.scheduler.explain(parent))
            parents.push_back(parent);
        note(m_rig.submit(terms, workloads, parents));
    }

    void note(const Numbers& started) {
        for (const std::int64_t job : started) {
            m_running.insert(job);
            m_record += std::to_string(job) + " on " + join(m_rig.devices.at(job), ",") + '\n';
        }
        m_record += m_rig.reason(1 + below(m_rig.lastJob + 1)) + '\n';
    }

    std::mt19937 m_random;
    Rig m_rig{mixedMachine()};
    std::set<std::int64_t> m_running;
    std::string m_record;
};

} // namespace pitwall::test

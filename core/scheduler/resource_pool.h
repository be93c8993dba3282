#pragma once

#include "core/model/device.h"
#include "core/model/job_spec.h"

#include <memory>
#include <set>

namespace pitwall {

struct JobSpec;

/// What a job needs to hold while it runs.
struct Demand {
    /// How many GPUs, TPU chips or nodes.
    int devices = 0;
    std::optional<std::string> gpuType;
    /// Memory on each card. Without it the cards are the job's alone.
    std::optional<Bytes> gpuMemory;
    /// The cards that it may get, as `allowedGpus` names them.
    std::vector<std::string> allowed;
    std::int64_t milliCpus = 0;
    Bytes memory = 0;

    DeviceKind kind = DeviceKind::Gpu;
    /// Set when the device is a node of that target.
    std::optional<std::string> target;
    /// False when it has turned NCCL's direct copies off, and so can have a pair between which they fail.
    bool copiesBetweenPeers = true;

    static Demand of(const JobSpec& spec, std::vector<std::string> allowedGpus);
    /// "2 GPUs", "1 TPU chip", "a node of research".
    std::string devicesText() const;
    bool needsHost() const { return milliCpus > 0 || memory > 0; }
    /// The same devices with other amounts. A demand for whole cards stays one.
    Demand withAmounts(Bytes onEachCard, std::int64_t otherMilliCpus, Bytes otherMemory) const;
    auto operator<=>(const Demand&) const = default;
};

struct PoolDevice {
    Device device;
    /// False for a card that the settings leave out or that is split into slices. Unlike a card that is not
    /// schedulable just now, it does not count when asking whether a job could ever run.
    bool inPool = true;
    bool shareable = true;
    /// It is not schedulable only because some of its memory is taken, so a job that declares its share still fits.
    bool takesShares = false;
    /// The devices of one job all have the same.
    int provider = 0;
    /// Its index among that provider's, by which `closeness` goes too.
    int ordinal = 0;
    std::vector<int> closeness;
    /// A job that names no type or card gets it only when it needs this many, which no earlier vendor has. Its program
    /// is most likely built for the first vendor alone.
    int fewestCards = 1;
    /// For a card with unified memory: what jobs may reserve of the host's.
    std::optional<Bytes> hostBudget;
    /// The foreign processes that are the only reason why it is not schedulable.
    std::vector<int> blockingPids;
};

/// How many jobs may run on this machine at once.
struct JobCap {
    /// Each costs the engine a file descriptor, and the usual limit is 1024.
    std::size_t jobs = 800;
    /// Set if it is lower than usual.
    std::optional<std::string> reason;
};

/// What the machine offers, whoever holds it.
struct Inventory {
    std::vector<PoolDevice> devices;
    /// Set when there is certainly no GPU.
    std::optional<std::string> noGpuReason;
    /// Set while it is not known which GPUs there are.
    std::optional<std::string> driverProblem;
    std::int64_t milliCpus = 0;
    Bytes memory = 0;
    bool drained = false;
    JobCap cap;
    std::optional<std::string> driverVersion;
    /// Every target, with the reason if its nodes are not all known just now.
    std::map<std::string, std::optional<std::string>> targets;

    const Device* find(std::string_view id) const;
};

using DeviceIds = std::vector<std::string>;
using DeviceSet = std::set<std::string>;

/// The ledger of who holds which devices, CPUs and memory. It is cheap to copy, for asking "what if".
class ResourcePool {
public:
    void setInventory(Inventory inventory);
    const Inventory& inventory() const { return *m_inventory; }

    /// All the devices that the demand needs, outside `excluded`, or nothing. It changes nothing.
    std::optional<DeviceIds> chooseDevices(const Demand& demand, const DeviceSet& excluded = {}) const;
    bool hostHasRoom(const Demand& demand) const;
    bool fits(const Demand& demand) const { return hostHasRoom(demand) && chooseDevices(demand); }
    /// Whether it would fit if all of our jobs ended.
    bool fitsWhenEmpty(const Demand& demand) const;
    /// Why no amount of waiting would make it fit.
    std::optional<Error> whyNever(const Demand& demand) const;

    void reserve(JobId job, const Demand& demand, const DeviceIds& devices);
    void release(JobId job);

    /// Whether the device is of a kind that the demand could use.
    static bool suits(const PoolDevice& device, const Demand& demand);
    bool hasRoom(const PoolDevice& device, const Demand& demand) const;
    /// What is left after both the ledger and the live readings.
    Bytes freeMemory(const PoolDevice& device) const;
    std::vector<JobId> holdersOf(const std::string& device) const;
    std::int64_t freeMilliCpus() const { return m_inventory->milliCpus - m_reservedMilliCpus; }
    /// Less what jobs have declared on cards with unified memory.
    Bytes freeHostMemory() const;
    /// Names the kind of hardware and its driver, for comparing the speed of runs.
    std::string hardwareOf(const DeviceIds& devices) const;

private:
    struct Holding {
        DeviceIds devices;
        std::int64_t milliCpus = 0;
        Bytes memory = 0;
    };
    /// The memory that each job declared. A job that declared none has the device to itself.
    using Shares = std::map<JobId, std::optional<Bytes>>;

    const Shares& sharesOf(const std::string& device) const;

    std::shared_ptr<const Inventory> m_inventory = std::make_shared<const Inventory>();
    DeviceIds m_unifiedCards;
    std::map<JobId, Holding> m_holdings;
    std::map<std::string, Shares> m_shares;
    std::int64_t m_reservedMilliCpus = 0;
    Bytes m_reservedMemory = 0;
};

} // namespace pitwall

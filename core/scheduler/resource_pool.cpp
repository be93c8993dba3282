#include "core/scheduler/resource_pool.h"

#include "core/model/visible_devices.h"
#include "core/scheduler/device_groups.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace pitwall {
namespace {

std::vector<std::string> wordsOf(std::string_view name) {
    std::string spaced = lowercased(name);
    std::ranges::replace_if(
        spaced, [](char c) { return c == '-' || c == '_'; }, ' ');
    auto words = split(spaced, ' ');
    std::erase(words, "");
    return words;
}

/// By whole words, so that "A10" does not name an A100.
bool isOfType(const Device& device, const std::string& type) {
    auto name = wordsOf(device.name);
    // Kubernetes names a vendor as "amd.com/gpu".
    if (device.vendor)
        name.insert(name.end(),
                    {std::string(nameOf(*device.vendor)), fmt::format("{}.com/gpu", nameOf(*device.vendor))});
    return std::ranges::all_of(wordsOf(type),
                               [&](const std::string& word) { return std::ranges::count(name, word) > 0; });
}

std::optional<Bytes> usableMemory(const Readings& readings) {
    if (!readings.memoryTotalBytes)
        return std::nullopt;
    return *readings.memoryTotalBytes - readings.memoryReservedBytes.value_or(0);
}

/// What the demand takes of the host's memory on cards that have none of their own.
Bytes unifiedNeed(const Demand& demand) {
    return demand.memory + demand.devices * demand.gpuMemory.value_or(0);
}

std::optional<Error> whyTooFewTpus(const Inventory& inventory, const Demand& demand) {
    Candidates suitable;
    for (const PoolDevice& entry : inventory.devices) {
        if (ResourcePool::suits(entry, demand))
            suitable.push_back(&entry);
    }
    if (!demand.target) {
        if (!firstAlignedRun(suitable, demand.devices).empty())
            return std::nullopt;
        return badInput(fmt::format("the job needs {}, but this machine has {}", demand.devicesText(), suitable.size()),
                        "tpus");
    }
    const auto target = inventory.targets.find(*demand.target);
    if (target == inventory.targets.end())
        return badInput(fmt::format("there is no target '{}'; 'pitwall target list' names them", *demand.target), "on");
    if (target->second || !suitable.empty())
        return std::nullopt;
    return badInput(fmt::format("the target {} has no node{}", *demand.target,
                                demand.allowed.empty() ? "" : " named " + demand.allowed.front()),
                    "on");
}

std::string whyThePoolIsSmall(const Inventory& inventory, bool severalVendors) {
    if (severalVendors)
        return " of one vendor";
    for (const PoolDevice& entry : inventory.devices) {
        if (entry.device.slice)
            return " (MIG slices serve single-GPU jobs only)";
        if (entry.device.integrated && !entry.inPool)
            return fmt::format(" ({} is integrated, and in it only if 'pitwall config --gpus' names it)",
                               entry.device.label());
    }
    return {};
}

/// Adds the demand's conditions one at a time, to name the first that leaves too few cards.
std::optional<Error> whyTooFewGpus(const Inventory& inventory, const Demand& demand) {
    const std::string needs = "the job needs " + counted(demand.devices, "GPU");
    // Any type at all, so that the cards which a job gets only by name count too.
    Demand partial{.devices = demand.devices, .gpuType = ""};
    std::map<int, int> byProvider;
    int found = 0;
    const auto tooFew = [&] {
        byProvider.clear();
        found = 0;
        for (const PoolDevice& entry : inventory.devices) {
            if (ResourcePool::suits(entry, partial))
                found = std::max(found, ++byProvider[entry.provider]);
        }
        return found < demand.devices;
    };
    if (tooFew())
        return badInput(fmt::format("{}, but this machine's pool has {}{}", needs, found,
                                    whyThePoolIsSmall(inventory, byProvider.size() > 1)),
                        "gpus");
    partial.allowed = demand.allowed;
    if (tooFew()) {
        return badInput(fmt::format("{}, but its CUDA_VISIBLE_DEVICES or the like ({}) allows {} of the pool", needs,
                                    abbreviated(join(demand.allowed, ","), 60), found),
                        "gpus");
    }
    partial.gpuType = demand.gpuType;
    if (tooFew()) {
        std::set<std::string> names;
        for (const PoolDevice& entry : inventory.devices) {
            if (entry.device.isGpu())
                names.insert(entry.device.name);
        }
        return badInput(fmt::format("{} of type '{}', but the pool has {}; its types are: {}", needs,
                                    abbreviated(demand.gpuType.value_or(""), 60), found, fmt::join(names, ", ")),
                        "gpu_type");
    }
    partial.gpuMemory = demand.gpuMemory;
    if (tooFew()) {
        const int large = found;
        partial.gpuType = demand.gpuType.value_or("");
        return badInput(fmt::format("{} with {} of memory, but the pool has {} that large{}", needs,
                                    formatBytes(demand.gpuMemory.value_or(0)), large,
                                    tooFew() ? "" : " unless --gpu-type names another vendor"),
                        "gpu_memory");
    }
    partial.memory = demand.memory;
    if (tooFew()) {
        return badInput(
            fmt::format("the job needs {} in all, as this machine's GPU uses the host's memory, but the pool has {}",
                        formatBytes(unifiedNeed(demand)), formatBytes(inventory.memory)),
            "gpu_memory");
    }
    return std::nullopt;
}

} // namespace

const Device* Inventory::find(std::string_view id) const {
    const auto found = std::ranges::find_if(devices, [&](const PoolDevice& entry) { return entry.device.id == id; });
    return found == devices.end() ? nullptr : &found->device;
}

Demand Demand::of(const JobSpec& spec, std::vector<std::string> allowedGpus) {
    const Resources& resources = spec.resources;
    Demand demand{.devices = resources.gpus,
                  .gpuType = resources.gpuType,
                  .gpuMemory = resources.gpuMemoryBytes,
                  .allowed = std::move(allowedGpus),
                  .milliCpus = std::llround(spec.cpusReservedHere() * 1000),
                  .memory = resources.requests.memoryBytes.value_or(0),
                  .copiesBetweenPeers = lookUp(spec.environment, "NCCL_P2P_DISABLE") != "1"};
    if (resources.tpus > 0 || spec.target) {
        demand.devices = spec.target ? 1 : resources.tpus;
        demand.allowed = spec.nodeName() ? std::vector{*spec.nodeName()} : std::vector<std::string>();
        demand.kind = DeviceKind::Tpu;
        demand.target = spec.target ? std::optional(spec.targetName()) : std::nullopt;
    }
    return demand;
}

Demand Demand::withAmounts(Bytes onEachCard, std::int64_t otherMilliCpus, Bytes otherMemory) const {
    Demand other = *this;
    other.gpuMemory = gpuMemory ? std::optional(onEachCard) : std::nullopt;
    other.milliCpus = otherMilliCpus;
    other.memory = otherMemory;
    return other;
}

std::string Demand::devicesText() const {
    return target ? "a node of " + *target : counted(devices, kind == DeviceKind::Gpu ? "GPU" : "TPU chip");
}

bool ResourcePool::suits(const PoolDevice& entry, const Demand& demand) {
    const Device& device = entry.device;
    const auto capacity = usableMemory(device.readings);
    const auto isNamed = [&](const std::string& name) { return device.answersTo(name); };
    if (demand.devices < entry.fewestCards && !demand.gpuType && std::ranges::none_of(demand.allowed, isNamed))
        return false;
    if (entry.hostBudget && demand.gpuMemory && unifiedNeed(demand) > entry.hostBudget)
        return false;
    // CUDA shows a process one MIG slice at most.
    return demand.devices > 0 && entry.inPool && device.kind == demand.kind &&
           (demand.target ? device.target == *demand.target : !device.node) && (!device.slice || demand.devices == 1) &&
           isAllowed(device, entry.ordinal, demand.allowed) && (!demand.gpuType || isOfType(device, *demand.gpuType)) &&
           (!demand.gpuMemory || !capacity || *demand.gpuMemory <= *capacity);
}

void ResourcePool::setInventory(Inventory inventory) {
    m_unifiedCards.clear();
    for (const PoolDevice& entry : inventory.devices) {
        if (entry.hostBudget)
            m_unifiedCards.push_back(entry.device.id);
    }
    m_inventory = std::make_shared<const Inventory>(std::move(inventory));
}

const ResourcePool::Shares& ResourcePool::sharesOf(const std::string& device) const {
    static const Shares none;
    const auto found = m_shares.find(device);
    return found == m_shares.end() ? none : found->second;
}

Bytes ResourcePool::freeMemory(const PoolDevice& entry) const {
    const Readings& readings = entry.device.readings;
    Bytes free = usableMemory(readings).value_or(0) - readings.memoryUsedBytes.value_or(0);
    std::map<JobId, Bytes> live;
    for (const DeviceProcess& process : readings.knownProcesses()) {
        if (process.job) {
            live[*process.job] += process.memoryBytes.value_or(0);
            free += process.memoryBytes.value_or(0);
        }
    }
    // A job counts for what it declared until it uses more: it may take minutes to touch its memory.
    for (const auto& [job, declared] : sharesOf(entry.device.id))
        free -= std::max(declared.value_or(0), live[job]);
    return std::max<Bytes>(free, 0);
}

bool ResourcePool::hasRoom(const PoolDevice& entry, const Demand& demand) const {
    const Device& device = entry.device;
    const Shares& shares = sharesOf(device.id);
    if (!device.schedulable && !(entry.takesShares && demand.gpuMemory))
        return false;
    if (entry.hostBudget && demand.gpuMemory && unifiedNeed(demand) > freeHostMemory())
        return false;
    if (!demand.gpuMemory || !device.readings.memoryTotalBytes)
        return shares.empty();
    if (!shares.empty() && (!entry.shareable || !shares.begin()->second))
        return false;
    // An idle card still shows a little memory in use, which must not keep out a job that wants all of it.
    const bool idle = shares.empty() && !entry.takesShares && device.readings.knownProcesses().empty();
    return idle || freeMemory(entry) >= *demand.gpuMemory;
}

std::optional<DeviceIds> ResourcePool::chooseDevices(const Demand& demand, const DeviceSet& excluded) const {
    if (demand.devices == 0)
        return DeviceIds();
    Candidates candidates;
    for (const PoolDevice& entry : m_inventory->devices) {
        if (hasRoom(entry, demand) && !excluded.contains(entry.device.id) && suits(entry, demand))
            candidates.push_back(&entry);
    }
    if (std::ssize(candidates) < demand.devices)
        return std::nullopt;

    if (demand.gpuMemory) {
        // The tightest fit among cards that are shared already, so that whole cards stay free.
        std::ranges::stable_sort(candidates, {}, [this](const PoolDevice* entry) {
            return std::pair(sharesOf(entry->device.id).empty(), freeMemory(*entry) / gibibyte);
        });
    } else {
        std::stable_partition(candidates.begin(), candidates.end(),
                              [](const PoolDevice* entry) { return !entry->device.slice; });
    }
    Candidates chosen = demand.kind == DeviceKind::Tpu ? firstAlignedRun(candidates, demand.devices)
                                                       : bestConnected(candidates, demand);
    if (chosen.empty())
        return std::nullopt;
    std::ranges::sort(chosen);
    DeviceIds ids;
    for (const PoolDevice* entry : chosen)
        ids.push_back(entry->device.id);
    return ids;
}

bool ResourcePool::hostHasRoom(const Demand& demand) const {
    return (demand.milliCpus == 0 || demand.milliCpus <= freeMilliCpus()) &&
           (demand.memory == 0 || demand.memory <= freeHostMemory());
}

bool ResourcePool::fitsWhenEmpty(const Demand& demand) const {
    ResourcePool empty;
    empty.m_inventory = m_inventory;
    return empty.fits(demand);
}

std::optional<Error> ResourcePool::whyNever(const Demand& demand) const {
    const Inventory& machine = *m_inventory;
    if (demand.milliCpus > machine.milliCpus) {
        return badInput(fmt::format("the job needs {}, but this machine's pool has {:g}",
                                    formatCpus(static_cast<double>(demand.milliCpus) / 1000),
                                    static_cast<double>(machine.milliCpus) / 1000),
                        "requests.cpu");
    }
    if (demand.memory > machine.memory) {
        return badInput(fmt::format("the job needs {} of memory, but this machine's pool has {}",
                                    formatBytes(demand.memory), formatBytes(machine.memory)),
                        "requests.memory");
    }
    if (demand.kind == DeviceKind::Tpu)
        return whyTooFewTpus(machine, demand);
    if (demand.devices == 0 || machine.driverProblem)
        return std::nullopt;
    if (machine.noGpuReason)
        return badInput(fmt::format("the job needs {}, but this machine has no GPU. {}", counted(demand.devices, "GPU"),
                                    *machine.noGpuReason),
                        "gpus");
    return whyTooFewGpus(machine, demand);
}

void ResourcePool::reserve(JobId job, const Demand& demand, const DeviceIds& devices) {
    m_holdings[job] = {devices, demand.milliCpus, demand.memory};
    for (const std::string& device : devices)
        m_shares[device][job] = demand.gpuMemory;
    m_reservedMilliCpus += demand.milliCpus;
    m_reservedMemory += demand.memory;
}

void ResourcePool::release(JobId job) {
    const auto holding = m_holdings.extract(job);
    if (holding.empty())
        return;
    for (const std::string& device : holding.mapped().devices)
        m_shares[device].erase(job);
    m_reservedMilliCpus -= holding.mapped().milliCpus;
    m_reservedMemory -= holding.mapped().memory;
}

Bytes ResourcePool::freeHostMemory() const {
    Bytes free = m_inventory->memory - m_reservedMemory;
    // It is worked out each time, since a job may be adopted before its card has been read.
    for (const std::string& device : m_unifiedCards) {
        for (const auto& [job, declared] : sharesOf(device))
            free -= declared.value_or(0);
    }
    return free;
}

std::vector<JobId> ResourcePool::holdersOf(const std::string& device) const {
    std::vector<JobId> jobs;
    for (const auto& [job, declared] : sharesOf(device))
        jobs.push_back(job);
    return jobs;
}

std::string ResourcePool::hardwareOf(const DeviceIds& devices) const {
    std::multiset<std::string> names;
    for (const PoolDevice& entry : m_inventory->devices) {
        if (std::ranges::count(devices, entry.device.id) > 0)
            names.insert(entry.device.name);
    }
    return devices.empty() ? "CPU"
                           : fmt::format("{} GPU: {} {}", devices.size(), fmt::join(names, ", "),
                                         m_inventory->driverVersion.value_or(""));
}

} // namespace pitwall

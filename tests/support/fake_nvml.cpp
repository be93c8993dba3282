// A stand-in for libnvidia-ml.so.1. It shares no declaration with the code under test, and reads its state anew at
// every call, so that a test can change the machine while the engine watches. A reading that the state leaves out
// is "not supported".

#include "tests/support/fake_driver_state.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <deque>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <thread>
#include <utility>
#include <vector>

namespace {

using Json = nlohmann::json;
using Size = unsigned long long;

enum Code { Success = 0, NotSupported = 3, NotFound = 6, InsufficientSize = 7, Timeout = 10, VersionMismatch = 25 };

struct Handle {
    std::size_t card = 0;
    std::optional<std::size_t> slice;
};

Json machine() {
    for (;;) {
        Json state = Json::parse(std::ifstream(fake::statePath()), nullptr, false);
        if (!state.is_object())
            return {{"gpus", Json::array()}};
        if (!state.value("hang", false))
            return state;
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
}

void noteCall(const char* name) {
    std::ofstream(fake::statePath() + "-calls", std::ios::app) << name << '\n';
}

Handle* handleFor(std::size_t card, std::optional<std::size_t> slice = {}) {
    static std::map<std::pair<std::size_t, std::optional<std::size_t>>, Handle> handles;
    return &(handles[{card, slice}] = {card, slice});
}

Json cardOf(const Handle* handle) {
    const Json cards = machine()["gpus"];
    const Json card = handle->card < cards.size() ? cards[handle->card] : Json{{"error", 15}};
    return handle->slice ? card["slices"][*handle->slice] : card;
}

template <class Use>
int withField(const Handle* handle, const char* key, Use use) {
    const Json card = cardOf(handle);
    if (card.contains("error"))
        return card["error"];
    if (!card.contains(key))
        return NotSupported;
    use(card[key]);
    return Success;
}

template <class T>
int readField(const Handle* handle, const char* key, T* value) {
    return withField(handle, key, [&](const Json& field) { *value = field.get<T>(); });
}

int copyText(const std::string& text, char* buffer, unsigned size) {
    std::snprintf(buffer, size, "%s", text.c_str());
    return text.size() < size ? Success : InsufficientSize;
}

bool isAlive(const std::string& pid) {
    std::string stat;
    std::getline(std::ifstream("/proc/" + pid + "/stat"), stat);
    return !stat.empty() && stat.find(") Z") == std::string::npos;
}

Json processesOn(const Json& card) {
    Json processes = card.value("processes", Json::array());
    const std::filesystem::path state = fake::statePath();
    for (const auto& entry : std::filesystem::directory_iterator(state.parent_path())) {
        std::string uuid;
        Size bytes = 0;
        if (entry.path().stem() != state.filename() || !entry.path().has_extension() ||
            !(std::ifstream(entry.path()) >> uuid >> bytes))
            continue;
        if (const std::string pid = entry.path().extension().string().substr(1); card["uuid"] == uuid && isAlive(pid))
            processes.push_back({{"pid", std::stoi(pid)}, {"memory", bytes}});
    }
    return processes;
}

Size usedMemory(const Json& card) {
    Size used = card.value("unexplained", Size{0});
    for (const Json& process : processesOn(card))
        used += process.value("memory", Size{0});
    return used;
}

int listProcesses(const Handle* handle, unsigned* count, char* records, std::size_t recordSize, char list) {
    const Json card = cardOf(handle);
    if (card.contains("error") || card.contains("process_error"))
        return card.value("error", card.value("process_error", 0));
    std::vector<Json> wanted;
    for (const Json& process : processesOn(card)) {
        // As nvidia-smi shows them: "C", "G", "C+G" or "M".
        if (process.value("type", process.value("graphics", false) ? "G" : "C").find(list) != std::string::npos)
            wanted.push_back(process);
    }
    if (std::exchange(*count, static_cast<unsigned>(wanted.size())) < wanted.size())
        return InsufficientSize;
    for (const Json& process : wanted) {
        const unsigned pid = process["pid"];
        const Size memory = process.value("memory", ~Size{0});
        std::memset(records, 0xFF, recordSize);
        std::memcpy(records, &pid, sizeof pid);
        std::memcpy(records + 8, &memory, sizeof memory);
        records += recordSize;
    }
    return Success;
}

std::size_t newestRecordSize() {
    return machine().value("record_size", std::size_t{24});
}

/// For each registered card, how many entries of its "xids" have been announced or were there before.
std::map<Handle*, std::size_t>& announcedXids() {
    static std::map<Handle*, std::size_t> counts;
    return counts;
}

bool inSameGroup(const Handle* first, const Handle* second, const char* key) {
    return cardOf(first).contains(key) && cardOf(first)[key] == cardOf(second)[key];
}

} // namespace

extern "C" {

int nvmlInit_v2() {
    noteCall("init");
    return machine().value("init_error", 0);
}
int nvmlShutdown() {
    noteCall("shutdown");
    return Success;
}
const char* nvmlErrorString(int) {
    return "made-up error";
}
int nvmlSystemGetDriverVersion(char* text, unsigned size) {
    return copyText(machine().value("driver", "550.54.15"), text, size);
}
int nvmlSystemGetCudaDriverVersion_v2(int* version) {
    *version = 12040;
    return Success;
}
int nvmlDeviceGetCount_v2(unsigned* count) {
    *count = static_cast<unsigned>(machine()["gpus"].size());
    return Success;
}
int nvmlDeviceGetHandleByIndex_v2(unsigned index, Handle** handle) {
    noteCall("handle");
    *handle = handleFor(index);
    return cardOf(*handle).value("error", 0);
}
int nvmlDeviceGetUUID(Handle* handle, char* text, unsigned size) {
    return withField(handle, "uuid", [&](const Json& uuid) { copyText(uuid, text, size); });
}
int nvmlDeviceGetName(Handle* handle, char* text, unsigned size) {
    return withField(handle, "name", [&](const Json& name) { copyText(name, text, size); });
}
int nvmlDeviceGetPciInfo_v3(Handle* handle, char* info) {
    std::memset(info, 0, 68);
    return readField(handle, "bus", reinterpret_cast<unsigned*>(info + 20));
}
int nvmlDeviceGetMemoryInfo(Handle* handle, Size* memory) {
    const Json card = cardOf(handle);
    memory[2] = usedMemory(card) + card.value("reserved", Size{0});
    memory[1] = card.value("total", Size{0}) - memory[2];
    return readField(handle, "total", &memory[0]);
}
int nvmlDeviceGetMemoryInfo_v2(Handle* handle, Size* memory) {
    if (unsigned version = 0; std::memcpy(&version, memory, sizeof version), version != 0x02000028)
        return VersionMismatch;
    const Json card = cardOf(handle);
    memory[2] = card.value("reserved", Size{0});
    memory[4] = usedMemory(card);
    memory[3] = card.value("total", Size{0}) - memory[2] - memory[4];
    return readField(handle, "total", &memory[1]);
}
int nvmlDeviceGetUtilizationRates(Handle* handle, unsigned* rates) {
    noteCall("utilization");
    return readField(handle, "utilization", rates);
}
int nvmlDeviceGetTemperature(Handle* handle, int, unsigned* degrees) {
    return readField(handle, "temperature", degrees);
}
int nvmlDeviceGetTemperatureV(Handle* handle, int* record) {
    return record[0] == 0x0100000C ? readField(handle, "temperature", &record[2]) : VersionMismatch;
}
int nvmlDeviceGetPowerUsage(Handle* handle, unsigned* milliwatts) {
    return readField(handle, "milliwatts", milliwatts);
}
int nvmlDeviceGetEnforcedPowerLimit(Handle* handle, unsigned* milliwatts) {
    return readField(handle, "limit_milliwatts", milliwatts);
}
int nvmlDeviceGetTemperatureThreshold(Handle* handle, int which, unsigned* degrees) {
    return which == 1 ? readField(handle, "slowdown_temperature", degrees) : NotSupported;
}
int nvmlDeviceGetFanSpeed(Handle* handle, unsigned* percent) {
    return readField(handle, "fan", percent);
}
int nvmlDeviceGetClockInfo(Handle* handle, int which, unsigned* megahertz) {
    return readField(handle, which == 1 ? "sm_clock" : which == 2 ? "memory_clock" : "other_clock", megahertz);
}
int nvmlDeviceGetCurrentClocksEventReasons(Handle* handle, Size* reasons) {
    return readField(handle, "slowdown", reasons);
}
int nvmlDeviceGetCurrentClocksThrottleReasons(Handle* handle, Size* reasons) {
    return readField(handle, "slowdown", reasons);
}
int nvmlDeviceGetTotalEccErrors(Handle* handle, int type, int counter, Size* count) {
    noteCall("ecc");
    return readField(handle, counter != 0 ? "lifetime_errors" : type == 0 ? "corrected" : "uncorrected", count);
}
int nvmlDeviceGetRemappedRows(Handle* handle, unsigned* corrected, unsigned* uncorrected, unsigned* pending,
                              unsigned* failed) {
    return withField(handle, "rows", [&](const Json& rows) {
        *corrected = rows.value("corrected", 0U);
        *uncorrected = rows.value("uncorrected", 0U);
        *pending = rows.value("pending", 0U);
        *failed = rows.value("failed", 0U);
    });
}
int nvmlEventSetCreate(void** set) {
    *set = &announcedXids();
    return Success;
}
int nvmlDeviceRegisterEvents(Handle* handle, Size types, void*) {
    if (types != 8)
        return NotSupported;
    announcedXids().emplace(handle, cardOf(handle).value("xids", Json::array()).size());
    return Success;
}
int nvmlEventSetWait_v2(void*, Size* event, unsigned) {
    for (auto& [handle, announced] : announcedXids()) {
        const Json xids = cardOf(handle).value("xids", Json::array());
        announced = std::min(announced, xids.size());
        if (announced == xids.size())
            continue;
        event[0] = reinterpret_cast<Size>(handle);
        event[1] = 8;
        event[2] = xids[announced++];
        event[3] = cardOf(handle).value("xid_instance", ~Size{0});
        return Success;
    }
    return Timeout;
}
int nvmlDeviceGetComputeMode(Handle* handle, int* mode) {
    return readField(handle, "compute_mode", mode);
}

int nvmlDeviceGetComputeRunningProcesses(Handle* handle, unsigned* count, char* records) {
    return listProcesses(handle, count, records, 16, 'C');
}
int nvmlDeviceGetGraphicsRunningProcesses(Handle* handle, unsigned* count, char* records) {
    return listProcesses(handle, count, records, 16, 'G');
}
int nvmlDeviceGetComputeRunningProcesses_v2(Handle* handle, unsigned* count, char* records) {
    return listProcesses(handle, count, records, 24, 'C');
}
int nvmlDeviceGetGraphicsRunningProcesses_v2(Handle* handle, unsigned* count, char* records) {
    return listProcesses(handle, count, records, 24, 'G');
}
int nvmlDeviceGetComputeRunningProcesses_v3(Handle* handle, unsigned* count, char* records) {
    return listProcesses(handle, count, records, newestRecordSize(), 'C');
}
int nvmlDeviceGetGraphicsRunningProcesses_v3(Handle* handle, unsigned* count, char* records) {
    return listProcesses(handle, count, records, newestRecordSize(), 'G');
}
int nvmlDeviceGetMPSComputeRunningProcesses_v3(Handle* handle, unsigned* count, char* records) {
    return listProcesses(handle, count, records, newestRecordSize(), 'M');
}
// Only whether these two exist matters.
int nvmlDeviceGetConfComputeMemSizeInfo() {
    return NotSupported;
}
int nvmlDeviceGetRunningProcessDetailList() {
    return NotSupported;
}

int nvmlDeviceGetFieldValues(Handle* handle, int, unsigned* field) {
    const bool isTraffic = (field[0] == 138 || field[0] == 139) && field[1] == ~0U;
    const auto milliseconds =
        static_cast<Size>(std::chrono::steady_clock::now().time_since_epoch() / std::chrono::milliseconds(1));
    field[6] = isTraffic ? 3 : 1;
    field[7] = static_cast<unsigned>(withField(handle,
                                               isTraffic         ? "nvlink_kib_per_ms"
                                               : field[0] == 230 ? "recovery_action"
                                                                 : "other_field",
                                               [&](const Json& value) {
                                                   // The rest of a narrow value's union is not defined.
                                                   const Size answer = isTraffic
                                                                           ? value.get<Size>() * milliseconds
                                                                           : value.get<Size>() | Size{0xDEAD} << 32;
                                                   std::memcpy(field + 8, &answer, sizeof answer);
                                               }));
    return Success;
}
int nvmlDeviceGetGpuFabricInfoV(Handle* handle, unsigned* info) {
    if (info[0] != 0x02000024)
        return VersionMismatch;
    info[5] = cardOf(handle).value("fabric_status", 0U);
    return readField(handle, "fabric", &info[7]);
}
int nvmlDeviceGetMarginTemperature(Handle* handle, int* record) {
    return record[0] == 0x01000008 ? readField(handle, "margin", &record[1]) : VersionMismatch;
}
int nvmlDeviceGetRetiredPagesPendingStatus(Handle* handle, int* pending) {
    return readField(handle, "retiring", pending);
}
int nvmlDeviceGetPcieThroughput(Handle* handle, int, unsigned* kibibytes) {
    return readField(handle, "pcie_kib", kibibytes);
}
int nvmlGpmSampleAlloc(Handle** sample) {
    static std::deque<Handle> samples;
    *sample = &samples.emplace_back();
    return Success;
}
int nvmlGpmSampleGet(Handle* handle, Handle* sample) {
    return withField(handle, "gpm", [&](const Json&) { *sample = *handle; });
}
int nvmlGpmMetricsGet(char* request) {
    struct Metric {
        unsigned id;
        int code;
        double value;
        std::array<char*, 3> names;
    };
    const Json values = cardOf(*reinterpret_cast<Handle**>(request + 16))["gpm"];
    for (Metric& metric :
         std::span(reinterpret_cast<Metric*>(request + 24), *reinterpret_cast<unsigned*>(request + 4))) {
        metric.code = values.contains(std::to_string(metric.id)) ? Success : NotSupported;
        metric.value = values.value(std::to_string(metric.id), 0.0);
    }
    return Success;
}
int nvmlDeviceGetGpuInstanceId(Handle* handle, unsigned* id) {
    return readField(handle, "instance", id);
}

int nvmlDeviceGetMigMode(Handle* handle, unsigned* current, unsigned* pending) {
    return withField(handle, "slices", [&](const Json&) { *current = *pending = 1; });
}
int nvmlDeviceGetMaxMigDeviceCount(Handle* handle, unsigned* count) {
    return withField(handle, "slices", [&](const Json&) { *count = 7; });
}
int nvmlDeviceGetMigDeviceHandleByIndex(Handle* handle, unsigned index, Handle** slice) {
    *slice = handleFor(handle->card, index);
    return index < cardOf(handle)["slices"].size() ? Success : NotFound;
}
int nvmlDeviceGetP2PStatus(Handle* first, Handle* second, int capability, int* status) {
    *status = capability == 2 && inSameGroup(first, second, "nvlink") ? 0 : 5;
    return Success;
}
int nvmlDeviceGetTopologyCommonAncestor(Handle* first, Handle* second, int* level) {
    *level = inSameGroup(first, second, "switch") ? 10 : 50;
    return Success;
}
}

#pragma once

#include "core/system/file.h"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <random>

namespace pitwall::test {

/// Builds a made-up /sys and /dev with AMD and Intel cards, for PITWALL_SYSTEM_ROOT.
class SysfsTree {
public:
    static constexpr long long gibibytes = 1LL << 30;
    using Files = std::map<std::string, std::string>;

    struct Amd {
        int bus = 0;
        int partitions = 1;
        bool apu = false;
        int hive = 0;
    };

    explicit SysfsTree(std::string root) : m_root(std::move(root)) {}

    /// Its domain is this tree's own, since device locks span the host.
    std::string address(int bus, int device = 0) const {
        return fmt::format("{:04x}:{:02x}:{:02x}.0", m_domain, bus, device);
    }
    std::string card(int bus) const { return "/sys/bus/pci/devices/" + address(bus); }
    std::string uuid(int bus) const { return fmt::format("GPU-{:016x}", uniqueId(bus)); }
    std::string locate(const std::string& path) const { return m_root + path; }

    void write(const std::string& path, const std::string& text) const {
        std::filesystem::create_directories(parentDirectory(locate(path)));
        writeAtomically(locate(path), text + '\n').orThrow();
    }
    void write(const std::string& folder, const Files& files) const {
        for (const auto& [name, text] : files)
            write(fmt::format("{}/{}", folder, name), text);
    }
    void remove(const std::string& path) const { std::filesystem::remove_all(locate(path)); }

    /// KFD's nodes follow the order of the calls. A node's gpu_id is 1000 more than its number, which begins at 1.
    void addAmd(const Amd& amd) {
        const std::string folder = addPciCard(address(amd.bus), "amdgpu", "1002:74A1");
        const long long vram = amd.apu ? gibibytes / 2 : 64 * gibibytes;
        write(folder, Files{{"product_name", amd.apu ? "Radeon 890M" : "AMD Instinct MI300X"},
                            {"gpu_busy_percent", "12"},
                            {"mem_info_vram_total", std::to_string(vram)},
                            {"mem_info_vram_used", "300000000"},
                            {"mem_info_gtt_used", std::to_string(3 * gibibytes)}});
        write(folder + "/hwmon/hwmon7", Files{{"temp1_label", "junction"},
                                              {"temp1_input", "52000"},
                                              {"temp1_crit", "110000"},
                                              {"temp2_label", "edge"},
                                              {"temp2_input", "41000"},
                                              {"temp2_crit", "100000"},
                                              {"power1_input", "140500000"},
                                              {"power1_cap", "750000000"},
                                              {"freq1_input", "2100000000"},
                                              {"freq2_input", "1300000000"},
                                              {"pwm1", "51"},
                                              {"pwm1_max", "255"}});
        write("/dev/kfd", "");
        write(std::string(kfd) + "/topology/nodes/0/properties", "cpu_cores_count 8\nsimd_count 0");
        std::filesystem::create_directories(locate(std::string(kfd) + "/proc"));
        for (int partition = 0; partition < amd.partitions; ++partition) {
            const int node = ++m_nodes;
            write(fmt::format("/dev/dri/renderD{}", 127 + node), "");
            write(
                fmt::format("{}/topology/nodes/{}", kfd, node),
                Files{{"gpu_id", std::to_string(1000 + node)},
                      {"mem_banks/0/properties",
                       fmt::format("heap_type 1\nsize_in_bytes {}", amd.apu ? 8 * gibibytes : vram / amd.partitions)},
                      {"properties", fmt::format("simd_count 304\ngfx_target_version {}\ndevice_id 29857\nlocation_id "
                                                 "{}\ndomain {}\ndrm_render_minor {}\nhive_id {}\nunique_id {}",
                                                 amd.apu ? 110500 : 90402, amd.bus << 8 | partition, m_domain,
                                                 127 + node, amd.hive, amd.apu ? 0 : uniqueId(amd.bus))}});
        }
        write(std::string(kfd) + "/topology/generation_id", std::to_string(m_nodes));
    }

    void addKfdProcess(long long pid, int node, long long bytes) const {
        write(fmt::format("{}/proc/{}/vram_{}", kfd, pid, 1000 + node), std::to_string(bytes));
    }

    /// On bus 0 it is integrated.
    void addIntel(int bus) {
        write(addPciCard(address(bus, bus == 0 ? 2 : 0), "xe", "8086:E20B"),
              Files{{"tile0/gt0/freq0/act_freq", "2850"},
                    {"hwmon/hwmon2/temp2_input", "41000"},
                    {"hwmon/hwmon2/energy1_input", "0"},
                    {"hwmon/hwmon2/energy2_input", "9000000"}});
    }

    static constexpr const char* kfd = "/sys/class/kfd/kfd";

private:
    unsigned long long uniqueId(int bus) const {
        return 0xF00D'0000'0000'0000 | m_domain << 8 | static_cast<unsigned>(bus);
    }

    std::string addPciCard(const std::string& slot, const char* driver, const char* id) {
        std::string folder = "/sys/bus/pci/devices/" + slot;
        write(folder, Files{{"uevent", fmt::format("DRIVER={}\nPCI_ID={}\nPCI_SLOT_NAME={}", driver, id, slot)},
                            {"power/runtime_status", "active"}});
        const std::string drm = locate(fmt::format("/sys/class/drm/card{}", m_cards++));
        std::filesystem::create_directories(drm);
        std::filesystem::create_directory_symlink("../../../bus/pci/devices/" + slot, drm + "/device");
        return folder;
    }

    std::string m_root;
    unsigned m_domain = std::random_device()() % 0xFFFF;
    int m_cards = 0;
    int m_nodes = 0;
};

} // namespace pitwall::test

#pragma once

#include "core/targets/slurm/slurm_text.h"

namespace pitwall {

/// The argument of -O for `sinfo -N`.
std::string nodeFormat();

struct SlurmNodes {
    /// Those in use are not schedulable.
    std::map<std::string, std::vector<Device>> devices;
    /// The ids of those that are kept from jobs only by being in use.
    std::set<std::string> busy;
    std::set<std::string> features;
    std::set<std::string> gpuTypes;
};

SlurmNodes parseNodes(const Target& target, std::string_view text);

} // namespace pitwall

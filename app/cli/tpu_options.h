#pragma once

#include "app/cli/command.h"
#include "core/model/target.h"

namespace pitwall::cli {

/// The flags that say where Cloud TPU nodes are and how to judge them, shared by `tpu` and `target add`.
class TpuOptions {
public:
    std::vector<Option> options();
    /// Lays the flags that were given over `base`. It does not check the result.
    Target appliedTo(Target base) const;

private:
    FieldText m_project;
    std::vector<std::string> m_zones;
    FieldText m_api;
    bool m_ignoreRuntimeOom = false;
    bool m_ignoreHbmOom = false;
};

} // namespace pitwall::cli

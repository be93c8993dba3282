#pragma once

#include "core/base/field_text.h"
#include "core/model/resources.h"

namespace pitwall {

struct ResourceMap {
    FieldText cpu;
    FieldText memory;
    /// Only limits carry GPUs.
    FieldText gpus;
    FieldText gpuType;
};

struct ResourceEdit {
    /// Each map replaces its counterpart whole, unless `patch` is set. The limits include the GPUs.
    std::optional<ResourceMap> requests;
    std::optional<ResourceMap> limits;
    bool patch = false;
    /// These always change just themselves, and win over the maps.
    FieldText gpus;
    FieldText gpuType;
    FieldText gpuMemory;
    FieldText tpus;
};

Result<Resources> applyEdit(Resources resources, const ResourceEdit& edit);

} // namespace pitwall

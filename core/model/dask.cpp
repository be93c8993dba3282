#include "core/model/dask.h"

#include "core/base/field_reader.h"

namespace pitwall {

std::vector<JobId> DaskStatus::jobs() const {
    std::vector<JobId> all = workerJobs;
    all.push_back(scheduler);
    return all;
}

Result<DaskSize> applyEdit(DaskSize size, const FieldText& workers, const FieldText& least, const FieldText& most) {
    return tryCall([&] {
        if (workers && (least || most))
            refuseField("workers", "give a fixed number of workers or its bounds, not both");
        if (workers) {
            readCount(size.most, workers, "workers", 0, mostDaskWorkers);
            return DaskSize{size.most, size.most};
        }
        if (size.isFixed() && (least || most))
            size = {};
        readCount(size.least, least, "min_workers", 0, mostDaskWorkers);
        readCount(size.most, most, "max_workers", 0, mostDaskWorkers);
        size.most = most && size.most == 0 ? DaskSize().most : size.most;
        if (size.least > size.most)
            refuseField("min_workers", fmt::format("{} is above the most, which is {}", size.least, size.most));
        return size;
    });
}

} // namespace pitwall

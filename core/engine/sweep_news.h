#pragma once

#include "core/model/event.h"
#include "core/store/store.h"

namespace pitwall {

/// For a sweep that has finished: how its runs ended, the best of them, and whether their code differed. Throws
/// ErrorException.
Event newsOfSweep(Store& store, const Batch& sweep);

} // namespace pitwall

#include "core/base/json_codec.h"
#include "core/targets/cluster/reading_bookmark.h"

namespace pitwall {

PITWALL_JSON_CODEC(ReadingBookmark);

} // namespace pitwall

#include "core/base/json_codec.h"
#include "core/store/records.h"
#include "core/store/stored_settings.h"

namespace pitwall {

PITWALL_JSON_CODEC(Batch);
PITWALL_JSON_CODEC(JobDetail);

Result<StoredSettings> StoredSettings::parse(std::string_view json) {
    return tryCall([&] {
        StoredSettings stored;
        codec::Parsed document = codec::parse(json);
        codec::Parsed targets = codec::Parsed::array();
        if (document.contains("targets") && document["targets"].is_array())
            targets.swap(document["targets"]);
        codec::read(document, stored.settings);
        for (const codec::Parsed& item : targets) {
            if (Target target; tryCall([&] { return codec::read(item, target), Done{}; }))
                stored.settings.targets.push_back(std::move(target));
            else
                stored.unreadTargets.push_back({target.name, item.dump()});
        }
        return stored;
    });
}

std::string StoredSettings::text() const {
    if (unreadTargets.empty())
        return encode(settings);
    codec::Parsed document = codec::parse(encode(settings));
    for (const UnreadTarget& target : unreadTargets)
        document["targets"].push_back(codec::parse(target.json));
    return document.dump();
}

} // namespace pitwall

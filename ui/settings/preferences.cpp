#include "ui/settings/preferences.h"

#include "core/base/json_codec.h"
#include "core/input/json_document.h"
#include "core/system/file.h"

namespace pitwall {

QByteArray Preferences::state(const std::string& name) const {
    return layout.contains(name) ? QByteArray::fromBase64(QByteArray::fromStdString(layout.at(name))) : QByteArray();
}

void Preferences::setState(const std::string& name, const QByteArray& state) {
    layout[name] = state.toBase64().toStdString();
}

Result<Preferences> Preferences::load(const std::string& path) {
    if (!exists(path))
        return Preferences();
    auto loaded = tryCall([&] {
        const JsonNode document = parseJsonDocument(readFile(path).orThrow()).orThrow();
        if (const JsonNode* version = document.find("version");
            version && parseInteger(version->text) > preferencesVersion)
            throw ErrorException(failure("it was written by a newer Pitwall"));
        return decode<Preferences>(document.toJson()).orThrow();
    });
    if (!loaded)
        return failure("The layout is not restored or saved, because of " + path + ": " + loaded.error().message + '.');
    return loaded;
}

Status Preferences::save(const std::string& path) const {
    if (!isDirectory(parentDirectory(path))) {
        if (auto made = makePrivateDirectory(parentDirectory(path)); !made)
            return made;
    }
    return writeAtomically(path, displayJson(*this) + '\n');
}

} // namespace pitwall

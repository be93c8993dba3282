#pragma once

#include "core/base/result.h"
#include "ui/kit/theme.h"

#include <map>

namespace pitwall {

inline constexpr int preferencesVersion = 1;

/// What the window remembers between runs.
struct Preferences {
    int version = preferencesVersion;
    ThemeChoice theme = ThemeChoice::System;
    int page = 0;
    /// Qt's saved states of the window, splitters and table headers, in base 64.
    std::map<std::string, std::string> layout;

    QByteArray state(const std::string& name) const;
    void setState(const std::string& name, const QByteArray& state);

    /// The defaults if there is no file. An error if it is damaged or newer, and it must then be left alone.
    static Result<Preferences> load(const std::string& path);
    Status save(const std::string& path) const;

    static void describe(auto& self, auto&& key) {
        key("version", self.version);
        key("theme", self.theme);
        key("page", self.page);
        key("layout", self.layout);
    }
};

} // namespace pitwall

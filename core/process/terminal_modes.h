#pragma once

#include <map>
#include <string>
#include <string_view>

namespace pitwall {

/// The modes that a program has put its terminal in, such as the alternate screen and mouse reporting.
class TerminalModes {
public:
    /// A sequence may be split between calls.
    void follow(std::string_view output);

    /// What puts another terminal in the same modes.
    std::string setting() const;
    /// What brings this one back to its usual ones.
    std::string undoing() const;

private:
    void take(std::string_view sequence);
    void change(const std::string& undo, std::string set, bool isUsual);

    /// What set each mode, by what undoes it.
    std::map<std::string, std::string> m_changed;
    std::string m_unfinished;
};

/// For output that is shown again. A terminal would answer its questions anew, as if the user had typed that.
std::string withoutQueries(std::string_view output);

} // namespace pitwall

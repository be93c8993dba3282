#pragma once

#include <string>

class QWidget;

// Each opens a dialog that deletes itself when it closes.

namespace pitwall {

class Session;

void askForDaskCluster(Session& session, QWidget* parent);
/// Its counts, the lines that connect to it, and the buttons that scale it and take it down.
void showDaskCluster(Session& session, const std::string& name, QWidget* parent);

} // namespace pitwall

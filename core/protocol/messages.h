#pragma once

// What clients and the engine say to each other; docs/architecture.md describes the framing.
// Every request may safely be sent twice, which is how a client rides out an engine's crash or hand-over.

#include "core/protocol/engine_messages.h"
#include "core/protocol/machine_messages.h"
#include "core/protocol/submission_messages.h"

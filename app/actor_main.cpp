#include "core/bench/actors.h"
#include "core/system/spawn.h"

int main() {
    return pitwall::serveAsActor(pitwall::channelDescriptor);
}

#include "core/targets/cluster/sign_in.h"

int main(int argc, char** argv) {
    return pitwall::relayQuestion(argc > 1 ? argv[1] : "");
}

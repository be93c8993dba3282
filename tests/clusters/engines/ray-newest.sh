# shellcheck shell=bash
# The same head node from a Ray that wants a token, which it keeps in the home folder.

export PITWALL_TEST_ENGINE=ray
# shellcheck disable=SC2034 # ray.sh reads it.
ray_folder=${build:?}/ray-newest
"$ray_folder/bin/ray" get-auth-token --generate &>"$S/token.log"
# shellcheck source=tests/clusters/engines/ray.sh
source "${here:?}/engines/ray.sh"

# shellcheck shell=bash
# Slurm, whose sshd also stands for a host of its own.

# shellcheck source=tests/clusters/engines/slurm.sh
source "${here:?}/engines/slurm.sh"
export PITWALL_TEST_ENGINE=slurm

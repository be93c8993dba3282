# shellcheck shell=bash
# Slurm with its accounting, beside the site's Prometheus.
# shellcheck source=tests/clusters/engines/slurm-site.sh
source "${here:?}/engines/slurm-site.sh"
node_with_a_past=n2
# shellcheck source=tests/clusters/engines/prometheus.sh
source "${here:?}/engines/prometheus.sh"

# shellcheck shell=bash
# A head node with four declared GPUs, and its dashboard on port 8265.

# Without all four of these, Ray reports usage, asks for cloud metadata or probes public DNS.
echo 'provider: {type: local}' >"$HOME/ray_bootstrap_config.yaml"
export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0
export RAY_GRAFANA_HOST=DISABLED RAY_TMPDIR=$S

PATH=${ray_folder:-${build:?}/ray}/bin:$PATH ray start --head --block --disable-usage-stats --node-ip-address=127.0.0.1 \
    --dashboard-host=127.0.0.1 --num-cpus=4 --num-gpus=4 --object-store-memory=200000000 &>"$S/ray.log" &
[[ ! -e $HOME/.ray/auth_token ]] || echo "oauth2-bearer $(<"$HOME/.ray/auth_token")" >"$HOME/.curlrc"
is_up() { curl -sf 127.0.0.1:8265/api/cluster_status | grep usageByNode && curl -s 127.0.0.1:52365; }
await is_up

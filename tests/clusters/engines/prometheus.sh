# shellcheck shell=bash
# Prometheus on port 9090, which scrapes a node_exporter that serves the files in $S/textfile.

mkdir "$S/textfile"
prometheus-node-exporter --web.listen-address=127.0.0.1:9100 --collector.disable-defaults --collector.textfile \
    --collector.textfile.directory="$S/textfile" 2>"$S/node_exporter.log" &
cat >"$S/prometheus.yml" <<END
global: {scrape_interval: 1s}
scrape_configs: [{job_name: node, static_configs: [{targets: ['127.0.0.1:9100']}]}]
END
prometheus --config.file="$S/prometheus.yml" --storage.tsdb.path="$S/tsdb" --web.listen-address=127.0.0.1:9090 \
    2>"$S/prometheus.log" &
await curl -sf 127.0.0.1:9100/metrics
await curl -sf 127.0.0.1:9090/-/ready

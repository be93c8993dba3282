# shellcheck shell=bash
# Prometheus on port 9090, which scrapes a node_exporter that serves the files in $S/textfile. It begins with two hours
# of a card that has been idle for the second of them: GPU 0 of the node in $node_with_a_past.
mkdir "$S/textfile"
prometheus-node-exporter --web.listen-address=127.0.0.1:9100 --collector.disable-defaults --collector.textfile \
    --collector.textfile.directory="$S/textfile" 2>"$S/node_exporter.log" &
cat >"$S/prometheus.yml" <<END
global: {scrape_interval: ${PITWALL_TEST_SCRAPE_S:-1}s}
scrape_configs: [{job_name: node, static_configs: [{targets: ['127.0.0.1:9100']}]}]
END
{
    for age in $(seq 7200 -30 330); do
        echo "DCGM_FI_DEV_GPU_UTIL{Hostname=\"${node_with_a_past:-gpu03}\",gpu=\"0\"} $((age > 3600 ? 80 : 0)) $((EPOCHSECONDS - age))"
    done
    echo '# EOF'
} >"$S/past.txt"
promtool tsdb create-blocks-from openmetrics --quiet "$S/past.txt" "$S/tsdb"
prometheus --config.file="$S/prometheus.yml" --storage.tsdb.path="$S/tsdb" --web.listen-address=:9090 \
    2>"$S/prometheus.log" &
await curl -sf 127.0.0.1:9100/metrics
await curl -sf 127.0.0.1:9090/-/ready

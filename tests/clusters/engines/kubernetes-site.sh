# shellcheck shell=bash
# The same Kubernetes with DNS for its pods. Its suite taints and labels the nodes, so it has a cluster to itself.

export PITWALL_TEST_ENGINE=kubernetes
# shellcheck source=tests/clusters/engines/kubernetes.sh
source "${here:?}/engines/kubernetes.sh"
cat >"$S/Corefile" <<END
cluster.local {
    bind $address
    kubernetes {
        kubeconfig $KUBECONFIG admin
        ttl 1
    }
}
END
"${build:?}/coredns/bin/coredns" -conf "$S/Corefile" &>"$S/dns.log" &
await busybox nslookup -type=a kubernetes.default.svc.cluster.local "$address"

node_with_a_past=real
# shellcheck source=tests/clusters/engines/prometheus.sh
source "${here:?}/engines/prometheus.sh"
# The API server's proxy leads only to pods. This one shares the network on which Prometheus listens.
{
    kubectl create namespace monitoring
    await kubectl --namespace=monitoring run prometheus --image=localhost/busybox:1 --overrides='{"spec": {"hostNetwork": true, "nodeName": "real"}}'
    await kubectl --namespace=monitoring wait --for=condition=Ready pod/prometheus --timeout=1s
    kubectl --namespace=monitoring expose pod prometheus --port=9090
} >/dev/null

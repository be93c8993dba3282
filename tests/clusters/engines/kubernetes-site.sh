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

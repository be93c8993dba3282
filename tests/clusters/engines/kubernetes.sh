# shellcheck shell=bash
# An API server on port 6443, the node "real" with a kubelet and four declared GPUs, and the node "paper" with no
# kubelet and eight TPU chips. The context "admin" may do anything, and "member" only use the namespace "team".

export PATH=${build:?}/kubernetes/bin:$PATH KUBECONFIG=$S/kubeconfig
address=10.200.0.1
ip address add "$address/32" dev lo
cd "$S" || exit

openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=box -addext subjectAltName=IP:127.0.0.1 \
    -keyout tls.key -out tls.crt 2>/dev/null
kubectl config set-cluster box --server=https://127.0.0.1:6443 --certificate-authority="$S/tls.crt" >/dev/null
for user in admin:system:masters member:team; do
    token=$(openssl rand -hex 16)
    echo "$token,${user%%:*},${user%%:*},${user#*:}" >>tokens.csv
    kubectl config set-credentials "${user%%:*}" --token="$token" >/dev/null
    kubectl config set-context "${user%%:*}" --cluster=box --user="${user%%:*}" >/dev/null
done
kubectl config set-context member --namespace=team >/dev/null
kubectl config use-context admin >/dev/null

etcd --data-dir=etcd --listen-client-urls=http://127.0.0.1:2379 --advertise-client-urls=http://127.0.0.1:2379 \
    --listen-peer-urls=http://127.0.0.1:2380 &>etcd.log &
kube-apiserver --etcd-servers=http://127.0.0.1:2379 --bind-address=127.0.0.1 --advertise-address="$address" \
    --endpoint-reconciler-type=none --service-cluster-ip-range=10.202.0.0/24 --authorization-mode=RBAC \
    --token-auth-file=tokens.csv --tls-cert-file=tls.crt --tls-private-key-file=tls.key \
    --service-account-issuer=https://127.0.0.1:6443 --service-account-key-file=tls.key \
    --service-account-signing-key-file=tls.key --kubelet-client-certificate=tls.crt --kubelet-client-key=tls.key \
    --kubelet-preferred-address-types=InternalIP &>api.log &

# One image, of busybox alone, serves for jobs and for each pod's sandbox.
mkdir -p image/root/{bin,tmp} cni
cp /bin/busybox image/root/bin
for applet in $(/bin/busybox --list); do ln -s busybox "image/root/bin/$applet" 2>/dev/null || true; done
tar -C image/root -cf image/layer.tar .
jq -n --arg layer "sha256:$(sha256sum <image/layer.tar | cut -d' ' -f1)" --arg machine "$(dpkg --print-architecture)" \
    '{architecture: $machine, os: "linux", config: {Env: ["PATH=/bin"], Cmd: ["sleep", "999999"]},
      rootfs: {type: "layers", diff_ids: [$layer]}}' >image/config.json
jq -n '[{Config: "config.json", RepoTags: ["localhost/busybox:1"], Layers: ["layer.tar"]}]' >image/manifest.json
tar -C image -cf image.tar manifest.json config.json layer.tar
jq -n '{cniVersion: "0.4.0", name: "pods", plugins: [{type: "bridge", bridge: "pods", isGateway: true,
        ipam: {type: "host-local", subnet: "10.201.0.0/24", routes: [{dst: "0.0.0.0/0"}]}}]}' >cni/pods.conflist

cat >containerd.toml <<END
version = 2
root = "$S/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/busybox:1"
disable_apparmor = true
restrict_oom_score_adj = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$S/cni" }
END
cat >kubelet.yaml <<END
kind: KubeletConfiguration
apiVersion: kubelet.config.k8s.io/v1beta1
address: $address
authentication: {x509: {clientCAFile: $S/tls.crt}}
authorization: {mode: AlwaysAllow}
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
cgroupsPerQOS: false
clusterDNS: [$address]
clusterDomain: cluster.local
enforceNodeAllocatable: []
evictionHard: {memory.available: 10Mi}
failSwapOn: false
imageGCHighThresholdPercent: 100
makeIPTablesUtilChains: false
oomScoreAdj: 0
protectKernelDefaults: true
resolvConf: ""
END

hierarchies=$(cut -d: -f2 /proc/self/cgroup)
for folder in /var/lib /var/log /usr/libexec /sys/fs/cgroup; do mount -t tmpfs none "$folder"; done
for controllers in $hierarchies; do
    mkdir "/sys/fs/cgroup/${controllers#name=}"
    mount -t cgroup -o "${controllers/name=/none,name=}" cgroup "/sys/fs/cgroup/${controllers#name=}"
done
# The kubelet insists on these machine-wide settings, so it is shown private files in their place.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    echo "${setting#*=}" >"/run/${setting//\//.}"
    mount --bind "/run/${setting//\//.}" "/proc/sys/${setting%=*}"
done
mount --make-rshared /
containerd --config containerd.toml &>containerd.log &
await ctr --namespace k8s.io images import image.tar

await kubectl get --raw /readyz
kube-scheduler --kubeconfig=kubeconfig --leader-elect=false --secure-port=0 &>scheduler.log &
kube-controller-manager --kubeconfig=kubeconfig --leader-elect=false --secure-port=0 --root-ca-file=tls.crt \
    --controllers=job,endpoint,endpointslice,garbagecollector,serviceaccount,namespace,resourcequota,root-ca-cert-publisher &>controllers.log &
kubelet --config=kubelet.yaml --kubeconfig=kubeconfig --hostname-override=real --node-ip="$address" &>kubelet.log &

# offer NODE RESOURCES [MORE STATUS]
offer() {
    kubectl patch node "$1" --subresource=status --type=merge --patch="{\"status\":{\"capacity\":{$2},\"allocatable\":{$2}${3:-}}}"
    kubectl taint node "$1" node.kubernetes.io/not-ready-
}
{
    kubectl create namespace team
    kubectl create role member --namespace=team --verb='*' --resource=jobs,pods,pods/log
    kubectl create rolebinding member --namespace=team --role=member --user=member
    kubectl create --filename=- <<<'{"apiVersion":"v1","kind":"Node","metadata":{"name":"paper","labels":{"kubernetes.io/hostname":"paper"}},"spec":{"taints":[{"key":"paper","effect":"NoSchedule"}]}}'
    offer paper '"cpu":"64","memory":"64Gi","pods":"99","google.com/tpu":"8","test/gpu":"8"' ',"conditions":[{"type":"Ready","status":"True"}]'
    await kubectl wait --for=condition=Ready node/real --timeout=1s
    offer real '"nvidia.com/gpu":"4"'
    await kubectl get serviceaccount default --namespace=team
} >/dev/null
cd - >/dev/null || exit

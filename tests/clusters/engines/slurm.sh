# shellcheck shell=bash
# A controller on port 6817 and two nodes with declared GPUs, with no accounting; and sshd, as their login node.

export SLURM_CONF=$S/slurm.conf
# slurm-site.sh has its own of these two.
if ! declare -F site_settings >/dev/null; then
    site_settings() { printf '%s\n' MaxArraySize=10001 JobCompType=jobcomp/filetxt "JobCompLoc=$S/completed"; }
    before_controller() { :; }
fi
mkdir "$S"/{state,n1,n2}
for index in 0 1 2 3; do mknod "$S/gpu$index" c 1 3; done
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=box(127.0.0.1)
SlurmctldPort=6817
SlurmUser=root
# A requeued job waits for as long as its credential lasts.
AuthInfo=socket=$S/munge.socket,cred_expire=10
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
MessageTimeout=3
StateSaveLocation=$S/state
SlurmdSpoolDir=$S/%n
SlurmctldPidFile=$S/controller.pid
SlurmdPidFile=$S/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
DefMemPerCPU=100
SlurmdParameters=config_overrides
MaxJobCount=20000
$(site_settings)
GresTypes=gpu
NodeName=n1 NodeAddr=127.0.0.1 Port=6901 CPUs=8 RealMemory=8000 Gres=gpu:a100:4 Features=slow
NodeName=n2 NodeAddr=127.0.0.1 Port=6902 CPUs=8 RealMemory=8000 Gres=gpu:h100:2 Features=fast
PartitionName=gpu Nodes=n1,n2 Default=YES State=UP
PartitionName=short Nodes=n2 State=UP
END
cat >"$S/gres.conf" <<END
NodeName=n1 Name=gpu Type=a100 File=$S/gpu[0-3]
NodeName=n2 Name=gpu Type=h100 File=$S/gpu[0-1]
END

(umask 077 && head -c 128 /dev/urandom >"$S/munge.key")
munged --force --socket="$S/munge.socket" --key-file="$S/munge.key" --pid-file="$S/munge.pid" \
    --log-file="$S/munge.log" --seed-file="$S/munge.seed" 2>/dev/null
before_controller
slurmctld -D &>"$S/controller.log" &
for node in n1 n2; do slurmd -D -N "$node" &>"$S/$node.log" & done
# shellcheck source=tests/clusters/engines/dask.sh
source "${here:?}/engines/dask.sh"
# shellcheck source=tests/clusters/engines/ssh.sh
source "${here:?}/engines/ssh.sh"
both_idle() { [[ $(sinfo --noheader --partition=gpu --format='%D %t') == '2 idle' ]]; }
await both_idle

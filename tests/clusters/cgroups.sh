# shellcheck shell=bash
# A kubelet takes the cgroups that it sees for its own, so it gets a branch of each hierarchy.

cgroup_branches() {
    local controllers path
    while IFS=: read -r _ controllers path; do
        [[ -z $controllers ]] || echo "/sys/fs/cgroup/${controllers#name=}${path%/}/${S##*/}"
    done <"/proc/$$/cgroup"
}

enter_cgroups() {
    local branch setting
    for branch in $(cgroup_branches); do
        mkdir "$branch"
        for setting in cpuset.cpus cpuset.mems; do
            [[ ! -e $branch/$setting ]] || cat "$branch/../$setting" >"$branch/$setting"
        done
        echo "$BASHPID" >"$branch/cgroup.procs"
    done
}

remove_cgroups() {
    local branch
    for branch in $(cgroup_branches); do
        [[ ! -d $branch ]] || find "$branch" -depth -type d -exec rmdir {} + || true
    done
}

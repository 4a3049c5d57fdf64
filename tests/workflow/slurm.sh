#!/bin/bash
# A one-node SLURM for the tests. It needs root, and Debian's munge and iproute2.
#
#   slurm.sh fetch PREFIX   Unpack Debian's SLURM under PREFIX, where it is on nobody's PATH.
#   slurm.sh run PREFIX CMD...   Start it, run CMD as its user, and stop it.
#
# `run` has private network, mount and process namespaces: nothing listens on the machine's interfaces,
# nothing in /etc changes, and every daemon and job ends with CMD.
set -euo pipefail
action=$1 prefix=$2
shift 2

await() {
    while ((SECONDS < 60)); do "$@" >/dev/null 2>&1 && return || sleep 0.1; done
    echo "SLURM did not start: $*" >&2
    tail -n 20 "$state"/*.log >&2
    return 1
}
node_is_idle() { [ "$(sinfo --noheader --format %T)" = idle ]; }

case $action in
fetch)
    # Installing the clients would make every start of Snakemake look for a controller.
    apt-get install --yes --quiet --no-install-recommends munge iproute2 slurm-wlm-basic-plugins
    mkdir -p "$prefix" && cd "$prefix"
    apt-get download slurmctld slurmd slurm-client
    for package in *.deb; do dpkg-deb --extract "$package" . && rm "$package"; done
    ;;
run)
    exec unshare --net --mount --pid --fork --mount-proc --kill-child bash "$0" inside "$prefix" "$@"
    ;;
inside)
    ip link set lo up
    ip address add 127.0.0.2/8 dev lo # The controller's address look-up fails with 127.0.0.1 alone.
    # Jobs lose SLURM_CONF on their way to srun, so the config must be at the default path.
    state=/etc/slurm node=$(hostname --short)
    mount -t tmpfs -o mode=755 tmpfs "$state"
    export PATH=$prefix/usr/bin:$prefix/usr/sbin:$PATH
    (umask 077 && head -c 1024 /dev/urandom >"$state/munge.key")
    cat >"$state/slurm.conf" <<CONF
ClusterName=test
SlurmctldHost=$node(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/saved
SlurmdSpoolDir=$state/spool
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
ProctrackType=proctrack/linuxproc
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
KillWait=2
NodeName=$node NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=main Nodes=ALL Default=YES State=UP
CONF
    mkdir "$state/saved" "$state/spool"
    munged --foreground --force --key-file="$state/munge.key" --socket="$state/munge.socket" \
        --pid-file="$state/munged.pid" --seed-file="$state/munge.seed" >"$state/munged.log" 2>&1 &
    await munge --socket="$state/munge.socket" --no-input
    slurmctld-wlm -D >"$state/slurmctld.log" 2>&1 &
    slurmd-wlm -D -N "$node" -d "$prefix/usr/sbin/slurmstepd-wlm" >"$state/slurmd.log" 2>&1 &
    await node_is_idle
    "$@"
    ;;
esac

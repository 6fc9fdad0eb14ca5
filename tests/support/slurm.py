"""A real Slurm of one node, with accounting, that lasts for one shell script.

It runs in its own network, mount, host name and process namespaces. So it can reach only its own
loopback, keeps its state in memory, and ends with the script.
"""

import os
import subprocess

from tests.support import needs

_PROGRAMS = ("unshare", "ip", "munged", "mariadbd", "slurmdbd", "slurmctld", "slurmd", "sacct")
_FILES = {
    "hosts": "127.0.0.1 localhost cn01\n",
    "cgroup.conf": "CgroupPlugin=cgroup/v1\nCgroupAutomount=no\n",
    "slurmdbd.conf": """\
DbdHost=localhost
DbdAddr=127.0.0.1
SlurmUser=root
CommunicationParameters=NoInAddrAny
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=slurm
""",
    "slurm.conf": """\
ClusterName=test
SlurmctldHost=cn01(127.0.0.1)
SlurmUser=root
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
StateSaveLocation=/run/slurm/state
SlurmdSpoolDir=/run/slurm/spool
MailProg=/bin/true
MessageTimeout=60
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/linux
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
SlurmdParameters=config_overrides
NodeName=cn01 NodeAddr=127.0.0.1 CPUs=4 RealMemory=1000
PartitionName=cpu Nodes=cn01 Default=YES
""",
}
_START = """\
set -e
hostname cn01
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # with only 127.0.0.1, Slurm's getaddrinfo calls fail
mount --bind daemons/hosts /etc/hosts
mount -t tmpfs -o mode=755 tmpfs /run
mkdir -p /run/munge /run/slurm/{state,spool,db}
install -m 600 daemons/*.conf /run/slurm
export SLURM_CONF=/run/slurm/slurm.conf

wait_for() { until "$@" >/dev/null 2>&1; do sleep 0.1; done; }
listens() { ss -Hltn "sport = $1" | grep -q .; }
prints() { test -n "$("$@")"; }
daemon() { "$@" >"daemons/$1.log" 2>&1 & }

head -c 128 /dev/urandom | install -m 600 /dev/stdin /run/munge/key
daemon munged --foreground --force --key-file /run/munge/key --seed-file /run/munge/seed
daemon mariadbd --no-defaults --user=root --skip-grant-tables --bind-address=127.0.0.1 \\
  --datadir=/run/slurm/db --socket=/run/slurm/db.socket --tmpdir=/run/slurm \\
  --innodb-log-file-size=8M --innodb-use-native-aio=0
wait_for test -S /run/munge/munge.socket.2
wait_for listens 3306
daemon slurmdbd -D
wait_for listens 6819
sacctmgr -i add cluster test
daemon slurmctld -D -i
wait_for listens 6817
daemon slurmd -D -N cn01
wait_for prints sinfo -h -t idle -o %n
"""


def run_on_slurm(folder, script, timeout_s=300):
    """Run a Bash script in `folder`. It may use `wait_for COMMAND` and `prints COMMAND`."""
    needs.require(hasattr(os, "geteuid") and os.geteuid() == 0, "needs root, for namespaces")
    for name in _PROGRAMS:
        needs.program(name)
    (folder / "daemons").mkdir()
    for name, text in _FILES.items():
        (folder / "daemons" / name).write_text(text)
    alone = ["unshare", "--net", "--uts", "--mount", "--pid", "--kill-child", "--mount-proc"]
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("SLURM", "SBATCH"))}
    with (folder / "daemons/script.log").open("w") as output:
        try:
            status = subprocess.run(
                [*alone, "bash", "-c", f"{_START}\n{script}\nexit"],
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=timeout_s,
            ).returncode
        except subprocess.TimeoutExpired:
            status = "timed out"
    logs = [f"{log.name}:\n{log.read_text()[-2000:]}" for log in folder.glob("daemons/*.log")]
    assert status == 0, "\n".join(logs)

# shellcheck shell=bash
# The same Slurm as a site runs it: with slurmdbd on MariaDB, accounts, QOS, pre-emption, small arrays and a short memory.

export SLURM_CONF=$S/slurm.conf PITWALL_TEST_ENGINE=slurm
# Servers with the same process id in two namespaces would spoil each other's files in /tmp.
database=(--no-defaults --user=root --datadir="$S/accounts" --tmpdir="$S" --skip-name-resolve --innodb-buffer-pool-size=32M
    --innodb-log-file-size=8M --innodb-flush-log-at-trx-commit=0)
mariadb-install-db "${database[@]}" --skip-test-db &>"$S/database.log"
mariadbd "${database[@]}" --socket="$S/database.socket" --bind-address=127.0.0.1 --skip-grant-tables &>>"$S/database.log" &
install -m 600 /dev/stdin "$S/slurmdbd.conf" <<END
AuthInfo=socket=$S/munge.socket
DbdHost=localhost
DbdAddr=127.0.0.1
SlurmUser=root
PidFile=$S/accounting.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
END

site_settings() {
    cat <<END
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePass=$S/munge.socket
AccountingStorageEnforce=associations,limits,qos
AccountingStorageTRES=gres/gpu
PriorityType=priority/multifactor
PriorityWeightQOS=10000
PreemptType=preempt/qos
PreemptMode=REQUEUE
MaxArraySize=10
MinJobAge=2
END
}

before_controller() {
    await mariadb --no-defaults --socket="$S/database.socket" --execute='select 1'
    slurmdbd -D &>"$S/accounting.log" &
    await sacctmgr list cluster
    {
        sacctmgr -i add cluster test
        sacctmgr -i add qos small MaxSubmitJobsPerUser=5
        sacctmgr -i add qos closed
        sacctmgr -i add qos high Priority=100 Preempt=normal
        sacctmgr -i add account lab,other
        sacctmgr -i add user root Account=lab
        sacctmgr -i modify user root set QOS=normal,small,high DefaultQOS=normal
    } &>>"$S/accounting.log"
}

# shellcheck source=tests/clusters/engines/slurm.sh
source "${here:?}/engines/slurm.sh"

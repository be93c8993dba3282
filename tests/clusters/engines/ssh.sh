# shellcheck shell=bash
# sshd on port 2200. A client chooses the home folder and the simulated devices of "its" host with SetEnv.

ssh-keygen -q -t ed25519 -N '' -f "$S/host_key"
ssh-keygen -q -t ed25519 -N '' -f "$S/key"
echo "* $(cat "$S/host_key.pub")" >"$S/known_hosts"
# Every login prints something first, with no newline, as many do.
cat >"$S/login" <<'END'
#!/bin/sh
printf 'Welcome to box. /not/a/path {'
export HOME="${FAR_HOME:?}" PATH="${FAR_PATH:-$PATH}"
cd && exec tcsh -c "$SSH_ORIGINAL_COMMAND"
END
chmod +x "$S/login"
cat >"$S/sshd_config" <<END
ListenAddress 127.0.0.1:2200
HostKey $S/host_key
AuthorizedKeysFile $S/key.pub
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
MaxStartups 100
AcceptEnv FAR_HOME FAR_PATH SLURM_CONF PITWALL_SIMULATE PITWALL_SYSTEM_ROOT
# Or every command would first run root's own .bashrc.
SetEnv HOME=$HOME
PermitUserRC no
ForceCommand $S/login
END
mkdir /run/sshd
/usr/sbin/sshd -D -e -f "$S/sshd_config" 2>"$S/sshd.log" &
await grep listening "$S/sshd.log"

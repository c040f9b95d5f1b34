//go:build cluster

package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const slurmConfig = `ClusterName=polder
SlurmctldHost={host}({address})
SlurmctldPort={controller}
SlurmdPort={node}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={dir}/munge.socket,cred_expire=5
StateSaveLocation={dir}
SlurmdSpoolDir={dir}
SlurmctldPidFile={dir}/slurmctld.pid
SlurmdPidFile={dir}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName={host} NodeAddr={address} CPUs=2 RealMemory=8192
PartitionName=tiles Nodes=ALL Default=YES State=UP
`

// startSlurm starts a private cluster of one node and points Slurm's commands at it.
func startSlurm(t *testing.T) {
	host, _ := os.Hostname()
	// The daemons listen on the address of the host's name.
	address, err := net.ResolveIPAddr("ip4", host)
	if err != nil || !address.IP.IsLoopback() {
		t.Fatalf("the host's name must stand for a loopback address in /etc/hosts; %s is %v (%v)", host, address, err)
	}
	self, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	short, _, _ := strings.Cut(host, ".")
	config := strings.NewReplacer("{host}", short, "{address}", address.String(), "{user}", self.Username, "{dir}", dir,
		"{controller}", freePort(t), "{node}", freePort(t)).Replace(slurmConfig)
	if err := os.WriteFile(dir+"/slurm.conf", []byte(config), 0o666); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SLURM_CONF", dir+"/slurm.conf")
	t.Setenv("PATH", os.Getenv("PATH")+":/usr/sbin")
	tool(t, "mungekey", "--keyfile", dir+"/munge.key")
	daemon(t, dir, "munged", "--foreground", "--force", "--origin=127.0.0.1", "--key-file="+dir+"/munge.key",
		"--socket="+dir+"/munge.socket", "--pid-file="+dir+"/munge.pid", "--seed-file="+dir+"/munge.seed")
	await(t, "munged to start", func() bool { _, err := os.Stat(dir + "/munge.socket"); return err == nil })
	daemon(t, dir, "slurmctld", "-D")
	daemon(t, dir, "slurmd", "-D")
	await(t, "the node to be idle", func() bool { return tool(t, "sinfo", "--noheader", "--format=%T") == "idle" })
	t.Cleanup(func() { tool(t, "scancel", "--partition=tiles") })
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

func daemon(t *testing.T, dir, name string, args ...string) {
	log, err := os.Create(filepath.Join(dir, name+".log"))
	if err != nil {
		t.Fatal(err)
	}
	process := exec.Command(name, args...)
	process.Stdout, process.Stderr = log, log
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = process.Process.Signal(syscall.SIGTERM)
		_ = process.Wait()
		if log.Close(); t.Failed() {
			text, _ := os.ReadFile(log.Name())
			t.Logf("%s", text)
		}
	})
}

func tool(t *testing.T, name string, args ...string) string {
	t.Helper()
	out, err := exec.Command(name, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", name, args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func TestClusterFinishesAfterATaskIsKilledAndRequeued(t *testing.T) {
	startSlurm(t)
	t.Chdir(t.TempDir())
	t.Setenv(runAsPolder, "1") // the tasks run this test binary
	saveTileRow(t, awkwardName, 24, 150)
	options := []string{awkwardName, "--alone", "--samplings", "8"} // so that tiles end one by one, and slowly
	mustRun(t, append([]string{"classify", "-o", "direct"}, options...)...)

	submit := append([]string{"slurm", "-o", "array", "--tasks", "2", "--cpus", "1", "--time", "5", "--partition", "tiles"}, options...)
	job := runJSON[map[string]any](t, submit...)["job_id"].(string)
	log := func() string { text, _ := os.ReadFile("polder-" + job + "_0.log"); return string(text) }
	states := func() string {
		return tool(t, "squeue", "--noheader", "--states=all", "--array", "--sort=i", "--format=%T", "--jobs="+job)
	}

	await(t, "task 0 to write a tile", func() bool { return strings.Contains(log(), "array/") })
	tool(t, "scancel", "--batch", "--signal=KILL", job+"_0")
	await(t, "task 0 to die", func() bool {
		return !strings.HasPrefix(states(), "RUNNING") && !strings.HasPrefix(states(), "COMPLETING")
	})
	if strings.Contains(log(), "already finished") {
		t.Fatalf("the task ended before it was killed:\n%s", log())
	}
	checkOutputs(t, "array", "direct", false)

	tool(t, "scontrol", "requeue", job+"_0")
	await(t, "the array to complete", func() bool { time.Sleep(time.Second / 4); return states() == "COMPLETED\nCOMPLETED" })
	checkOutputs(t, "array", "direct", true)
	if strings.Contains(log(), " 0 already finished") || !strings.Contains(log(), " 0 failed") {
		t.Errorf("the requeued task did not take up where it was killed:\n%s", log())
	}
}

func TestClusterOfGNUParallel(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv(runAsPolder, "1")
	t.Setenv("PARALLEL_HOME", t.TempDir())
	saveTileRow(t, "tiles", 6, 30)
	mustRun(t, "classify", "tiles", "-o", "direct")
	tool(t, "parallel", "-j", "2", polderProcess(t).Path, "classify", "tiles", "-o", "labelled", "--threads", "1", "--shard", "{}/4", ":::", "0", "1", "2", "3")
	checkOutputs(t, "labelled", "direct", true)
}

package testrig

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

// Postgres is a database server of one test's own, which it may stop and start.
type Postgres struct {
	t        testing.TB
	programs string
	dir      string
	address  string
	owner    *syscall.Credential
	server   *exec.Cmd
	count    atomic.Int32
}

// StartPostgres starts Debian's PostgreSQL on loopback, with its default settings.
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	Need(t, "PostgreSQL (package postgresql)", len(found) > 0)
	dir, err := os.MkdirTemp("", "berth-postgres-")
	if err != nil {
		t.Fatal(err)
	}
	p := &Postgres{t: t, programs: filepath.Dir(found[len(found)-1]), dir: dir, address: FreeAddress(t)}
	t.Cleanup(func() {
		p.Crash()
		_ = os.RemoveAll(dir)
	})
	if os.Getuid() == 0 {
		// It refuses to run as root.
		const nobody = 65534
		if p.owner = (&syscall.Credential{Uid: nobody, Gid: nobody}); os.Chown(dir, nobody, nobody) != nil {
			t.Fatal("the database's directory cannot be given away")
		}
	}
	p.run("initdb", "--pgdata", "data", "--username", "admin", "--auth", "trust", "--encoding", "UTF8", "--locale", "C", "--no-sync")
	p.Start()
	p.SQL("postgres", "CREATE USER berth")
	return p
}

func (p *Postgres) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(p.programs, program), args...)
	host, port, _ := net.SplitHostPort(p.address)
	command.Dir, command.Env = p.dir, []string{"PGHOST=" + host, "PGPORT=" + port, "PGUSER=admin", "LC_ALL=C"}
	command.SysProcAttr = &syscall.SysProcAttr{Credential: p.owner}
	return command
}

func (p *Postgres) run(program string, args ...string) string {
	p.t.Helper()
	output, err := p.command(program, args...).CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s: %v\n%s", program, err, output)
	}
	return strings.TrimSpace(string(output))
}

// Start starts the server again, and waits until it serves.
func (p *Postgres) Start() {
	p.t.Helper()
	p.server = p.command("postgres", "-D", "data", "-c", "listen_addresses=127.0.0.1", "-c", "unix_socket_directories=")
	if err := p.server.Start(); err != nil {
		p.t.Fatal(err)
	}
	Await(p.t, "PostgreSQL serves", func() bool { return p.command("pg_isready").Run() == nil })
}

// Crash stops the server without a checkpoint, so that it has to recover from its log.
func (p *Postgres) Crash() {
	if p.server != nil {
		_ = p.server.Process.Signal(syscall.SIGQUIT)
		_ = p.server.Wait()
		p.server = nil
	}
}

// SQL runs a statement as the superuser, and returns its rows.
func (p *Postgres) SQL(database, statement string) string {
	p.t.Helper()
	return p.run("psql", "--no-psqlrc", "--tuples-only", "--no-align", "--dbname", database, "--command", statement)
}

// NewDatabase returns the name of an empty database, and the URL of its owner, who has no other privilege.
func (p *Postgres) NewDatabase() (name, url string) {
	p.t.Helper()
	name = fmt.Sprint("berth", p.count.Add(1))
	p.SQL("postgres", "CREATE DATABASE "+name+" OWNER berth")
	return name, "postgres://berth@" + p.address + "/" + name + "?sslmode=disable"
}

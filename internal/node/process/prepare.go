package process

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/internal/core/game"
	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/node/driver"
	"github.com/berth/berth/internal/node/keeper"
	"github.com/berth/berth/internal/secret"
)

// inherited is all that a server gets of the agent's environment. The second line is what Windows programs need.
var inherited = []string{
	"PATH", "LANG", "LC_ALL", "TZ",
	"SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "TEMP", "TMP",
}

// gameDirs is where Debian installs games. It is missing from root's PATH and from that of services.
var gameDirs = []string{"/usr/local/games", "/usr/games"}

func inheritedEnv() map[string]string {
	env := map[string]string{}
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			env[name] = value
		}
	}
	return env
}

// Environment is the little that the node's helper processes get of the agent's environment.
func Environment() []string { return environ(inheritedEnv()) }

func environ(env map[string]string) []string {
	entries := []string{}
	for _, name := range words.Keys(env) {
		entries = append(entries, name+"="+env[name])
	}
	return entries
}

// CertificateFiles implements driver.Runtime. The names are the ones that GameLift uses.
func (r *Runtime) CertificateFiles(id string) driver.CertificateFiles {
	dir := filepath.Join(r.layout.ServerDir(id), "tls")
	return driver.CertificateFiles{
		Certificate: filepath.Join(dir, "certificate.pem"), Key: filepath.Join(dir, "privateKey.pem"),
		Issuers: filepath.Join(dir, "certificateChain.pem"), Root: filepath.Join(dir, "rootCertificate.pem"),
	}
}

// prepare fills a server's directory and returns its command.
func (r *Runtime) prepare(launch driver.Launch, ports map[string]keeper.Port) (*keeper.Command, error) {
	spec, work := launch.Game, cmp.Or(launch.WorldFiles, filepath.Join(r.layout.ServerDir(launch.ID), "work"))
	values, env := maps.Clone(launch.Values), inheritedEnv()
	values[game.VarDir], env["HOME"] = work, work
	tls := r.CertificateFiles(launch.ID)
	values[game.VarCertFile], values[game.VarKeyFile] = tls.Certificate, tls.Key
	if r.user != nil {
		env["USER"] = r.user.Name
	}
	for name, port := range ports {
		values["port."+name] = strconv.Itoa(port.Number)
		env[game.PortVariable(name)] = values["port."+name]
	}
	care := keeper.Care{ReadyPattern: spec.Ready.Log, Logs: spec.Logs, Ports: ports, Bind: values[game.VarBind], WorldLog: launch.WorldLog, Followed: launch.Followed}
	for name, file := range spec.Secrets {
		text, err := secret.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("secret %s: %w", name, err)
		}
		values["secret."+name], env[name] = text, text
		care.SecretFiles = append(care.SecretFiles, file)
	}
	maps.Copy(env, launch.Env)
	for name, template := range spec.Env {
		env[name] = game.Fill(template, values)
	}
	env[keeper.ServerIDVariable] = launch.ID

	command := &keeper.Command{Env: environ(env), Dir: cmp.Or(game.Fill(spec.Directory, values), work), User: r.user, Limits: spec.Limits, Care: care}
	arguments := spec.Command
	if save, err := os.Stat(filepath.Join(work, spec.Resume.File)); err == nil && save.Mode().IsRegular() {
		arguments = slices.Concat(arguments, spec.Resume.Arguments)
	}
	for _, argument := range arguments {
		command.Args = append(command.Args, game.Fill(argument, values))
	}
	if err := r.writeFiles(launch, work, values); err != nil {
		return nil, err
	}
	if _, err := os.Stat(command.Dir); err != nil {
		return nil, fmt.Errorf("its directory: %w", err)
	}
	var err error
	command.Path, err = findProgram(command.Args[0])
	return command, err
}

func findProgram(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err == nil {
		return path, nil
	}
	if strings.Contains(filepath.Base(name), " ") {
		return "", fmt.Errorf("%w; each argument must be an item of its own in the command's list", err)
	}
	if filepath.Base(name) != name {
		return "", err
	}
	for _, dir := range gameDirs {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("the program %q is not on this node's PATH; install it, or write ./%s if it lies beside the manifest", name, name)
}

// explainScript adds the likely cause where the kernel's error for a script misleads.
func explainScript(path string, err error) error {
	start := make([]byte, 256)
	if file, err := os.Open(path); err == nil {
		_, _ = file.Read(start) // then there is nothing to add
		_ = file.Close()
	}
	first, _, _ := strings.Cut(string(start), "\n")
	switch script := strings.HasPrefix(first, "#!"); {
	case script && strings.HasSuffix(first, "\r"):
		return fmt.Errorf("%w; the script has Windows line ends", err)
	case script && strings.Contains(err.Error(), "no such file"):
		return fmt.Errorf("%w; the interpreter in its first line, %q, is missing", err, first)
	case strings.Contains(err.Error(), "exec format error"):
		return fmt.Errorf(`%w; it is built for another system, or is a script that does not start with "#!"`, err)
	default:
		return err
	}
}

package process

import (
	"cmp"
	"fmt"
	"io/fs"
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

func environ(env map[string]string) []string {
	entries := []string{}
	for _, name := range words.Keys(env) {
		entries = append(entries, name+"="+env[name])
	}
	return entries
}

// CertificateFiles implements driver.Runtime. The names are the ones that GameLift uses.
func (r *Runtime) CertificateFiles(id string) (certificate, key string) {
	dir := filepath.Join(r.layout.ServerDir(id), "tls")
	return filepath.Join(dir, "certificate.pem"), filepath.Join(dir, "privateKey.pem")
}

// prepare fills a server's directory and returns its command.
func (r *Runtime) prepare(launch driver.Launch, ports map[string]keeper.Port) (*keeper.Command, error) {
	spec, work := launch.Game, filepath.Join(r.layout.ServerDir(launch.ID), "work")
	values, env := maps.Clone(launch.Values), inheritedEnv()
	values[game.VarDir], env["HOME"] = work, work
	values[game.VarCertFile], values[game.VarKeyFile] = r.CertificateFiles(launch.ID)
	if r.user != nil {
		env["USER"] = r.user.Name
	}
	for name, port := range ports {
		values["port."+name] = strconv.Itoa(port.Number)
		env[game.PortVariable(name)] = values["port."+name]
	}
	care := keeper.Care{ReadyPattern: spec.Ready.Log, Logs: spec.Logs, Ports: ports, Bind: values[game.VarBind]}
	for name, file := range spec.Secrets {
		text, err := keeper.ReadSecret(file)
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
	for _, argument := range spec.Command {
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

func (r *Runtime) writeFiles(launch driver.Launch, work string, values map[string]string) error {
	files := map[string][]byte{}
	for name, file := range launch.Game.Files {
		files[filepath.Join(work, filepath.FromSlash(name))] = []byte(game.Fill(file.Text, values))
	}
	owned := []string{work}
	if launch.Certificate != nil {
		files[values[game.VarCertFile]], files[values[game.VarKeyFile]] = launch.Certificate.Chain, launch.Certificate.Key
		owned = append(owned, filepath.Dir(values[game.VarCertFile]))
	}
	if err := cmp.Or(os.MkdirAll(filepath.Dir(work), 0o711), os.MkdirAll(work, 0o700)); err != nil {
		return err
	}
	for path, content := range files {
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600)); err != nil {
			return err
		}
	}
	return r.giveToUser(owned)
}

func (r *Runtime) giveToUser(dirs []string) error {
	if r.user == nil {
		return nil
	}
	// Everything is listed first and the directories go last, so that the user cannot swap a path meanwhile.
	var paths []string
	for _, dir := range dirs {
		if err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			paths = append(paths, path)
			return err
		}); err != nil {
			return err
		}
	}
	for _, path := range slices.Backward(paths) {
		if err := os.Lchown(path, r.user.UID, r.user.GID); err != nil {
			return err
		}
	}
	return nil
}

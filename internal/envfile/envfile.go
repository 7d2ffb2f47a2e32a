// Package envfile reads and writes the file through which local clients find an installation.
package envfile

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/berth/berth/internal/core/words"
	"github.com/berth/berth/internal/disk"
)

// Name is the file's name in a data directory.
const Name = "env"

// The variables that clients read.
const (
	URL     = "BERTH_URL"
	Token   = "BERTH_TOKEN"
	CAFile  = "BERTH_CA_FILE"
	Project = "BERTH_PROJECT"
)

// The variables that AWS clients read.
const (
	AWSEndpoint  = "AWS_ENDPOINT_URL_GAMELIFT"
	AWSRegion    = "AWS_REGION"
	AWSAccessKey = "AWS_ACCESS_KEY_ID"
	AWSSecretKey = "AWS_SECRET_ACCESS_KEY"
	AWSCAFile    = "AWS_CA_BUNDLE"
)

// DefaultDataDir is where an installation lives unless its operator names another directory.
func DefaultDataDir() (string, error) {
	if runtime.GOOS == "windows" || runtime.GOOS == "darwin" {
		base, err := os.UserConfigDir()
		return filepath.Join(base, "berth"), err
	}
	if base := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "berth"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state", "berth"), err
}

var plainValue = regexp.MustCompile(`^[A-Za-z0-9_.:/@-]+$`)

// ShellWord quotes text, if need be, so that a POSIX shell reads it as it is.
func ShellWord(text string) string {
	if plainValue.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Write stores the variables that are not empty as lines that a shell can source.
func Write(path string, variables map[string]string) error {
	var content []byte
	for _, name := range words.Keys(variables) {
		value := variables[name]
		if value == "" {
			continue
		}
		content = fmt.Appendf(content, "export %s=%s\n", name, ShellWord(value))
	}
	return disk.Ensure(path, content, 0o600)
}

// Read returns the variables that Write stored.
func Read(path string) (map[string]string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	variables := map[string]string{}
	for line := range strings.Lines(string(content)) {
		name, value, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
		if len(value) >= 2 && value[0] == '\'' {
			value = strings.ReplaceAll(value[1:len(value)-1], `'\''`, "'")
		}
		variables[name] = value
	}
	return variables, nil
}

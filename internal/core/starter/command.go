package starter

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// ownPort finds the number after a flag for the server's own port, or in an address to listen on. NUL stands around each argument.
	ownPort = regexp.MustCompile(`(?i)\x00(?:[-+]*(?:p|(?:game|server|listen|net|sv)?[-_]?port)[=\x00]|(?:[^\x00=]*=)?(?:0\.0\.0\.0|\{\{bind\}\})?:)(\d{4,5})\x00`)
	// meant finds the placeholders that any game may use, and else the braces that would start another.
	meant      = regexp.MustCompile(`\{\{(?:(?:port\.game|bind|dir|fleet|host|region|seats|server)\}\})?`)
	anyAddress = regexp.MustCompile(`(^|=)0\.0\.0\.0($|:)`)
	notInName  = regexp.MustCompile(`[^a-z0-9]+`)
	python     = regexp.MustCompile(`(^|[/\\])python[\d.]*(\.exe)?$|\.py$`)
)

// FindPort returns the port that a command tells its server to listen on, or zero.
func FindPort(command []string) int {
	found := ownPort.FindStringSubmatch("\x00" + strings.Join(command[1:], "\x00") + "\x00")
	if found == nil {
		return 0
	}
	if port, err := strconv.ParseUint(found[1], 10, 16); err == nil {
		return int(port)
	}
	return 0
}

// Templates turns a command as it was typed into that of a Game. In its arguments, port becomes {{port.game}}
// and 0.0.0.0 becomes {{bind}}. The rest is as in Template.
func Templates(command []string, port int) []string {
	templates := make([]string, len(command))
	number := regexp.MustCompile(`(^|[=:])` + strconv.Itoa(port) + `$`)
	for i, argument := range command {
		templates[i] = Template(argument)
		if i > 0 {
			templates[i] = anyAddress.ReplaceAllString(templates[i], "${1}{{bind}}${2}")
		}
		if i > 0 && port != 0 {
			templates[i] = number.ReplaceAllString(templates[i], "${1}{{port.game}}")
		}
	}
	return templates
}

// Template keeps Berth's own placeholders in text, and makes all other braces literal.
func Template(text string) string {
	return meant.ReplaceAllStringFunc(text, func(found string) string {
		if found == "{{" {
			return `{{"{{"}}`
		}
		return found
	})
}

// NameOf makes a valid name from a command's program, or from the script that the program is given.
func NameOf(command []string) string {
	program := command[0]
	if i := slices.IndexFunc(command, func(argument string) bool {
		return slices.Contains([]string{".py", ".js", ".mjs", ".jar", ".dll", ".sh"}, path.Ext(argument))
	}); i >= 0 {
		program = command[i]
	}
	base := path.Base(strings.ReplaceAll(program, `\`, "/"))
	name := notInName.ReplaceAllString(strings.ToLower(strings.TrimSuffix(base, path.Ext(base))), "-")
	if name = strings.Trim(name[:min(len(name), 40)], "-"); name == "" {
		return "game"
	}
	return name
}

func isPython(command []string) bool { return slices.ContainsFunc(command, python.MatchString) }

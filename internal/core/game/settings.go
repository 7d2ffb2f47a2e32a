package game

import (
	"slices"
	"strings"
)

// setting is where a line of a properties or INI file stands. key is empty for a line that sets nothing.
type setting struct{ section, key string }

func readSettings(text string) (lines []string, places []setting) {
	section := ""
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		trimmed := strings.TrimSpace(line)
		key, _, isSetting := strings.Cut(trimmed, "=")
		if strings.HasPrefix(trimmed, "[") && strings.HasSuffix(trimmed, "]") {
			section, isSetting = trimmed, false
		}
		if !isSetting || strings.HasPrefix(trimmed, "#") || strings.HasPrefix(trimmed, ";") {
			key = ""
		}
		lines, places = append(lines, line), append(places, setting{section, strings.TrimSpace(key)})
	}
	return lines, places
}

// MergeSettings returns the properties or INI file present with each "key=value" line of wanted in it. Its other lines stay.
func MergeSettings(present, wanted string) string {
	lines, places := readSettings(strings.TrimPrefix(present, "\ufeff"))
	wantedLines, wantedPlaces := readSettings(wanted)
	for i, place := range wantedPlaces {
		if place.key == "" {
			continue
		}
		// A new key goes behind the last of its section, and one without a section before the first section.
		at := -1
		if place.section == "" {
			at = 0
		}
		for j, other := range places {
			if other == place {
				lines[j] = wantedLines[i]
			}
			if other.section == place.section && strings.TrimSpace(lines[j]) != "" {
				at = j + 1
			}
		}
		if at < 0 {
			lines, places = append(lines, place.section), append(places, setting{section: place.section})
			at = len(lines)
		}
		if !slices.Contains(places, place) {
			lines, places = slices.Insert(lines, at, wantedLines[i]), slices.Insert(places, at, place)
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

// UsesSecret reports whether the file has a secret in it once it is filled in.
func (f File) UsesSecret() bool { return usesSecret(f.Text) }

func usesSecret(template string) bool {
	return slices.ContainsFunc(Placeholders(template), func(name string) bool { return strings.HasPrefix(name, "secret.") })
}

// WithoutSecrets returns what a backup may hold of a file that uses a secret, given its present content.
func (f File) WithoutSecrets(present string) string {
	if !f.Merge {
		return ""
	}
	lines, places := readSettings(f.Text)
	for i, line := range lines {
		if places[i].key != "" {
			if lines[i] = ""; usesSecret(line) {
				lines[i] = places[i].key + "="
			}
		}
	}
	return MergeSettings(present, strings.Join(lines, "\n"))
}

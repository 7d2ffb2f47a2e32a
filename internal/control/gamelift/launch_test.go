package gamelift

import (
	"strings"
	"testing"
)

func TestServerProcessesBecomeOneCommand(t *testing.T) {
	const refused = "may differ only in port numbers"
	for lines, want := range map[string]string{
		`/local/game/s`:                                  `{{build}}/s`,
		`C:\game\bin\s.exe -port=7777`:                   `{{build}}/bin/s.exe -port={{port.game}}`,
		`/local/game/s --Port 7777 -tick 2000`:           `{{build}}/s --Port {{port.game}} -tick 2000`,
		`/local/game/s -dbport 5432 -report 2000`:        `{{build}}/s -dbport 5432 -report 2000`,
		`/local/game/s -c=/local/game/a /local/games ""`: `{{build}}/s -c={{build}}/a /local/games ""`,
		`/local/game/s 7777|/local/game/s 7778`:          `{{build}}/s {{port.game}}`,
		`/local/game/s -q 2001 -port 1935 -log 1935.txt|/local/game/s -q 2002 -port 1936 -log 1936.txt`: `{{build}}/s -q {{port.game-2}} -port {{port.game}} -log {{port.game}}.txt`,
		`/local/game/s -map 1|/local/game/s -map 2`:                                                     refused,
		`/local/game/s a|/local/game/s a1`:                                                              refused,
		`/local/game/s a|/local/game/s`:                                                                 refused,
		`/local/game/s2000|/local/game/s2001`:                                                           refused,
		`/bin/s`:                                                                                        "must start with /local/game/",
	} {
		command, err := commandOf(each(strings.Split(lines, "|"), func(line string) serverProcess {
			path, parameters, _ := strings.Cut(line, " ")
			return serverProcess{path, parameters, 1}
		}))
		if err == nil && joinParameters(command) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %q, %v, want %s", lines, command, err, want)
		}
	}
}

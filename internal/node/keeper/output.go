package keeper

import (
	"io"
	"regexp"
	"time"

	"github.com/berth/berth/internal/node/logfile"
	"github.com/berth/berth/internal/secret"
)

// copyOutput stores a server's output until it ends. It calls matched at its first ready line and, for a followed server, printed after each write.
func copyOutput(output io.Reader, logDir string, status Status, matched, printed func()) {
	log := logfile.NewWriter(logDir, status.Care.Logs)
	defer log.Close()
	if status.Care.Followed {
		log.Written = printed
	}
	var ready *regexp.Regexp
	if status.Care.ReadyPattern != "" && !status.LogMatched {
		ready, _ = regexp.Compile(status.Care.ReadyPattern) // validated when it was applied
	}
	redact := secret.Redactor(status.Care.SecretFiles)
	lines := logfile.NewLineReader(output, log)
	for {
		line, err := logfile.ReadLine(lines)
		if err != nil && len(line) == 0 {
			return
		}
		log.Add(time.Now(), redact(line))
		if ready != nil && ready.Match(line) {
			ready = nil
			log.Flush()
			matched()
		}
	}
}

package gamelift

import (
	"crypto/subtle"
	"strconv"
	"strings"
	"time"
)

// pass returns a text that shows until expiry that control has vouched for subject. It has letters, digits and one dash.
func (a *Adapter) pass(purpose, subject string, expiry time.Time) string {
	stamp := strconv.FormatInt(expiry.Unix(), 36)
	return stamp + "-" + a.Keyring.Seal(purpose, subject+" "+stamp)
}

// checkPass reports whether pass was given out for subject, and whether it is still good.
func (a *Adapter) checkPass(purpose, subject, pass string) (genuine, current bool) {
	stamp, _, _ := strings.Cut(pass, "-")
	unix, _ := strconv.ParseInt(stamp, 36, 64) // a wrong stamp fails the comparison
	expiry := time.Unix(unix, 0)
	genuine = subtle.ConstantTimeCompare([]byte(pass), []byte(a.pass(purpose, subject, expiry))) == 1
	return genuine, genuine && time.Now().Before(expiry)
}

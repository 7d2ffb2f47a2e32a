package auth

import (
	"net/http"
	"time"

	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/dialing"
	"github.com/berth/berth/internal/secret"
)

// Holder says whose live token a request carries, without admitting it, and is the zero Caller if it has none.
// Its project is the token's own, or with followProject the one that the request asks for and may act in.
func (k *Keyring) Holder(r *http.Request, followProject bool) access.Caller {
	project := r.Header.Get(dialing.ProjectHeader)
	c, projectExists := k.find(secret.Bearer(r.Header), project)
	if c == nil || c.token.Expired(time.Now()) {
		return access.Caller{}
	}
	caller := callerOf(c.token)
	if followProject && caller.Admin && projectExists {
		caller.Project = project
	}
	return caller
}

package api

import (
	"context"
	"net/http"
	"path"
	"strings"

	"github.com/berth/berth/internal/control/audit"
	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/control/metrics"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/rpc"
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// audited puts operators' requests into the trail. It stands before the guard, to see its refusals too.
// A route outside Connect has to fail through rpc.Refuse, or by aborting its handler.
func (b Backend) audited(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == metrics.Path {
			next.ServeHTTP(w, r)
			return
		}
		// What concerns the whole installation is not for another project's operators to read.
		ctx, call := b.Trail.Begin(r.Context(), b.Keyring.Holder(r, !audiences[r.URL.Path].admin), audit.Native, path.Base(r.URL.Path))
		if call == nil {
			next.ServeHTTP(w, r)
			return
		}
		defer call.End(access.Abandoned)
		next.ServeHTTP(w, r.WithContext(rpc.WithWitness(ctx, call)))
		if strings.HasPrefix(r.URL.Path, "/berth.") {
			call.End(string(fault.Invalid)) // a call that has not ended by now could not be decoded
		} else {
			call.End(access.Succeeded)
		}
	})
}

func auditMessage(e access.AuditEntry) *berthv1.AuditEntry {
	return &berthv1.AuditEntry{
		Id: e.ID, Time: rpc.Time(e.CreatedAt), Token: e.Token, TokenName: e.TokenName, Api: e.API, Call: e.Call, Target: e.Target,
		Outcome: e.Outcome, Changed: e.Changed, ChangedCount: int32(e.ChangedCount), Omitted: int32(e.Omitted),
	}
}

func (a accessService) ListAuditEntries(ctx context.Context, request *berthv1.ListAuditEntriesRequest) (*berthv1.ListAuditEntriesResponse, error) {
	page := request.GetPage()
	size, err := pageSize(page)
	if err != nil {
		return nil, err
	}
	token := a.tokenID(ctx, request.GetToken())
	entries, next, err := store.Page[access.AuditEntry](ctx, a.Store, store.Query{
		Project: auth.Caller(ctx).Project, Parent: token, After: page.GetToken(), NewestFirst: page.GetNewestFirst(), Limit: size,
	})
	if err == nil && len(entries) == 0 && token != "" && page.GetToken() == "" {
		// An empty trail would clear a token that was only mistyped.
		_, err = get[access.Token](ctx, a.Backend, token)
	}
	return &berthv1.ListAuditEntriesResponse{Entries: rpc.Each(entries, auditMessage), NextPageToken: next}, err
}

package api

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/berth/berth/internal/control/auth"
	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/rpc"
)

// snapshotPatience is how long the reader of a backup may stall. A backup holds a transaction open, and keeps others from being taken.
const snapshotPatience = time.Minute

// patientWriter gives each write its own deadline, and knows whether there has been one.
type patientWriter struct {
	http.ResponseWriter
	begun bool
}

func (w *patientWriter) Write(data []byte) (int, error) {
	w.begun = true
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(snapshotPatience)) // both HTTP versions support it
	return w.ResponseWriter.Write(data)
}

// serveSnapshot is no Connect call, so that curl can take a backup too.
func (b Backend) serveSnapshot(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/gzip")
	out := &patientWriter{ResponseWriter: w}
	switch err := b.Snapshots.Backup(r.Context(), out); {
	case err == nil:
		slog.Info("a backup was taken", "token", auth.Caller(r.Context()).Token)
	case !out.begun:
		if !fault.IsTransient(err) {
			err = store.Unreadable(err)
		}
		rpc.Refuse(w, r, err)
	default:
		slog.Warn("a backup was broken off", "error", err)
		// A broken connection tells the reader that the file is not whole.
		panic(http.ErrAbortHandler)
	}
}

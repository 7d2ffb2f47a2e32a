package gamelift

import (
	"archive/zip"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/fleet"
	"github.com/berth/berth/internal/link"
	"github.com/berth/berth/internal/serversdk/gameliftsdk"
)

const (
	logPath     = "/gamelift/log"
	logLifetime = 15 * time.Minute
)

func (c call) getGameSessionLogURL(in sessionRef) (out struct {
	PreSignedURL string `json:"PreSignedUrl"`
}, err error) {
	s, err := c.stored().session(in.GameSessionID)
	if err != nil {
		return out, err
	}
	server, err := store.Get[fleet.Server](c.ctx, c.Store, s.Server)
	switch {
	case err != nil:
		return out, err
	case server.Process != nil:
		return out, fault.Unsupported.Errorf("Berth did not start the server of session %s, so its log is on its compute alone", s.ID)
	}
	if _, err := c.Hub.ReadLog(c.ctx, server.Node, link.LogRequest{Server: server.ID, Tail: 1}); err != nil {
		return out, err
	}
	u := c.origin
	u.Path, u.RawQuery = logPath, url.Values{"server": {server.ID}, "pass": {c.pass(logPath, server.ID, time.Now().Add(logLifetime))}}.Encode()
	out.PreSignedURL = u.String()
	return out, nil
}

// serveLog gives whoever has the URL a server's output so far, in a zip file.
func (a *Adapter) serveLog(w http.ResponseWriter, r *http.Request) {
	id := r.URL.Query().Get("server")
	if _, current := a.checkPass(logPath, id, r.URL.Query().Get("pass")); !current {
		http.Error(w, "This URL is wrong or has expired. GetGameSessionLogUrl gives a new one.", http.StatusForbidden)
		return
	}
	server, err := store.Get[fleet.Server](r.Context(), a.Store, id)
	var chunk link.LogChunk
	if err == nil {
		chunk, err = a.Hub.ReadLog(r.Context(), server.Node, link.LogRequest{Server: id})
	}
	if err != nil {
		http.Error(w, err.Error(), gameliftsdk.Status(err))
		return
	}
	w.Header().Set("Content-Type", "application/zip")
	w.Header().Set("Content-Disposition", `attachment; filename="`+id+`.zip"`)
	if a.zipLog(r.Context(), w, server, chunk) != nil {
		// A broken connection tells the reader that the file is not whole.
		panic(http.ErrAbortHandler)
	}
}

// zipLog stops where the log ended at its first chunk, even if the game never falls silent.
func (a *Adapter) zipLog(ctx context.Context, w io.Writer, server fleet.Server, chunk link.LogChunk) error {
	archive := zip.NewWriter(w)
	file, err := archive.CreateHeader(&zip.FileHeader{Name: server.ID + ".log", Method: zip.Deflate, Modified: time.Now()})
	for end := chunk.End; err == nil; {
		for _, line := range chunk.Lines {
			if _, err := fmt.Fprintln(file, line.Time.UTC().Format("2006-01-02T15:04:05.000Z"), line.Text); err != nil {
				return err
			}
		}
		if len(chunk.Lines) == 0 || chunk.Next >= end {
			return archive.Close()
		}
		chunk, err = a.Hub.ReadLog(ctx, server.Node, link.LogRequest{Server: server.ID, Offset: chunk.Next})
	}
	return err
}

package demo

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"connectrpc.com/connect"

	"github.com/berth/berth/internal/core/words"
	berthv1 "github.com/berth/berth/proto/berth/v1"
	"github.com/berth/berth/sdk/client"
)

const (
	// maxName is in characters. The page's field has the same limit.
	maxName = 32
	// companyInterval paces the bots who queue beside a visitor, so that the visitor sees the match fill.
	companyInterval = 700 * time.Millisecond
	// A game server's port is not known before the match is, so the policy names their host.
	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self' ws://" + Host + ":*; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)

//go:embed page
var pageFiles embed.FS

// newPage is the game's backend. running returns nil while there are no bots.
func newPage(running func() *crowd) http.Handler {
	files, _ := fs.Sub(pageFiles, "page") // the name is valid
	mux := http.NewServeMux()
	mux.Handle("GET /play/", http.StripPrefix("/play/", http.FileServerFS(files)))
	mux.HandleFunc("POST /play/queue", func(w http.ResponseWriter, r *http.Request) {
		name, err := readName(w, r)
		switch c := running(); {
		case err != nil:
			http.Error(w, err.Error(), http.StatusBadRequest)
		case c == nil:
			http.Error(w, "the demo is starting or ending", http.StatusServiceUnavailable)
		default:
			c.queueVisitor(r.Context(), w, name)
		}
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		mux.ServeHTTP(w, r)
	})
}

func readName(w http.ResponseWriter, r *http.Request) (string, error) {
	r.Body = http.MaxBytesReader(w, r.Body, 4<<10)
	if err := r.ParseForm(); err != nil {
		return "", fmt.Errorf("the form: %w", err)
	}
	name := strings.TrimSpace(r.PostForm.Get("name"))
	switch length := utf8.RuneCountInString(name); {
	case length < 1 || length > maxName:
		return "", fmt.Errorf("the name must have 1 to %d characters", maxName)
	case isBot(name):
		return "", fmt.Errorf("a bot is called %s already", name)
	}
	return name, words.CheckLine("the name", name, maxName*utf8.UTFMax)
}

// news is a line of the answer to /play/queue. The last has a seat or a failure.
type news struct {
	Ticket string `json:"ticket,omitempty"`
	// Why has the matchmaker's own reasons for the wait.
	Why     []string `json:"why,omitempty"`
	Failure string   `json:"failure,omitempty"`
	Seat    string   `json:"seat,omitempty"`
	Session string   `json:"session,omitempty"`
	Region  string   `json:"region,omitempty"`
	URL     string   `json:"url,omitempty"`
}

// queueVisitor keeps a ticket waiting for as long as the browser listens.
func (c *crowd) queueVisitor(ctx context.Context, w http.ResponseWriter, name string) {
	w.Header().Set("Content-Type", "application/x-ndjson")
	tell := func(n news) {
		// A browser that has gone ends ctx.
		_, _ = json.NewEncoder(w).Encode(n), http.NewResponseController(w).Flush()
	}
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	defer context.AfterFunc(c.running, giveUp)()
	waiting, matched := context.WithCancel(ctx)
	var company sync.WaitGroup
	ticket, err := c.queue(ctx, profile{name: name, skill: usualSkill}, func(id string) {
		company.Go(func() { c.accompany(waiting, id, tell) })
	})
	matched()
	company.Wait()
	if err != nil {
		tell(news{Failure: failureText(err)})
		return
	}
	tell(news{Ticket: ticket.GetId(), Seat: ticket.GetPlayers()[0].GetSeat(), Session: ticket.GetSession(), Region: ticket.GetRegion(), URL: socketURL(ticket)})
}

// accompany tells why a ticket waits, and calls bots into the queue while it searches.
func (c *crowd) accompany(ctx context.Context, id string, tell func(news)) {
	looks := time.NewTicker(companyInterval / 2)
	defer looks.Stop()
	for look := 0; ; look++ {
		if explanation, err := c.berth.ExplainTicket(ctx, &berthv1.ExplainTicketRequest{Id: id}); err == nil {
			tell(news{Ticket: id, Why: reasons(explanation)})
			if look%2 == 1 && explanation.GetTicket().GetState() == "searching" {
				c.summon()
			}
		}
		select {
		case <-looks.C:
		case <-ctx.Done():
			return
		}
	}
}

func reasons(explanation *berthv1.ExplainTicketResponse) (why []string) {
	if t := explanation.GetTicket(); t.GetState() == "placing" {
		return []string{strings.TrimSuffix("Your match is formed, and waits for its server: "+t.GetReason(), ": ")}
	}
	for _, block := range explanation.GetBlocks() {
		why = append(why, strings.Trim(block.GetRule(), "()")+": "+block.GetDetail())
	}
	return why
}

func failureText(err error) string {
	if ended, ok := errors.AsType[*client.TicketError](err); ok {
		return fmt.Sprintf("your ticket is %s: %s", strings.ReplaceAll(ended.Ticket.GetState(), "_", " "), ended.Ticket.GetReason())
	}
	if refusal, ok := errors.AsType[*connect.Error](err); ok && connect.IsWireError(refusal) {
		return refusal.Message()
	}
	return "the demo is ending"
}

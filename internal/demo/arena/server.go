package arena

import (
	"context"
	"errors"
	"log"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/berth/berth/sdk/gameserver"
)

// patience bounds the wait for a client's hello, and for it to take a message.
const patience = 10 * time.Second

// Serve hosts one match after another on address, until Berth stops the server.
func Serve(ctx context.Context, address string) error {
	log.SetFlags(0) // Berth stamps each line
	server, err := gameserver.Connect(ctx, gameserver.Options{})
	if err != nil {
		return err
	}
	defer server.Close()
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	d := &door{}
	web := &http.Server{Handler: d, ReadHeaderTimeout: patience}
	defer web.Close()
	go func() { _ = web.Serve(listener) }() // it ends only with Close
	log.Printf("Coin Rush is listening on %s in %s", address, server.Info().Region)
	for err == nil {
		err = d.hostNext(ctx, server)
	}
	// A stop can overtake any call, and make it fail.
	termination, stopped := server.Termination()
	if !stopped {
		return err
	}
	log.Printf("stopping: %s", termination.Message)
	return server.End(ctx)
}

// door lets players into the match that is running.
type door struct{ running atomic.Pointer[match] }

func (d *door) hostNext(ctx context.Context, server *gameserver.Server) error {
	if err := server.Ready(ctx); err != nil {
		return err
	}
	session, err := server.NextSession(ctx)
	if err != nil {
		return err
	}
	m := newMatch(session)
	d.running.Store(m)
	defer d.running.Store(nil)
	if err := session.Finalize(ctx, nil); err != nil {
		return err
	}
	log.Printf("hosting session %s", session.ID())
	if finished := m.run(ctx, server); !finished {
		return gameserver.ErrTerminating
	}
	_, err = session.End(ctx)
	return err
}

func (d *door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// A page of any origin may try: the seat is the credential, and no cookie counts.
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return
	}
	defer conn.CloseNow()
	conn.SetReadLimit(maxClientMessage)
	ctx := r.Context()
	if err := d.admit(ctx, conn); err != nil {
		log.Printf("turned away %s: %q", r.RemoteAddr, err)
		sayLast(ctx, conn, ending{Cause: "refused", Text: "The server turned you away: " + err.Error() + "."})
	}
}

// admit serves a player until they are gone. Its error says why they did not get in.
func (d *door) admit(ctx context.Context, conn *websocket.Conn) error {
	greeting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var h hello
	if err := wsjson.Read(greeting, conn, &h); err != nil {
		return errors.New("the first message must name a seat")
	}
	m := d.running.Load()
	if m == nil {
		return errOver
	}
	return m.serve(ctx, conn, h)
}

func send(ctx context.Context, conn *websocket.Conn, message any) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return wsjson.Write(ctx, conn, message)
}

func sayLast(ctx context.Context, conn *websocket.Conn, last ending) {
	if send(ctx, conn, message{Ending: &last}) == nil {
		_ = conn.Close(websocket.StatusNormalClosure, "") // the client has heard all
	}
}

package lan

import (
	"context"
	"crypto/hmac"
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/lan/internal/group"
	"github.com/berth/berth/lan/internal/link"
)

// accept takes the links that newcomers and older members dial, until the session ends.
func (s *Session) accept() {
	strangers := make(chan struct{}, maxStrangers)
	for {
		l, err := s.endpoint.Accept(s.running)
		if err != nil {
			return
		}
		select {
		case strangers <- struct{}{}:
		case <-s.running.Done():
			return
		}
		s.routines.Go(func() {
			defer func() { <-strangers }()
			s.greet(l)
		})
	}
}

func (s *Session) greet(l *link.Link) {
	waiting, cancel := context.WithTimeout(s.running, joinTime)
	defer cancel()
	stop := context.AfterFunc(waiting, func() { l.Close(""); s.wake() })
	var h hello
	if l.AwaitStream() != nil || readJSON(l, maxHello, &h) != nil {
		return
	}
	s.mu.Lock()
	// A member may hear of us before we hear of it.
	for h.Name == "" && h.Version == version && s.peerWith(l.Key) == nil && waiting.Err() == nil && !s.ended {
		s.changed.Wait()
	}
	p, refusal := s.peerWith(l.Key), answer{}
	switch {
	case s.ended || s.leaving || waiting.Err() != nil:
		p = nil
	case h.Name != "" || h.Version != version:
		p, refusal = s.admit(l, h)
	}
	if p != nil && s.mayLink(p) && stop() {
		s.attach(p, l)
	}
	s.mu.Unlock()
	if refusal.Refusal != "" && l.Write(encode(refusal)) == nil {
		l.Finish()
		<-l.Closed()
	}
}

func (s *Session) peerWith(key string) *peer {
	for _, p := range s.peers {
		if p.Key == key {
			return p
		}
	}
	return nil
}

// admit returns the new member, with its welcome as the first frame of its outbox, or else a refusal.
func (s *Session) admit(l *link.Link, h hello) (*peer, answer) {
	n := s.node
	proves := func(secret []byte) bool { return hmac.Equal(h.Proof, l.Prove(secret)) }
	invitation := ""
	switch host, hasHost := n.Member(n.Host); {
	case h.Version != version:
		return nil, answer{Refusal: "version", Detail: fmt.Sprintf("it speaks version %d of Berth's LAN protocol, not %d", version, h.Version)}
	case h.Protocol != n.Protocol:
		return nil, answer{Refusal: "version", Detail: fmt.Sprintf("it has %q", n.Protocol)}
	case group.CheckName("", h.Name) != nil || s.peerWith(l.Key) != nil:
		return nil, answer{Refusal: "invalid"}
	case !hasHost || n.HasLostHost():
		return nil, answer{Refusal: "busy", Detail: "a host is being elected"}
	case !n.IsHost():
		return nil, answer{Refusal: "not_host", Detail: "that is at " + host.Address.String()}
	case n.IsBanned(l.Address.Addr()):
		return nil, answer{Refusal: "banned"}
	case h.Invited:
		i := slices.IndexFunc(n.Invitations, func(key string) bool { return proves([]byte(key)) })
		if i < 0 {
			return nil, answer{Refusal: "invitation"}
		}
		invitation = n.Invitations[i]
	case len(n.PasswordKey) == 0:
	case s.guesses.Tokens() < 1:
		return nil, answer{Refusal: "busy", Detail: "too many wrong passwords have been tried"}
	case !proves(n.PasswordKey):
		s.guesses.Allow()
		return nil, answer{Refusal: "password"}
	}
	welcome, admitted := n.Admit(group.Member{Name: h.Name, Key: l.Key, Address: l.Address}, invitation, time.Now())
	if !admitted {
		return nil, answer{Refusal: "full"}
	}
	p := s.peerWith(l.Key)
	p.outbox.Add(encode(answer{Welcome: welcome}))
	return p, answer{}
}

package gamelog

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// confirmWithin is how long a doubtful join waits for its confirmation.
const confirmWithin = 10 * time.Second

// step applies one line to a state.
type step struct {
	*State
	parser *Parser
	server string
	source Line
	// at is the line's time, and previous that of the line before.
	at, previous time.Time
	changed      []Stay
}

func (s *step) apply(rule Rule, found match) {
	who, reason := readClaim(found, s.parser.namespace), field(found, "reason")
	switch rule.Means {
	case Note, Bot:
		who.Bot = rule.Means == Bot
		s.note(who, reason)
	case Join:
		s.join(who, rule.Repeats)
		if s.parser.confirms {
			s.Unconfirmed++
		}
	case MaybeJoin:
		s.doubt(who)
	case Confirm:
		s.confirm()
	case Rename:
		s.rename(who, field(found, "newName"))
	case Leave:
		s.leave(who, reason, rule.Repeats)
	case Stop:
		s.changed = s.CloseAll(s.at, "the server stopped")
	case Start:
		s.changed = s.CloseAll(s.previous, "the server started anew without logging a stop")
	}
	if roster, ok := found.lookup("roster"); ok {
		s.repair(roster)
	}
	s.Unconfirmed = min(s.Unconfirmed, len(s.On))
}

// note adds to the stay of a player who is on, and otherwise waits for the join.
func (s *step) note(who claim, reason string) {
	i := s.find(who)
	if reason != "" {
		// A name that two players have says nothing about either.
		if i >= 0 && !slices.ContainsFunc(s.On[i+1:], func(other occupant) bool { return who.means(other.claim()) }) {
			s.On[i].Parting = reason
		}
		return
	}
	// Without a slot, a line that tells nothing new is the player's next login, which will push out this one.
	if i >= 0 && !who.contradicts(s.On[i].claim()) && (s.update(i, who) || who.Slot != "") {
		s.takeExpected(who)
		return
	}
	if who.anonymous() {
		if who.Player.Address == "" {
			return
		}
		s.takeFirst(claim.anonymous)
	} else if earlier, ok := s.takeExpected(who); ok && !who.isAnother(earlier) {
		who = who.over(earlier)
	}
	s.expect(who)
}

func (s *step) join(who claim, repeats bool) {
	i := s.find(who)
	noted, ok := s.takeExpected(who)
	if !ok && who.Slot == "" && who.Player.ID == "" && (i < 0 || !repeats) {
		noted, _ = s.takeFirst(claim.unattached)
	}
	who = who.over(noted)
	if i >= 0 && repeats && !who.contradicts(s.On[i].claim()) {
		s.update(i, who)
		return
	}
	if namesake := s.parser.sharedNames && who.Slot == "" && who.Player.ID == ""; i >= 0 && !namesake {
		s.close(i, "another join took the player's slot or name")
	}
	if who.Bot {
		s.expect(who)
	} else {
		s.open(who)
	}
}

func (s *step) doubt(who claim) {
	if s.at.After(time.UnixMilli(s.NewestStart).Add(confirmWithin)) {
		s.Unconfirmed = 0
	}
	s.Doubtful = &doubtfulJoin{Who: who, At: s.at, Source: s.source}
}

// confirm belongs to a sure join if one is waiting, so that chat in between cannot take it.
func (s *step) confirm() {
	if s.Unconfirmed > 0 {
		s.Unconfirmed--
		return
	}
	doubtful := s.Doubtful
	s.Doubtful = nil
	if doubtful != nil && s.at.Sub(doubtful.At) <= confirmWithin {
		s.at, s.source = doubtful.At, doubtful.Source
		s.join(doubtful.Who, false)
	}
}

func (s *step) rename(who claim, name string) {
	i := s.find(who)
	switch {
	case name == "":
	case i < 0:
		if noted, ok := s.takeExpected(who); ok {
			noted.Player.Name = name
			s.expect(noted)
		} else {
			s.skip(SkipRenameOfNobody)
		}
	case s.On[i].Slot != "" || s.On[i].Stay.Player.ID != "":
		s.update(i, claim{Player: Player{Name: name}})
	case name != who.Player.Name:
		renamed := s.On[i].claim()
		renamed.Player.Name = name
		s.close(i, "the player took another name")
		s.join(renamed, false)
	}
}

func (s *step) leave(who claim, reason string, repeats bool) {
	i, expected := s.find(who), false
	// A note under the same name alone is about the next login; see note.
	if i < 0 || who.Slot != "" || who.Player.ID != "" {
		_, expected = s.takeExpected(who)
	}
	if i < 0 {
		if !expected && !repeats {
			s.skip(SkipLeaveOfNobody)
		}
		return
	}
	if reason = cmp.Or(reason, s.On[i].Parting); reason != "" {
		reason = " (" + reason + ")"
	}
	s.close(i, "the player left"+reason)
}

// repair makes the open stays agree with the game's own list of names.
func (s *step) repair(roster string) {
	names := strings.FieldsFunc(roster, func(r rune) bool { return r == ' ' || r == ',' })
	missing := map[string]bool{}
	for i, name := range names {
		names[i] = clip(name, maxFieldBytes)
		missing[names[i]] = true
	}
	for i := 0; i < len(s.On); {
		if _, listed := missing[s.On[i].Stay.Player.Name]; listed {
			missing[s.On[i].Stay.Player.Name] = false
			i++
		} else {
			s.close(i, "the game's list of players no longer had the player")
		}
	}
	for _, name := range names {
		if missing[name] {
			missing[name] = false
			s.open(claim{Player: Player{Name: name}})
		}
	}
}

func (s *step) open(who claim) {
	key := cmp.Or(who.Player.ID, who.Player.Name)
	if key == "" && who.Slot != "" && who.Player.Address != "" {
		key = "slot " + who.Slot // a player with an empty name
	}
	switch {
	case key == "":
		s.skip(SkipNamelessJoin)
	case len(s.On) >= maxOpenStays:
		s.skip(SkipTooMany)
	default:
		stay := Stay{ID: s.deriveID(key), Key: key, Player: who.Player, Start: s.at, Provisional: s.parser.provisional, Source: s.source}
		s.On = append(s.On, occupant{Stay: stay, Slot: who.Slot})
		s.report(stay)
	}
}

// update reports whether who told anything new about the player at i.
func (s *step) update(i int, who claim) bool {
	merged, stay := who.over(s.On[i].claim()), &s.On[i].Stay
	s.On[i].Slot = merged.Slot
	if merged.Player == stay.Player {
		return false
	}
	if stay.JoinedAs = cmp.Or(stay.JoinedAs, stay.Player.Name); stay.JoinedAs == merged.Player.Name {
		stay.JoinedAs = ""
	}
	stay.Player, stay.Key = merged.Player, cmp.Or(merged.Player.ID, stay.Key)
	s.report(*stay)
	return true
}

func (s *step) close(i int, reason string) {
	stay := s.On[i].Stay
	s.On = slices.Delete(s.On, i, i+1)
	stay.end(s.at, reason)
	s.report(stay)
}

func (s *step) report(stay Stay) { s.changed = append(s.changed, stay) }

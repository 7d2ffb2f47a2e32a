package audit

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/secret"
)

const (
	maxValueBytes = 256
	maxChanged    = 20
)

// naming maps the fields of both APIs' requests, in lower case, to the keys of a target. No other field is ever read,
// so data, properties, console lines and idempotency keys stay out of the trail.
var naming = map[string]string{
	"id": "id", "name": "name", "kind": "kind", "role": "role", "resourcearn": "resource",
	"fleet": "fleet", "fleetid": "fleet", "aliasid": "alias", "queue": "queue", "gamesessionqueuename": "queue",
	"session": "session", "gamesessionid": "session", "gamesessionarn": "session", "placementid": "placement",
	"matchmaker": "matchmaker", "configurationname": "matchmaker", "ticket": "ticket", "ticketid": "ticket",
	"player": "player", "playerid": "player", "world": "world", "backup": "backup", "node": "node",
	"locationname": "location", "computename": "compute", "build": "build", "buildid": "build",
}

// fields holds, for each type of request, the index of the field behind each key.
var fields sync.Map

func fieldsOf(request reflect.Type) map[string][]int {
	if known, ok := fields.Load(request); ok {
		return known.(map[string][]int)
	}
	found := map[string][]int{}
	for _, field := range reflect.VisibleFields(request) {
		if key := naming[strings.ToLower(field.Name)]; key != "" && field.IsExported() {
			found[key] = field.Index
		}
	}
	// There the name is a session's, which is its requester's data.
	if name := strings.ToLower(request.Name()); !strings.Contains(name, "queue") && (strings.Contains(name, "session") || strings.Contains(name, "placement")) {
		delete(found, "name")
	}
	fields.Store(request, found)
	return found
}

// targetOf returns what a request names. The request is a struct, or a pointer to one.
func targetOf(request any) map[string]string {
	value, target := reflect.Indirect(reflect.ValueOf(request)), map[string]string{}
	if value.Kind() != reflect.Struct {
		return nil
	}
	for key, index := range fieldsOf(value.Type()) {
		field, err := value.FieldByIndexErr(index)
		if field = reflect.Indirect(field); err == nil && field.Kind() == reflect.String && field.Len() > 0 {
			target[key] = harmless(field.String())
		}
	}
	return target
}

// A token is revoked by its secret, and a secret gets pasted into the wrong place. Half of one is too much already.
var secrets = regexp.MustCompile(`(?i)` + secret.Prefix + `[a-z2-7]{20,}|whsec_[a-z0-9+/=]+`)

// harmless makes a caller's text short, valid and free of Berth's secrets.
func harmless(text string) string {
	// The margin keeps a secret whole that lies across the cut.
	clean := secrets.ReplaceAllLiteralString(text[:min(len(text), 2*maxValueBytes)], "(secret)")
	if len(clean) > maxValueBytes {
		clean = clean[:maxValueBytes] + "..."
	}
	return strings.ToValidUTF8(clean, "\ufffd")
}

// knownByID holds the kinds whose Name, if they have one, is not what the CLI finds them by.
var knownByID = []record.Kind{record.Token, record.Placement, record.Ticket}

// namesOf names the first of the changed records, and counts them all.
func namesOf(changes []state.Change) (names []string, count int) {
	seen := make(map[state.Pair]bool, len(changes))
	for _, change := range changes {
		meta := change.Record().Meta()
		key := state.Pair{string(meta.Kind), meta.ID}
		if !seen[key] && len(names) < maxChanged {
			if name := reflect.ValueOf(change.Record()).FieldByName("Name"); name.Kind() == reflect.String && name.Len() > 0 && !slices.Contains(knownByID, meta.Kind) {
				meta.ID = name.String()
			}
			names = append(names, string(meta.Kind)+"/"+meta.ID)
		}
		seen[key] = true
	}
	return names, len(seen)
}

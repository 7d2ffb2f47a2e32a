package lan

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"
)

// titles searches this machine alone. Broadcasts are tested in network namespaces, by the package e2e.
func titles(t *testing.T, want int, config SearchConfig) (found []string) {
	t.Helper()
	config.Address, config.Limit, config.Timeout = "127.0.0.1", want, patience
	results, err := Search(t.Context(), config)
	// A second search shows that there is no more.
	config.Limit, config.Timeout = want+1, 100*time.Millisecond
	more, moreErr := Search(t.Context(), config)
	check(t, errors.Join(err, moreErr), nil)
	for _, r := range slices.Concat(results, more) {
		found = append(found, r.Title)
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func TestHostsThatShareAPortAreAllFoundAndFiltered(t *testing.T) {
	t.Parallel()
	port := freePort(t)
	host(t, HostConfig{Title: "one", SearchPort: port, Params: Params{"level": 1, "map": "a", "ratio": 0.25}})
	host(t, HostConfig{Title: "two", SearchPort: port, Params: Params{"level": 2, "map": "b", "ratio": 0.75}})
	host(t, HostConfig{Title: "full", SearchPort: port, PrivateSlots: 1, Params: Params{"level": "2"}})
	host(t, HostConfig{Title: "other game", SearchPort: port, Protocol: "chess"})
	host(t, HostConfig{Title: "hidden"})

	equal(t, titles(t, 3, SearchConfig{Port: port}), "[full one two]")
	equal(t, titles(t, 1, SearchConfig{Port: port, Protocol: "chess"}), "[other game]")
	found, err := Search(t.Context(), SearchConfig{Port: port, Address: "127.0.0.1", Protocol: "chess", Limit: 1, Timeout: patience})
	check(t, err, nil)
	guest, err := found[0].Join(t.Context(), JoinConfig{Name: "guest", Listen: loopback})
	play(t, guest, err)
	equal(t, titles(t, 1, SearchConfig{Port: port, Filters: []Filter{{"level", "!=", 1}}}), "[two]")
	equal(t, titles(t, 1, SearchConfig{Port: port, Filters: []Filter{{"ratio", "<", 0.5}, {"map", "<=", "b"}}}), "[one]")
	for _, config := range []SearchConfig{{}, {Port: port, Limit: 1001}, {Port: port, Filters: []Filter{{"on", "<", true}}}, {Port: port, Filters: []Filter{{"k", "==", 1}}}} {
		config.Address = "127.0.0.1"
		_, err := Search(t.Context(), config)
		check(t, err, ErrInvalid)
	}
}

func TestALongListOfServersComesInPages(t *testing.T) {
	t.Parallel()
	port := freePort(t)
	host(t, HostConfig{SearchPort: port})
	a, err := Advertise(port, "")
	check(t, err, nil)
	defer a.Close()
	servers := []Server{{ID: "no port", Title: "wrong"}}
	for i := range 60 {
		servers = append(servers, Server{
			ID: fmt.Sprint(i), Title: fmt.Sprint("server ", i), Address: netip.MustParseAddrPort("0.0.0.0:3979"), Slots: 8, Players: 3, Params: Params{"motd": strings.Repeat("x", 5*i)},
		})
	}
	check(t, a.Set(servers), ErrInvalid)
	equal(t, len(titles(t, 61, SearchConfig{Port: port})), 61)

	found, err := Search(t.Context(), SearchConfig{Port: port, Address: "localhost", Limit: 1, Timeout: patience, Filters: []Filter{{"motd", "=", "xxxxx"}}})
	equal(t, []any{err, found[0].Title, found[0].Address, found[0].PublicUsed, found[0].PublicSlots}, "[<nil> server 1 127.0.0.1:3979 3 8]")
	_, err = found[0].Join(t.Context(), JoinConfig{Name: "x"})
	check(t, err, ErrInvalid)
}

package auth

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berth/berth/internal/core/fault"
)

func TestLinksLapseAndAreBoundedUnlessTheyStand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var links Links
		works := func(path string) bool {
			_, ok := links.Redeem(strings.TrimPrefix(path, LinkPath))
			return ok
		}
		standing := links.CreateStanding(Login{Bearer: "demo"})
		var paths []string
		for range maxLinksPerToken {
			path, _, _ := links.Create(Login{Bearer: "eager"})
			paths = append(paths, path)
		}
		if _, _, err := links.Create(Login{Bearer: "eager"}); !fault.RateLimited.Is(err) {
			t.Errorf("one link too many: %v", err)
		}
		if _, _, err := links.Create(Login{Bearer: "other"}); err != nil {
			t.Errorf("another token's link: %v", err)
		}
		time.Sleep(linkLifetime - time.Second)
		if first, again := works(paths[0]), works(paths[0]); !first || again {
			t.Errorf("a link worked at first: %t, and again: %t", first, again)
		}
		time.Sleep(time.Second)
		if works(paths[1]) || works("") {
			t.Error("a lapsed link, or none, works")
		}
		if first, again := works(standing), works(standing); !first || !again {
			t.Error("the standing link has stopped working")
		}
	})
}

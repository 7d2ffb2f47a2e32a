package notify

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/berth/berth/internal/control/engine"
	"github.com/berth/berth/internal/control/engine/enginetest"
	"github.com/berth/berth/internal/control/store/sqlite"
	"github.com/berth/berth/internal/core/notice"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/testrig"
)

// quick gives up on nothing and waits for little.
var quick = Policy{
	Timeout: time.Hour, FirstPause: time.Millisecond, LastPause: 5 * time.Millisecond, LastRetryPause: 5 * time.Millisecond,
	MaxAge: time.Hour, MaxNotices: 1000, MaxBytes: 1 << 20, SweepPause: time.Millisecond,
}

// An office is an engine with a courier, on a real store.
type office struct {
	t      *testing.T
	path   string
	engine *engine.Engine
	close  func()
}

func newOffice(t *testing.T, policy Policy) *office {
	t.Parallel()
	o := &office{t: t, path: filepath.Join(t.TempDir(), "berth.db")}
	o.open(policy)
	return o
}

func (o *office) open(policy Policy) {
	db, err := sqlite.Open(o.t.Context(), o.path)
	if err != nil {
		o.t.Fatal(err)
	}
	loop := engine.New(db)
	courier := NewCourier(loop, func(project string) []byte { return []byte("key of " + project) }, policy)
	if err := loop.Load(o.t.Context(), courier); err != nil {
		o.t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { loop.Run(ctx) })
	o.engine, o.close = loop, sync.OnceFunc(func() { courier.Close(); stop(); running.Wait(); db.Close() })
	o.t.Cleanup(o.close)
}

// send commits a notice for each body. Its subjects are the letters that the body starts with.
func (o *office) send(url string, bodies ...string) {
	err := o.engine.Do(o.t.Context(), func(tx state.Tx) error {
		for _, body := range bodies {
			subjects := strings.Split(strings.TrimRight(body, "0123456789"), "")
			tx.Notices.Put(notice.Notice{Header: tx.Header(tx.NewID(notice.IDPrefix), "studio"), URL: url, Body: body, Subjects: subjects})
		}
		return nil
	})
	if err != nil {
		o.t.Fatal(err)
	}
}

func (o *office) awaitStored(want int) {
	o.t.Helper()
	testrig.Await(o.t, fmt.Sprint(want, " notices are stored"), func() (done bool) {
		o.engine.View(func(s *state.State) { done = s.Notices.Len() == want })
		return done
	})
}

// A receiver checks every attempt, and answers it with status unless a hook has done so.
type receiver struct {
	t      *testing.T
	url    string
	status atomic.Int32

	mu           sync.Mutex
	tried, taken []string
	ids          map[string]string
}

func newReceiver(t *testing.T, status int32, hook func(w http.ResponseWriter, r *http.Request, body string) (answered bool)) *receiver {
	rec := &receiver{t: t, ids: map[string]string{}}
	rec.status.Store(status)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // a courier was closed
		}
		status := int(rec.status.Load())
		rec.check(r, string(body))
		if hook != nil && hook(w, r, string(body)) {
			return
		}
		if status/100 == 2 {
			rec.mu.Lock()
			if !slices.Contains(rec.taken, string(body)) {
				rec.taken = append(rec.taken, string(body))
			}
			rec.mu.Unlock()
		}
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	rec.url = server.URL
	return rec
}

func (rec *receiver) check(r *http.Request, body string) {
	id, stamp := r.Header.Get("webhook-id"), r.Header.Get("webhook-timestamp")
	mac := hmac.New(sha256.New, []byte("key of studio"))
	fmt.Fprintf(mac, "%s.%s.%s", id, stamp, body)
	seconds, _ := strconv.ParseInt(stamp, 10, 64)
	if r.Method != http.MethodPost || r.Header.Get("Content-Type") != "application/json" || time.Since(time.Unix(seconds, 0)).Abs() > 5*time.Minute ||
		r.Header.Get("webhook-signature") != "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)) {
		rec.t.Errorf("%s with %v", r.Method, r.Header)
	}
	rec.mu.Lock()
	defer rec.mu.Unlock()
	if earlier, repeated := rec.ids[body]; repeated && earlier != id {
		rec.t.Errorf("%s came as %s and as %s", body, earlier, id)
	}
	rec.ids[body], rec.tried = id, append(rec.tried, body)
}

func (rec *receiver) seen() (tried, taken []string) {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	return slices.Clone(rec.tried), slices.Clone(rec.taken)
}

func (rec *receiver) awaitTries(count int) {
	rec.t.Helper()
	testrig.Await(rec.t, fmt.Sprint(count, " attempts were made"), func() bool { tried, _ := rec.seen(); return len(tried) >= count })
}

func (rec *receiver) requireTaken(want ...string) {
	rec.t.Helper()
	if _, taken := rec.seen(); !slices.Equal(taken, want) {
		rec.t.Errorf("the receiver took %v, want %v", taken, want)
	}
}

func hang(_ http.ResponseWriter, r *http.Request, _ string) bool {
	<-r.Context().Done()
	return true
}

func TestEachSubjectsEventsArriveInOrderThroughAnOutageAndARestart(t *testing.T) {
	o := newOffice(t, quick)
	rec := newReceiver(t, http.StatusServiceUnavailable, nil)
	var bodies []string
	for i := range 300 {
		bodies = append(bodies, fmt.Sprint([]string{"a", "b", "c", "ab", "d", "a", "cd"}[i%7], i))
	}
	o.send(rec.url, bodies...)
	rec.awaitTries(30)
	o.close()
	o.open(quick)
	o.awaitStored(len(bodies))
	rec.status.Store(http.StatusNoContent)
	o.awaitStored(0)

	_, taken := rec.seen()
	for _, subject := range []string{"a", "b", "c", "d"} {
		others := func(body string) bool { return !strings.Contains(body, subject) }
		got, want := slices.DeleteFunc(slices.Clone(taken), others), slices.DeleteFunc(slices.Clone(bodies), others)
		if !slices.Equal(got, want) {
			t.Errorf("about %s: %v", subject, got)
		}
	}
}

func TestUnrelatedEventsArePostedTogether(t *testing.T) {
	o := newOffice(t, quick)
	rec := newReceiver(t, http.StatusOK, hang)
	o.send(rec.url, "a1", "a2", "b3", "ac4", "c5", "d6")
	rec.awaitTries(3)
	o.close()
	tried, _ := rec.seen()
	if slices.Sort(tried); !slices.Equal(tried, []string{"a1", "b3", "d6"}) {
		t.Errorf("these were under way: %v", tried)
	}
}

func TestWhatWasDeliveredIsNotRepeatedAfterAStop(t *testing.T) {
	policy := quick
	policy.SweepPause = time.Hour
	o := newOffice(t, policy)
	rec := newReceiver(t, http.StatusOK, func(w http.ResponseWriter, r *http.Request, body string) bool {
		return body == "a2" && hang(w, r, body)
	})
	o.send(rec.url, "a1", "a2")
	rec.awaitTries(2)
	o.close()
	o.open(policy)
	o.awaitStored(1)
	rec.awaitTries(3)
	if tried, _ := rec.seen(); !slices.Equal(tried, []string{"a1", "a2", "a2"}) {
		t.Errorf("the attempts were %v", tried)
	}
}

func TestAnEventThatIsNotTakenHoldsUpNoOtherForLong(t *testing.T) {
	for name, fail := range map[string]func(http.ResponseWriter){
		"refused": func(w http.ResponseWriter) { w.WriteHeader(http.StatusInternalServerError) },
		"cut off": func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
	} {
		t.Run(name, func(t *testing.T) {
			o := newOffice(t, quick)
			var mended atomic.Bool
			rec := newReceiver(t, http.StatusOK, func(w http.ResponseWriter, _ *http.Request, body string) (fails bool) {
				if fails = body == "a1" && !mended.Load(); fails {
					fail(w)
				}
				return fails
			})
			o.send(rec.url, "a1", "b2", "b3", "b4", "ab5")
			o.awaitStored(1)
			mended.Store(true)
			o.awaitStored(0)
			rec.requireTaken("b2", "b3", "b4", "ab5", "a1")
		})
	}
}

func TestAHangingTargetDelaysNoOther(t *testing.T) {
	o := newOffice(t, quick)
	slow, fast := newReceiver(t, http.StatusOK, hang), newReceiver(t, http.StatusOK, nil)
	o.send(slow.url, "a1")
	slow.awaitTries(1)
	o.send(fast.url, "a2")
	o.awaitStored(1)
	fast.requireTaken("a2")
	o.close()
}

func TestAnAttemptHasADeadline(t *testing.T) {
	policy := quick
	policy.Timeout = 100 * time.Millisecond
	o := newOffice(t, policy)
	rec := newReceiver(t, http.StatusOK, hang)
	o.send(rec.url, "a1")
	rec.awaitTries(2)
	o.close()
}

func TestAnEndlessAnswerIsNotReadToItsEnd(t *testing.T) {
	o := newOffice(t, quick)
	rec := newReceiver(t, http.StatusOK, func(w http.ResponseWriter, _ *http.Request, _ string) bool {
		for chunk := make([]byte, 4096); ; {
			if _, err := w.Write(chunk); err != nil {
				return true
			}
		}
	})
	o.send(rec.url, "a1")
	o.awaitStored(0)
}

func TestARedirectIsNotFollowed(t *testing.T) {
	o := newOffice(t, quick)
	elsewhere := newReceiver(t, http.StatusOK, nil)
	rec := newReceiver(t, http.StatusTemporaryRedirect, func(w http.ResponseWriter, _ *http.Request, _ string) bool {
		w.Header().Set("Location", elsewhere.url)
		return false
	})
	o.send(rec.url, "a1")
	rec.awaitTries(3)
	elsewhere.requireTaken()
}

func TestAFullBacklogLosesItsOldest(t *testing.T) {
	byCount, bySize := quick, quick
	byCount.MaxNotices, bySize.MaxBytes = 3, 7
	for name, policy := range map[string]Policy{"count": byCount, "size": bySize} {
		t.Run(name, func(t *testing.T) {
			o := newOffice(t, policy)
			rec := newReceiver(t, http.StatusTooManyRequests, nil)
			o.send(rec.url, "a1", "a2", "a3", "a4", "a5")
			o.awaitStored(3)
			rec.status.Store(http.StatusOK)
			o.awaitStored(0)
			rec.requireTaken("a3", "a4", "a5")
		})
	}
}

func TestAnEventIsGivenUpAtItsAgeLimit(t *testing.T) {
	policy := quick
	policy.MaxAge = 50 * time.Millisecond
	o := newOffice(t, policy)
	for _, status := range []int32{http.StatusNotFound, http.StatusBadGateway} {
		rec := newReceiver(t, status, nil)
		o.send(rec.url, "a1", "a2")
		o.awaitStored(0)
		rec.awaitTries(1)
	}
}

func TestControlsOwnOutageAgesNoEvent(t *testing.T) {
	o := newOffice(t, quick)
	rec := newReceiver(t, http.StatusBadGateway, nil)
	err := o.engine.Do(t.Context(), func(tx state.Tx) error {
		tx.Now = tx.Now.Add(-24 * time.Hour)
		tx.Notices.Put(notice.Notice{Header: tx.Header("notice-old", "studio"), URL: rec.url, Body: "a1"})
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	rec.awaitTries(3)
}

func TestAFailureDoesNotLogTheTargetsPath(t *testing.T) {
	t.Parallel()
	rec := newReceiver(t, http.StatusOK, func(http.ResponseWriter, *http.Request, string) bool { panic(http.ErrAbortHandler) })
	c := NewCourier(nil, func(string) []byte { return []byte("key of studio") }, quick)
	defer c.Close()
	if err := c.post(notice.Notice{URL: rec.url + "/secret"}); err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}

func TestOverloadKeepsNoSpentNoticeStored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := engine.New(enginetest.Store(t))
		enginetest.Run(t, e)
		enginetest.Write(t, e, func(tx state.Tx) { tx.Notices.Put(notice.Notice{Header: tx.Header("spent", "studio")}) })
		courier := NewCourier(e, nil, quick)
		courier.spent["spent"] = true
		enginetest.Overload(e, courier.Close)
		e.View(func(s *state.State) {
			if _, stored := s.Notices.Get("spent"); stored {
				t.Error("the next courier would deliver the notice again")
			}
		})
	})
}

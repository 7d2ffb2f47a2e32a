package gamelift

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/berth/berth/internal/control/store"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/record"
	"github.com/berth/berth/internal/core/state"
	terms "github.com/berth/berth/internal/gamelift"
)

const (
	maxPage = 100
	// maxScans bounds the reads for one page, where a filter drops most of what the store gives.
	maxScans = 20
)

// paging is the part of a request that asks for one page.
type paging struct {
	Limit     int    `size:"1.."`
	NextToken string `size:"1..1024"`
}

func (p paging) size() int { return min(cmp.Or(p.Limit, maxPage), maxPage) }

// checkLimit is for the operations whose Limit has a maximum at AWS.
func (p paging) checkLimit(most int) error {
	if p.Limit > most {
		return fault.Invalid.Errorf("Limit must be 1 to %d", most)
	}
	return nil
}

// tokenFor returns the token of the page behind an id. Its checksum keeps a wrong token from giving a wrong page.
func (c call) tokenFor(id string) string {
	if id == "" {
		return ""
	}
	return fmt.Sprintf("%08x%s", crc32.ChecksumIEEE([]byte(c.operation+id)), id)
}

// after returns the id that a page continues behind.
func (c call) after(p paging) (string, error) {
	id := p.NextToken[min(len(p.NextToken), 8):]
	if c.tokenFor(id) != p.NextToken {
		return "", fault.Invalid.Errorf("NextToken is not one that %s has given", c.operation)
	}
	return id, nil
}

// pageOf shows one page of items, in the order of their ids. The page is never nil.
func pageOf[T, Shown any](c call, p paging, items []T, id func(T) string, show func(T) Shown) (page []Shown, next string, err error) {
	after, err := c.after(p)
	items = slices.DeleteFunc(slices.Clone(items), func(item T) bool { return id(item) <= after })
	slices.SortFunc(items, func(a, b T) int { return strings.Compare(id(a), id(b)) })
	items = slices.CompactFunc(items, func(a, b T) bool { return id(a) == id(b) })
	if len(items) > p.size() {
		items = items[:p.size()]
		next = c.tokenFor(id(items[len(items)-1]))
	}
	return each(items, show), next, err
}

func idOf[T record.Record](r T) string { return r.Meta().ID }

// each never returns nil, because a list that is left out of a reply is no empty list to a client.
func each[T, Shown any](items []T, show func(T) Shown) []Shown {
	shown := make([]Shown, len(items))
	for i, item := range items {
		shown[i] = show(item)
	}
	return shown
}

// scan returns one page of the caller's stored records that match query and keep.
func scan[T record.Record](c call, p paging, query store.Query, keep func(T) bool) (page []T, next string, err error) {
	query.Project, query.Limit = c.Project, p.size()
	if query.After, err = c.after(p); err != nil {
		return nil, "", err
	}
	for range maxScans {
		var found []T
		if found, query.After, err = store.Page[T](c.ctx, c.Store, query); err != nil {
			return nil, "", err
		}
		page = append(page, slices.DeleteFunc(found, func(r T) bool { return !keep(r) })...)
		if len(page) > p.size() {
			page = page[:p.size()]
			query.After = idOf(page[len(page)-1])
		}
		if len(page) == p.size() || query.After == "" {
			break
		}
		query.Limit = maxPage
	}
	return page, c.tokenFor(query.After), nil
}

// chosen returns the records that exist of those that names has, each once, or without names all of the caller's.
func chosen[T record.Record](c call, table *state.Table[T], byName *state.Index[state.Pair, T], resource terms.Resource, names []string) (found []T) {
	if len(names) == 0 {
		return table.OfProject(c.Project)
	}
	seen := map[string]bool{}
	for _, name := range names {
		name = resource.Name(name)
		r, ok := byName.First(state.Pair{c.Project, name})
		if !ok {
			r, ok = table.Get(name)
		}
		if meta := r.Meta(); ok && c.Sees(meta) && !seen[meta.ID] {
			found, seen[meta.ID] = append(found, r), true
		}
	}
	return found
}

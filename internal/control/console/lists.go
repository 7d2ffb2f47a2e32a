package console

import berthv1 "github.com/berth/berth/proto/berth/v1"

const (
	pageSize      = 50
	pageParameter = "after"
	// fewRows is the length of a list that is only a part of its page.
	fewRows = 10
)

// listing is a page of a long list.
type listing[T any] struct {
	Rows []T
	// Next is the token of the page after it.
	Next string
}

// wantedPage is the page that the address asks for.
func (v *visit) wantedPage(size int32, newestFirst bool) *berthv1.Page {
	return &berthv1.Page{Size: size, Token: v.value(pageParameter), NewestFirst: newestFirst}
}

// wantedFilter leaves out what has ended, unless the address asks for all.
func (v *visit) wantedFilter() *berthv1.Filter {
	return &berthv1.Filter{LiveOnly: v.value("show") != "all"}
}

func latest(size int32) *berthv1.Page { return &berthv1.Page{Size: size, NewestFirst: true} }

func liveOnly() *berthv1.Filter { return &berthv1.Filter{LiveOnly: true} }

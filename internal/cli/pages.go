package cli

import (
	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// readPages returns the first limit items, or all if limit is zero, and leaves in page the token of the rest.
// read fetches page as it then is, and returns the next token.
func readPages[T any](page *berthv1.Page, limit int, read func() (items []T, next string, err error)) (all []T, err error) {
	const pageSize = 1000
	for {
		if page.Size = pageSize; limit > 0 {
			page.Size = int32(min(pageSize, limit-len(all)))
		}
		items, next, err := read()
		if err != nil {
			return nil, err
		}
		if all, page.Token = append(all, items...), next; next == "" || limit > 0 && len(all) >= limit {
			return all, nil
		}
	}
}

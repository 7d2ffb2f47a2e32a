package process

import "syscall"

// forbidReuse has nothing to undo: on Windows, Go's listeners do not reuse addresses.
func forbidReuse(_, _ string, _ syscall.RawConn) error { return nil }

package fault

import "fmt"

// Problem is one thing wrong with one field of a document.
type Problem struct {
	// Field is a path such as "ready.probe.port" or "command[2]".
	Field   string
	Message string
}

// Problems collects everything that is wrong with a document, so that its author can fix it in one go.
type Problems []Problem

// Addf notes a problem with field.
func (p *Problems) Addf(field, format string, args ...any) {
	*p = append(*p, Problem{Field: field, Message: fmt.Sprintf(format, args...)})
}

// Check notes err, if there is one, as a problem with field.
func (p *Problems) Check(field string, err error) {
	if err != nil {
		p.Addf(field, "%v", err)
	}
}

// CheckCount notes a list or a map with more than limit entries, and reports whether it is within that.
func (p *Problems) CheckCount(field string, count, limit int) bool {
	if count > limit {
		p.Addf(field, "has %d entries; the limit is %d", count, limit)
	}
	return count <= limit
}

// Err returns the first problem as a refusal, or nil.
func (p Problems) Err() error {
	if len(p) == 0 {
		return nil
	}
	return Invalid.Errorf("%s: %s", p[0].Field, p[0].Message)
}

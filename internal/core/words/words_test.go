package words

import (
	"strconv"
	"strings"
	"testing"
)

func TestAHintComparesOnlyAFewHundredWords(t *testing.T) {
	valid := []string{"arena"}
	for len(valid) < 200 {
		valid = append(valid, strconv.Itoa(len(valid)))
	}
	if got := Hint("arina", valid); got != `did you mean "arena"?` {
		t.Errorf("among 200 words: %s", got)
	}
	if got := Hint("arina", append(valid, "200")); !strings.HasPrefix(got, "choose from arena, 1, ") || !strings.HasSuffix(got, " 19, ...") {
		t.Errorf("among 201 words: %s", got)
	}
}

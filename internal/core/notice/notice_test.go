package notice_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/berth/berth/internal/core/notice"
)

func TestATargetIsAnAddressThatCanBeCalled(t *testing.T) {
	for text, valid := range map[string]bool{
		"":                                  true,
		"https://example.com":               true,
		"http://127.0.0.1:65535/a%20b?k=@v": true,
		"http://[::1]:8080/":                true,

		"arn:aws:sns:us-west-2:000000000000:topic":       false,
		"file:///tmp/events":                             false,
		"http://":                                        false,
		"http://user:secret@example.com/":                false,
		"http://example.com:0":                           false,
		"http://example.com:65536":                       false,
		"http://[:::]/":                                  false,
		"http://[127.0.0.1]/":                            false,
		"http://example.com/%zz":                         false,
		"http://example.com/a b":                         false,
		"http://example.com/\n":                          false,
		"http://example.com/" + strings.Repeat("a", 282): false,
	} {
		if problems := (notice.Target{URL: text}).Validate("notify"); (len(problems) == 0) != valid {
			t.Errorf("%q: %v", text, problems)
		}
		if _, err := url.Parse(text); valid && err != nil {
			t.Error(err)
		}
	}
	if problems := (notice.Target{Data: strings.Repeat("a", 1025)}).Validate("notify"); len(problems) != 1 || problems[0].Field != "notify.data" {
		t.Errorf("too much data: %v", problems)
	}
}

package difference

import "regexp"

const standIn = "(hidden)"

var (
	// private matches the fields in which people write passwords and tokens. A difference often ends up in the log of a CI job.
	private = regexp.MustCompile(`(?s)^(env\..*|files\..*\.text|(notify\.)?data|notify\.url|(defaults|options|properties|tags)\..*` + secretWord + `.*)$`)
	// An argument such as "--password" is followed by a secret, and one such as "--password=x" holds it.
	secretFlag = regexp.MustCompile(`(?s)^([-+]*[\w.-]*` + secretWord + `[\w.-]*)([= ].*)?$`)
	credential = regexp.MustCompile(`://[^/@\s]*@`)
)

const secretWord = `(?i:pass|pwd|secret|token|key|rcon|credential|steamaccount)`

func withoutSecrets(change Change) Change {
	hide := func(value any) any { return value }
	switch {
	case private.MatchString(change.Field):
		hide = func(any) any { change.Hidden = true; return standIn }
	case change.Field == "command" || change.Field == "resume.arguments":
		hide = func(value any) any {
			arguments, hidden := withoutSecretArguments(value.([]any))
			change.Hidden = change.Hidden || hidden
			return arguments
		}
	}
	for _, value := range []*any{&change.Before, &change.After} {
		if *value != nil {
			*value = hide(*value)
		}
	}
	return change
}

func withoutSecretArguments(arguments []any) (shown []any, hidden bool) {
	follows := false
	for i, argument := range arguments {
		text := argument.(string)
		flag := secretFlag.FindStringSubmatch(text)
		switch {
		case follows:
			text = standIn
		case flag != nil && flag[2] != "":
			text = flag[1] + flag[2][:1] + standIn
		default:
			text = credential.ReplaceAllLiteralString(text, "://"+standIn+"@")
		}
		shown, hidden, follows = append(shown, text), hidden || text != argument, i > 0 && flag != nil && flag[2] == ""
	}
	return shown, hidden
}

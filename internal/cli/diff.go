package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/structpb"

	berthv1 "github.com/berth/berth/proto/berth/v1"
)

// showDifference is "berth apply --dry-run". It has a call of its own, because an older control would ignore a flag and apply.
func showDifference(in invocation, manifests []*berthv1.Manifest) error {
	response, err := in.ExplainApply(in.ctx, &berthv1.ExplainApplyRequest{Manifests: manifests})
	if connect.CodeOf(err) == connect.CodeNotFound && strings.Contains(err.Error(), "has no route") {
		return errors.New("this control is too old for --dry-run; nothing was changed")
	}
	if err != nil {
		return err
	}
	printWarnings(response.GetResults())
	if in.json {
		return printJSONArray(response.GetResults())
	}
	for _, result := range response.GetResults() {
		if err := printLines(differenceLines(result)); err != nil {
			return err
		}
	}
	progress("This was a dry run: nothing was changed.")
	return nil
}

func differenceLines(result *berthv1.Difference) []string {
	lines := []string{fmt.Sprintf("%s %s would be %s", result.GetKind(), result.GetName(), result.GetOutcome())}
	for _, change := range result.GetChanges() {
		switch field, before, after := change.GetField(), change.GetBefore(), change.GetAfter(); {
		case before == nil:
			lines = append(lines, fmt.Sprintf("  + %s: %s", field, valueText(after)))
		case after == nil:
			lines = append(lines, fmt.Sprintf("  - %s: %s", field, valueText(before)))
		case field == "rules":
			lines = append(lines, "  ~ rules: only in layout or comments")
		default:
			lines = append(lines, fmt.Sprintf("  ~ %s: %s -> %s", field, valueText(before), valueText(after)))
		}
	}
	for _, effect := range result.GetEffects() {
		lines = append(lines, "  ! "+effect)
	}
	return lines
}

// valueText writes a value on one line, as a manifest could.
func valueText(value *structpb.Value) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value.AsInterface()); err != nil {
		return value.String()
	}
	return strings.TrimSpace(text.String())
}

package gamelift

import (
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/service/gamelift"

	"github.com/berth/berth/internal/control/gamelift/wire"
	"github.com/berth/berth/internal/core/words"
)

// modelled returns the client's methods, which are the operations of AWS's model.
func modelled() map[string]reflect.Type {
	methods := map[string]reflect.Type{}
	for method := range reflect.TypeFor[*sdk.Client]().Methods() {
		if method.Name != "Options" {
			methods[method.Name] = method.Type
		}
	}
	return methods
}

func TestTheTableInTheDocsHasEveryOperationAsItIs(t *testing.T) {
	page, err := os.ReadFile("../../../docs/reference/gamelift-api.md")
	if err != nil {
		t.Fatal(err)
	}
	documented := map[string]bool{}
	for _, row := range regexp.MustCompile("(?m)^\\| (`.*`) \\| (backend|operator|no) \\|(.*)\\|$").FindAllStringSubmatch(string(page), -1) {
		for name := range strings.SplitSeq(strings.ReplaceAll(row[1], "`", ""), ", ") {
			op, supported := operations[name]
			way := strings.ToLower(strings.TrimSpace(strings.ReplaceAll(row[3], "`", "")))
			switch refusal := refuseOperation(name).Error(); {
			case documented[name]:
				t.Errorf("%s is listed twice", name)
			case supported && (row[2] != string(op.role) || strings.Contains(refusal, "does not support")):
				t.Errorf("%s is for the role %s, but listed as %s or among the unsupported", name, op.role, row[2])
			case !supported && (row[2] != "no" || !strings.HasSuffix(strings.ToLower(refusal), ": "+way)):
				t.Errorf("%s is listed as %q with %q, but refused with %q", name, row[2], way, refusal)
			}
			documented[name] = true
		}
	}
	if got, want := words.Keys(documented), words.Keys(modelled()); !slices.Equal(got, want) || len(want) != 120 {
		t.Errorf("the table has %d operations:\n%v\nAWS's model has %d:\n%v", len(got), got, len(want), want)
	}
}

func TestEveryFieldIsTheModels(t *testing.T) {
	model := modelled()
	for name, op := range operations {
		compare(t, name+" input", op.input, model[name].In(2), true)
		compare(t, name+" output", op.output, model[name].Out(0), false)
	}
}

// compare wants each of our fields in the model, with its shape. A request also has to know each of the model's, if only to refuse it.
func compare(t *testing.T, path string, ours, theirs reflect.Type, request bool) {
	for ours.Kind() == reflect.Pointer {
		ours = ours.Elem()
	}
	for theirs.Kind() == reflect.Pointer {
		theirs = theirs.Elem()
	}
	kinds := map[reflect.Kind]reflect.Kind{reflect.Int32: reflect.Int, reflect.Int64: reflect.Int, reflect.Float32: reflect.Float64}
	switch {
	case ours.Kind() == reflect.Interface:
	case (ours == reflect.TypeFor[wire.Time]()) != (theirs == reflect.TypeFor[time.Time]()), ours.Kind() != theirs.Kind() && ours.Kind() != kinds[theirs.Kind()]:
		t.Errorf("%s is a %v, but in the model a %v", path, ours, theirs)
	case ours.Kind() == reflect.Slice || ours.Kind() == reflect.Map:
		compare(t, path+"[]", ours.Elem(), theirs.Elem(), request)
	case ours.Kind() == reflect.Struct && theirs != reflect.TypeFor[time.Time]():
		fields := wire.Fields(ours)
		for name, field := range fields {
			if other, ok := theirs.FieldByName(name); ok {
				compare(t, path+"."+name, field, other.Type, request)
			} else {
				t.Errorf("the model has no %s.%s", path, name)
			}
		}
		for field := range theirs.Fields() {
			if request && field.IsExported() && fields[field.Name] == nil {
				t.Errorf("%s.%s is neither read nor refused", path, field.Name)
			}
		}
	}
}

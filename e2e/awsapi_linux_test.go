package e2e

import (
	"context"
	"os"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/gamelift"
	"github.com/aws/aws-sdk-go-v2/service/gamelift/types"
	"github.com/aws/smithy-go/middleware"
)

// awsAreas check the result of every supported operation between them.
var awsAreas = map[string]func(awsRig){
	"sessions": awsSessions, "session lists": awsSessionLists, "player sessions": awsPlayerSessions,
	"aliases": awsAliases, "builds": awsBuilds, "queues": awsQueues, "tags": awsTags,
	"configurations": awsConfigurations, "tickets": awsTickets,
	"anywhere fleets": awsAnywhereFleets, "managed fleets": awsManagedFleets, "capacity": awsCapacity, "scaling": awsScaling,
}

// awsRow is what docs/reference/gamelift-api.md says of an operation. Who is "no" if it is not supported, and Note then says what to do instead.
type awsRow struct{ Who, Note string }

func awsTable(t *testing.T) map[string]awsRow {
	table, page := map[string]awsRow{}, string(must(os.ReadFile("../docs/reference/gamelift-api.md")))
	for _, row := range regexp.MustCompile(`(?m)^\| (.+) \| (backend|operator|no) \|(.*)\|$`).FindAllStringSubmatch(strings.ReplaceAll(page, "`", ""), -1) {
		for name := range strings.SplitSeq(row[1], ", ") {
			table[name] = awsRow{row[2], strings.TrimSpace(row[3])}
		}
	}
	// The client's one other method is Options.
	if want := reflect.TypeFor[*gamelift.Client]().NumMethod() - 1; len(table) != want {
		t.Fatalf("the table has %d operations, and the client %d", len(table), want)
	}
	return table
}

func TestTheAWSClientCallsEverySupportedOperation(t *testing.T) {
	t.Parallel()
	table := awsTable(t)
	for protocol := range awsProtocols {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			var succeeded sync.Map
			var finished atomic.Int32
			note := middleware.InitializeMiddlewareFunc("note", func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
				out, metadata, err := next.HandleInitialize(ctx, in)
				if err == nil {
					succeeded.Store(middleware.GetOperationName(ctx), true)
				}
				return out, metadata, err
			})
			for name, area := range awsAreas {
				t.Run(name, func(t *testing.T) {
					area(awsUp(t, protocol, gamelift.WithAPIOptions(func(stack *middleware.Stack) error { return stack.Initialize.Add(note, middleware.After) })))
					finished.Add(1)
				})
			}
			t.Cleanup(func() {
				if int(finished.Load()) < len(awsAreas) {
					return // one has failed, or -run has left some out
				}
				for name, row := range table {
					if _, ok := succeeded.Load(name); ok != (row.Who != "no") {
						t.Errorf("the table says %q of %s; a call of it has succeeded: %t", row.Who, name, ok)
					}
				}
			})
		})
	}
}

func TestTheAWSOperationsAreRefusedAsTheTableSays(t *testing.T) {
	awsInEachProtocol(t, func(a awsRig) {
		backend := a.withKey("backend")
		for name, row := range awsTable(a.t) {
			switch input := a.emptyInput(name); {
			case row.Who == "no":
				message := awsRefused[*types.InvalidRequestException](a, input)
				a.equal(name, strings.ToLower(message), strings.ToLower("Berth does not support "+name+": "+row.Note))
			case row.Who == "operator":
				awsRefused[*types.UnauthorizedException](backend, input, name, "role operator")
			case second(backend.call(input)) != nil:
				backend.invalid(input)
			}
		}
	})
}

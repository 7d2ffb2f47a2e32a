package lan_test

import (
	"context"
	"fmt"
	"log"

	"github.com/berth/berth/lan"
)

func ExampleHost() {
	session, err := lan.Host(lan.HostConfig{
		Name:        "alice",
		Topology:    lan.ClientServer,
		PublicSlots: 10,
		SearchPort:  10000,
	})
	if err != nil {
		log.Fatal(err)
	}
	session.Leave() // a game would play first

	for event := range session.Events(context.Background()) {
		fmt.Println(event.Kind, event.Member.Name)
	}
	// Output:
	// session_created alice
	// member_joined alice
	// member_leaving alice
	// session_ended alice
}

func ExampleSearch() {
	ctx := context.Background()
	host, err := lan.Host(lan.HostConfig{Name: "alice", PublicSlots: 4, SearchPort: 10001, Params: lan.Params{"map": "dm1", "level": 3}})
	if err != nil {
		log.Fatal(err)
	}
	defer host.Leave()

	// Without Address, this asks the whole network.
	found, err := lan.Search(ctx, lan.SearchConfig{Port: 10001, Address: "127.0.0.1", Limit: 1, Filters: []lan.Filter{{Key: "level", Operator: ">=", Value: 2}}})
	if err != nil || len(found) == 0 {
		log.Panic("no session: ", err)
	}
	guest, err := found[0].Join(ctx, lan.JoinConfig{Name: "bob"})
	if err != nil {
		log.Panic(err)
	}
	defer guest.Leave()
	if err := guest.Send(lan.Everyone, []byte("good luck on "+found[0].Params["map"].(string)), lan.Reliable); err != nil {
		log.Panic(err)
	}

	for event := range host.Events(ctx) {
		if event.Kind == lan.Message {
			fmt.Printf("%s: %s\n", event.Member.Name, event.Data)
			break
		}
	}
	// Output: bob: good luck on dm1
}

package demo

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/berth/berth/internal/demo/arena"
	"github.com/berth/berth/internal/demo/campfire"
	"github.com/berth/berth/internal/link"
	berthv1 "github.com/berth/berth/proto/berth/v1"
	"github.com/berth/berth/sdk/client"
)

// profile is a player as the matchmaker sees them. Skills and latencies are made up: both regions are this machine.
type profile struct {
	name  string
	skill float64
	// home is the only region that is near. Without one, all are.
	home string
}

const usualSkill = 1500

// Each region has four regulars of like skill, who match at once, and a fifth who waits for an expansion and a free seat.
var regulars = []profile{
	{"bot-otter", 1500, "eu"}, {"bot-puffin", 1540, "eu"}, {"bot-heron", 1460, "eu"}, {"bot-seal", 1580, "eu"}, {"bot-orca", 1900, "eu"},
	{"bot-pelican", 1480, "us"}, {"bot-marlin", 1520, "us"}, {"bot-gull", 1430, "us"}, {"bot-beaver", 1560, "us"}, {"bot-shrimp", 1150, "us"},
}

// extras queue only to keep a visitor company.
var extras = strings.Fields("bot-crab bot-eel bot-ray bot-tern bot-walrus bot-squid bot-tuna bot-newt bot-coot bot-pike bot-krill bot-loon bot-carp bot-skua bot-wrasse")

func isBot(name string) bool {
	return slices.Contains(extras, name) || slices.ContainsFunc(regulars, func(p profile) bool { return p.name == name })
}

func (p profile) ticket() *berthv1.CreateTicketRequest {
	const near, far = 25, 110
	attributes := map[string]*structpb.Value{"skill": structpb.NewNumberValue(p.skill)}
	if isBot(p.name) {
		attributes[arena.BotAttribute] = structpb.NewNumberValue(1)
	}
	latencies := map[string]float64{}
	for _, region := range Regions {
		if latencies[region] = near; p.home != "" && p.home != region {
			latencies[region] = far
		}
	}
	player := &berthv1.TicketPlayer{Id: p.name, Attributes: &structpb.Struct{Fields: attributes}, Latencies: latencies}
	return &berthv1.CreateTicketRequest{Matchmaker: matchmaker, Players: []*berthv1.TicketPlayer{player}}
}

// crowd is the bots of the match game.
type crowd struct {
	berth *client.Client
	// running ends the bots, and the visitors' waits.
	running context.Context
	// summons reaches an extra who is idle.
	summons chan struct{}
}

func (c *crowd) run() {
	ctx := c.running
	var bots sync.WaitGroup
	for i, p := range regulars {
		bots.Go(func() {
			// One of each region leaves the first match, so that even a short run has a backfill.
			restless := i%(len(regulars)/len(Regions)) == 0
			// The regions take turns, so that one has a match while the other is between two.
			for rest := time.Duration(slices.Index(Regions, p.home)) * 4 * time.Second; link.Pause(ctx, rest); rest = between(time.Second, 3*time.Second) {
				c.playOnce(ctx, p, restless)
				restless = rand.IntN(5) == 0
			}
		})
	}
	for _, name := range extras {
		bots.Go(func() {
			for {
				select {
				case <-c.summons:
					c.playOnce(ctx, profile{name: name, skill: usualSkill}, false)
				case <-ctx.Done():
					return
				}
			}
		})
	}
	bots.Wait()
}

// summon makes one more bot queue who suits any visitor, unless all are busy.
func (c *crowd) summon() {
	select {
	case c.summons <- struct{}{}:
	default:
	}
}

// playOnce takes a failure calmly: an operator may cancel, kick, drain and delete as they like.
func (c *crowd) playOnce(ctx context.Context, p profile, leavesEarly bool) {
	ticket, err := c.queue(ctx, p, nil)
	if err == nil {
		if leavesEarly {
			var leave context.CancelFunc
			ctx, leave = context.WithTimeout(ctx, between(5*time.Second, 8*time.Second))
			defer leave()
		}
		err = arena.Play(ctx, socketURL(ticket), ticket.GetPlayers()[0].GetSeat())
	}
	slog.Debug("a bot is back", "bot", p.name, "error", err)
}

// queue waits for a seat, and leaves no ticket waiting when ctx ends. created, if not nil, gets the ticket's id.
func (c *crowd) queue(ctx context.Context, p profile, created func(id string)) (*berthv1.Ticket, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	// A call that is broken off may still create the ticket.
	creating, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	response, err := c.berth.CreateTicket(creating, p.ticket())
	if err != nil {
		return nil, err
	}
	id := response.GetTicket().GetId()
	if created != nil {
		created(id)
	}
	ticket, err := c.berth.AwaitTicket(ctx, id, nil)
	if ctx.Err() != nil {
		cancelling, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
		defer cancel()
		_, _ = c.berth.CancelTicket(cancelling, &berthv1.CancelTicketRequest{Id: id}) // if it has a match, its seat times out
	}
	return ticket, err
}

func socketURL(ticket *berthv1.Ticket) string {
	return "ws://" + gameAddress(ticket.GetHost(), ticket.GetPorts())
}

var remarks = []string{"Still warm.", "Anybody here?", "I brought marshmallows.", "I was robbed of six coins.", "Just one more match."}

// keepVisiting sends a bot to the world whenever that has slept for a while: soon the first time, and then rarely enough to leave it mostly asleep.
func keepVisiting(ctx context.Context, berth *client.Client) {
	const stay = 3 * time.Second
	var asleep time.Duration
	for due := 3 * time.Second; link.Pause(ctx, time.Second); {
		response, _ := berth.GetWorld(ctx, &berthv1.GetWorldRequest{Name: world}) // an operator may have deleted it
		if asleep += time.Second; response.GetWorld().GetState() != "asleep" {
			asleep = 0
		}
		if asleep < due {
			continue
		}
		visiting, leave := context.WithTimeout(ctx, stay)
		name := regulars[rand.IntN(len(regulars))].name
		err := campfire.Visit(visiting, gameAddress(Host, response.GetWorld().GetPorts()), name, remarks[rand.IntN(len(remarks))])
		leave()
		slog.Debug("a bot is back from the world", "bot", name, "error", err)
		asleep, due = 0, between(20*time.Second, 35*time.Second)
	}
}

func between(least, most time.Duration) time.Duration { return least + rand.N(most-least) }

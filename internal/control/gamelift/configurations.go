package gamelift

import (
	"cmp"
	"slices"

	"github.com/berth/berth/internal/control/gamelift/wire"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/core/matchmaking"
	"github.com/berth/berth/internal/core/state"
	"github.com/berth/berth/internal/core/ticket"
	terms "github.com/berth/berth/internal/gamelift"
)

// configurationSettings leaves as it is what it does not give.
type configurationSettings struct {
	notifying
	Description              string   `size:"1..1024"`
	GameSessionQueueArns     []string `size:"..32" each:"1..512"`
	RequestTimeoutSeconds    int      `size:"1..43200"`
	AcceptanceRequired       *bool
	AcceptanceTimeoutSeconds int        `json:",omitzero" size:"1..600"`
	RuleSetName              string     `size:"1..256"`
	AdditionalPlayerCount    *int       `size:"0..200"`
	GameProperties           []property `size:"..16"`
	GameSessionData          string     `size:"1..4096"`
	BackfillMode             string     `oneof:"AUTOMATIC|MANUAL"`
	FlexMatchMode            string     `oneof:"STANDALONE|WITH_QUEUE"`
}

type configuration struct {
	configurationSettings
	Name, ConfigurationArn, RuleSetArn string
	CreationTime                       wire.Time
}

type configurationReply struct{ Configuration configuration }

// ruleSetName is the matchmaker's own where a manifest has given it its rules.
func ruleSetName(m ticket.Matchmaker) string { return cmp.Or(m.RuleSet, m.Name) }

func showConfiguration(m ticket.Matchmaker) configuration {
	shown := configuration{
		Name: m.Name, ConfigurationArn: terms.Configuration.ARN(m.Name), RuleSetArn: terms.RuleSet.ARN(ruleSetName(m)), CreationTime: wire.Time(m.CreatedAt),
		configurationSettings: configurationSettings{
			notifying: showNotifying(m.Spec.Notify), Description: m.Spec.Description, GameSessionQueueArns: []string{}, RuleSetName: ruleSetName(m),
			RequestTimeoutSeconds: wholeSeconds(m.Timeout()), AcceptanceRequired: new(m.Spec.AcceptTimeout > 0), AcceptanceTimeoutSeconds: wholeSeconds(m.Spec.AcceptTimeout),
			AdditionalPlayerCount: &m.Spec.ExtraSeats, GameProperties: showProperties(m.Spec.Properties, m.Spec.Options), GameSessionData: m.Spec.Data,
			BackfillMode: "MANUAL", FlexMatchMode: "WITH_QUEUE",
		},
	}
	if m.Spec.Queue != "" {
		shown.GameSessionQueueArns = []string{terms.Queue.ARN(m.Spec.Queue)}
	}
	if m.Spec.Backfill {
		shown.BackfillMode = "AUTOMATIC"
	}
	if m.Spec.Standalone {
		shown.FlexMatchMode = "STANDALONE"
	}
	return shown
}

func (c call) putConfiguration(tx state.Tx, m ticket.Matchmaker, in configurationSettings, rules compiled) (out configurationReply, err error) {
	spec := &m.Spec
	spec.Description, spec.Data = cmp.Or(in.Description, spec.Description), cmp.Or(in.GameSessionData, spec.Data)
	spec.Timeout, spec.ExtraSeats = cmp.Or(seconds(in.RequestTimeoutSeconds), spec.Timeout), *cmp.Or(in.AdditionalPlayerCount, &spec.ExtraSeats)
	if in.BackfillMode != "" {
		spec.Backfill = in.BackfillMode == "AUTOMATIC"
	}
	if err := cmp.Or(in.applyTo(&spec.Notify), in.applyAcceptance(spec), c.applyHosting(tx.State, spec, in), applyRuleSet(tx.State, &m, rules)); err != nil {
		return out, err
	}
	if in.GameProperties != nil {
		if spec.Properties, spec.Options, err = readProperties(in.GameProperties, matchmaking.FleetsOf(tx.State, m)...); err != nil {
			return out, err
		}
	}
	if err := spec.Validate(m.Rules).Err(); err != nil {
		return out, err
	}
	return configurationReply{showConfiguration(m)}, matchmaking.Put(tx, m).Err()
}

func (in configurationSettings) applyAcceptance(spec *ticket.Spec) error {
	required := *cmp.Or(in.AcceptanceRequired, new(spec.AcceptTimeout > 0))
	switch spec.AcceptTimeout = cmp.Or(seconds(in.AcceptanceTimeoutSeconds), spec.AcceptTimeout); {
	case !required:
		spec.AcceptTimeout = 0
	case spec.AcceptTimeout == 0:
		return fault.Invalid.Errorf("AcceptanceRequired needs AcceptanceTimeoutSeconds")
	}
	return nil
}

func (c call) applyHosting(s *state.State, spec *ticket.Spec, in configurationSettings) error {
	if in.FlexMatchMode != "" {
		spec.Standalone = in.FlexMatchMode == "STANDALONE"
	}
	if spec.Standalone {
		spec.Fleet, spec.Queue = "", ""
	}
	switch queues := in.GameSessionQueueArns; {
	case len(queues) > 1:
		return fault.Unsupported.Errorf("GameSessionQueueArns: a configuration has one queue; give that queue all the destinations")
	case len(queues) == 1:
		q, err := named(c, s.QueuesByName, terms.Queue, queues[0])
		spec.Fleet, spec.Queue = "", q.Name
		return err
	case !spec.Standalone && spec.Fleet == "" && (queues != nil || spec.Queue == ""):
		return fault.Invalid.Errorf("GameSessionQueueArns is required, unless FlexMatchMode is STANDALONE")
	}
	return nil
}

func applyRuleSet(s *state.State, m *ticket.Matchmaker, r compiled) error {
	_, exists := s.RuleSets.Get(r.ID)
	switch {
	case r.ID == "" || r.ID == m.ID:
		return nil
	case !r.stored:
		return ofManifest(r.RuleSet)
	case !exists:
		return fault.NotFound.Errorf("rule set %s has just been deleted", r.Name)
	case r.Text != m.Spec.Rules:
		m.Spec.Rules, m.Rules = r.Text, r.rules
	}
	m.RuleSet = r.Name
	return nil
}

// configure applies settings to the matchmaker that find gives.
func (c call) configure(in configurationSettings, find func(state.Tx) (ticket.Matchmaker, error)) (configurationReply, error) {
	rules, err := c.compile(in.RuleSetName)
	if err != nil {
		return configurationReply{}, err
	}
	return decide(c, func(tx state.Tx) (configurationReply, error) {
		m, err := find(tx)
		if err != nil {
			return configurationReply{}, err
		}
		return c.putConfiguration(tx, m, in, rules)
	})
}

type newName struct {
	Name string `need:"" size:"1..128" match:"[a-zA-Z0-9.-]+"`
}

type createConfigurationInput struct {
	newName
	configurationSettings
	tagged
}

func (c call) createConfiguration(in createConfigurationInput) (configurationReply, error) {
	if in.RuleSetName == "" || in.RequestTimeoutSeconds == 0 || in.AcceptanceRequired == nil {
		return configurationReply{}, fault.Invalid.Errorf("RuleSetName, RequestTimeoutSeconds and AcceptanceRequired are required")
	}
	return c.configure(in.configurationSettings, func(tx state.Tx) (ticket.Matchmaker, error) {
		if m, taken := tx.MatchmakersByName.First(state.Pair{c.Project, in.Name}); taken {
			return m, fault.NameTaken.Errorf("matchmaking configuration %s exists", in.Name)
		}
		return ticket.Matchmaker{Header: tx.Header(tx.NewID("mm"), c.Project), Name: in.Name, Spec: ticket.Spec{Labels: in.labels()}}, nil
	})
}

type updateConfigurationInput struct {
	nameRef
	configurationSettings
}

func (c call) updateConfiguration(in updateConfigurationInput) (configurationReply, error) {
	return c.configure(in.configurationSettings, func(tx state.Tx) (ticket.Matchmaker, error) {
		return named(c, tx.MatchmakersByName, terms.Configuration, in.Name)
	})
}

func (c call) deleteConfiguration(tx state.Tx, in nameRef) (nothing, error) {
	m, err := named(c, tx.MatchmakersByName, terms.Configuration, in.Name)
	if err == nil && tx.TimedTickets.Count(m.ID)+tx.Proposals.Count(m.ID) > 0 {
		err = fault.InUse.Errorf("matchmaking configuration %s has active tickets; stop them, or cancel them all with berth delete matchmaker", m.Name)
	}
	return remove(tx, m, err)
}

type describeConfigurationsInput struct {
	namesInput
	RuleSetName string `size:"1..256"`
}

type configurationList struct {
	Configurations []configuration
	NextToken      string
}

func (c call) describeConfigurations(s *state.State, in describeConfigurationsInput) (out configurationList, err error) {
	found := slices.DeleteFunc(chosen(c, s.Matchmakers, s.MatchmakersByName, terms.Configuration, in.Names), func(m ticket.Matchmaker) bool {
		return in.RuleSetName != "" && terms.RuleSet.Name(in.RuleSetName) != ruleSetName(m)
	})
	out.Configurations, out.NextToken, err = pageOf(c, in.paging, found, idOf, showConfiguration)
	return out, err
}

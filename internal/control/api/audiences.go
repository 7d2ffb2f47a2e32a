package api

import (
	"slices"
	"strings"

	"connectrpc.com/grpcreflect"

	"github.com/berth/berth/internal/control/metrics"
	"github.com/berth/berth/internal/control/snapshot"
	"github.com/berth/berth/internal/core/access"
	"github.com/berth/berth/internal/core/fault"
	"github.com/berth/berth/internal/link"
	services "github.com/berth/berth/proto/berth/v1/berthv1connect"
)

// audience is who may make a call.
type audience struct {
	roles []access.Role
	admin bool
}

var (
	admins            = audience{roles: []access.Role{access.Operator}, admin: true}
	operators         = audience{roles: []access.Role{access.Operator}}
	backends          = audience{roles: []access.Role{access.Operator, access.Backend}}
	players           = audience{roles: []access.Role{access.Operator, access.Backend, access.Player}}
	viewers           = audience{roles: []access.Role{access.Operator, access.Backend, access.Viewer}}
	playersAndViewers = audience{roles: []access.Role{access.Operator, access.Backend, access.Viewer, access.Player}}
)

// audiences lists every route. One that is missing here cannot be called.
var audiences = map[string]audience{
	link.Path:     {roles: []access.Role{access.Node}},
	snapshot.Path: admins,
	metrics.Path:  {roles: []access.Role{access.Operator, access.Monitor}},

	"/" + grpcreflect.ReflectV1ServiceName + "/ServerReflectionInfo":      backends,
	"/" + grpcreflect.ReflectV1AlphaServiceName + "/ServerReflectionInfo": backends,

	services.AccessServiceCreateProjectProcedure: admins,
	services.AccessServiceDeleteProjectProcedure: admins,
	services.AccessServiceUpdateProjectProcedure: operators,
	services.AccessServiceListProjectsProcedure:  operators,
	services.AccessServiceCreateTokenProcedure:   backends,
	services.AccessServiceRevokeTokenProcedure:   backends,
	services.AccessServiceGetTokenProcedure:      operators,
	services.AccessServiceListTokensProcedure:    operators,
	services.AccessServiceGetSigningKeyProcedure: operators,

	services.AccessServiceListAuditEntriesProcedure: operators,
	services.AccessServiceCreateSignInLinkProcedure: viewers,

	services.NodeServiceGetNodeProcedure:        viewers,
	services.NodeServiceListNodesProcedure:      viewers,
	services.NodeServiceDrainNodeProcedure:      admins,
	services.NodeServiceUndrainNodeProcedure:    admins,
	services.NodeServiceDeleteNodeProcedure:     admins,
	services.NodeServiceRestartGatewayProcedure: admins,

	services.FleetServiceApplyProcedure:       operators,
	services.FleetServiceGetGameProcedure:     operators,
	services.FleetServiceListGamesProcedure:   operators,
	services.FleetServiceDeleteGameProcedure:  operators,
	services.FleetServiceGetFleetProcedure:    viewers,
	services.FleetServiceListFleetsProcedure:  viewers,
	services.FleetServiceDeleteFleetProcedure: operators,
	services.FleetServiceUndoRolloutProcedure: operators,
	services.FleetServiceCreateBuildProcedure: operators,
	services.FleetServiceUploadBuildProcedure: operators,

	services.FleetServiceExplainApplyProcedure:    operators,
	services.FleetServiceScaleFleetProcedure:      operators,
	services.FleetServicePromoteTemplateProcedure: operators,

	services.CatalogServiceGetResourceProcedure:    viewers,
	services.CatalogServiceListResourcesProcedure:  viewers,
	services.CatalogServiceTagResourceProcedure:    operators,
	services.CatalogServiceDeleteResourceProcedure: operators,

	services.ServerServiceGetServerProcedure:   viewers,
	services.ServerServiceListServersProcedure: viewers,
	services.ServerServiceStopServerProcedure:  operators,
	services.ServerServiceReadLogsProcedure:    operators,

	services.PlacementServiceCreatePlacementProcedure:     players,
	services.PlacementServiceGetPlacementProcedure:        playersAndViewers,
	services.PlacementServiceListPlacementsProcedure:      playersAndViewers,
	services.PlacementServiceWatchPlacementProcedure:      playersAndViewers,
	services.PlacementServiceAbortPlacementProcedure:      players,
	services.PlacementServiceGetFinalizationDataProcedure: players,

	services.SessionServiceGetSessionProcedure:     playersAndViewers,
	services.SessionServiceListSessionsProcedure:   playersAndViewers,
	services.SessionServiceSearchSessionsProcedure: playersAndViewers,
	services.SessionServiceUpdateSessionProcedure:  backends,
	services.SessionServiceEndSessionProcedure:     backends,
	services.SessionServiceReserveSeatsProcedure:   players,
	services.SessionServiceGetSeatProcedure:        playersAndViewers,
	services.SessionServiceListSeatsProcedure:      playersAndViewers,
	services.SessionServiceAcceptSeatProcedure:     backends,
	services.SessionServiceRemoveSeatProcedure:     backends,
	services.SessionServiceKickPlayerProcedure:     backends,

	services.MatchmakingServiceCreateTicketProcedure:         players,
	services.MatchmakingServiceGetTicketProcedure:            playersAndViewers,
	services.MatchmakingServiceListTicketsProcedure:          playersAndViewers,
	services.MatchmakingServiceWatchTicketProcedure:          playersAndViewers,
	services.MatchmakingServiceCancelTicketProcedure:         players,
	services.MatchmakingServiceAcceptMatchProcedure:          players,
	services.MatchmakingServiceCreateBackfillTicketProcedure: backends,
	services.MatchmakingServiceExplainTicketProcedure:        viewers,
	services.MatchmakingServiceGetMatchProcedure:             viewers,
	services.MatchmakingServiceListMatchesProcedure:          viewers,
	services.MatchmakingServiceGetMatchmakerProcedure:        viewers,
	services.MatchmakingServiceListMatchmakersProcedure:      viewers,
	services.MatchmakingServiceDeleteMatchmakerProcedure:     operators,

	services.WorldServiceGetWorldProcedure:        viewers,
	services.WorldServiceListWorldsProcedure:      viewers,
	services.WorldServiceWakeWorldProcedure:       backends,
	services.WorldServiceSleepWorldProcedure:      backends,
	services.WorldServiceStartWorldProcedure:      operators,
	services.WorldServiceStopWorldProcedure:       operators,
	services.WorldServiceDeleteWorldProcedure:     operators,
	services.WorldServiceSendConsoleLineProcedure: operators,
	services.WorldServiceCreateBackupProcedure:    operators,
	services.WorldServiceUploadBackupProcedure:    operators,
	services.WorldServiceGetBackupProcedure:       operators,
	services.WorldServiceListBackupsProcedure:     operators,
	services.WorldServiceDeleteBackupProcedure:    operators,
	services.WorldServiceRestoreWorldProcedure:    operators,

	services.PresenceServiceGetConnectionProcedure:      viewers,
	services.PresenceServiceListConnectionsProcedure:    viewers,
	services.PresenceServiceGetPlayerSessionProcedure:   viewers,
	services.PresenceServiceListPlayerSessionsProcedure: viewers,
	services.PresenceServiceGetPresenceProcedure:        viewers,
	services.PresenceServiceListPresenceProcedure:       viewers,
	services.PresenceServiceGetUsageProcedure:           viewers,

	services.EventServiceWatchEventsProcedure: viewers,
}

// Permit returns the refusal that a caller would get for a procedure, if any.
func Permit(caller access.Caller, procedure string) error {
	return authorize(caller, audiences[procedure], procedure, false)
}

func authorize(caller access.Caller, allowed audience, path string, playersOnly bool) error {
	call := path[strings.LastIndexByte(path, '/')+1:]
	switch {
	case playersOnly && caller.Role != access.Player:
		return fault.Forbidden.Errorf("this listener serves player tokens only")
	case !slices.Contains(allowed.roles, caller.Role):
		return fault.Forbidden.Errorf("a token with the role %s may not call %s; that takes the role %s", caller.Role, call, allowed.roles[len(allowed.roles)-1])
	case allowed.admin && !caller.Admin:
		return fault.Forbidden.Errorf("only operators of the default project may call %s", call)
	}
	return nil
}

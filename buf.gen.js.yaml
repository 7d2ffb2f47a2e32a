# The TypeScript SDK's share of proto/: only the calls that it makes, which keeps browser bundles small.
version: v2
inputs:
  - directory: proto
    types:
      - berth.v1.ErrorInfo
      - berth.v1.MatchmakingService.AcceptMatch
      - berth.v1.MatchmakingService.CancelTicket
      - berth.v1.MatchmakingService.CreateTicket
      - berth.v1.MatchmakingService.GetTicket
      - berth.v1.MatchmakingService.ListTickets
      - berth.v1.MatchmakingService.WatchTicket
      - berth.v1.PlacementService.AbortPlacement
      - berth.v1.PlacementService.CreatePlacement
      - berth.v1.PlacementService.WatchPlacement
      - berth.v1.ServerSDKService
      - berth.v1.SessionService.GetSession
      - berth.v1.SessionService.ListSeats
      - berth.v1.SessionService.ListSessions
      - berth.v1.SessionService.ReserveSeats
      - berth.v1.SessionService.SearchSessions
plugins:
  - local: sdk/js/node_modules/.bin/protoc-gen-es
    out: sdk/js/src/generated
    opt: [target=ts, import_extension=js]

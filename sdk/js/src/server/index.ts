export { BerthError } from "../shared/error.js";
export type { Address, Attributes, Data, Farewell } from "../shared/types.js";
export { defineServer } from "./define.js";
export type { Connection, Player, Room, RosterEntry, ServerInfo } from "./types/room.js";
export type { BackfillState, Match, PlayerReport, PlayerReportResult, Team } from "./types/match.js";
export type { ServerDefinition, Termination, WebSocketOptions } from "./types/definition.js";

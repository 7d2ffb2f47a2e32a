export { BerthError } from "../shared/error.js";
export type { Address, Attributes, Data, Farewell } from "../shared/types.js";
export { createClient } from "./client.js";
export { connect } from "./connect.js";
export type { Client, ClientOptions, Seat } from "./types/client.js";
export type { ConnectOptions, GameConnection, WebSocketLike } from "./types/connection.js";
export type { Listing, Placement, SearchOptions, SearchPage, Session, Spawned, SpawnOptions } from "./types/sessions.js";
export type { FollowOptions, Matched, QueueOptions, Team, Ticket, TicketHooks } from "./types/tickets.js";

import { Control } from "./control.js";
import { listSessions, reserve, search, spawn } from "./sessions.js";
import { answer, follow, queue } from "./tickets.js";
import type { Client, ClientOptions } from "./types/client.js";

/** Returns a client for one player. It connects at its first call, and needs no closing. */
export function createClient(options: ClientOptions): Client {
  const control = new Control(options);
  return {
    queue: (wish) => queue(control, wish),
    follow: (wish = {}) => follow(control, wish),
    accept: (ticket, signal) => answer(control, ticket, false, signal),
    reject: (ticket, signal) => answer(control, ticket, true, signal),
    async cancel({ id }, signal): Promise<void> {
      await control.call((call) => control.matchmaking.cancelTicket({ id }, call), signal);
    },
    spawn: (wish) => spawn(control, wish),
    listSessions: ({ fleet, signal } = {}) => listSessions(control, fleet, signal),
    search: (wish) => search(control, wish),
    reserve: (session, signal) => reserve(control, session, signal),
  };
}

import { Hosting } from "./hosting.js";
import type { ServerDefinition, Termination } from "./types/definition.js";

/**
 * Runs a game as a server of Berth: opens its port, reports its health, and hosts one session after another.
 *
 * It resolves when Berth stops the server, with everything of its own closed. The process should then exit.
 * It rejects if Berth did not start the process (`not_hosted`), the port cannot be opened, or `start` throws.
 */
export async function defineServer(definition: ServerDefinition): Promise<Termination> {
  return new Hosting(definition).run();
}

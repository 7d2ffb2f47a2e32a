import { BerthError } from "./error.js";
import type { Address } from "./types.js";

export function addressOf({ region, host, dnsName, ports }: Address): Address {
  return { region, host, dnsName, ports: { ...ports } };
}

/** Without a name it gives the main port: `game`, or else the first by name. */
export function portOf({ ports }: Address, name?: string): number {
  const names = Object.keys(ports).sort();
  const wanted = name ?? (names.includes("game") ? "game" : names[0]) ?? "game";
  const port = ports[wanted];
  if (port === undefined) {
    throw new BerthError("invalid_argument", `the server has no port "${wanted}"; it has: ${names.join(", ") || "none"}`);
  }
  return port;
}

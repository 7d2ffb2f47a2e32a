// The WebSocket protocol between `connect` and `defineServer`. docs/reference/sdks.md describes it for other clients.

import type { Data, Farewell } from "./types.js";

/** What the server says besides the game's own messages. */
export type Notice = { type: "admitted"; player: string } | ({ type: "farewell" } & Farewell);

// A close frame has room for 123 bytes, and a kick's reason may have 256. So notices travel as marked text.
const mark = "\0";

export function encodeHello(seat: string): string {
  return JSON.stringify({ seat });
}

/** Returns the seat, or undefined for anything but a hello. */
export function decodeHello(text: string): string | undefined {
  try {
    const { seat } = JSON.parse(text) as { seat?: unknown };
    return typeof seat === "string" ? seat : undefined;
  } catch {
    return undefined;
  }
}

export function encodeNotice(notice: Notice): string {
  return mark + JSON.stringify(notice);
}

/** Doubles a leading mark, so that a player whose text the game relays cannot forge a notice. */
export function encodeData(data: Data): Data {
  return typeof data === "string" && data.startsWith(mark) ? mark + data : data;
}

export function decodeServerText(text: string): string | Notice {
  if (!text.startsWith(mark)) return text;
  const rest = text.slice(mark.length);
  return rest.startsWith(mark) ? rest : (JSON.parse(rest) as Notice);
}
